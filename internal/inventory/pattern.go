package inventory

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-project/slipway/internal/pylib/pyre"
)

var (
	termPattern      = regexp.MustCompile(`(?:[^\s:\[\]]|\[[^\]]*\])+`)
	subscriptPattern = regexp.MustCompile(`^(.+)\[(?:(-?[0-9]+)|([0-9]+)[:-]([0-9]*))\]$`)
)

// SplitPattern cuts a pattern into terms: at commas or, without any, at colons outside an address.
func SplitPattern(pattern string) []string {
	terms := []string{pattern}
	if strings.Contains(pattern, ",") {
		terms = strings.Split(pattern, ",")
	} else if _, _, isAddress := ParseAddress(pattern); !isAddress {
		terms = termPattern.FindAllString(pattern, -1)
	}
	for i, term := range terms {
		terms[i] = strings.TrimSpace(term)
	}
	return slices.DeleteFunc(terms, func(term string) bool { return term == "" })
}

// Term is one part of a pattern, or a target of another language with the hosts that it has picked.
type Term struct {
	Text     string
	IsPicked bool
	Picked   []string
}

// Terms is SplitPattern for SelectTerms.
func Terms(pattern string) []Term { return asTerms(SplitPattern(pattern)) }

func asTerms(texts []string) (terms []Term) {
	for _, text := range texts {
		terms = append(terms, Term{Text: text})
	}
	return terms
}

// Select is SelectTerms for terms that are all Ansible's.
func (inv *Inventory) Select(terms []string) (hosts []*Host, unmatched []string, err error) {
	return inv.SelectTerms(asTerms(terms))
}

// SelectTerms returns the hosts that the terms pick: the union of the plain ones (or all hosts), less
// those outside any &term and those inside any !term. It also returns the terms that name nothing.
func (inv *Inventory) SelectTerms(terms []Term) (hosts []*Host, unmatched []string, err error) {
	isFilter := func(term Term) bool {
		return !term.IsPicked && (strings.HasPrefix(term.Text, "&") || strings.HasPrefix(term.Text, "!"))
	}
	ordered := slices.DeleteFunc(slices.Clone(terms), isFilter)
	if len(ordered) == 0 {
		ordered = []Term{{Text: All}}
	}
	ordered = append(ordered, slices.DeleteFunc(slices.Clone(terms), func(term Term) bool { return !isFilter(term) })...)
	for _, whole := range ordered {
		term := whole.Text
		if whole.IsPicked {
			if len(whole.Picked) == 0 {
				unmatched = append(unmatched, term)
			}
			for _, name := range whole.Picked {
				hosts = append(hosts, inv.hosts[name])
			}
			continue
		}
		if host := inv.hosts[term]; host != nil {
			hosts = append(hosts, host)
			continue
		}
		name := term
		if isFilter(whole) {
			name = term[1:]
		}
		matched, known, err := inv.matchSubscripted(name)
		if err != nil {
			return nil, nil, err
		}
		if !known {
			unmatched = append(unmatched, name)
		}
		if isFilter(whole) {
			hosts = Keep(hosts, matched, term[0] == '&')
		} else {
			hosts = append(hosts, matched...)
		}
	}
	return distinct(hosts), unmatched, nil
}

// Keep filters hosts in place to those that are inside others, or to those that are not.
func Keep(hosts, others []*Host, inside bool) []*Host {
	set := make(map[*Host]bool, len(others))
	for _, host := range others {
		set[host] = true
	}
	return slices.DeleteFunc(hosts, func(h *Host) bool { return set[h] != inside })
}

func (inv *Inventory) matchSubscripted(term string) (hosts []*Host, known bool, err error) {
	parts := subscriptPattern.FindStringSubmatch(term)
	if parts == nil || term[0] == '~' {
		return inv.match(term)
	}
	if hosts, known, err = inv.match(parts[1]); err != nil || len(hosts) == 0 {
		return nil, known, err
	}
	first, _ := strconv.Atoi(parts[2] + parts[3]) // an overflow is simply out of range
	last, _ := strconv.Atoi(parts[4])
	if parts[3] != "" && parts[4] == "" {
		return hosts[min(first, len(hosts)):], true, nil
	} else if last > 0 {
		end := min(last, len(hosts)-1) + 1
		return hosts[min(first, end):end], true, nil
	}
	if first < 0 {
		first += len(hosts)
	}
	if first < 0 || first >= len(hosts) {
		return nil, false, fmt.Errorf("No hosts matched the subscripted pattern '%s'", term)
	}
	return hosts[first : first+1], true, nil
}

func (inv *Inventory) match(term string) (hosts []*Host, known bool, err error) {
	matches := func(name string) bool { return name == term || pyre.Glob(term, name) }
	if expression, ok := strings.CutPrefix(term, "~"); ok {
		re, invalid := pyre.Compile(expression, 0)
		if invalid != nil {
			return nil, false, fmt.Errorf("Invalid host list pattern: %s: %w", term, invalid)
		}
		matches = func(name string) bool {
			match, failure := re.Match(name)
			if failure != nil {
				err = failure
			}
			return match != nil
		}
	}
	for _, group := range inv.Groups {
		if matches(group.Name) {
			hosts, known = append(hosts, group.Members()...), true
		}
	}
	if !known || strings.ContainsAny(term, "~.?*[") {
		for _, host := range inv.Hosts {
			if matches(host.Name) {
				hosts = append(hosts, host)
			}
		}
	}
	if len(hosts) == 0 && IsLocalName(term) {
		hosts = append(hosts, inv.Host(term))
	}
	return hosts, known || len(hosts) > 0, err
}
