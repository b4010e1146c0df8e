package yaml

import (
	"encoding/base64"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/slipway-project/slipway/internal/value"
)

// maxDumpDepth bounds how deeply the data to write may be nested.
const maxDumpDepth = 1000

// Layout says which collections are written on one line, in brackets.
type Layout int

// The layouts, with PyYAML's default_flow_style for each.
const (
	Block      Layout = iota // False: only empty ones
	FlowLeaves               // None: those that hold only scalars
	Flow                     // True: all
)

// DumpOptions are the arguments of PyYAML's dump. The zero value gives block style, an indent of 2,
// a width of 80, sorted keys and unescaped Unicode. Ansible's to_nice_yaml is {Indent: 4}, and its
// to_yaml is {Layout: FlowLeaves}.
type DumpOptions struct {
	Layout Layout
	// Indent is from 2 to 9; anything else means 2.
	Indent int
	// Width is where long scalars are folded. Up to twice the indent means 80; negative means never.
	Width int
	// KeepOrder is sort_keys=False, and EscapeUnicode is allow_unicode=False.
	KeepOrder, EscapeUnicode   bool
	ExplicitStart, ExplicitEnd bool
	Canonical                  bool
	// Style is default_style: 0, or one of ' " | and >.
	Style byte
	// LineBreak is "\n" unless it is "\r" or "\r\n".
	LineBreak string
	// NoAliases writes a list or dict out each time it appears, rather than as &id001 and *id001.
	NoAliases bool
	// Represent, if set, is asked first for each value, and may give another to write in its place,
	// such as a Scalar. Without it, a value that YAML has no type for is an error.
	Represent func(value.Value) (value.Value, error)
}

// Scalar is text to be written with a given tag, such as "!vault" or "!!str", and style.
type Scalar struct {
	Tag, Text string
	Style     byte
}

// Dump writes v as one document, byte for byte as PyYAML's safe dumper does with libyaml.
func Dump(v value.Value, options DumpOptions) (string, error) {
	r := representer{DumpOptions: options, seen: map[value.Value]*outNode{}}
	root, err := r.represent(v, 0)
	if err != nil {
		return "", err
	}
	return emitDocument(root, options), nil
}

type outKind uint8

const (
	outScalar outKind = iota
	outSequence
	outMapping
)

// outNode is a value on its way out. The children of a mapping alternate between keys and values.
type outNode struct {
	Scalar
	kind     outKind
	children []*outNode
	flow     bool
	anchor   string
	written  bool
}

type representer struct {
	DumpOptions
	seen    map[value.Value]*outNode
	anchors int
}

func (r *representer) represent(v value.Value, depth int) (node *outNode, err error) {
	if depth > maxDumpDepth {
		return nil, value.Errorf(value.LimitError, "YAML output is limited to %d levels of nesting", maxDumpDepth)
	}
	if r.Represent != nil {
		if v, err = r.Represent(v); err != nil {
			return nil, err
		}
	}
	if scalar, ok := scalarOf(v); ok {
		if !utf8.ValidString(scalar.Text) {
			return nil, value.Errorf("UnicodeEncodeError", "text that is not UTF-8 cannot be written as YAML")
		} else if scalar.Style == 0 {
			scalar.Style = r.Style
		}
		return &outNode{Scalar: scalar}, nil
	}
	node = &outNode{}
	if identity := identityOf(v); identity != nil && !r.NoAliases {
		if earlier := r.seen[identity]; earlier != nil {
			if earlier.anchor == "" {
				r.anchors++
				earlier.anchor = fmt.Sprintf("id%03d", r.anchors)
			}
			return earlier, nil
		}
		r.seen[identity] = node
	}
	items, err := r.contents(node, v)
	if err != nil {
		return nil, err
	}
	node.flow = r.Layout != Block
	for _, item := range items {
		child, err := r.represent(item, depth+1)
		if err != nil {
			return nil, err
		}
		if r.Layout == FlowLeaves && (child.kind != outScalar || child.Style != 0) {
			node.flow = false
		}
		node.children = append(node.children, child)
	}
	return node, nil
}

// identityOf returns what tells one container from an equal one, or nil.
func identityOf(v value.Value) value.Value {
	switch v := v.(type) {
	case *value.List, *value.Dict, *value.Set:
		return v
	case value.Tuple:
		if len(v) > 0 {
			return &v[0]
		}
	}
	return nil
}

// contents sets a collection's kind and tag, and returns the values of its children.
func (r *representer) contents(node *outNode, v value.Value) ([]value.Value, error) {
	if items, ok := value.AsSlice(v); ok {
		node.kind, node.Tag = outSequence, "!!seq"
		return items, nil
	}
	node.kind, node.Tag = outMapping, "!!map"
	switch given := v.(type) {
	case *value.Undefined:
		return nil, given.Err()
	case *value.Set:
		members := &value.Dict{}
		for member := range given.Iterate() {
			members.Set(member, nil)
		}
		v, node.Tag = members, "!!set"
	}
	d, isMapping, err := value.AsDict(v)
	if err != nil {
		return nil, err
	} else if !isMapping {
		return nil, value.Errorf("RepresenterError", "cannot represent an object of type %s", value.TypeName(v))
	}
	keys := d.Keys()
	if !r.KeepOrder && (d == nil || !d.Ordered) && value.SortBy(keys, slices.Clone(keys), false) != nil {
		keys = d.Keys()
	}
	items := make([]value.Value, 0, 2*len(keys))
	for _, key := range keys {
		item, _, _ := d.Lookup(key)
		items = append(items, key, item)
	}
	return items, nil
}

func scalarOf(v value.Value) (Scalar, bool) {
	if text, ok := value.AsString(v); ok {
		return Scalar{Tag: "!!str", Text: text}, true
	}
	switch v := v.(type) {
	case Scalar:
		return v, true
	case nil:
		return Scalar{Tag: "!!null", Text: "null"}, true
	case bool:
		return Scalar{Tag: "!!bool", Text: fmt.Sprint(v)}, true
	case int64, *big.Int:
		return Scalar{Tag: "!!int", Text: value.Str(v)}, true
	case float64:
		return Scalar{Tag: "!!float", Text: floatText(v)}, true
	case value.Time:
		return Scalar{Tag: "!!timestamp", Text: v.ISO(" ")}, true
	case value.Bytes:
		const bytesPerLine = 57
		var lines strings.Builder
		for chunk := range slices.Chunk([]byte(v), bytesPerLine) {
			lines.WriteString(base64.StdEncoding.EncodeToString(chunk) + "\n")
		}
		return Scalar{Tag: "!!binary", Text: lines.String(), Style: '|'}, true
	}
	return Scalar{}, false
}

func floatText(f float64) string {
	text := value.FormatFloat(f)
	switch {
	case math.IsNaN(f):
		return ".nan"
	case math.IsInf(f, 0):
		return strings.Replace(text, "inf", ".inf", 1)
	case !strings.Contains(text, "."):
		return strings.Replace(text, "e", ".0e", 1) // YAML 1.1 reads 1e+16 as a string
	}
	return text
}
