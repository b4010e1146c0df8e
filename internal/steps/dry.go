package steps

import (
	"context"
	"slices"

	"github.com/slipway-project/slipway/internal/steps/node"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// TestCalls are the Calls of a step that Enforces, as dry runs.
func (s *Step) TestCalls() (calls [][]string) {
	for _, call := range s.Calls {
		call = slices.Clone(call)
		call[len(call)-2] = "state.test"
		calls = append(calls, call)
	}
	return calls
}

// Contact finds out whether a node answers, and changes nothing there.
func (r *Runner) Contact(ctx context.Context, host string) error {
	_, err := r.Call(ctx, host, &wire.Request{Op: node.OpList, Args: value.DictOf("path", "/")})
	return err
}
