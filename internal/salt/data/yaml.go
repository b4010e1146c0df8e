package data

import (
	"cmp"
	"math/big"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// ParseYAML reads a document as Salt does: a repeated key is an error, 0644 is 644 and a date is text.
// The dicts of an sls are ordered; those that a template loads are not.
func ParseYAML(text, file string, ordered bool) (*yaml.Node, error) {
	return yaml.Parse([]byte(text), file, yaml.Dialect{Retag: retag, Duplicate: conflict, OwnKeysLast: true, Ordered: ordered})
}

func conflict(key string, pos diag.Pos) error {
	return diag.Errorf(pos, "found conflicting ID '%s'", key).WithToken(key).
		WithHint("a key may appear only once in a mapping; in a loop, make the item a part of it")
}

func retag(tag, text string) (string, string) {
	switch {
	case tag == "!!timestamp":
		return "!!str", text
	case tag == "!!int" && strings.HasPrefix(text, "0") && !strings.HasPrefix(text, "0b") && !strings.HasPrefix(text, "0x"):
		return tag, cmp.Or(strings.TrimLeft(text, "0"), "0")
	}
	return tag, text
}

// DumpYAML writes v as Salt's safe dumper does, for which what YAML has no type for is NULL.
func DumpYAML(v value.Value, options yaml.DumpOptions) (string, error) {
	options.Represent = func(v value.Value) (value.Value, error) {
		switch v := v.(type) {
		case *value.View:
			return value.NewList(v.Items...), nil // as under Python 2
		case nil, bool, int64, *big.Int, float64, string, value.Text, value.Bytes, value.Time, *value.List, value.Tuple,
			*value.Dict, *value.Set:
			return v, nil
		}
		return yaml.Scalar{Tag: "!!null", Text: "NULL"}, nil
	}
	return yaml.Dump(v, options)
}

// SerializeYAML writes v as Salt's yaml serializer does: it sorts even an ordered dict, and ends without a newline.
func SerializeYAML(v value.Value, options yaml.DumpOptions) (string, error) {
	plain := map[*value.Dict]*value.Dict{} // a dict that appears twice stays one, and so gets an anchor
	options.Represent = func(v value.Value) (value.Value, error) {
		ordered, isDict := v.(*value.Dict)
		if !isDict || ordered == nil || !ordered.Ordered {
			return v, nil
		}
		if plain[ordered] == nil {
			plain[ordered] = ordered.Copy()
			plain[ordered].Ordered = false
		}
		return plain[ordered], nil
	}
	text, err := yaml.Dump(v, options)
	return strings.TrimSuffix(strings.TrimSuffix(text, "\n"), "\n..."), err
}

// Layout returns the layout that a value of default_flow_style stands for.
func Layout(flowStyle value.Value) yaml.Layout {
	switch {
	case flowStyle == nil:
		return yaml.FlowLeaves
	case value.Truthy(flowStyle):
		return yaml.Flow
	}
	return yaml.Block
}

// TrimYAML removes the space around a document, and the mark that ends it.
func TrimYAML(document string) string {
	return strings.TrimSuffix(strings.TrimFunc(document, value.IsSpace), "\n...")
}

// Unordered returns a copy of v with plain dicts, as it is after travelling from a master.
func Unordered(v value.Value) value.Value {
	switch v := v.(type) {
	case *value.Dict:
		plain := value.NewDict(v.Len())
		for key, item := range v.All() {
			plain.Set(key, Unordered(item))
		}
		return plain
	case *value.List:
		items := make([]value.Value, len(v.Items))
		for i, item := range v.Items {
			items[i] = Unordered(item)
		}
		return value.NewList(items...)
	}
	return v
}

// CopyWithAliases is a deep copy in which a list or dict that appears twice is still one, as with Python's
// deepcopy. It shows in YAML, which writes such a value with an anchor.
func CopyWithAliases(v value.Value) value.Value {
	return copyWithAliases(v, map[value.Value]value.Value{})
}

func copyWithAliases(v value.Value, copies map[value.Value]value.Value) value.Value {
	switch v := v.(type) {
	case *value.Dict:
		if copies[v] == nil {
			copied := v.Copy()
			for key, item := range v.All() {
				copied.Set(key, copyWithAliases(item, copies))
			}
			copies[v] = copied
		}
		return copies[v]
	case *value.List:
		if copies[v] == nil {
			copied := value.NewList()
			for _, item := range v.Items {
				copied.Append(copyWithAliases(item, copies))
			}
			copies[v] = copied
		}
		return copies[v]
	}
	return value.DeepCopy(v)
}
