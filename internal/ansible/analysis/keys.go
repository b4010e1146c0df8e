package analysis

import (
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/check"
	"github.com/slipway-project/slipway/internal/check/outline"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

const dictMethods = " items keys values get copy update pop popitem setdefault clear fromkeys iteritems "

func spell(name string, keys []string) string {
	return strings.ReplaceAll(strings.Join(append([]string{name}, keys...), "."), "."+outline.AnyKey, "[…]")
}

// judgeKeys reports the first key of a path that none of the variable's values has.
func (j *judge) judgeKeys(r rendering, use outline.Use, path outline.Path) {
	if len(path.Keys) == 0 || slices.ContainsFunc(path.Keys, func(key string) bool { return strings.HasPrefix(key, "__") }) {
		return
	}
	values := j.rootValues(path.Name, r.site, 0)
	for i, key := range path.Keys {
		parts := partsOf(values, key)
		if len(parts) > 0 {
			values = j.resolveAll(parts, r.site, 0)
			continue
		}
		var keys []string
		for _, v := range values {
			if dict, isDict := v.(*value.Dict); isDict {
				keys = append(keys, dict.Names()...)
			}
		}
		// An empty dictionary is there to be filled.
		if len(keys) > 0 && key != outline.AnyKey && !isOneOf(key, dictMethods) && !j.tested[spell(path.Name, path.Keys[:i+1])] {
			j.missingKey(r, use, path, i, slices.Compact(slices.Sorted(slices.Values(keys))))
		}
		return
	}
}

func (j *judge) missingKey(r rendering, use outline.Use, path outline.Path, at int, keys []string) {
	key, owner := path.Keys[at], spell(path.Name, path.Keys[:at])
	nearest, isSlip := check.Nearest(key, keys)
	for _, other := range keys {
		if nearest == "" && len(other) > 3 && (strings.HasSuffix(key, "_"+other) || strings.HasSuffix(other, "_"+key)) {
			nearest = other
		}
	}
	// A default may be replaced by a fuller dictionary, and a condition may keep a use from those that lack the key.
	isSettled := j.variable(path.Name).isSettled && use.Certain && (r.reach >= hostless || (r.variable != "" && !j.isIdle(r)))
	if r.isLoopItem(path.Name) {
		isSettled = r.task.Loop.IsList() && use.Certain && r.reach >= hostless
	}
	if !isSlip && j.isIdle(r) {
		return
	}
	const shown = 8
	f := check.Finding{
		Rule: check.MissingKey, Pos: r.Pos(use.At), Token: key, Message: fmt.Sprintf("'%s' has no key '%s'", owner, key),
		Severity: check.ErrorIf(!j.hasUnreadFile && (isSlip || isSettled || j.isSure(r, use))),
		Hint:     "it has " + strings.Join(keys[:min(len(keys), shown)], ", "),
	}
	if len(keys) > shown {
		f.Hint += " and more"
	}
	var place diag.Pos
	if !r.isLoopItem(path.Name) {
		place = j.placeOf(path.Name)
	}
	j.keep(r.site, f.Suggesting(nearest, place))
}

// judgeBuiltinKey reports a fact or a group whose name is a slip for a known one. Any other may come to exist.
func (j *judge) judgeBuiltinKey(r rendering, use outline.Use, path outline.Path) {
	if len(path.Keys) == 0 || j.tested[spell(path.Name, path.Keys[:1])] {
		return
	}
	key := path.Keys[0]
	f := check.Finding{Rule: check.MissingKey, Token: key}
	var known []string
	switch {
	case path.Name == "ansible_facts" && !isOneOf(key, factNames) && j.variables[key] == nil:
		known, f.Message = strings.Fields(factNames), fmt.Sprintf("there is no fact '%s'", key)
	case path.Name == "groups" && !slices.Contains(j.groups, key) && !isOneOf(key, dictMethods):
		known, f.Message, f.Severity = j.groups, fmt.Sprintf("the inventory has no group '%s'", key), check.Warning
	}
	if nearest, isSlip := check.Nearest(key, known); isSlip {
		f.Pos = r.Pos(use.At)
		j.keep(r.site, f.Suggesting(nearest, diag.Pos{}))
	}
}
