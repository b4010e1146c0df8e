package source

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// toml reads a TOML inventory, which has the shape of a YAML one except that children are a list of names.
func (l *Loader) toml(data []byte, path string) error {
	pos := diag.Pos{File: path}
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	var document map[string]any
	if err := toml.Unmarshal(data, &document); err != nil {
		if located, ok := errors.AsType[*toml.DecodeError](err); ok {
			pos.Line, pos.Column = located.Position()
		}
		return diag.Errorf(pos, "TOML file is invalid: %w", err).WithHint("text needs quotes, and a host with no variables is 'name = {}'")
	}
	groups := keyOrderOf(data).convert(document, "").(*value.Dict)
	if groups.Len() == 0 {
		return diag.Errorf(pos, "Parsed empty TOML file")
	}
	for _, name := range groups.Names() {
		group := groups.GetDict(name)
		if !group.Has("children") {
			continue
		}
		names, isList := value.AsSlice(group.Get("children"))
		if !isList {
			return diag.Errorf(pos, `Invalid "children" entry for "%s" group, requires a list`, name).WithHint(`write children = ["a", "b"]`)
		}
		children := &value.Dict{}
		for _, child := range names {
			children.Set(value.Str(child), nil)
		}
		group.Set("children", children)
	}
	return l.yamlGroups(yaml.NodeOf(l.Mark(groups, pos), pos))
}

// keyOrder gives each key's place in the file, by its path. The decoder loses that, and the order of hosts counts.
type keyOrder map[string]int

const pathSeparator = "\x00"

func keyOrderOf(data []byte) keyOrder {
	order, table := keyOrder{}, ""
	var parser unstable.Parser
	for parser.Reset(data); parser.NextExpression(); {
		if node := parser.Expression(); node.Kind == unstable.KeyValue {
			order.noteValue(node.Value(), order.noteKey(node, table))
		} else {
			table = order.noteKey(node, "")
		}
	}
	return order
}

// noteKey notes each part of a dotted key, and returns the path of the last.
func (o keyOrder) noteKey(node *unstable.Node, path string) string {
	for parts := node.Key(); parts.Next(); {
		path += pathSeparator + string(parts.Node().Data)
		if _, isKnown := o[path]; !isKnown {
			o[path] = len(o)
		}
	}
	return path
}

func (o keyOrder) noteValue(node *unstable.Node, path string) {
	for children := node.Children(); children.Next(); {
		if child := children.Node(); child.Kind == unstable.KeyValue {
			o.noteValue(child.Value(), o.noteKey(child, path))
		} else {
			o.noteValue(child, path)
		}
	}
}

func (o keyOrder) convert(v any, path string) value.Value {
	switch v := v.(type) {
	case map[string]any:
		place := func(key string) int { return o[path+pathSeparator+key] }
		dict := value.NewDict(len(v))
		for _, key := range slices.SortedFunc(maps.Keys(v), func(a, b string) int { return place(a) - place(b) }) {
			dict.Set(key, o.convert(v[key], path+pathSeparator+key))
		}
		return dict
	case []any:
		list := &value.List{}
		for _, item := range v {
			list.Append(o.convert(item, path))
		}
		return list
	case time.Time:
		return timeOf(v.Format(time.RFC3339Nano))
	case toml.LocalDate:
		return timeOf(v.String())
	case toml.LocalDateTime:
		return timeOf(v.String())
	case toml.LocalTime:
		return v.String()
	}
	return v
}

// timeOf reads a date or a time, which TOML spells as YAML does.
func timeOf(text string) value.Value {
	at, _ := yaml.Decode([]byte(text)) // the TOML decoder has checked it
	return at
}
