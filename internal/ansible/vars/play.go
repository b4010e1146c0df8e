package vars

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// Play is the variables that a play gives all its hosts, at one moment. Its methods return copies.
type Play struct {
	store              *Store
	play               *playbook.Play
	roles              []*playbook.Role
	defaults, exported *value.Dict
	own                *value.Dict
	magic              *value.Dict
}

// Play returns the variables of a play that has no hosts yet.
func (s *Store) Play(play *playbook.Play) *Play {
	return (&Play{store: s, play: play, own: play.PlayVars}).WithRoles(play.Roles)
}

// WithRoles adds roles to the play.
func (p *Play) WithRoles(roles []*playbook.Role) *Play {
	next := *p
	next.roles = slices.Concat(p.roles, roles)
	for _, role := range roles {
		if role.Public {
			next.defaults = p.store.Merge(next.defaults, role.ExportedDefaults)
			next.exported = p.store.Merge(next.exported, role.Exported)
		}
	}
	var own, dependent []string
	for _, role := range next.roles {
		own = append(own, role.Name)
		dependent = appendDependencies(dependent, role)
	}
	return next.WithList(own, "role_names", "ansible_play_role_names").WithList(dependent, "ansible_dependent_role_names").
		WithList(slices.Compact(slices.Sorted(slices.Values(slices.Concat(own, dependent)))), "ansible_role_names")
}

func appendDependencies(names []string, role *playbook.Role) []string {
	for _, dependency := range role.Dependencies {
		if names = appendDependencies(names, dependency); !slices.Contains(names, dependency.Name) {
			names = append(names, dependency.Name)
		}
	}
	return names
}

// WithVars adds to the play's own variables, as vars_prompt does.
func (p *Play) WithVars(vars *value.Dict) *Play {
	next := *p
	next.own = p.store.Merge(p.own, vars)
	return &next
}

// WithName sets ansible_play_name.
func (p *Play) WithName(name string) *Play { return p.withMagic("ansible_play_name", name) }

// WithList sets variables that list hosts or roles, such as ansible_play_hosts.
func (p *Play) WithList(names []string, variables ...string) *Play {
	return p.WithValue(ListOf(names), variables...)
}

// ListOf returns a list of hosts or roles as WithValue takes it.
func ListOf(names []string) value.Value { return templar.Naming(value.StringList(names), names) }

// WithValue is WithList for a list that is used again and again.
func (p *Play) WithValue(list value.Value, variables ...string) *Play {
	for _, variable := range variables {
		p = p.withMagic(variable, list)
	}
	return p
}

func (p *Play) withMagic(name string, v value.Value) *Play {
	next := *p
	next.magic = p.magic.Copy()
	next.magic.Set(name, v)
	return &next
}

// varsFiles loads vars_files, each of whose names may use the variables below it.
func (v *View) varsFiles(entries []*yaml.Node) error {
	for _, entry := range entries {
		probe := *v
		probe.layers = append(slices.Clone(v.layers), v.store.Extra)
		names, err := v.store.Engine.Scope(&probe).Render(entry.Value)
		if jinja.IsUndefined(err) && (v.host == "" || v.task == nil || !v.gathered) {
			continue // it may name a fact that is yet to be gathered
		} else if err != nil {
			return err
		}
		choices, isList := value.AsSlice(names)
		if !isList {
			choices = []value.Value{names}
		}
		path := v.firstVarsFile(choices)
		if path == "" && (v.host == "" || v.task == nil) && value.Str(names) != value.Str(entry.Value) {
			continue // the name may come out differently for a host
		} else if path == "" && v.store.OnlyLists {
			continue
		} else if path == "" {
			return diag.Errorf(entry.Pos, "vars file %s was not found", value.Str(names)).
				WithHint("paths start from %s and its vars folder", v.playDir)
		}
		vars, err := v.store.Files.LoadVars(path)
		if err != nil {
			return diag.At(entry.Pos, err)
		}
		v.push(vars)
	}
	return nil
}

func (v *View) firstVarsFile(names []value.Value) string {
	for _, name := range names {
		dirs := []string{v.playDir}
		if !strings.HasPrefix(value.Str(name), "vars/") {
			dirs = []string{filepath.Join(v.playDir, "vars"), v.playDir}
		}
		for _, dir := range dirs {
			if path := config.ExpandPath(value.Str(name), dir); v.store.Files.Exists(path) {
				return path
			}
		}
	}
	return ""
}
