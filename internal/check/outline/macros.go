package outline

import (
	"slices"

	"github.com/slipway-project/slipway/internal/jinja"
)

// macro is what a call must know of one: its parameters, and those among them whose absence it allows for.
type macro struct{ params, tested []string }

func macrosIn(body []jinja.Node) map[string]macro {
	found := map[string]macro{}
	for _, node := range body {
		definition, isMacro := node.(*jinja.Macro)
		if !isMacro {
			continue
		}
		inner := &Outline{macros: found}
		inner.inside(definition, false)
		var m macro
		for _, param := range definition.Params {
			m.params = append(m.params, param.Name)
		}
		for _, use := range inner.Uses {
			if use.Tested && len(use.Keys) == 0 {
				m.tested = append(m.tested, use.Name)
			}
		}
		found[definition.Name] = m
	}
	return found
}

// macroArguments visits the arguments of a call of m.
func (o *Outline) macroArguments(m macro, a jinja.Arguments) {
	for i, argument := range a.Args {
		o.reference(argument, Use{Tested: i < len(m.params) && slices.Contains(m.tested, m.params[i])})
	}
	for _, keyword := range a.Keywords {
		o.reference(keyword.Value, Use{Tested: slices.Contains(m.tested, keyword.Name)})
	}
	o.node(a.Star, false)
	o.node(a.DoubleStar, false)
}
