package templar

import (
	"errors"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/value"
)

var errTooEarly = errors.New("this cannot be worked out before the work that precedes it")

// Lookahead watches an evaluation that is made before its turn. It lets nothing run that has an
// effect or reads the world, so a spoilt evaluation can be thrown away and made again later.
type Lookahead struct {
	// Unknown names the variables that the preceding work will set.
	Unknown []string
	// IsSpoilt is set once the result may differ from what it would be in its turn.
	IsSpoilt bool
	// IsOver lifts the watch.
	IsOver bool
}

// Watched puts a new scope under the lookahead, which may be nil.
func (s *Scope) Watched(l *Lookahead) *Scope {
	if s.lookahead = l; l.hasUnknowns() {
		s.vars = watchedVars{s.vars, l}
	}
	return s
}

func (l *Lookahead) hasUnknowns() bool { return l != nil && !l.IsOver && len(l.Unknown) > 0 }

// spoil returns an error if a lookahead is under way.
func (l *Lookahead) spoil() error {
	if l == nil || l.IsOver {
		return nil
	}
	l.IsSpoilt = true
	return errTooEarly
}

// ForeseeCondition spoils the lookahead if a condition, which is to be evaluated once those are set,
// might then have an effect or read the world. Every branch counts.
func (s *Scope) ForeseeCondition(condition value.Value, pos diag.Pos) {
	if value.IsTemplate(condition) { // what it gives is evaluated in turn
		s.lookahead.IsSpoilt = true
	} else if text, isText := value.AsString(condition); isText {
		s.foresee(s.engine.ParseExpression(text, pos))
	}
}

// Foresee is ForeseeCondition for the templates in v.
func (s *Scope) Foresee(v value.Value) {
	_, _, _ = transform(v, func(leaf value.Value) (value.Value, bool, error) { // it cannot fail
		if t, isTemplate := leaf.(*value.Template); isTemplate {
			s.foresee(s.engine.Parse(t))
		}
		return leaf, false, nil
	})
}

func (s *Scope) foresee(t *jinja.Template, err error) {
	if err != nil {
		return // it fails in the same way at any time
	}
	for _, statement := range t.Body {
		jinja.Walk(statement, func(node jinja.Node) bool {
			if s.mayLookOutside(node) {
				s.lookahead.IsSpoilt = true
			}
			return !s.lookahead.IsSpoilt
		})
	}
}

func (s *Scope) mayLookOutside(node jinja.Node) bool {
	switch node := node.(type) {
	case *jinja.Name:
		if !slices.Contains(s.lookahead.Unknown, node.Name) {
			_, _, _ = s.Lookup(node.Name) // this spoils the lookahead if the variable's own templates do
		}
		return slices.Contains([]string{"lookup", "query", "q", "now", "vars", "hostvars"}, node.Name)
	case *jinja.Apply:
		return s.engine.isVolatile(node.Name, node.IsTest) || s.engine.appliesVolatile(node)
	}
	return false
}

// appliesVolatile looks at the filter or test that map, select and their kind are given by name.
func (e *Engine) appliesVolatile(node *jinja.Apply) bool {
	name := module.ShortName(node.Name)
	at, takesName := map[string]int{"map": 0, "select": 0, "reject": 0, "selectattr": 1, "rejectattr": 1}[name]
	if !takesName || at >= len(node.Args) {
		return false
	}
	literal, isLiteral := node.Args[at].(*jinja.Const)
	return !isLiteral || e.isVolatile(value.Str(literal.Value), name != "map")
}

func (e *Engine) isVolatile(name string, isTest bool) bool {
	if e.Find != nil {
		if plugin, _ := e.FindPlugin(name, isTest); plugin != nil && plugin.Native == "" { // one that cannot be found does not run
			return true
		}
	}
	names := chanceFilters + " " + readingFilters
	if isTest {
		names = readingTests
	}
	return slices.Contains(strings.Fields(names), module.ShortName(name))
}

type watchedVars struct {
	Vars
	lookahead *Lookahead
}

func (w watchedVars) Raw(name string) (value.Value, bool, error) {
	if slices.Contains(w.lookahead.Unknown, name) {
		if err := w.lookahead.spoil(); err != nil {
			return nil, false, err
		}
	}
	return w.Vars.Raw(name)
}

func (w watchedVars) Names() []string {
	_ = w.lookahead.spoil() // the names are harmless, but may lack one
	return w.Vars.Names()
}
