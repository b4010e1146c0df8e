package modules

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/facts"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/mounts"
	"github.com/slipway-project/slipway/internal/host/tool"
	"github.com/slipway-project/slipway/internal/pylib/pyre"
	"github.com/slipway-project/slipway/internal/value"
)

func mountFactsModule() *module.Module {
	return define(module.Spec{
		Name: "mount_facts", Summary: "List the mounts, as the facts `mount_points` and `aggregate_mounts`.", CheckMode: true,
		Traits: trait.Probe,
		Options: []module.Option{
			{Name: "sources", Type: module.List, Elements: module.Str, Doc: "Files like fstab, or `all`, `static`, `dynamic` or `mount`. The first to name a mount point wins."},
			{Name: "devices", Type: module.List, Elements: module.Str, Doc: "Shell patterns for the devices to list."},
			{Name: "fstypes", Type: module.List, Elements: module.Str, Doc: "Shell patterns for the types to list."},
			{Name: "mount_binary", Type: module.Raw, Default: "mount", Doc: "The program for the source `mount`, which also stands in for empty `dynamic` files."},
			{Name: "timeout", Type: module.Float, Doc: "Seconds to wait for each mount."},
			{Name: "on_timeout", Default: "error", Choices: []string{"error", "warn", "ignore"}, Doc: "What to do then."},
			{Name: "include_aggregate_mounts", Type: module.Bool, Doc: "Also list every entry, with the repeats."},
		},
	}, runMountFacts)
}

type listedMount struct {
	mounts.Entry
	source, line string
}

// mountSurvey is one run of mount_facts.
type mountSurvey struct {
	*task
	uuids map[string]string // by device
}

// bounded runs work within the task's timeout.
func (s *mountSurvey) bounded(what string, work func(context.Context) error) error {
	ctx := s.ctx
	if seconds, limited := value.AsFloat(s.Args.Get("timeout")); limited {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(seconds*float64(time.Second)))
		defer cancel()
	}
	err := work(ctx)
	if !errors.Is(err, context.DeadlineExceeded) {
		return err
	} else if s.Str("on_timeout") == "error" {
		return errors.New("Timed out getting " + what)
	} else if s.Str("on_timeout") == "warn" {
		s.Warn("Timed out getting %s", what)
	}
	return nil
}

func (s *mountSurvey) read(source string) (list []listedMount, err error) {
	if source != "mount" {
		text, err := files.ReadSettings(s.at(source))
		for line := range strings.Lines(text) {
			if entry, ok := mounts.ParseEntry(line); ok {
				list = append(list, listedMount{entry, source, strings.TrimSpace(line)})
			}
		}
		return list, err
	}
	err = s.bounded("the output of mount", func(ctx context.Context) error {
		shown, err := tool.Read(ctx, s.env, s.Str("mount_binary"))
		for _, f := range regexp.MustCompile(`(?m)^(\S+) on (.+) type (\S+) \((.+)\)$`).FindAllStringSubmatch(shown.Stdout, -1) {
			list = append(list, listedMount{mounts.Entry{Source: f[1], Path: f[2], Type: f[3], Options: f[4]}, source, f[0]})
		}
		return err
	})
	return list, err
}

func (s *mountSurvey) readAll() (list []listedMount, err error) {
	dynamic := []string{"/etc/mtab", "/proc/mounts"}
	groups := map[string][]string{"dynamic": dynamic, "static": {mounts.DefaultTable}, "all": append(dynamic, mounts.DefaultTable)}
	var sources []string
	for _, name := range s.Strings("sources") {
		if name == "" {
			return nil, errors.New("sources contains an empty string")
		} else if groups[name] == nil {
			groups[name] = []string{name}
		}
		sources = append(sources, groups[name]...)
	}
	if sources == nil {
		sources = groups["all"]
	}
	isLive := func(source string) bool { return source == "mount" || slices.Contains(dynamic, source) }
	seen := map[string]bool{}
	for _, source := range sources {
		if file := files.RealPath(s.at(source)); !seen[file] {
			more, err := s.read(source)
			if err != nil {
				return nil, err
			}
			list, seen[file] = append(list, more...), true
		}
	}
	if s.Has("mount_binary") && slices.ContainsFunc(sources, isLive) && !slices.ContainsFunc(list, func(m listedMount) bool { return isLive(m.source) }) {
		more, err := s.read("mount")
		return append(list, more...), err
	}
	return list, nil
}

// findUUIDs asks lsblk only where udev keeps no links.
func (s *mountSurvey) findUUIDs() error {
	s.uuids = map[string]string{}
	for _, link := range files.Glob("/", "/dev/disk/by-uuid/*") {
		s.uuids[files.RealPath(link)] = filepath.Base(link)
	}
	if len(s.uuids) > 0 {
		return nil
	}
	return s.bounded("the output of lsblk", func(ctx context.Context) error {
		listed, _ := tool.Ask(ctx, s.env, "lsblk", "--raw", "--noheadings", "--paths", "--output", "NAME,UUID")
		for device, uuid := range facts.Pairs(listed.Stdout, " ") {
			s.uuids[device] = uuid
		}
		return ctx.Err()
	})
}

func (s *mountSurvey) isWanted(option, text string) bool {
	patterns := s.Strings(option)
	return len(patterns) == 0 || slices.ContainsFunc(patterns, func(pattern string) bool { return pyre.Glob(pattern, text) })
}

// describe returns nil for a mount that the task's patterns leave out.
func (s *mountSurvey) describe(m listedMount) (*value.Dict, error) {
	device := m.Source
	uuid, byUUID := strings.CutPrefix(device, "UUID=")
	for path, known := range s.uuids {
		if byUUID && known == uuid {
			device = path
		}
	}
	if !s.isWanted("devices", device) || !s.isWanted("fstypes", m.Type) {
		return nil, nil
	}
	about := value.DictOf("device", m.Source, "mount", m.Path, "fstype", m.Type, "options", m.Options, "uuid", nil,
		"ansible_context", value.DictOf("source", m.source, "source_data", m.line))
	if !byUUID {
		uuid = s.uuids[files.RealPath(device)]
	}
	if uuid != "" {
		about.Set("uuid", uuid)
	}
	for _, field := range [][2]string{{"dump", m.Dump}, {"passno", m.Pass}} {
		if n, err := strconv.Atoi(field[1]); err == nil {
			about.Set(field[0], n)
		}
	}
	return about, s.bounded(fmt.Sprintf("mount size for mount %s (type %s)", m.Path, m.Type), func(ctx context.Context) error {
		use, err := facts.Host{}.Usage(ctx, m.Path)
		if err != nil {
			return ctx.Err()
		}
		about.Update(value.DictOf(
			"size_total", use.BlockSize*use.Blocks, "size_available", use.BlockSize*use.BlocksAvailable, "block_size", use.BlockSize,
			"block_total", use.Blocks, "block_available", use.BlocksAvailable, "block_used", use.Blocks-use.BlocksAvailable,
			"inode_total", use.Inodes, "inode_available", use.InodesAvailable, "inode_used", int64(use.Inodes-use.InodesAvailable),
		))
		return nil
	})
}

func runMountFacts(t *task) (*value.Dict, error) {
	if seconds, limited := value.AsFloat(t.Args.Get("timeout")); limited && seconds <= 0 {
		return nil, fmt.Errorf("argument 'timeout' must be a positive number or null, not %s", value.FormatFloat(seconds))
	}
	s := &mountSurvey{task: t}
	list, err := s.readAll()
	if err == nil {
		err = s.findUUIDs()
	}
	if err != nil {
		return nil, err
	}
	byPath, all, seen := &value.Dict{}, value.NewList(), map[[2]string]bool{}
	for _, m := range list {
		about, err := s.describe(m)
		if err != nil {
			return nil, err
		} else if about == nil {
			continue
		}
		if !byPath.Has(m.Path) {
			byPath.Set(m.Path, about)
		}
		if t.Bool("include_aggregate_mounts") {
			all.Append(about)
		} else if seen[[2]string{m.source, m.Path}] && !t.Has("include_aggregate_mounts") {
			t.Warn("mount_facts: ignoring the repeat of %s in %s; set include_aggregate_mounts to list repeats, or to silence this", m.Path, m.source)
		}
		seen[[2]string{m.source, m.Path}] = true
	}
	return value.DictOf("ansible_facts", value.DictOf("mount_points", byPath, "aggregate_mounts", all)), nil
}
