// Package functions holds the execution functions that need nothing but the controller.
package functions

import (
	"context"

	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/params"
	"github.com/slipway-project/slipway/internal/salt/render"
	"github.com/slipway-project/slipway/internal/value"
)

// Local returns the functions. They remember what the mine is sent, so make them once for all hosts.
func Local(renderer *render.Renderer) salt.Functions {
	all := salt.Functions{}
	for _, group := range []table{
		pillarFunctions(), grainsFunctions(), configFunctions(), matchFunctions(), (&mine{}).functions(), mergeFunctions(),
		slsutilFunctions(), fileFunctions(), hashFunctions(), randomFunctions(), minionFunctions(),
	} {
		for name, f := range group {
			all[name] = func(ctx context.Context, minion salt.Minion, c salt.Call) (salt.Return, error) {
				v, err := f(&call{c, ctx, minion, renderer})
				return salt.Return{Value: value.From(v)}, err
			}
		}
	}
	return all
}

type (
	function func(c *call) (value.Value, error)
	table    map[string]function
)

// call is one call, with all that it can reach.
type call struct {
	salt.Call
	ctx      context.Context
	minion   salt.Minion
	renderer *render.Renderer
}

func (c *call) bind(signature string, targets ...any) error {
	return params.Bind(c.Function, c.Args, c.Keywords, signature, targets...)
}

func (c *call) pillar() (*value.Dict, error) { return render.Pillar(c.ctx, c.minion) }
func (c *call) grains() (*value.Dict, error) { return render.Grains(c.ctx, c.minion) }
func (c *call) options() *value.Dict         { return render.Options(c.ctx, c.minion) }

// unary makes a function of one parameter, of any type that params.Bind knows.
func unary[T any](name string, f func(T) (value.Value, error)) function {
	return func(c *call) (value.Value, error) {
		var argument T
		if err := c.bind(name, &argument); err != nil {
			return nil, err
		}
		return f(argument)
	}
}

// binary is unary for two parameters.
func binary[A, B any](signature string, f func(A, B) (value.Value, error)) function {
	return func(c *call) (value.Value, error) {
		var a A
		var b B
		if err := c.bind(signature, &a, &b); err != nil {
			return nil, err
		}
		return f(a, b)
	}
}

func failure(format string, args ...any) error {
	return value.Errorf("CommandExecutionError", format, args...)
}

// refuse returns an error if an argument that is not supported was given.
func (c *call) refuse(name string, given value.Value) error {
	if !value.Truthy(given) {
		return nil
	}
	return failure("the argument '%s' of %s is not supported", name, c.Function)
}
