// Package changes shows how two versions of an inventory differ, host by host.
package changes

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/origin"
	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/value"
)

// Host is one version of a host.
type Host struct {
	Name   string
	Groups []string
	Vars   *value.Dict
	// Secret names the variables whose values must not be shown.
	Secret []string
}

// Report describes the differences, with hosts that change alike under one heading.
func Report(before, after []Host) (text string, differs bool) {
	old := make(map[string]Host, len(before))
	for _, host := range before {
		old[host.Name] = host
	}
	var stories []string
	hosts, affected := map[string][]string{}, 0
	tell := func(name, story string) {
		if story == "" {
			return
		}
		if affected++; hosts[story] == nil {
			stories = append(stories, story)
		}
		hosts[story] = append(hosts[story], name)
	}
	for _, host := range after {
		if was, existed := old[host.Name]; existed {
			tell(host.Name, compare(was, host))
		} else {
			tell(host.Name, "  + the host is new\n")
		}
		delete(old, host.Name)
	}
	for _, host := range before {
		if _, gone := old[host.Name]; gone {
			tell(host.Name, "  - the host is removed\n")
		}
	}
	var out strings.Builder
	for _, story := range stories {
		fmt.Fprintf(&out, "%s\n%s\n", strings.Join(hosts[story], "\n"), story)
	}
	fmt.Fprintf(&out, "%d of %d hosts affected", affected, len(after)+len(old))
	return diag.Printable(out.String()), affected > 0
}

type comparison struct {
	strings.Builder
	secret []string
}

func compare(before, after Host) string {
	c := &comparison{secret: slices.Concat(before.Secret, after.Secret)}
	for _, group := range before.Groups {
		if !slices.Contains(after.Groups, group) {
			fmt.Fprintf(c, "  - group %s\n", group)
		}
	}
	for _, group := range after.Groups {
		if !slices.Contains(before.Groups, group) {
			fmt.Fprintf(c, "  + group %s\n", group)
		}
	}
	c.dicts(nil, before.Vars, after.Vars)
	return c.String()
}

func (c *comparison) isSecret(path []string) bool { return slices.Contains(c.secret, path[0]) }

func (c *comparison) show(path []string, v value.Value) string {
	if c.isSecret(path) {
		return origin.Mask
	}
	return pyjson.Show(v, 0)
}

func (c *comparison) dicts(path []string, before, after *value.Dict) {
	for key, was := range before.All() {
		inner := append(slices.Clip(path), value.Str(key))
		if now, kept, _ := after.Lookup(key); kept {
			c.values(inner, was, now)
		} else {
			c.oneSided('-', inner, was)
		}
	}
	for key, now := range after.All() {
		if _, existed, _ := before.Lookup(key); !existed {
			c.oneSided('+', append(slices.Clip(path), value.Str(key)), now)
		}
	}
}

func (c *comparison) oneSided(sign byte, path []string, v value.Value) {
	text, how := readable(v)
	if c.isSecret(path) || (how == "" && !strings.Contains(text, "\n")) {
		fmt.Fprintf(c, "  %c %s: %s\n", sign, strings.Join(path, ":"), c.show(path, v))
		return
	}
	fmt.Fprintf(c, "  %c %s%s\n", sign, strings.Join(path, ":"), inParentheses(how))
	for line := range strings.Lines(text) {
		fmt.Fprintf(c, "      %c%s\n", sign, strings.TrimSuffix(line, "\n"))
	}
}

func inParentheses(how string) string {
	if how == "" {
		return ""
	}
	return " (" + how + ")"
}

func (c *comparison) values(path []string, before, after value.Value) {
	oldDict, wasDict := before.(*value.Dict)
	newDict, isDict := after.(*value.Dict)
	oldList, wasList := before.(*value.List)
	newList, isList := after.(*value.List)
	switch {
	case wasDict && isDict:
		c.dicts(path, oldDict, newDict)
	case wasList && isList:
		c.lists(path, oldList.Items, newList.Items)
	case !identical(before, after):
		c.scalars(path, before, after)
	}
}

// identical tells 1 from 1.0 and true, which Python's equality does not.
func identical(a, b value.Value) bool {
	first, isText := value.AsString(a)
	if second, alsoText := value.AsString(b); isText || alsoText {
		return isText && alsoText && first == second
	}
	return pyjson.Show(a, 0) == pyjson.Show(b, 0)
}

// lists leaves out what both start and end with, so that one new item does not change all after it.
func (c *comparison) lists(path []string, before, after []value.Value) {
	start := 0
	for start < min(len(before), len(after)) && identical(before[start], after[start]) {
		start++
	}
	for start < min(len(before), len(after)) && identical(before[len(before)-1], after[len(after)-1]) {
		before, after = before[:len(before)-1], after[:len(after)-1]
	}
	for i := start; i < max(len(before), len(after)); i++ {
		switch inner := append(slices.Clip(path), fmt.Sprint(i)); {
		case i >= len(after):
			c.oneSided('-', inner, before[i])
		case i >= len(before):
			c.oneSided('+', inner, after[i])
		default:
			c.values(inner, before[i], after[i])
		}
	}
}

func (c *comparison) scalars(path []string, before, after value.Value) {
	oldText, oldHow := readable(before)
	newText, how := readable(after)
	_, wasText := value.AsString(before)
	_, isText := value.AsString(after)
	label := strings.Join(path, ":")
	switch {
	case c.isSecret(path) || !wasText || !isText || (oldHow+how == "" && !strings.Contains(oldText+newText, "\n")):
		fmt.Fprintf(c, "  ~ %s: %s -> %s\n", label, c.show(path, before), c.show(path, after))
	case oldText == newText:
		fmt.Fprintf(c, "  ~ %s: the same text, encoded differently\n", label)
	default:
		fmt.Fprintf(c, "  ~ %s%s\n", label, inParentheses(how))
		for _, line := range slices.Collect(strings.Lines(udiff.Unified("", "", oldText, newText)))[2:] {
			c.WriteString("      " + line)
		}
	}
}
