package minion

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/packages"
)

const repositoryCaveat = "This may cause pkg states to behave differently than stated if this action is repeated " +
	"without test=True, due to the differences in the configured repositories."

func repositoryStates() map[string]*State {
	const refused = "ppa disabled enabled=True consolidate"
	state := func(takes string, run func(*task, *packages.Apt, *packages.Sources, string) error) *State {
		return &State{Takes: takes, Refuses: refused, Traits: trait.Repeatable, apply: func(t *task) error {
			s, err := t.software(arguments{})
			if err != nil {
				return err
			}
			apt, err := s.apt()
			if err != nil {
				return err
			}
			sources, err := apt.Sources(t.ctx)
			if err != nil {
				return err
			}
			source, err := packages.ParseSource(withArchitectures(t.name, t.commaList("architectures")))
			if err != nil {
				return err
			}
			return run(t, apt, sources, source)
		}}
	}
	return map[string]*State{
		"pkgrepo.managed": state("architectures file humanname human_name key_url key_text keyid keyserver refresh refresh_db clean_file aptkey", addRepository),
		"pkgrepo.absent": state("aptkey", func(t *task, _ *packages.Apt, sources *packages.Sources, source string) error {
			if !sources.Has(source) {
				return t.done("Package repo %s is absent", t.name)
			}
			sources.Remove(source)
			if err := sources.Save(t.ctx); err != nil {
				return err
			}
			if t.test {
				return t.pending("Package repo '%s' will be removed. %s", t.name, repositoryCaveat)
			}
			t.index.forget()
			t.changes.Set("repo", t.name)
			return t.done("Removed repo %s", t.name)
		}),
	}
}

// withArchitectures returns a one-line source with that option in place of its own.
func withArchitectures(source string, architectures []string) string {
	parts := regexp.MustCompile(`^\s*(\S+)\s+(?:\[(.*?)\])?(.*)`).FindStringSubmatch(source)
	if len(architectures) == 0 || parts == nil {
		return source
	}
	options := slices.DeleteFunc(strings.Fields(parts[2]), func(option string) bool { return strings.HasPrefix(option, "arch=") })
	return fmt.Sprintf("%s [%s] %s", parts[1], strings.Join(append([]string{"arch=" + strings.Join(architectures, ",")}, options...), " "), strings.TrimSpace(parts[3]))
}

func addRepository(t *task, apt *packages.Apt, sources *packages.Sources, source string) error {
	if !t.unlessOff("aptkey") && !strings.Contains(source, "signed-by=") {
		return errors.New("missing 'signed-by' option in the source, which aptkey: False needs")
	}
	path := t.textOr("file", "/etc/apt/sources.list")
	clean := t.flag("clean_file") && t.has("file") && strings.TrimSpace(sources.Texts()[path]) != source
	if sources.Has(source) && !clean {
		return t.done("Package repo '%s' already configured", t.name)
	}
	t.changes.Set("repo", t.name)
	predict := t.would("Package repo '%s' would be configured. %s", t.name, repositoryCaveat)
	return t.change(change.Write(path), predict, func() error {
		err := t.trustKey(packages.AptKeys{Host: apt.Host}, source)
		if err == nil && clean {
			err = t.disk.WriteSettings(t.ctx, path, source+"\n")
		} else if err == nil {
			if _, err = sources.Add(source, path); err == nil {
				err = sources.Save(t.ctx)
			}
		}
		if err != nil {
			t.changes.Clear() // the source has not been written
		}
		if t.index.forget(); err == nil && t.unlessOff("refresh") && t.unlessOff("refresh_db") {
			err = software{host: t.host, Manager: apt}.fetchIndexes()
		}
		if err != nil {
			return fmt.Errorf("Failed to configure repo '%s': %w", t.name, err)
		}
		return t.done("Configured package repo '%s'", t.name)
	})
}

func (t *task) trustKey(keys packages.AptKeys, source string) (err error) {
	if _, rest, ok := strings.Cut(source, "signed-by="); ok {
		keys.Keyring = rest[:max(0, strings.IndexAny(rest, " ]"))]
	}
	for _, id := range t.texts("keyid") {
		if err := t.require("keyserver"); err != nil {
			return err
		}
		if err := keys.Receive(t.ctx, t.text("keyserver"), id); err != nil {
			return err
		}
	}
	key := t.text("key_text")
	if t.has("key_url") {
		key, err = t.readSource(t.text("key_url"), true)
	}
	if err != nil || key == "" {
		return err
	}
	return keys.Add(t.ctx, key)
}
