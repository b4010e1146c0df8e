package project

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/inventory"
	"github.com/slipway-project/slipway/internal/inventory/target"
	"github.com/slipway-project/slipway/internal/value"
)

// IsCompound tells a compound target from an Ansible pattern.
func (p *Project) IsCompound(pattern string) (compound bool) {
	p.Vars.WithInventory(false, func(inv *inventory.Inventory) {
		compound = target.IsCompound(pattern, func(name string) bool { return inv.Listed(name) != nil || inv.Group(name) != nil })
	})
	return compound
}

// Groups lets N@ name the inventory's groups.
func (p *Project) Groups(name string) (_ []string, err error) {
	p.Vars.WithInventory(false, func(inv *inventory.Inventory) {
		if inv.Group(name) == nil {
			err = diag.Errorf(diag.Pos{}, "the target names the group '%s', which the inventory does not have", name).Suggesting(name, inv.GroupNames())
		}
	})
	return nil, err
}

// ParseTarget reads a compound target. It refuses a group's bare name, which as a glob would pick
// no host, and after "not" every one.
func (p *Project) ParseTarget(text string) (*target.Expression, error) {
	expression, err := target.Parse(text, p.Groups)
	if err != nil || !p.IsCompound(text) {
		return expression, err
	}
	p.Vars.WithInventory(false, func(inv *inventory.Inventory) {
		for _, glob := range expression.Globs {
			if inv.Group(glob) != nil && inv.Listed(glob) == nil {
				err = diag.Errorf(diag.Pos{}, "in the target '%s', '%s' would be a host's name, but it is a group's", text, glob).
					WithToken(glob).WithHint("write N@%s", glob)
			}
		}
	})
	return expression, err
}

// Pick returns the hosts that a target picks. Those that only the hosts can decide about are asked.
func (p *Project) Pick(expression *target.Expression) (picked []string, err error) {
	var hosts []*subject
	p.Vars.WithInventory(false, func(inv *inventory.Inventory) {
		for _, host := range inv.Hosts {
			hosts = append(hosts, &subject{project: p, host: host})
		}
	})
	var undecided []string
	for _, host := range hosts {
		if host.verdict, err = expression.Match(host); err != nil {
			return nil, fmt.Errorf("%s: %w", host.Name(), err)
		} else if host.verdict == target.Undecided {
			undecided = append(undecided, host.Name())
		}
	}
	if undecided != nil {
		if err := p.survey(undecided); err != nil {
			return nil, err
		}
	}
	for _, host := range hosts {
		if host.verdict == target.Undecided {
			if host.verdict, err = expression.Match(host); err != nil {
				return nil, fmt.Errorf("%s: %w", host.Name(), err)
			}
		}
		if host.verdict == target.Yes {
			picked = append(picked, host.Name())
		}
	}
	return picked, nil
}

// survey asks each host for its grains, once.
func (p *Project) survey(names []string) error {
	names = slices.DeleteFunc(names, func(name string) bool {
		_, asked := p.grains.Load(name)
		return asked
	})
	if len(names) == 0 {
		return nil
	}
	if p.Survey == nil {
		return diag.Errorf(diag.Pos{}, "the target needs the grains of %s, and this command contacts no host", names[0]).
			WithHint("put them in a variable called 'grains', or pick by variables with I@")
	}
	answers, err := p.Survey(names)
	for _, name := range names {
		p.grains.Store(name, answers[name])
	}
	return err
}

// subject is a host as a target sees it.
type subject struct {
	project *Project
	host    *inventory.Host
	verdict target.Verdict
}

func (s *subject) Name() string { return s.host.Name }

func (s *subject) InGroup(name string) (member bool) {
	s.project.Vars.WithInventory(false, func(*inventory.Inventory) {
		member = name == inventory.All || slices.ContainsFunc(s.host.Groups(), func(g *inventory.Group) bool { return g.Name == name })
	})
	return member
}

func (s *subject) Pillar() (value.Mapping, error) {
	view, err := s.project.Vars.HostView(s.host.Name, s.project.PlayDir)
	if err != nil {
		return nil, err
	}
	return variables{s.project.Engine.Scope(view)}, nil
}

func (s *subject) variable(name string) (value.Value, error) {
	pillar, err := s.Pillar()
	if err != nil {
		return nil, err
	}
	v, _, err := pillar.Lookup(name)
	return v, err
}

func (s *subject) Grains() (value.Mapping, bool, error) {
	known, _ := s.project.grains.Load(s.host.Name)
	told, _ := known.(*value.Dict)
	given, err := s.variable("grains")
	static, _ := given.(*value.Dict)
	grains := told.Copy()
	grains.Set("id", s.host.Name)
	grains.Update(static)
	return grains, told != nil, err
}

func (s *subject) Addresses() (addresses []netip.Addr, err error) {
	grains, _, err := s.Grains()
	if err != nil {
		return nil, err
	}
	address, err := s.variable("ansible_host")
	if address == nil {
		address = s.host.Name
	}
	candidates := []value.Value{address}
	for _, family := range []string{"ipv4", "ipv6"} {
		listed, _, _ := grains.Lookup(family)
		items, _ := value.AsSlice(listed)
		candidates = append(candidates, items...)
	}
	for _, candidate := range candidates {
		if parsed, notAddress := netip.ParseAddr(strings.TrimSpace(value.Str(candidate))); notAddress == nil {
			addresses = append(addresses, parsed)
		}
	}
	return addresses, err
}

// variables renders each only when a target asks for it.
type variables struct{ *templar.Scope }

func (v variables) Len() int { return len(v.Keys()) }

func (v variables) Keys() []value.Value {
	return value.StringList(slices.DeleteFunc(v.Names(), func(name string) bool { return name == "groups" || name == "hostvars" })).Items
}

func (v variables) Lookup(key value.Value) (value.Value, bool, error) { return v.Var(value.Str(key)) }
