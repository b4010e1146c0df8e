// Package cluster builds and looks after a Kubernetes cluster. Each command surveys the hosts, has
// package plan decide, and runs one of the blueprint's playbooks. The hosts hold all the state.
package cluster

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/control"
	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/ansible/project"
	"github.com/slipway-project/slipway/internal/cluster/blueprint"
	"github.com/slipway-project/slipway/internal/cluster/spec"
	"github.com/slipway-project/slipway/internal/cluster/supply"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/inventory"
	"github.com/slipway-project/slipway/internal/lab"
	"github.com/slipway-project/slipway/internal/ui"
	"github.com/slipway-project/slipway/internal/value"
)

// groupPrefix keeps the blueprint's groups apart from those of the user's inventory.
const groupPrefix = "slipway_"

// Session is one command's work on one cluster.
type Session struct {
	Spec    *spec.Spec
	Project *project.Project
	Console *ui.Console
	Cache   supply.Cache
	// Lab, if set, stands in for the real hosts.
	Lab *Lab
	// Play runs a playbook. Its error is that of the first failure.
	Play func(ctx context.Context, book *playbook.Playbook, events event.Sink) error
	// Progress shows the playbooks that change hosts.
	Progress event.Sink
	// Confirm returns nil if the user agrees to go on.
	Confirm func(ctx context.Context, question string) error
	// KubeconfigFile is set once the administrator's login has been written there.
	KubeconfigFile string
	// Changes counts what was changed other than by a playbook.
	Changes int

	// Limit is a pattern for the hosts to work on, or empty for all.
	Limit string

	blueprint string
	// leftOut are the hosts that are neither asked nor changed.
	leftOut []string
	// recipients are the public keys for backups, once they have been settled.
	recipients []string
}

// Lab is a running lab, and the store that holds it.
type Lab struct {
	*lab.Lab
	Store lab.Store
}

// Open resolves the file's targets, and adds its hosts to the project's inventory.
func (s *Session) Open() (err error) {
	if err := s.Spec.Resolve(s.pick); err != nil {
		return err
	}
	if s.blueprint = s.Spec.Blueprint; s.blueprint == "" {
		if s.blueprint, err = blueprint.Unpacked(s.Cache.Dir); err != nil {
			return err
		}
	}
	settings, err := blueprint.Settings(s.blueprint)
	if err != nil {
		return err
	}
	if err := s.Spec.CheckVars(settings); err != nil {
		return err
	}
	for _, name := range s.Project.Vars.Extra.Names() {
		if s.Spec.Blueprint == "" && !strings.HasPrefix(name, "ansible_") && !slices.Contains(settings, name) {
			return diag.Errorf(diag.Pos{}, "-e: the blueprint has no setting '%s'", name).
				WithHint("the settings are: %s", strings.Join(settings, ", ")).Suggesting(name, settings)
		}
	}
	if s.Lab != nil {
		if err := s.moveToLab(); err != nil {
			return err
		}
	}
	for _, h := range s.Spec.Hosts {
		if err := s.addHost(h.Name, h.Address, h.Vars); err != nil {
			return err
		}
	}
	if s.Spec.Version.Minor > spec.NewestMinor {
		s.Console.Warn(fmt.Sprintf("The blueprint has not been tried with a Kubernetes newer than 1.%d", spec.NewestMinor))
	}
	return nil
}

// pick leaves out the localhost that every inventory has.
func (s *Session) pick(target string) ([]string, error) {
	names, err := s.Project.Select([]string{target})
	return slices.DeleteFunc(names, inventory.IsLocalName), err
}

// outsideLimit names the file's hosts that Limit does not pick.
func (s *Session) outsideLimit() (names []string, err error) {
	if s.Limit == "" {
		return nil, nil
	}
	picked, err := s.pick(s.Limit)
	if err != nil {
		return nil, err
	}
	for _, h := range s.Spec.Hosts {
		if !slices.Contains(picked, h.Name) {
			names = append(names, h.Name)
		}
	}
	if len(names) == len(s.Spec.Hosts) {
		return nil, diag.Errorf(diag.Pos{}, "--limit %s picks none of the cluster's hosts", s.Limit).
			WithHint("give names or a pattern, such as w1,w2 or '!w3'")
	}
	return names, nil
}

// leaveWorkersOut heeds Limit for a command in which every control plane must take part.
func (s *Session) leaveWorkersOut() error {
	outside, err := s.outsideLimit()
	s.leftOut = slices.DeleteFunc(outside, func(name string) bool { return s.Spec.Host(name).IsControlPlane })
	return err
}

func (s *Session) addHost(name, address string, own *value.Dict) error {
	vars := s.Spec.Vars.Copy()
	if vars.Update(own); address != "" {
		vars.Set("ansible_host", address)
	}
	_, err := s.Project.Join(&control.Membership{Host: name, Vars: vars})
	return err
}

// setGroups makes these the only members of the blueprint's groups of those names.
func (s *Session) setGroups(groups map[string][]string) {
	s.Project.Vars.WithInventory(true, func(inv *inventory.Inventory) {
		for _, name := range slices.Sorted(maps.Keys(groups)) {
			var hosts []*inventory.Host
			for _, member := range groups[name] {
				hosts = append(hosts, inv.Host(member))
			}
			inv.AddGroup(groupPrefix + name).SetHosts(hosts)
		}
		inv.Reconcile()
	})
}

// play runs one of the blueprint's playbooks with facts as its variable "cluster". Their text is never rendered.
func (s *Session) play(ctx context.Context, name string, facts *value.Dict, events event.Sink) error {
	extra := s.Project.Vars.Extra.Copy()
	extra.Set("cluster", facts)
	s.Project.Vars.Extra = extra
	book, err := s.Project.Loader.Load(filepath.Join(s.blueprint, name))
	if err != nil {
		return err
	}
	return s.Play(ctx, book, events)
}

// variable returns a host's rendered variable, such as a registered result, or nil.
func (s *Session) variable(host, name string) value.Value {
	view, err := s.Project.Vars.HostView(host, "")
	if err != nil {
		return nil
	}
	v, _, _ := s.Project.Engine.Scope(view).Var(name) // what cannot be rendered is as good as unset
	return v
}

func (s *Session) result(host, name string) *value.Dict {
	result, _ := s.variable(host, name).(*value.Dict)
	return result
}

// listed joins names for a sentence.
func listed(names []string) string {
	const most = 8
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most-1], ", "), len(names)-most+1)
	}
	return strings.Join(names, ", ")
}
