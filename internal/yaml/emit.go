package yaml

import (
	"math"
	"strings"
)

// maxSimpleKey is the longest key, in bytes, that is written without a leading "?".
const maxSimpleKey = 128

// emitter lays nodes out. Where it breaks lines and puts spaces is what libyaml does.
type emitter struct {
	DumpOptions
	out       strings.Builder
	column    int
	margin    int // of the current node's continuation lines; -1 at the top
	flowDepth int
	// afterSpace is set when nothing more is needed to separate the next token, and inMargin while
	// the line holds only indentation and the marks "-", "?" and ":".
	afterSpace, inMargin bool
	// keptBreaks is set after a scalar whose trailing empty lines only an end marker can close.
	keptBreaks bool
}

// role is a node's place in its parent.
type role uint8

const (
	asItem role = iota
	inMapping
	asSimpleKey
)

func emitDocument(root *outNode, options DumpOptions) string {
	e := emitter{DumpOptions: options, margin: -1, afterSpace: true, inMargin: true}
	if e.Indent < 2 || e.Indent > 9 {
		e.Indent = 2
	}
	if e.Width < 0 {
		e.Width = math.MaxInt
	} else if e.Width <= 2*e.Indent {
		e.Width = 80
	}
	if e.LineBreak != "\r" && e.LineBreak != "\r\n" {
		e.LineBreak = "\n"
	}
	if e.ExplicitStart || e.Canonical {
		if e.word("---"); e.Canonical {
			e.newLine()
		}
	}
	e.node(root, asItem)
	if e.newLine(); e.ExplicitEnd || e.keptBreaks {
		e.word("...")
		e.newLine()
	}
	return e.out.String()
}

// attach writes ASCII text straight after what came before.
func (e *emitter) attach(text string) {
	e.out.WriteString(text)
	e.column += len(text)
	e.afterSpace, e.inMargin = false, false
}

// word writes ASCII text, apart from what came before.
func (e *emitter) word(text string) {
	if !e.afterSpace {
		e.attach(" ")
	}
	e.attach(text)
}

// mark starts a line of a block collection with "-", "?" or ":".
func (e *emitter) mark(text string) {
	e.newLine()
	e.attach(text)
	e.inMargin = true
}

func (e *emitter) lineBreak() {
	e.out.WriteString(e.LineBreak)
	e.column, e.inMargin, e.afterSpace = 0, true, true
}

// newLine moves to the margin, on the next line unless this one has only marks before it.
func (e *emitter) newLine() {
	margin := max(e.margin, 0)
	if !e.inMargin || e.column > margin || e.column == margin && !e.afterSpace {
		e.lineBreak()
	}
	e.attach(strings.Repeat(" ", margin-e.column))
	e.afterSpace, e.inMargin = true, true
}

func (e *emitter) node(n *outNode, place role) {
	if n.written {
		if e.word("*" + n.anchor); place == asSimpleKey {
			e.attach(" ")
		}
		return
	}
	if n.written = true; n.anchor != "" {
		e.word("&" + n.anchor)
	}
	outer := e.margin
	e.margin = max(outer, 0) + e.Indent
	if n.kind == outScalar {
		e.scalar(n.Scalar, place == asSimpleKey)
		e.margin = outer
		return
	}
	if e.showsTag(n) {
		e.word(n.Tag)
	}
	if e.flowDepth > 0 || e.Canonical || n.flow || len(n.children) == 0 {
		e.flowCollection(n, outer)
		return
	}
	// A sequence under a key is not indented.
	if outer < 0 || n.kind == outSequence && place != asItem && !e.inMargin {
		e.margin = max(outer, 0)
	}
	e.blockCollection(n)
	e.margin = outer
}

func (e *emitter) showsTag(n *outNode) bool {
	if n.kind == outScalar {
		return e.Canonical || n.Tag != "!!str" && n.Tag != ImplicitTag(n.Text)
	}
	return e.Canonical || n.Tag == "!!set"
}

func (e *emitter) isSimpleKey(n *outNode) bool {
	size := len(n.anchor) + len(n.Text)
	if e.showsTag(n) {
		size += len(n.Tag)
	}
	return n.written || len(n.children) == 0 && size <= maxSimpleKey && !strings.ContainsFunc(n.Text, isBreak)
}

func (e *emitter) blockCollection(n *outNode) {
	if n.kind == outSequence {
		for _, item := range n.children {
			e.mark("-")
			e.node(item, asItem)
		}
		return
	}
	for i := 0; i < len(n.children); i += 2 {
		if key := n.children[i]; e.isSimpleKey(key) {
			e.newLine()
			e.node(key, asSimpleKey)
			e.attach(":")
		} else {
			e.mark("?")
			e.node(key, inMapping)
			e.mark(":")
		}
		e.node(n.children[i+1], inMapping)
	}
}

func (e *emitter) flowCollection(n *outNode, outerMargin int) {
	brackets, step := "[]", 1
	if n.kind == outMapping {
		brackets, step = "{}", 2
	}
	e.word(brackets[:1])
	e.afterSpace = true
	e.flowDepth++
	for i := 0; i < len(n.children); i += step {
		if i > 0 {
			e.attach(",")
		}
		e.foldIfFull()
		if n.kind == outMapping {
			e.flowKey(n.children[i])
		}
		e.node(n.children[i+step-1], inMapping)
	}
	e.flowDepth--
	if e.margin = outerMargin; e.Canonical && len(n.children) > 0 {
		e.attach(",")
		e.newLine()
	}
	e.attach(brackets[1:])
}

func (e *emitter) flowKey(key *outNode) {
	if !e.Canonical && e.isSimpleKey(key) {
		e.node(key, asSimpleKey)
		e.attach(":")
		return
	}
	e.word("?")
	e.node(key, inMapping)
	e.foldIfFull()
	e.word(":")
}

func (e *emitter) foldIfFull() {
	if e.Canonical || e.column > e.Width {
		e.newLine()
	}
}
