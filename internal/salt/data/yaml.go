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
