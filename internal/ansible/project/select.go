package project

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"

	"github.com/slipway-project/slipway/internal/bounded"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/inventory"
	"github.com/slipway-project/slipway/internal/inventory/target"
	"github.com/slipway-project/slipway/internal/value"
)

// readLimit reads the files that --limit names.
func (p *Project) readLimit() error {
	if target.IsCompound(p.Limit, func(string) bool { return false }) {
		p.limit = []string{p.Limit}
		return nil
	}
	for _, term := range inventory.SplitPattern(p.Limit) {
		file, isFile := strings.CutPrefix(term, "@")
		if !isFile {
			p.limit = append(p.limit, term)
			continue
		}
		data, err := bounded.ReadFile(file)
		if errors.Is(err, syscall.EISDIR) {
			return fmt.Errorf(`Limit starting with "@" must be a file, not a directory: %s`, file)
		} else if err != nil {
			return fmt.Errorf("Unable to find limit file %s", file)
		}
		p.limit = append(p.limit, strings.Fields(strings.TrimPrefix(string(data), "\ufeff"))...)
		if len(p.limit) == 0 {
			p.Warn("The limit file " + file + " is empty, so it limits nothing")
		}
	}
	return nil
}

// termsOf cuts patterns into Ansible's terms. A compound target becomes the hosts that it picks.
func (p *Project) termsOf(patterns []string) (terms []inventory.Term, err error) {
	for _, pattern := range patterns {
		if !p.IsCompound(pattern) {
			terms = append(terms, inventory.Terms(pattern)...)
			continue
		}
		expression, err := p.ParseTarget(pattern)
		if err != nil {
			return nil, err
		}
		picked, err := p.Pick(expression)
		if err != nil {
			return nil, err
		}
		terms = append(terms, inventory.Term{Text: pattern, IsPicked: true, Picked: picked})
	}
	return terms, nil
}

func (p *Project) limitTerms() (terms []inventory.Term, err error) {
	if len(p.limit) == 1 && p.limit[0] == p.Limit {
		return p.termsOf(p.limit)
	}
	for _, text := range p.limit {
		terms = append(terms, inventory.Term{Text: text})
	}
	return terms, nil
}

// Select returns the hosts that the patterns pick, within --limit.
func (p *Project) Select(patterns []string) (names []string, err error) {
	terms, err := p.termsOf(patterns)
	if err != nil {
		return nil, err
	}
	mayPick := func(term inventory.Term) bool { return !term.IsPicked || len(term.Picked) > 0 }
	if len(terms) > 0 && !slices.ContainsFunc(terms, mayPick) && p.Config.String("HOST_PATTERN_MISMATCH") != "ignore" {
		return nil, diag.Errorf(diag.Pos{}, "%w '%s'", ErrNoMatch, strings.Join(patterns, ", ")).
			WithHint("set host_pattern_mismatch to ignore if a target may pick nothing")
	}
	return p.selectTerms(terms)
}

// Foresee visits the hosts that plain patterns pick so far, within --limit, with the inventory's value of a variable.
// It asks no host, reports nothing, and leaves group_vars and host_vars unread, since a play may yet write them.
func (p *Project) Foresee(patterns []string, variable string, visit func(host string, v value.Value)) {
	var terms []string
	for _, pattern := range patterns {
		terms = append(terms, inventory.SplitPattern(pattern)...)
	}
	p.Vars.WithInventory(false, func(inv *inventory.Inventory) {
		hosts, _, _ := inv.Select(terms)
		if len(p.limit) > 0 {
			allowed, _, _ := inv.Select(p.limit)
			hosts = inventory.Keep(hosts, allowed, true)
		}
		for _, host := range hosts {
			v := inv.Group(inventory.All).Vars.Get(variable)
			for _, group := range host.Groups() {
				v = cmp.Or(group.Vars.Get(variable), v)
			}
			visit(host.Name, cmp.Or(host.Vars.Get(variable), v))
		}
	})
}

// ErrNoMatch means that a compound target picks no host of the inventory, whatever --limit says.
var ErrNoMatch = errors.New("no host matches")

// WithinLimit returns those of the hosts that --limit allows.
func (p *Project) WithinLimit(hosts []string) ([]string, error) {
	return p.selectTerms([]inventory.Term{{IsPicked: true, Picked: hosts}})
}

func (p *Project) selectTerms(terms []inventory.Term) (names []string, err error) {
	limit, err := p.limitTerms()
	if err != nil {
		return nil, err
	}
	var unmatched, known []string
	p.Vars.WithInventory(false, func(inv *inventory.Inventory) {
		var hosts, allowed []*inventory.Host
		var more []string
		if hosts, unmatched, err = inv.SelectTerms(terms); err == nil && len(limit) > 0 {
			allowed, more, err = inv.SelectTerms(limit)
			hosts, unmatched = inventory.Keep(hosts, allowed, true), append(unmatched, more...)
		}
		names, known = inventory.Names(hosts), append(inventory.Names(inv.Hosts), inv.GroupNames()...)
	})
	for _, term := range unmatched {
		isWhole := func(given inventory.Term) bool { return given.IsPicked && given.Text == term }
		if target.HasPrefix(term) && !slices.ContainsFunc(slices.Concat(terms, limit), isWhole) {
			return nil, diag.Errorf(diag.Pos{}, "'%s' starts a compound target, which cannot be a part of an Ansible pattern", term).
				WithToken(term).WithHint("join the terms with 'and', 'or' and 'not', as in 'N@web and not I@role:db'")
		}
	}
	for _, term := range unmatched {
		if term == "" {
			continue // a list of hosts that was empty to begin with
		}
		message := "Could not match supplied host pattern, ignoring: " + term
		switch p.Config.String("HOST_PATTERN_MISMATCH") {
		case "warning":
			p.Warn(message)
		case "error":
			return nil, diag.Errorf(diag.Pos{}, "%s", message).Suggesting(term, known)
		}
	}
	return names, err
}

// CheckTargets warns of an empty inventory, and refuses a --limit that leaves no host.
func (p *Project) CheckTargets(pattern string) error {
	empty := false
	p.Vars.WithInventory(false, func(inv *inventory.Inventory) { empty = len(inv.Hosts) == 0 })
	if empty {
		if p.Config.Bool("LOCALHOST_WARNING") && !inventory.IsLocalName(pattern) {
			p.Warn("provided hosts list is empty, only localhost is available. Note that the implicit localhost does not match 'all'")
		}
		return nil
	}
	hosts, err := p.Select([]string{pattern})
	if err == nil && len(hosts) == 0 {
		return ErrNoTargets
	}
	return err
}

// ErrNoTargets means that the inventory has hosts, but none was picked.
var ErrNoTargets = errors.New("Specified inventory, host pattern and/or --limit leaves us with no hosts to target.")
