package jinja

import (
	"sort"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
)

// SourceMap is a template's output, with the place that each part of it came from.
type SourceMap struct {
	Text  string
	marks []mark
}

// mark says which statement wrote the output from offset on.
type mark struct {
	offset   int
	template *Template
	stmt     Stmt
}

// RenderMapped is Render, for output that is parsed in turn and may hold mistakes of its own.
func (e *Env) RenderMapped(t *Template, scope Scope, load Loader) (*SourceMap, error) {
	r := e.newRenderer(t, scope, load)
	r.mapped = &SourceMap{}
	if err := r.run(t); err != nil {
		return nil, err
	}
	r.mapped.Text = r.top.text.String()
	return r.mapped, nil
}

func (m *SourceMap) mark(offset int, t *Template, stmt Stmt) {
	if last := len(m.marks) - 1; last >= 0 && m.marks[last].offset == offset {
		m.marks = m.marks[:last]
	}
	m.marks = append(m.marks, mark{offset, t, stmt})
}

// Source returns the place that wrote the output's byte at offset. For a macro, that is its call.
func (m *SourceMap) Source(offset int) diag.Pos {
	i := sort.Search(len(m.marks), func(i int) bool { return m.marks[i].offset > offset }) - 1
	if i < 0 {
		return diag.Pos{}
	}
	found := m.marks[i]
	at := found.stmt.Offset()
	if data, isData := found.stmt.(*Data); isData {
		// Whitespace control may have cut the start of the text.
		text, _ := data.Text.(string)
		cut := max(0, strings.Index(found.template.source[at:], text))
		at += At(cut + min(offset-found.offset, len(text)))
	}
	return found.template.Pos(at)
}
