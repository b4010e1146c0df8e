package steps

import (
	"context"
	"slices"

	"github.com/slipway-project/slipway/internal/steps/node"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// testCalls are the Calls of a step that Enforces, as dry runs.
func (s *Step) testCalls() (calls [][]string) {
	for _, call := range s.Calls {
		call = slices.Clone(call)
		call[len(call)-2] = "state.test"
		calls = append(calls, call)
	}
	return calls
}

// DryRun is how a plan is looked at for drift.
type DryRun struct {
	// TestStates, if set, runs the arguments of a salt command that only tests, and reports whether that went well.
	TestStates func(args []string) bool
	// Unjudged hears of each step that has no dry run, with the error of contacting its node, if there is one.
	Unjudged func(step *Step, contact error)
}

// Dry changes nothing, and reports whether all went well.
func (r *Runner) Dry(ctx context.Context, plan []*Step, dry DryRun) (wentWell bool) {
	wentWell = true
	contacts := map[string]error{}
	for _, s := range plan {
		switch {
		case s.Kind == "" || ctx.Err() != nil:
		case s.Kind == Do && s.Enforces && dry.TestStates != nil:
			for _, args := range s.testCalls() {
				wentWell = dry.TestStates(args) && wentWell
			}
		default:
			if _, isKnown := contacts[s.Node]; !isKnown && s.Node != "" {
				_, contacts[s.Node] = r.call(ctx, s.Node, &wire.Request{Op: node.OpList, Args: value.DictOf("path", "/")})
			}
			dry.Unjudged(s, contacts[s.Node])
			wentWell = wentWell && contacts[s.Node] == nil
		}
	}
	return wentWell
}
