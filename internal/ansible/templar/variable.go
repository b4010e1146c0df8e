package templar

import (
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/failure"
	"github.com/slipway-project/slipway/internal/ansible/filters"
	"github.com/slipway-project/slipway/internal/ansible/vault"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/value"
)

// variableLeaf renders one part of a variable that a template is about to use. Under the modern
// rules, and for a vault under both, a part that fails spoils only what goes on to use that part.
func (s *Scope) variableLeaf(leaf value.Value) (rendered value.Value, changed bool, err error) {
	switch leaf := leaf.(type) {
	case string:
		if s.engine.Native && !s.engine.Modern && !datafile.HasTemplate(leaf) {
			return loadedText(leaf), true, nil
		}
	case *vault.Value:
		rendered, _, err = s.renderLeaf(leaf)
		if text, ok := rendered.(string); ok {
			rendered = filters.Vaulted{Plain: text, Envelope: leaf.Envelope}
		} else if err != nil {
			err = &filters.SealedError{Envelope: leaf.Envelope, Cause: err}
		}
		return filters.Postponed(rendered, err), true, nil
	case *value.Template:
		if s.engine.Modern {
			return filters.Postponed(s.modernMember(leaf)), true, nil
		}
		rendered, err = s.Template(leaf, TemplateOptions{intermediate: true})
		return rendered, true, err
	}
	return s.renderLeaf(leaf)
}

// aliasOf returns the name of the variable that raw only stands for, if that is defined.
func (s *Scope) aliasOf(raw value.Value) (name string, isAlias bool) {
	t, isTemplate := raw.(*value.Template)
	if !isTemplate || !s.engine.Modern || !bareVariable.MatchString(t.Source) {
		return "", false
	}
	name = strings.Trim(t.Source, "{} \t\n")
	other, _, _ := s.vars.Raw(name) // one that cannot be read is reported when raw is rendered
	_, isDict := other.(*value.Dict)
	return name, isDict || value.IsTemplate(other)
}

func (s *Scope) modernMember(t *value.Template) (value.Value, error) {
	if slices.Contains(s.rendering, t) {
		s.impure = true
		return nil, diag.At(t.Pos, s.engine.recursiveLoop(t.Source))
	}
	s.rendering = append(s.rendering, t)
	defer func() { s.rendering = s.rendering[:len(s.rendering)-1] }()
	return s.Template(t, TemplateOptions{intermediate: true})
}

func (e *Engine) recursiveLoop(through string) error {
	if e.Modern {
		return failure.Explain("", value.Errorf("RecursionError", "Recursive loop detected in template: %s", through))
	}
	return value.Errorf("RecursionError", "recursive loop detected in template string: %s", through)
}

// pruned returns a variable in which each member that is not reached is None, and so needs no rendering.
// The keys stay, so that the error for a misspelt one can suggest another.
func pruned(raw value.Value, reached jinja.Members) value.Value {
	whole, isDict := raw.(*value.Dict)
	if !isDict || reached == nil || !HasTemplates(whole) {
		return raw
	}
	part := value.NewDict(whole.Len())
	for key, item := range whole.All() {
		name, _ := value.AsString(key)
		if inner, isReached := reached[name]; isReached {
			part.Set(key, pruned(item, inner))
		} else {
			part.Set(key, nil)
		}
	}
	return part
}

// partial is a dict as its own members see it while it is being rendered: one member at a time.
type partial struct {
	scope *Scope
	raw   *value.Dict
}

func (p partial) Len() int            { return p.raw.Len() }
func (p partial) Keys() []value.Value { return p.raw.Keys() }

func (p partial) Lookup(key value.Value) (value.Value, bool, error) {
	raw, found, _ := p.raw.Lookup(key)
	if inner, ok := raw.(*value.Dict); ok {
		return partial{p.scope, inner}, true, nil
	}
	v, _, err := transform(raw, p.scope.variableLeaf)
	return v, found, err
}

// HasTemplates reports whether there is anything in v to render.
func HasTemplates(v value.Value) bool {
	_, found, _ := transform(v, func(leaf value.Value) (value.Value, bool, error) {
		_, isTemplate := leaf.(*value.Template)
		_, isVault := leaf.(*vault.Value)
		return leaf, isTemplate || isVault, nil
	})
	return found
}
