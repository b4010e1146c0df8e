// Package inventory holds hosts, groups and their variables, and selects hosts by pattern.
// It does no locking.
package inventory

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/slipway-project/slipway/internal/reclass"
	"github.com/slipway-project/slipway/internal/value"
)

// The groups that always exist.
const (
	All       = "all"
	Ungrouped = "ungrouped"
)

// Host is one machine. Its Vars are replaced, never changed, once the inventory is in use.
type Host struct {
	Name string
	Vars *value.Dict
	// Implicit marks the localhost that exists without being listed.
	Implicit bool
	// Node is set for a host of a reclass model.
	Node   *reclass.Node
	groups []*Group
}

// Group is a named set of hosts and other groups.
type Group struct {
	Name              string
	Vars              *value.Dict
	Priority          int
	Hosts             []*Host
	Parents, Children []*Group

	inventory *Inventory
	// past serves earlier moments, of which savedFor is the latest.
	past     []pastLists
	savedFor int
}

// Inventory keeps hosts and groups in the order in which they were first named.
type Inventory struct {
	Hosts  []*Host
	Groups []*Group
	// LocalVars are the variables of the implicit localhost.
	LocalVars *value.Dict
	hosts     map[string]*Host
	groups    map[string]*Group
	localhost *Host
	moments   int
}

// New returns an inventory with no hosts.
func New() *Inventory {
	inv := &Inventory{hosts: map[string]*Host{}, groups: map[string]*Group{}, LocalVars: value.DictOf("ansible_connection", "local")}
	_ = inv.AddGroup(All).AddChild(inv.AddGroup(Ungrouped)) // two new groups form no cycle
	return inv
}

// IsLocalName reports whether name means the controller itself.
func IsLocalName(name string) bool {
	return name == "localhost" || name == "127.0.0.1" || name == "::1"
}

// Group returns the group of that name, or nil.
func (inv *Inventory) Group(name string) *Group { return inv.groups[name] }

// GroupNames lists the groups.
func (inv *Inventory) GroupNames() []string {
	names := make([]string, len(inv.Groups))
	for i, group := range inv.Groups {
		names[i] = group.Name
	}
	return names
}

// Listed returns the host of exactly that name, or nil.
func (inv *Inventory) Listed(name string) *Host { return inv.hosts[name] }

// Host is like Listed, but any name for the controller finds localhost, which is made if need be.
func (inv *Inventory) Host(name string) *Host {
	if host := inv.hosts[name]; host != nil || !IsLocalName(name) {
		return host
	}
	if inv.localhost == nil {
		inv.localhost = &Host{Name: name, Implicit: true, Vars: inv.LocalVars}
	}
	return inv.localhost
}

// AddGroup returns the group of that name, making it if need be.
func (inv *Inventory) AddGroup(name string) *Group {
	if inv.groups[name] == nil {
		inv.groups[name] = &Group{Name: name, Vars: &value.Dict{}, Priority: 1, inventory: inv}
		inv.Groups = append(inv.Groups, inv.groups[name])
	}
	return inv.groups[name]
}

// AddHost returns the host of that name, and whether it had to be made.
func (inv *Inventory) AddHost(name string) (host *Host, added bool) {
	if host := inv.hosts[name]; host != nil {
		return host, false
	}
	host = &Host{Name: name, Vars: &value.Dict{}}
	inv.hosts[name], inv.Hosts = host, append(inv.Hosts, host)
	if inv.localhost == nil && IsLocalName(name) {
		inv.localhost = host
	}
	return host, true
}

// Reconcile puts parentless groups under "all", and keeps "ungrouped" true to its name.
func (inv *Inventory) Reconcile() { inv.ReconcileHosts(inv.Hosts...) }

// ReconcileHosts is Reconcile for an inventory in which only those hosts have changed since the last time.
func (inv *Inventory) ReconcileHosts(hosts ...*Host) {
	all, ungrouped := inv.groups[All], inv.groups[Ungrouped]
	for _, group := range inv.Groups {
		if group != all && len(group.Parents) == 0 {
			all.save()
			group.Parents, all.Children = []*Group{all}, append(all.Children, group)
		}
	}
	grouped := func(h *Host) bool {
		return slices.ContainsFunc(h.groups, func(g *Group) bool { return g != all && g != ungrouped })
	}
	leavers := 0
	for _, host := range hosts {
		if grouped(host) {
			if slices.Contains(host.groups, ungrouped) {
				leavers++
			}
			host.groups = slices.DeleteFunc(host.groups, func(g *Group) bool { return g == ungrouped })
		} else if !host.Implicit {
			ungrouped.AddHost(host)
		}
	}
	if leavers == 0 {
		return
	}
	ungrouped.save()
	if leavers == 1 && grouped(ungrouped.Hosts[0]) {
		ungrouped.Hosts = ungrouped.Hosts[1:] // group_by goes in this order, and a copy for each host would be quadratic
	} else {
		ungrouped.Hosts = slices.DeleteFunc(slices.Clone(ungrouped.Hosts), grouped)
	}
}

// AddHost makes host a member, and reports whether that is new.
func (g *Group) AddHost(host *Host) bool {
	if slices.Contains(host.groups, g) {
		return false
	}
	g.save()
	g.Hosts, host.groups = append(g.Hosts, host), append(host.groups, g)
	return true
}

// SetHosts makes these the group's only hosts.
func (g *Group) SetHosts(hosts []*Host) {
	for _, host := range g.Hosts {
		host.groups = slices.DeleteFunc(host.groups, func(other *Group) bool { return other == g })
	}
	g.save()
	g.Hosts = nil
	for _, host := range hosts {
		g.AddHost(host)
	}
}

// AddChild nests child in g, unless that would form a cycle.
func (g *Group) AddChild(child *Group) error {
	if slices.Contains(child.Parents, g) {
		return nil
	}
	if slices.Contains(walk([]*Group{g}, parentsOf), child) {
		return fmt.Errorf("Adding group '%s' as child to '%s' creates a recursive dependency loop.", child.Name, g.Name)
	}
	g.save()
	g.Children, child.Parents = append(g.Children, child), append(child.Parents, g)
	return nil
}

// SetVar sets a variable or, for ansible_group_priority, the group's priority.
func (g *Group) SetVar(name, v value.Value) error {
	if name != "ansible_group_priority" {
		g.Vars.Set(name, v)
		return nil
	}
	priority, err := strconv.Atoi(value.Str(v))
	if err != nil {
		return fmt.Errorf("ansible_group_priority of '%s' must be a whole number, not %s", g.Name, value.Repr(v))
	}
	g.Priority = priority
	return nil
}

func parentsOf(g *Group) []*Group { return g.Parents }

// walk returns start and everything that next leads to, level by level.
func walk(start []*Group, next func(*Group) []*Group) []*Group {
	found, seen := slices.Clone(start), map[*Group]bool{}
	for _, group := range start {
		seen[group] = true
	}
	for i := 0; i < len(found); i++ {
		for _, group := range next(found[i]) {
			if !seen[group] {
				seen[group], found = true, append(found, group)
			}
		}
	}
	return found
}

// Members returns the hosts of g and of the groups under it.
func (g *Group) Members() []*Host { return membersAt(g, math.MaxInt) }

func membersAt(g *Group, moment int) []*Host {
	var members []*Host
	groups := walk([]*Group{g}, func(group *Group) []*Group {
		hosts, children := group.listsAt(moment)
		members = append(members, hosts...)
		return children
	})
	if len(groups) > 1 {
		members = distinct(members)
	}
	return slices.DeleteFunc(members, func(h *Host) bool { return h.Implicit && g.Name == All })
}

func distinct(hosts []*Host) []*Host {
	seen := make(map[*Host]bool, len(hosts))
	return slices.DeleteFunc(hosts, func(h *Host) bool {
		repeated := seen[h]
		seen[h] = true
		return repeated
	})
}

// Groups returns every group that h is in, but for "all", those whose variables win last.
func (h *Host) Groups() []*Group {
	groups := slices.DeleteFunc(walk(h.groups, parentsOf), func(g *Group) bool { return g.Name == All })
	depths := map[*Group]int{}
	slices.SortFunc(groups, func(a, b *Group) int {
		return cmp.Or(cmp.Compare(a.depth(depths), b.depth(depths)), cmp.Compare(a.Priority, b.Priority), cmp.Compare(a.Name, b.Name))
	})
	return groups
}

// GroupsWithAll is Groups with "all" in front.
func (h *Host) GroupsWithAll() []*Group {
	top := slices.DeleteFunc(walk(h.groups, parentsOf), func(g *Group) bool { return g.Name != All })
	return append(top, h.Groups()...)
}

func (g *Group) depth(known map[*Group]int) int {
	depth, ok := known[g]
	if !ok {
		for _, parent := range g.Parents {
			depth = max(depth, parent.depth(known)+1)
		}
		known[g] = depth
	}
	return depth
}

// Names returns the hosts' names.
func Names(hosts []*Host) []string {
	names := make([]string, len(hosts))
	for i, host := range hosts {
		names[i] = host.Name
	}
	return names
}
