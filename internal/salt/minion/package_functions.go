package minion

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/packages"
	"github.com/slipway-project/slipway/internal/host/tool"
	"github.com/slipway-project/slipway/internal/pylib/pyre"
	"github.com/slipway-project/slipway/internal/value"
)

// NewRun is the argument that marks the first pkg state of a run of states. An agent may serve several
// runs, and Salt refreshes the package indexes once in each.
const NewRun = "_new_run"

// packageIndex remembers whether the indexes have been refreshed in this run.
type packageIndex struct {
	mu      sync.Mutex
	isFresh bool
}

func (p *packageIndex) forget() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.isFresh = false
}

// software is the host's package manager, set up by a call's arguments.
type software struct {
	host
	arguments
	packages.Manager
}

func (h host) software(a arguments) (software, error) {
	s, on := software{host: h, arguments: a}, packages.Host{Env: h.env, LockTimeout: 5 * time.Minute}
	skipVerify := a.flag("skip_verify")
	switch {
	case tool.Exists(h.env, "apt-get") && files.Exists("/var/lib/dpkg/status"):
		apt := &packages.Apt{
			Host: on, DpkgOptions: []string{"force-confold", "force-confdef"}, Release: cmp.Or(a.text("fromrepo"), a.text("repo")),
			Force: a.flag("force_yes"), AllowUnauthenticated: skipVerify, AllowDowngrade: true, OnlyUpgrade: a.flag("only_upgrade"),
		}
		if a.flag("force_conf_new") {
			apt.DpkgOptions = []string{"force-confnew"}
		}
		if !a.unlessOff("install_recommends") {
			apt.Recommends = new(false)
		}
		s.Manager = apt
		return s, nil
	case tool.Exists(h.env, "dnf"):
		s.Manager = &packages.Dnf{RPM: packages.RPM{Host: on}, SkipSignatures: skipVerify, AllowDowngrade: true}
	case tool.Exists(h.env, "zypper"):
		s.Manager = &packages.Zypper{RPM: packages.RPM{Host: on}, SkipSignatures: skipVerify, AllowDowngrade: true}
	case tool.Exists(h.env, "pacman"):
		s.Manager = &packages.Pacman{Host: on}
	case tool.Exists(h.env, "apk"):
		s.Manager = &packages.Apk{Host: on}
	default:
		return s, errors.New("the host has none of apt, dnf, zypper, pacman and apk")
	}
	for _, arg := range []string{"fromrepo", "repo", "force_yes", "only_upgrade", "force_conf_new", "install_recommends", "hold", "sources", "cache_valid_time", "dist_upgrade"} {
		if a.has(arg) {
			return s, fmt.Errorf("the argument '%s' is supported only with apt", arg)
		}
	}
	return s, nil
}

func (s software) apt() (*packages.Apt, error) {
	if apt, ok := s.Manager.(*packages.Apt); ok {
		return apt, nil
	}
	return nil, errors.New("this function is supported only with apt")
}

// refresh fetches the indexes: always if "refresh" is true, never if it is false, and else once in a run.
func (s software) refresh() error {
	s.index.mu.Lock()
	defer s.index.mu.Unlock()
	if s.has("refresh") && !s.flag("refresh") || !s.has("refresh") && s.index.isFresh {
		return nil
	}
	valid, err := s.number("cache_valid_time", 0)
	if apt, ok := s.Manager.(*packages.Apt); err != nil || ok && time.Since(apt.Refreshed()) < time.Duration(valid)*time.Second {
		return err
	}
	if err := s.fetchIndexes(); err != nil {
		return err
	}
	s.index.isFresh = s.index.isFresh || !s.test // a test has fetched nothing
	return nil
}

// fetchIndexes goes on, as Salt does, when apt only warns that one of its sources cannot be reached.
func (s software) fetchIndexes() error {
	err := s.Refresh(s.ctx)
	if failure, ok := errors.AsType[*packages.CommandError](err); ok && failure.Code == 0 {
		return nil
	}
	return err
}

// versions returns that of each installed package.
func (s software) versions() (map[string]string, error) {
	all, err := s.Installed(s.ctx)
	versions := make(map[string]string, len(all))
	for _, p := range all {
		versions[p.Name] = p.FullVersion()
	}
	return versions, err
}

func (s software) compare(a, b string) int {
	if _, ok := s.Manager.(*packages.Apt); ok {
		return packages.CompareDebian(a, b)
	}
	return packages.CompareRPM(a, b)
}

// track runs a change, and adds to changes each package whose version it altered, even if it failed.
func (s software) track(changes *value.Dict, change func() (packages.Outcome, error)) error {
	before, err := s.versions()
	if err != nil {
		return err
	}
	_, failure := change()
	s.ctx = context.WithoutCancel(s.ctx) // a cancelled state still reports what it did
	after, err := s.versions()
	if err != nil {
		return cmp.Or(failure, err)
	}
	for _, name := range slices.Sorted(maps.Keys(merge(before, after))) {
		if before[name] != after[name] {
			changes.Set(name, value.DictOf("old", before[name], "new", after[name]))
		}
	}
	return failure
}

// newer returns the version that an upgrade would install, or "".
func (s software) newer(name, installed string) (string, error) {
	candidate, err := s.Candidate(s.ctx, name)
	if err != nil || installed != "" && s.compare(candidate, installed) <= 0 {
		return "", err
	}
	return candidate, nil
}

func packageFunctions() map[string]function {
	managing := func(signature string, run func(software) (value.Value, error)) function {
		return with(signature, func(c *call) (value.Value, error) {
			s, err := c.software(c.arguments)
			if err != nil {
				return nil, err
			}
			return run(s)
		})
	}
	changing := func(signature string, change func(software, []wish) (packages.Outcome, error)) function {
		return managing(signature, func(s software) (value.Value, error) {
			upgrading := signature == "refresh?"
			if !upgrading && !s.has("name") && !s.has("pkgs") {
				return &value.Dict{}, nil
			}
			if s.flag("refresh") || upgrading && !s.has("refresh") {
				if err := s.fetchIndexes(); err != nil {
					return nil, err
				}
			}
			changes := &value.Dict{}
			return changes, s.track(changes, func() (packages.Outcome, error) { return change(s, newTask(s.host, s.args).wishes()) })
		})
	}
	each := func(signature string, refresh bool, answer func(s software, name, installed string) (string, error)) function {
		return managing(signature, func(s software) (value.Value, error) {
			installed, err := s.versions()
			if err != nil {
				return nil, err
			}
			if refresh && s.unlessOff("refresh") {
				if err := s.fetchIndexes(); err != nil {
					return nil, err
				}
			}
			names, answers := s.texts("*"), &value.Dict{}
			for _, name := range names {
				version, fault := answer(s, name, installed[name])
				if err = cmp.Or(err, fault); !packages.IsPattern(name) {
					answers.Set(name, version)
					continue
				}
				for _, other := range slices.Sorted(maps.Keys(installed)) {
					if pyre.Glob(name, other) {
						answers.Set(other, installed[other])
					}
				}
			}
			if len(names) == 1 && !packages.IsPattern(names[0]) {
				return answers.Get(names[0]), err
			}
			return answers, err
		})
	}
	return map[string]function{
		"pkg.version":        each("*", false, func(_ software, _, installed string) (string, error) { return installed, nil }),
		"pkg.latest_version": each("* refresh? fromrepo?", true, software.newer),
		"pkg.install": changing("name? refresh? fromrepo? skip_verify? pkgs? version? install_recommends?", func(s software, wishes []wish) (packages.Outcome, error) {
			var specs []string
			for _, w := range wishes {
				specs = append(specs, s.spec(w))
			}
			return s.Upgrade(s.ctx, specs)
		}),
		"pkg.remove": changing("name? pkgs?", func(s software, wishes []wish) (packages.Outcome, error) {
			var names []string
			for _, w := range wishes {
				names = append(names, w.name)
			}
			return s.Remove(s.ctx, names, false)
		}),
		"pkg.upgrade":    changing("refresh?", func(s software, _ []wish) (packages.Outcome, error) { return s.UpgradeAll(s.ctx) }),
		"pkg.refresh_db": managing("", func(s software) (value.Value, error) { return true, s.fetchIndexes() }),
		"pkg.version_cmp": managing("pkg1 pkg2", func(s software) (value.Value, error) {
			return int64(cmp.Compare(s.compare(s.text("pkg1"), s.text("pkg2")), 0)), nil
		}),
		"pkg.list_pkgs": managing("", func(s software) (value.Value, error) {
			installed, err := s.versions()
			listed := &value.Dict{}
			for _, name := range slices.Sorted(maps.Keys(installed)) {
				listed.Set(name, installed[name])
			}
			return listed, err
		}),
	}
}
