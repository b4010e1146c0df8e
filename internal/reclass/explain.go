package reclass

import (
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/origin"
)

// Explain returns the history of the parameter at path. It has no steps if nothing sets that.
func (n *Node) Explain(path []string) *origin.Trace {
	a := n.Model.assemble(n.Name, "")
	e := &explainer{resolver: a.resolver(), files: a.files, told: map[string]bool{}}
	e.quiet = true
	return e.trace(path, strings.Join(path, e.Delimiter))
}

type explainer struct {
	*resolver
	files []*file
	// told keeps a parameter that is referred to many times from being explained each time.
	told map[string]bool
}

func (e *explainer) trace(path []string, label string) *origin.Trace {
	t := &origin.Trace{Key: label}
	target, failed := e.lookup(path, &cell{})
	if failed == nil {
		t.Value, failed = e.resolveWhole(target)
	}
	if failed != nil {
		t.Value, t.Problem = nil, "not set"
	}
	if e.told[e.spell(path)] {
		return t
	}
	e.told[e.spell(path)] = true
	h := history{explainer: e, trace: t}
	for _, f := range e.files {
		if f.parameters != nil {
			h.visit(f, f.parameters, path)
		}
	}
	for i, step := range h.follow {
		if i >= h.firstLive {
			t.Steps[i].Follows = step()
		}
	}
	return t
}

// history collects what each file says of one parameter.
type history struct {
	*explainer
	trace    *origin.Trace
	constant bool
	// follow explains each step's references. Steps before firstLive were overridden, and need none.
	follow    []func() []*origin.Trace
	firstLive int
	isSet     bool
	// previous is the shape of the last value that counted.
	previous *cell
}

// visit looks for rest below c, which is part of f.
func (h *history) visit(f *file, c *cell, rest []string) {
	for _, layer := range c.layers() {
		if layer.replace && h.isSet && !h.constant && len(rest) > 0 {
			h.add(f, layer, origin.Dropped, nil)
			h.isSet, h.firstLive = false, len(h.follow)
		}
		switch {
		case len(rest) == 0:
			shape, _ := h.shape(layer)
			h.set(f, layer, shape, func() []*origin.Trace { return h.references(layer) })
		case layer.kind == textCell && len(layer.text.pieces) == 1:
			h.visitReferred(f, layer, rest)
		case layer.find(rest[0]) >= 0:
			h.visit(f, layer.parts[layer.find(rest[0])], rest[1:])
		}
	}
}

// visitReferred handles a parameter that comes with a dict which is a reference or a query.
func (h *history) visitReferred(f *file, layer *cell, rest []string) {
	shape, _ := h.shape(layer)
	for _, key := range rest {
		if shape == nil || shape.find(key) < 0 {
			return
		}
		shape, _ = h.shape(shape.parts[shape.find(key)])
	}
	h.set(f, layer, shape, func() []*origin.Trace {
		reference := layer.text.pieces[0].reference
		if reference == nil {
			return nil
		}
		path, _ := h.pathOf(reference, layer) // it has a shape, so it has a path
		path = slices.Concat(path, rest)
		return append(h.referencesIn(reference, layer), h.explainer.trace(path, h.spell(path)))
	})
}

func (h *history) set(f *file, layer, shape *cell, follow func() []*origin.Trace) {
	effect := origin.Overrode
	switch {
	case h.constant:
		effect, follow = origin.Ignored, nil
	case !h.isSet:
		effect = origin.Set
	case layer.replace || shape == nil || shape.kind == scalarCell || givesWay(h.previous, shape):
		h.firstLive = len(h.follow)
	case shape.kind == dictCell:
		effect = origin.Merged
	default:
		effect = origin.Appended
	}
	h.add(f, layer, effect, follow)
	h.isSet, h.constant, h.previous = true, h.constant || layer.constant, shape
}

// givesWay reports whether nothing of under is left once over is merged with it.
func givesWay(under, over *cell) bool {
	return under != nil && under.kind == scalarCell && (under.literal == nil || over.kind == dictCell)
}

func (h *history) add(f *file, layer *cell, effect origin.Effect, follow func() []*origin.Trace) {
	if follow == nil {
		follow = func() []*origin.Trace { return nil }
	}
	step := origin.Step{Pos: layer.pos, Effect: effect, Source: f.label(), Written: layer.literal}
	if layer.literal == nil && layer.kind == dictCell {
		step.Written = h.resolve(layer)
	}
	h.trace.Steps, h.follow = append(h.trace.Steps, step), append(h.follow, follow)
}

func (e *explainer) references(c *cell) (traces []*origin.Trace) {
	if c.kind == textCell {
		return e.referencesIn(c.text, c)
	}
	for _, part := range c.parts {
		traces = append(traces, e.references(part)...)
	}
	return traces
}

func (e *explainer) referencesIn(t *text, at *cell) (traces []*origin.Trace) {
	for _, p := range t.pieces {
		if p.reference == nil {
			continue
		}
		traces = append(traces, e.referencesIn(p.reference, at)...)
		if path, failed := e.pathOf(p.reference, at); failed == nil {
			traces = append(traces, e.trace(path, e.spell(path)))
		}
	}
	return traces
}
