package master

import (
	"context"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/inventory/target"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/value"
)

// targetKind is one of Salt's tgt_types, with its letter in a compound target and its flag.
type targetKind struct {
	name        string
	letter      byte
	flag, usage string
}

func targetKinds() []targetKind {
	return []targetKind{
		{"compound", 'C', "compound", "a compound target, such as 'I@etcd:server and not ctl01*'"},
		{"pillar", 'I', "pillar", "a key and value of the pillar"},
		{"pillar_pcre", 'J', "pillar-pcre", "a key of the pillar and a regular expression"},
		{"grain", 'G', "grain", "a key and value of the grains"},
		{"grain_pcre", 'P', "grain-pcre", "a key of the grains and a regular expression"},
		{"pcre", 'E', "pcre", "a regular expression for names"},
		{"list", 'L', "list", "names separated by commas"},
		{"nodegroup", 'N', "nodegroup", "a node group, or a group of the inventory"},
		{"ipcidr", 'S', "ipcidr", "an address or a network"},
	}
}

func (m *Master) parseTarget(given value.Value, kind, delimiter string) (*target.Expression, error) {
	text := value.Str(given)
	if items, isList := value.AsSlice(given); isList {
		words := make([]string, len(items))
		for i, item := range items {
			words[i] = value.Str(item)
		}
		text = strings.Join(words, " ")
	}
	switch kind {
	case "", "glob":
		return target.ParseTerm(0, text, "", m.nodeGroup)
	case "compound":
		return target.Parse(text, m.nodeGroup)
	case "list":
		text = strings.Join(strings.Fields(strings.ReplaceAll(text, ",", " ")), ",")
	}
	for _, k := range targetKinds() {
		if k.name == kind {
			return target.ParseTerm(k.letter, text, delimiter, m.nodeGroup)
		}
	}
	return nil, diag.Errorf(diag.Pos{}, "the target type '%s' is not supported", kind)
}

// listedNames returns the hosts that a valid target asks for by name.
func (m *Master) listedNames(text, kind string) (names []string) {
	switch kind {
	case "list":
		return strings.Fields(strings.ReplaceAll(text, ",", " "))
	case "nodegroup":
		return m.listedNames(strings.Join(m.settings.NodeGroups[text], " "), "compound")
	case "compound":
		words := strings.Fields(text)
		for i, word := range words {
			letter, rest, _ := strings.Cut(word, "@")
			if inner, lists := map[string]string{"L": "list", "N": "nodegroup"}[letter]; lists && (i == 0 || words[i-1] != "not") {
				names = append(names, m.listedNames(rest, inner)...)
			}
		}
	}
	return names
}

func (m *Master) nodeGroup(name string) ([]string, error) {
	if words, found := m.settings.NodeGroups[name]; found || m.groups[name] {
		return words, nil
	}
	known := slices.Concat(slices.Sorted(maps.Keys(m.settings.NodeGroups)), slices.Sorted(maps.Keys(m.groups)))
	err := diag.Errorf(diag.Pos{}, "Node group %s unavailable: neither the master's configuration nor the inventory has it", name)
	err.Cause = salt.ErrNoNodeGroup
	return nil, err.Suggesting(name, known)
}

// candidate is a host that a target picks or, if there is a doubt, might pick.
type candidate struct {
	minion
	doubt error
}

// pick asks for a host's grains only if the verdict depends on them.
func (m *Master) pick(ctx context.Context, expression *target.Expression, minions []minion) (picked []candidate) {
	verdicts, doubts := make([]target.Verdict, len(minions)), make([]error, len(minions))
	m.forEach(len(minions), func(i int) {
		s := subject{ctx, minions[i], minions[i].host.grains.known.Load()}
		if verdicts[i], doubts[i] = expression.Match(s); verdicts[i] == target.Undecided && doubts[i] == nil {
			if s.told, doubts[i] = s.minion.Grains(ctx); doubts[i] == nil {
				verdicts[i], doubts[i] = expression.Match(s)
			}
		}
	})
	for i, minion := range minions {
		if verdicts[i] == target.Yes || doubts[i] != nil {
			picked = append(picked, candidate{minion, doubts[i]})
		}
	}
	return picked
}

// forEach calls do for each number below count, with as many at once as the settings allow.
func (m *Master) forEach(count int, do func(i int)) {
	var working sync.WaitGroup
	slots := make(chan struct{}, m.settings.Forks)
	for i := range count {
		slots <- struct{}{}
		working.Go(func() {
			defer func() { <-slots }()
			do(i)
		})
	}
	working.Wait()
}

// subject is a minion as a target sees it.
type subject struct {
	ctx    context.Context
	minion minion
	told   *value.Dict
}

func (s subject) Name() string { return s.minion.ID() }

func (s subject) InGroup(name string) bool {
	return name == "all" || slices.Contains(s.minion.host.Groups, name)
}

func (s subject) Pillar() (value.Mapping, error) { return s.minion.Pillar(s.ctx) }

func (s subject) Grains() (value.Mapping, bool, error) {
	if s.told != nil {
		return salt.CheckedGrains(s.minion, s.told), true, nil
	}
	given, err := s.minion.host.givenGrains(nil)
	return given, false, err
}

func (s subject) Addresses() (addresses []netip.Addr, err error) {
	grains, _, err := s.Grains()
	for _, family := range []string{"ipv4", "ipv6"} {
		listed, _, _ := grains.Lookup(family)
		items, _ := value.AsSlice(listed)
		for _, item := range items {
			if address, notAddress := netip.ParseAddr(value.Str(item)); notAddress == nil {
				addresses = append(addresses, address)
			}
		}
	}
	return addresses, err
}
