// Package matcher says whether a target, of any of Salt's kinds, picks a minion.
package matcher

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/inventory/target"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/value"
)

// Target is an expression and the way to read it.
type Target struct {
	Expression value.Value
	// Kind is a tgt_type, such as "compound" or "grain".
	Kind string
	// Delimiter separates the keys of grains and pillar. It is ":" if empty.
	Delimiter string
	// ID, if set, stands in for the minion's own.
	ID string
}

// Matches reports whether the target picks the minion.
func Matches(ctx context.Context, minion salt.Minion, t Target) (bool, error) {
	h := host{ctx, minion, cmp.Or(t.ID, minion.ID())}
	separator := " "
	if t.Kind == "list" {
		separator = ","
	}
	text := strings.Join(words(t.Expression), separator)
	var expression *target.Expression
	var err error
	switch letter, isTerm := letterOf(t.Kind); {
	case isTerm:
		expression, err = target.ParseTerm(letter, text, t.Delimiter, h.nodegroup)
	case t.Kind == "compound":
		expression, err = target.Parse(text, h.nodegroup)
	case t.Kind == "pillar_exact":
		pillar, err := h.Pillar()
		if err != nil {
			return false, err
		}
		return target.DataPattern{Text: text, Delimiter: t.Delimiter, Exact: true}.Match(pillar)
	default:
		return false, diag.Errorf(diag.Pos{}, "the matcher '%s' is not supported", t.Kind).Suggesting(t.Kind,
			strings.Fields("compound glob pcre list grain grain_pcre pillar pillar_pcre pillar_exact ipcidr nodegroup"))
	}
	if err != nil {
		return false, err
	}
	verdict, err := expression.Match(h)
	return verdict == target.Yes, err
}

func letterOf(kind string) (byte, bool) {
	letter, found := map[string]byte{
		"glob": 0, "pcre": 'E', "list": 'L', "grain": 'G', "grain_pcre": 'P', "pillar": 'I', "pillar_pcre": 'J',
		"ipcidr": 'S', "nodegroup": 'N',
	}[kind]
	return letter, found
}

func words(v value.Value) (texts []string) {
	items, isList := value.AsSlice(v)
	if !isList {
		return []string{value.Str(v)}
	}
	for _, item := range items {
		texts = append(texts, value.Str(item))
	}
	return texts
}

type host struct {
	ctx    context.Context
	minion salt.Minion
	id     string
}

func (h host) Name() string                   { return h.id }
func (host) InGroup(string) bool              { return false }
func (h host) Pillar() (value.Mapping, error) { return h.minion.Pillar(h.ctx) }

func (h host) Grains() (value.Mapping, bool, error) {
	grains, err := h.minion.Grains(h.ctx)
	return salt.CheckedGrains(h.minion, grains), true, err
}

func (h host) Addresses() ([]netip.Addr, error) {
	grains, err := h.minion.Grains(h.ctx)
	addresses := []netip.Addr{{}} // which no network holds, so that a host with no other is decided
	for _, text := range append(words(grains.Get("ipv4")), words(grains.Get("ipv6"))...) {
		if address, err := netip.ParseAddr(text); err == nil {
			addresses = append(addresses, address)
		}
	}
	return addresses, err
}

// nodegroup gives the words of a node group of opts. One that is not there is left to the minion's peers.
func (h host) nodegroup(name string) ([]string, error) {
	definition, found := h.minion.Options().GetDict("nodegroups").Find(name)
	if !found {
		members, err := h.minion.Peers(h.ctx, name, "nodegroup")
		if slices.ContainsFunc(members, func(m salt.Minion) bool { return m.ID() == h.id }) {
			return []string{"*"}, err
		}
		return nil, err
	}
	parts := words(definition)
	_, isList := value.AsSlice(definition)
	if text := strings.Join(parts, " "); !isList || target.IsCompound(text, func(string) bool { return false }) || strings.Contains(text, "*") {
		return strings.Fields(text), nil
	}
	if text := strings.Join(parts, ","); strings.ContainsAny(text, `([{\?}])`) {
		return []string{"E@" + text}, nil
	}
	return []string{"L@" + strings.Join(parts, ",")}, nil
}
