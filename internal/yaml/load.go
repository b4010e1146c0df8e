// Package yaml turns YAML 1.1, as PyYAML reads and writes it, into values and back.
package yaml

import (
	"errors"
	"slices"
	"strings"

	syntax "go.yaml.in/yaml/v4"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

// Node is a value together with the places that its parts came from.
type Node struct {
	Pos     diag.Pos
	Value   value.Value
	Items   []*Node // of a sequence
	Entries []Entry // of a mapping, with merge keys applied
	// IsInert is set at and below the dialect's InertTag.
	IsInert bool
}

// Entry is one key of a mapping.
type Entry struct{ Key, Value *Node }

// Name returns the key as text.
func (e Entry) Name() string { return value.Str(e.Key.Value) }

// Get returns the node under key, or nil. n may be nil.
func (n *Node) Get(key string) *Node {
	if n == nil {
		return nil
	}
	for _, entry := range n.Entries {
		if name, ok := value.AsString(entry.Key.Value); ok && name == key {
			return entry.Value
		}
	}
	return nil
}

// IsNull reports whether n is absent or null.
func (n *Node) IsNull() bool { return n == nil || n.Value == nil }

// IsList reports whether n is a sequence.
func (n *Node) IsList() bool { return n != nil && is[*value.List](n.Value) }

// IsDict reports whether n is a mapping.
func (n *Node) IsDict() bool { return n != nil && is[*value.Dict](n.Value) }

func is[T any](v value.Value) bool {
	_, ok := v.(T)
	return ok
}

// NodeOf wraps a value that came from elsewhere, giving every part the position pos.
func NodeOf(v value.Value, pos diag.Pos) *Node {
	n := &Node{Pos: pos, Value: v}
	switch v := v.(type) {
	case *value.List:
		for _, item := range v.Items {
			n.Items = append(n.Items, NodeOf(item, pos))
		}
	case *value.Dict:
		for key, item := range v.All() {
			n.Entries = append(n.Entries, Entry{NodeOf(key, pos), NodeOf(item, pos)})
		}
	}
	return n
}

// Dialect adapts the loader to one language's files. The zero Dialect is PyYAML's safe loader.
type Dialect struct {
	// Text converts each string. Its position is that of the first character inside any quotes.
	Text func(text string, pos diag.Pos) value.Value
	// InertTag marks a node below which Text is not applied.
	InertTag string
	// Tags build scalars with other tags, such as "!vault".
	Tags map[string]func(text string, pos diag.Pos) value.Value
	// Duplicate hears of a repeated key. The last value wins unless it returns an error.
	Duplicate func(key string, pos diag.Pos) error
	// Retag, if set, may change a scalar's tag and text before it is built.
	Retag func(tag, text string) (string, string)
	// OwnKeysLast puts a mapping's own keys after all that "<<" brings, even where they override one.
	OwnKeysLast bool
	// Ordered marks each dict as an OrderedDict.
	Ordered bool
}

// Decode reads one document into plain values.
func Decode(data []byte) (value.Value, error) {
	node, err := Parse(data, "", Dialect{})
	if err != nil {
		return nil, err
	}
	return node.Value, nil
}

// DecodeAll reads a stream of documents into plain values.
func DecodeAll(data []byte) ([]value.Value, error) {
	nodes, err := ParseAll(data, "", Dialect{})
	values := make([]value.Value, len(nodes))
	for i, node := range nodes {
		values[i] = node.Value
	}
	return values, err
}

// Parse reads one document. An empty one is null.
func Parse(data []byte, file string, dialect Dialect) (*Node, error) {
	documents, err := ParseAll(data, file, dialect)
	switch {
	case err != nil:
		return nil, err
	case len(documents) == 0:
		return &Node{Pos: diag.Pos{File: file}}, nil
	case len(documents) > 1:
		return nil, diag.Errorf(documents[1].Pos, "expected a single document in the stream, but found another").
			WithHint("remove the second '---' line")
	}
	return documents[0], nil
}

// ParseAll reads a stream of documents.
func ParseAll(data []byte, file string, dialect Dialect) ([]*Node, error) {
	stream, err := parseStream(data)
	if err != nil {
		return nil, syntaxError(err, data, file)
	}
	var documents []*Node
	for _, raw := range stream {
		b := builder{file: file, dialect: dialect, anchored: map[*syntax.Node]anchor{}}
		document, err := b.build(raw, false)
		if err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
	return documents, nil
}

func syntaxError(err error, data []byte, file string) error {
	var load *syntax.LoadError
	if !errors.As(err, &load) {
		return diag.Errorf(diag.Pos{File: file}, "invalid YAML: %w", err)
	}
	e := diag.Errorf(diag.Pos{File: file, Line: load.Mark.Line, Column: load.Mark.Column}, "invalid YAML: %s",
		strings.TrimSpace(load.Message+" "+load.ContextMsg))
	line, nearby := "", ""
	if lines := strings.Split(string(data), "\n"); e.Pos.Line >= 1 && e.Pos.Line <= len(lines) {
		line = lines[e.Pos.Line-1]
		nearby = lines[max(0, e.Pos.Line-2)] + line
	}
	return e.WithHint("%s", syntaxHint(line, nearby, load))
}

const quoteTemplatesHint = `a value that starts with {{ must be quoted: "{{ name }}"`

func syntaxHint(line, nearby string, load *syntax.LoadError) string {
	_, afterKey, _ := strings.Cut(line, ": ")
	switch {
	case strings.Contains(line, "\t"):
		return "indent with spaces; YAML does not allow tabs here"
	case strings.Contains(nearby, "\u00a0"):
		return "there is a no-break space here or on the line above; replace it with a plain one"
	case strings.Contains(nearby, "```"):
		return "remove the ``` lines, which are Markdown"
	case strings.Contains(line, ": {{") || strings.Contains(line, "- {{"):
		return quoteTemplatesHint
	case strings.Contains(load.Message, "escape"):
		return `inside double quotes write \\ for a backslash, or use single quotes`
	case strings.Contains(afterKey, ": "):
		return "a value that contains ': ' must be quoted as a whole"
	case load.ContextMark.Line > 0 && load.ContextMark.Line != load.Mark.Line:
		return "check the indentation, quotes and brackets from line " + value.Str(int64(load.ContextMark.Line)) + " on"
	}
	return "check the indentation, quotes and brackets here and on the line above"
}

type builder struct {
	file     string
	dialect  Dialect
	anchored map[*syntax.Node]anchor
	// built counts all values so far, with aliases written out, and repeated those that aliases brought.
	built, repeated value.Extent
}

// anchor is a node that aliases may repeat.
type anchor struct {
	node          *Node // nil while it is being built
	values, bytes int
}

func (b *builder) pos(raw *syntax.Node) diag.Pos {
	return diag.Pos{File: b.file, Line: raw.Line, Column: raw.Column}
}

func (b *builder) build(raw *syntax.Node, inert bool) (node *Node, err error) {
	if raw.Kind == syntax.AliasNode {
		built, seen := b.anchored[raw.Alias]
		if seen && built.node == nil {
			return nil, diag.Errorf(b.pos(raw), "the alias *%s is inside its own anchor", raw.Value)
		} else if seen {
			return built.node, b.repeat(built, b.pos(raw))
		}
		raw = raw.Alias
	}
	if raw.Anchor != "" {
		b.anchored[raw] = anchor{}
		before := b.built
		defer func() { b.anchored[raw] = anchor{node, b.built.Values - before.Values, b.built.Bytes - before.Bytes} }()
	}
	b.built.Values++
	b.built.Bytes += len(raw.Value)
	tag := ""
	if raw.Style&syntax.TaggedStyle != 0 {
		tag = raw.Tag
	}
	if tag != "" && tag == b.dialect.InertTag {
		tag, inert = "", true
	}
	node = &Node{Pos: b.pos(raw), IsInert: inert}
	switch {
	case raw.Kind == syntax.DocumentNode && len(raw.Content) == 1:
		return b.build(raw.Content[0], inert)
	case raw.Kind == syntax.ScalarNode:
		node.Value, err = b.scalar(raw, tag, inert)
	case raw.Kind == syntax.SequenceNode && (tag == "" || tag == "!!seq" || tag == "!!omap" || tag == "!!pairs"):
		err = b.sequence(node, raw, tag, inert)
	case raw.Kind == syntax.MappingNode && (tag == "" || tag == "!!map" || tag == "!!set" || tag == "!!python/dict"):
		err = b.mapping(node, raw, inert)
		if err == nil && tag == "!!set" {
			node = NodeOf(value.NewList(node.Value.(*value.Dict).Keys()...), node.Pos)
		}
	case tag != "":
		err = unknownTag(node.Pos, tag)
	}
	return node, err
}

// repeat counts one more use of an anchor.
func (b *builder) repeat(a anchor, pos diag.Pos) error {
	for _, extent := range []*value.Extent{&b.built, &b.repeated} {
		extent.Values += a.values
		extent.Bytes += a.bytes
	}
	if err := b.repeated.Check(); err != nil {
		return diag.Errorf(pos, "aliases expand this document past the limit: %w", err).WithHint("look for aliases that repeat each other")
	}
	return nil
}

func unknownTag(pos diag.Pos, tag string) error {
	return diag.Errorf(pos, "invalid YAML: could not determine a constructor for the tag '%s'", tag).
		WithHint("quote a value that starts with '!'")
}

func (b *builder) sequence(node *Node, raw *syntax.Node, tag string, inert bool) error {
	list := &value.List{Items: make([]value.Value, len(raw.Content))}
	node.Value, node.Items = list, make([]*Node, len(raw.Content))
	for i, child := range raw.Content {
		item, err := b.build(child, inert)
		if err != nil {
			return err
		}
		node.Items[i], list.Items[i] = item, item.Value
		if (tag == "!!omap" || tag == "!!pairs") && len(item.Entries) == 1 {
			list.Items[i] = value.Tuple{item.Entries[0].Key.Value, item.Entries[0].Value.Value}
		}
	}
	return nil
}

func (b *builder) mapping(node *Node, raw *syntax.Node, inert bool) error {
	var merged, own []Entry
	for i := 0; i+1 < len(raw.Content); i += 2 {
		rawKey := raw.Content[i]
		item, err := b.build(raw.Content[i+1], inert)
		if err != nil {
			return err
		}
		if rawKey.Kind == syntax.ScalarNode && rawKey.Value == "<<" && (rawKey.Style == 0 || rawKey.Tag == "!!merge") {
			if merged, err = appendMerged(merged, item); err != nil {
				return err
			}
			continue
		}
		key, err := b.build(rawKey, inert)
		if err != nil {
			return err
		}
		if value.Hashable(key.Value) != nil {
			return diag.Errorf(key.Pos, "invalid YAML: found an unhashable key").WithHint(quoteTemplatesHint)
		}
		own = append(own, Entry{key, item})
	}
	if b.dialect.OwnKeysLast && len(merged) > 0 {
		overridden := placesOf(own)
		merged = slices.DeleteFunc(merged, func(m Entry) bool {
			_, found, _ := overridden.Lookup(m.Key.Value)
			return found
		})
	}
	dict := value.NewDict(len(merged) + len(own))
	node.Value, dict.Ordered = dict, b.dialect.Ordered
	ownKeys := map[int]bool{}
	var places *value.Dict // made when the first key comes again
	for i, entry := range append(merged, own...) {
		dict.Set(entry.Key.Value, entry.Value.Value)
		at := len(node.Entries)
		if dict.Len() > at {
			if node.Entries = append(node.Entries, entry); places != nil {
				places.Set(entry.Key.Value, int64(at))
			}
		} else {
			if places == nil {
				places = placesOf(node.Entries)
			}
			place, _, _ := places.Lookup(entry.Key.Value)
			at, _ = value.AsIndex(place)
			node.Entries[at] = entry
		}
		if i < len(merged) || b.dialect.Duplicate == nil {
			continue
		}
		if ownKeys[at] {
			if err := b.dialect.Duplicate(entry.Name(), entry.Key.Pos); err != nil {
				return err
			}
		}
		ownKeys[at] = true
	}
	return nil
}

// placesOf maps each key to its index.
func placesOf(entries []Entry) *value.Dict {
	places := value.NewDict(len(entries))
	for i, entry := range entries {
		places.Set(entry.Key.Value, int64(i))
	}
	return places
}

// appendMerged adds the entries that "<<: source" brings. Later ones win, so a list goes in backwards.
func appendMerged(merged []Entry, source *Node) ([]Entry, error) {
	sources := source.Items
	if !source.IsList() {
		sources = []*Node{source}
	}
	for i := len(sources) - 1; i >= 0; i-- {
		if !sources[i].IsDict() {
			return nil, diag.Errorf(sources[i].Pos, "invalid YAML: '<<' needs a mapping or a list of mappings")
		}
		merged = append(merged, sources[i].Entries...)
	}
	return merged, nil
}

func (b *builder) scalar(raw *syntax.Node, tag string, inert bool) (value.Value, error) {
	pos, style := b.pos(raw), raw.Style&^syntax.TaggedStyle
	if build, ok := b.dialect.Tags[tag]; ok {
		return build(raw.Value, pos), nil
	}
	// PyYAML reads ! '1' as 1, and writes a time in brackets that way.
	if raw.Tag == "!" || tag == "" && style == 0 && (!inert || raw.Style&syntax.TaggedStyle == 0) {
		tag = ImplicitTag(raw.Value)
	}
	text := raw.Value
	if b.dialect.Retag != nil {
		tag, text = b.dialect.Retag(tag, text)
	}
	switch tag {
	case "", "!", "!!str", "!!python/unicode", "!!value", "!!merge":
	default:
		return construct(tag, text, pos)
	}
	if inert || b.dialect.Text == nil {
		return text, nil
	}
	if style&(syntax.LiteralStyle|syntax.FoldedStyle) != 0 {
		pos.Line, pos.Column = pos.Line+1, 1
	} else if style != 0 {
		pos.Column++
	}
	return b.dialect.Text(text, pos), nil
}
