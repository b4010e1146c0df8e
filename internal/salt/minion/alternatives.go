package minion

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/alternatives"
	"github.com/slipway-project/slipway/internal/value"
)

func alternativeStates() map[string]*State {
	state := func(takes string, traits trait.Set, run func(*task, alternatives.Manager, alternatives.Group) error) *State {
		return &State{Takes: takes, Traits: traits, apply: func(t *task) error {
			manager := alternatives.Manager{Env: t.env, Name: t.name}
			group, err := manager.Read(t.ctx)
			if err = cmp.Or(t.require(strings.Fields(takes)...), err); err != nil {
				return err
			}
			return run(t, manager, group)
		}}
	}
	return map[string]*State{
		"alternatives.install": state("link path priority", trait.Repeatable, installAlternative),
		"alternatives.remove":  state("path", Unknowable, removeAlternative), // it fails once the last choice is gone
		"alternatives.set":     state("path", trait.Repeatable, selectAlternative),
		"alternatives.auto": state("", trait.Repeatable, func(t *task, manager alternatives.Manager, group alternatives.Group) error {
			if !group.Manual && len(group.Choices) > 0 {
				return t.done("%s already in auto mode", t.name)
			}
			if err := manager.Automate(t.ctx); err != nil {
				return err
			}
			if t.test {
				return t.pending("%s will be put in auto mode", t.name)
			}
			t.changes.Set("result", "")
			return nil
		}),
	}
}

func installAlternative(t *task, manager alternatives.Manager, group alternatives.Group) error {
	path := t.text("path")
	priority, err := t.number("priority", 0)
	switch {
	case err != nil:
		return err
	case group.Choices[path] != nil:
		return t.done("Alternative %s for %s is already registered", path, t.name)
	}
	if err := manager.Install(t.ctx, t.text("link"), alternatives.Choice{Path: path, Priority: priority}); err != nil {
		return fmt.Errorf("Alternative for %s not installed: %w", t.name, err)
	}
	if t.test {
		return t.pending("Alternative will be set for %s to %s with priority %d", t.name, path, priority)
	}
	t.changes = value.DictOf("name", t.name, "link", t.text("link"), "path", path, "priority", priority)
	if group, err = manager.Read(t.ctx); group.Current == path {
		return t.done("Alternative for %s set to path %s with priority %d", t.name, path, priority)
	}
	if err != nil {
		return err
	}
	return t.done("Alternative %s for %s registered with priority %d and not set to default", path, t.name, priority)
}

func removeAlternative(t *task, manager alternatives.Manager, group alternatives.Group) error {
	switch known := group.Choices[t.text("path")] != nil; {
	case !known && group.Current != "":
		return t.done("Alternative for %s is set to it's default path %s", t.name, group.Current)
	case !known:
		return fmt.Errorf("Alternative for %s doesn't exist", t.name)
	}
	if err := manager.Remove(t.ctx, t.text("path")); err != nil {
		return err
	}
	if t.test {
		return t.pending("Alternative for %s will be removed", t.name)
	}
	group, err := manager.Read(t.ctx)
	if group.Current == "" {
		if err != nil {
			return err
		}
		return t.done("Alternative for %s removed", t.name)
	}
	t.changes.Set("path", group.Current)
	return t.done("Alternative for %s removed. Falling back to path %s", t.name, group.Current)
}

func selectAlternative(t *task, manager alternatives.Manager, group alternatives.Group) error {
	path := t.text("path")
	if group.Current == path {
		return t.done("Alternative for %s already set to %s", t.name, path)
	}
	if group.Choices[path] == nil {
		return fmt.Errorf("Alternative %s for %s doesn't exist", path, t.name)
	}
	if err := manager.Select(t.ctx, path); err != nil {
		return err
	}
	if !t.test {
		t.changes.Set("path", path)
	}
	return t.changed("Alternative for %s will be set to path %s", "Alternative for %s set to path %s", t.name, path)
}
