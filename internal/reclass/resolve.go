package reclass

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

// maxDepth is how many references may lead from one to the next.
const maxDepth = 1000

// failure takes the place of a value that could not be resolved.
type failure struct {
	err *diag.Error
	// A missing reference is no mistake until it is known that nothing overwrites it.
	missing, reported bool
	// siblings, if set, reports the other references in the same text that fail.
	siblings func()
}

// resolver works out one node's values. It goes on after a mistake, to find the others.
type resolver struct {
	*Model
	root        *cell
	environment string
	// quiet gives no warnings, and forExports refuses queries.
	quiet, forExports bool

	*workspace
	mistakes []*diag.Error
	// keys lead to the value being resolved, and followed are the references that lead on from it.
	keys     []value.Value
	followed [][]string
	// items is a stack of the parts of the dicts and lists that are being resolved.
	items []value.Value
	// stumbles counts failures and warnings, so that a value which had one is not kept for others.
	stumbles  int
	abandoned *failure
}

type state struct {
	shape                     *cell
	failed                    *failure
	result                    sized
	shaping, resolving, known bool
	flawed                    bool
}

// workspace holds what is known of each cell. One serves many nodes in turn, since making it anew
// would cost more than the resolving.
type workspace struct {
	states map[*cell]*state
	all    []*state
}

func (w *workspace) state(c *cell) *state {
	s := w.states[c]
	if s == nil {
		if len(w.all) == len(w.states) {
			w.all = append(w.all, &state{})
		}
		s = w.all[len(w.states)]
		*s, w.states[c] = state{}, s
	}
	return s
}

// release ends the resolver's use.
func (r *resolver) release() {
	clear(r.states)
	r.workspaces.Put(r.workspace)
}

// chain says how the resolver got to where it is.
func (r *resolver) chain() string {
	keys := make([]string, len(r.keys))
	for i, key := range r.keys {
		keys[i] = value.Str(key)
	}
	chain := []string{strings.Join(abridged(keys), r.Delimiter)}
	for _, path := range r.followed {
		chain = append(chain, r.spell(path))
	}
	return strings.Join(abridged(chain), " -> ")
}

func abridged(names []string) []string {
	if len(names) > 12 {
		return slices.Concat(names[:6], []string{"..."}, names[len(names)-5:])
	}
	return names
}

func (s *Settings) spell(path []string) string {
	return s.ReferenceMarks[0] + strings.Join(path, s.Delimiter) + s.ReferenceMarks[1]
}

func (r *resolver) mistake(err *diag.Error) *failure {
	err.Message += ", at " + r.chain()
	return r.report(&failure{err: err})
}

func (r *resolver) report(failed *failure) *failure {
	if r.stumbles++; !failed.reported {
		failed.reported, r.mistakes = true, append(r.mistakes, failed.err)
		if failed.siblings != nil {
			failed.siblings()
		}
	}
	return failed
}

func (r *resolver) resolveRoot(c *cell, name string) value.Value {
	if c == nil {
		return &value.Dict{}
	}
	if r.keys = nil; name != "" {
		r.keys = []value.Value{name}
	}
	return r.resolve(c)
}

// resolve returns c's value, with a *failure wherever a part has none.
func (r *resolver) resolve(c *cell) value.Value { return r.measure(c).value }

func (r *resolver) measure(c *cell) sized {
	if c.kind == scalarCell {
		return sized{c.literal, scalarSize(c.literal)}
	}
	last := c.last.Load()
	if last != nil && c.static {
		return *last
	}
	s, before := r.state(c), r.stumbles
	switch {
	case s.known && s.flawed:
		r.stumbles++
		return s.result
	case s.known:
		return s.result
	case s.resolving:
		return sized{value: r.loop(c)}
	case r.abandoned != nil:
		return sized{value: r.report(r.abandoned)}
	case len(r.keys) > maxDepth:
		return sized{value: r.abandon(diag.Errorf(c.pos, "references nest the value more than %d deep", maxDepth).
			WithHint("look for a dictionary that is merged into itself"))}
	}
	s.resolving = true
	v := r.compute(c, last)
	s.result, s.known, s.flawed = v, true, r.stumbles != before
	if !s.flawed && (last == nil || !same(last.value, v.value)) {
		c.last.Store(new(v))
	}
	return v
}

func (r *resolver) loop(c *cell) *failure {
	return r.mistake(diag.Errorf(c.pos, "references form a loop").WithHint("give one of them a value of its own"))
}

// same reports whether two values are one, without looking into dicts and lists.
func same(a, b value.Value) bool {
	switch a.(type) {
	case nil, bool, int64, string, *value.Dict, *value.List:
		return a == b
	case float64:
		return a == b && value.Truthy(a) // zero has two signs
	}
	return false
}

func (r *resolver) compute(c *cell, last *sized) sized {
	shape, failed := r.shape(c)
	switch {
	case failed != nil:
		return sized{value: r.report(failed)}
	case shape != c:
		v := r.measure(shape)
		if last != nil && same(last.value, v.value) {
			return *last
		}
		return v
	}
	start, size := len(r.items), 1
	defer func() { r.items = r.items[:start] }()
	for i, part := range c.parts {
		var key value.Value = i
		if c.kind == dictCell {
			key = c.keys[i]
		}
		r.keys = append(r.keys, key)
		item := r.measure(part)
		r.keys, r.items = r.keys[:len(r.keys)-1], append(r.items, item.value)
		if size += item.size; size > maxSize {
			return sized{value: r.abandon(tooLarge(part.pos))}
		}
	}
	items := r.items[start:]
	if last != nil && holdsSame(last.value, items) {
		return *last
	}
	if c.kind == listCell {
		return sized{value.NewList(slices.Clone(items)...), size}
	}
	return sized{c.positions.WithValues(items), size}
}

func holdsSame(container value.Value, items []value.Value) bool {
	if list, isList := container.(*value.List); isList {
		return slices.EqualFunc(list.Items, items, same)
	}
	i := 0
	for _, item := range container.(*value.Dict).All() {
		if !same(item, items[i]) {
			return false
		}
		i++
	}
	return true
}

// resolveWhole is resolve for a value that is of no use unless every part of it is known.
func (r *resolver) resolveWhole(c *cell) (value.Value, *failure) {
	before := r.stumbles
	v := r.resolve(c)
	if r.stumbles == before {
		return v, nil
	}
	return v, firstFailure(v)
}

func firstFailure(v value.Value) *failure {
	switch v := v.(type) {
	case *failure:
		return v
	case *value.Dict:
		for _, item := range v.All() {
			if failed := firstFailure(item); failed != nil {
				return failed
			}
		}
	case *value.List:
		for _, item := range v.Items {
			if failed := firstFailure(item); failed != nil {
				return failed
			}
		}
	}
	return nil
}

// shape resolves just enough of c to make it a scalar, a dict or a list. So one part of a dict may
// refer to another, even if the dict is itself merged from references.
func (r *resolver) shape(c *cell) (*cell, *failure) {
	if c.kind <= listCell {
		return c, nil
	}
	s := r.state(c)
	switch {
	case s.shape != nil || s.failed != nil:
	case s.shaping:
		return nil, r.loop(c)
	case len(r.followed) > maxDepth:
		return nil, r.mistake(diag.Errorf(c.pos, "more than %d references lead from one to the next", maxDepth))
	default:
		s.shaping = true
		switch c.kind {
		case aliasCell:
			s.shape, s.failed = r.shape(c.parts[0])
		case stackCell:
			s.shape, s.failed = r.fold(c.parts)
		default:
			s.shape, s.failed = r.interpolate(c)
		}
	}
	return s.shape, s.failed
}

func (r *resolver) interpolate(c *cell) (*cell, *failure) {
	if len(c.text.pieces) == 1 {
		return r.follow(c.text.pieces[0], c)
	}
	joined, failed := r.join(c.text, c)
	if failed != nil {
		return nil, failed
	}
	return &cell{literal: joined, static: true, pos: c.pos}, nil
}

func (r *resolver) join(t *text, at *cell) (string, *failure) {
	var out strings.Builder
	for i, p := range t.pieces {
		spelt, failed := r.spellOut(p, at)
		if failed != nil {
			r.checkSiblings(failed, t.pieces[i+1:], at)
			return "", failed
		}
		if out.WriteString(spelt); out.Len() > maxFileSize {
			return "", r.mistake(diag.Errorf(at.pos, "the text grows past the limit of %d MiB", maxFileSize>>20))
		}
	}
	return out.String(), nil
}

func (r *resolver) spellOut(p piece, at *cell) (string, *failure) {
	if p.reference == nil && p.query == nil {
		return p.plain, nil
	}
	target, failed := r.follow(p, at)
	if failed != nil {
		return "", failed
	}
	v, failed := r.resolveWhole(target)
	if failed != nil {
		return "", failed
	}
	return value.Str(v), nil
}

// checkSiblings looks for mistakes in the rest of a text, once its first failure is known to count.
func (r *resolver) checkSiblings(first *failure, rest []piece, at *cell) {
	check := func() {
		for _, p := range rest {
			if _, failed := r.spellOut(p, at); failed != nil {
				r.report(failed)
			}
		}
	}
	if inner := first.siblings; first.reported {
		check()
	} else if first.siblings = check; inner != nil {
		first.siblings = func() { inner(); check() }
	}
}

func (r *resolver) follow(p piece, at *cell) (*cell, *failure) {
	if p.query != nil {
		return r.answer(p.query, at)
	}
	path, failed := r.pathOf(p.reference, at)
	if failed != nil {
		return nil, failed
	}
	return r.lookup(path, at)
}

func (r *resolver) pathOf(reference *text, at *cell) ([]string, *failure) {
	if reference.path != nil {
		return reference.path, nil
	}
	joined, failed := r.join(reference, at)
	return r.splitPath(joined), failed
}

// lookup returns the shape of the parameter at path, which the cell at refers to.
func (r *resolver) lookup(path []string, at *cell) (*cell, *failure) {
	c := r.root
	for depth, key := range path {
		i := c.find(key)
		// reclass takes a list's index on the way to a key, but not as the last one.
		if c.kind == listCell && depth < len(path)-1 {
			if n, err := strconv.Atoi(key); err == nil && n >= -len(c.parts) && n < len(c.parts) {
				i = (n + len(c.parts)) % len(c.parts)
			}
		}
		if i < 0 {
			return nil, r.missing(path, depth, c, at)
		}
		r.followed = append(r.followed, path)
		var failed *failure
		c, failed = r.shape(c.parts[i])
		if r.followed = r.followed[:len(r.followed)-1]; failed != nil {
			return nil, r.report(failed)
		}
	}
	return c, nil
}

func (r *resolver) missing(path []string, depth int, parent, at *cell) *failure {
	err := diag.Errorf(at.pos, "the reference %s leads nowhere, at %s", r.spell(path), r.chain())
	switch above := strings.Join(path[:depth], r.Delimiter); parent.kind {
	case dictCell:
		known := make([]string, len(parent.keys))
		for i, key := range parent.keys {
			known[i] = value.Str(key)
		}
		err = err.WithHint("set '%s' in the node or one of its classes", strings.Join(path[:depth+1], r.Delimiter)).Suggesting(path[depth], known)
	case listCell:
		err = err.WithToken(path[depth]).WithHint("'%s' is a list, and a reference cannot end in an index", above)
	default:
		err = err.WithToken(path[depth]).WithHint("'%s' is %s, which has no keys", above, describe(parent))
	}
	return &failure{err: err, missing: true}
}

func describe(shape *cell) string {
	switch {
	case shape.kind == dictCell:
		return "a dictionary"
	case shape.kind == listCell:
		return "a list"
	case shape.literal == nil:
		return "null"
	}
	return fmt.Sprintf("a scalar (%s)", value.TypeName(shape.literal))
}
