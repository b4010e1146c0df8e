package source

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/inventory"
	"github.com/slipway-project/slipway/internal/pylib/pyliteral"
	"github.com/slipway-project/slipway/internal/pylib/shellwords"
	"github.com/slipway-project/slipway/internal/value"
)

var (
	sectionPattern = regexp.MustCompile(`^\[([^:\]\s]+)(?::(\w+))?\]\s*(?:#.*)?$`)
	childPattern   = regexp.MustCompile(`^([^:\]\s]+)\s*(?:#.*)?$`)
	lineBreaks     = regexp.MustCompile(`\r\n|\r|\n`)
)

// iniReader reads one INI file. A group may be named before its own section comes.
type iniReader struct {
	*Loader
	group *inventory.Group
	kind  string
	// awaited are groups that have been named but have no section yet.
	awaited []awaitedGroup
}

type awaitedGroup struct {
	name    string
	parent  *inventory.Group
	mistake *diag.Error
}

func (l *Loader) ini(text, path string) error {
	r := iniReader{Loader: l, group: l.Inventory.Group(inventory.Ungrouped), kind: "hosts"}
	for n, raw := range lineBreaks.Split(strings.TrimPrefix(text, "\ufeff"), -1) {
		line := strings.TrimSpace(raw)
		if line == "" || line[0] == '#' || line[0] == ';' {
			continue
		}
		pos := diag.Pos{File: path, Line: n + 1, Column: strings.Index(raw, line) + 1}
		l.pos = pos
		if err := r.line(line, pos); err != nil {
			return diag.At(pos, err)
		}
	}
	if len(r.awaited) > 0 {
		first := r.awaited[0]
		return first.mistake.WithHint("add a [%s] section, even an empty one", first.name).Suggesting(first.name, l.Inventory.GroupNames())
	}
	return nil
}

func (r *iniReader) line(line string, pos diag.Pos) error {
	if parts := sectionPattern.FindStringSubmatch(line); parts != nil {
		return r.section(r.GroupName(parts[1]), parts[2], pos)
	}
	switch {
	case line[0] == '[' && line[len(line)-1] == ']':
		return diag.Errorf(pos, "Invalid section entry: '%s'", line).WithHint("a section's name has no spaces")
	case r.kind == "hosts":
		return r.host(line, pos)
	case r.kind == "vars":
		key, text, ok := strings.Cut(line, "=")
		if !ok {
			return diag.Errorf(pos, "Expected key=value, got: %s", line).WithHint("hosts belong under [%s]", r.group.Name)
		}
		text = strings.TrimSpace(text)
		if _, isLiteral := pyliteral.Eval(text); !isLiteral && strings.Contains(text, " # ") {
			r.Warn(fmt.Sprintf("%s: the text after # is part of the value, as it is in Ansible. Quote the value if it is a comment.", pos))
		}
		return r.setGroupVars(r.group, value.DictOf(strings.TrimSpace(key), r.value(text, pos)))
	}
	parts := childPattern.FindStringSubmatch(line)
	if parts == nil {
		return diag.Errorf(pos, "Expected group name, got: %s", line).WithHint("a :children section lists one group on each line")
	}
	name := r.GroupName(parts[1])
	if child := r.Inventory.Group(name); child != nil {
		return r.group.AddChild(child)
	}
	r.awaited = append(r.awaited, awaitedGroup{name, r.group,
		diag.Errorf(pos, "Section [%s:children] includes undefined group: %s", r.group.Name, name)})
	return nil
}

func (r *iniReader) section(name, kind string, pos diag.Pos) error {
	switch kind {
	case "":
		kind = "hosts"
	case "hosts", "children", "vars":
	default:
		return diag.Errorf(pos, "Section [%s:%s] has unknown type: %s", name, kind, kind).Suggesting(kind, []string{"children", "vars"})
	}
	if kind == "vars" && r.Inventory.Group(name) == nil {
		r.awaited = append(r.awaited, awaitedGroup{name, nil,
			diag.Errorf(pos, "Section [%s:vars] not valid for undefined group: %s", name, name)})
	}
	r.group, r.kind = r.Inventory.AddGroup(name), kind
	if kind == "vars" {
		return nil
	}
	var still []awaitedGroup
	for _, awaited := range r.awaited {
		if awaited.name != name {
			still = append(still, awaited)
		} else if awaited.parent != nil {
			if err := awaited.parent.AddChild(r.group); err != nil {
				return err
			}
		}
	}
	r.awaited = still
	return nil
}

func (r *iniReader) host(line string, pos diag.Pos) error {
	words, err := shellwords.SplitComments(line)
	if err != nil || len(words) == 0 {
		return diag.Errorf(pos, "Error parsing host definition '%s': %w", line, err).WithHint("close the quote")
	}
	if strings.HasSuffix(words[0], ":") && !strings.HasSuffix(words[0], "::") || words[0] == "---" {
		return diag.Errorf(pos, "Invalid host pattern '%s' supplied", words[0]).
			WithHint("this looks like YAML: fix its syntax, or give the file a .yml extension")
	}
	vars := &value.Dict{}
	for _, word := range words[1:] {
		key, text, ok := strings.Cut(word, "=")
		if !ok {
			return diag.Errorf(pos, "Expected key=value host variable assignment, got: %s", word).WithToken(word).
				WithHint("quote a value that has spaces, and put none around the '='")
		}
		vars.Set(key, r.value(text, pos))
	}
	return r.addHosts(words[0], r.group, vars)
}

func (r *iniReader) value(text string, pos diag.Pos) value.Value {
	if v, ok := pyliteral.EvalWithText(text); ok {
		return r.Mark(withLists(v), pos)
	}
	return r.Mark(text, pos)
}

// withLists turns the tuples and sets in a literal, such as 80,443, into the lists that templates see.
func withLists(v value.Value) value.Value {
	switch v := v.(type) {
	case value.Tuple:
		return withLists(value.NewList(v...))
	case value.Bytes:
		return string(v)
	case *value.Set:
		return withLists(value.NewList(v.Members()...))
	case *value.List:
		for i, item := range v.Items {
			v.Items[i] = withLists(item)
		}
	case *value.Dict:
		for _, key := range v.Keys() {
			item, _, _ := v.Lookup(key)
			v.Set(key, withLists(item))
		}
	}
	return v
}
