package master

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/output"
	"github.com/slipway-project/slipway/internal/value"
)

// callLocally is salt-call: one function on one host, which is shown as "local".
func (s *session) callLocally(ctx context.Context) int {
	if s.flags.showGrains {
		s.Args = []string{"grains.items"}
	}
	h := s.host(s.Host)
	if len(s.Args) == 0 {
		return s.usage(errors.New("Requires function, --grains or --doc"))
	} else if h == nil {
		return s.usage(fmt.Errorf("the inventory has no host called '%s'", s.Host))
	}
	call := ParseCall(s.Args[0], s.Args[1:], s.flags.verbatim)
	if err := checkRestricted(call); s.Restricted && err != nil {
		return s.usage(err)
	}
	m := minion{session: s, host: h}
	if err := m.Knows(call.Function); err != nil {
		s.complain(describe(err))
		return exitNoFunction
	}
	var err error
	s.expect(call.Function, 1)
	a := s.watch(ctx, candidate{minion: m}, recorded(call, func(ctx context.Context, m minion) (returned salt.Return) {
		if returned, err = invoke(ctx, m, call); err != nil {
			return failure("%s", describe(err))
		}
		return returned
	}))
	switch {
	case s.View != nil && (a.isMissing || err != nil):
	case a.isMissing:
		s.complain(notConnected)
	case kindOf(err) == "TypeError":
		s.complain("\nPassed invalid arguments: " + describe(err) + ".")
	case kindOf(err) == "SaltInvocationError":
		s.complain(describe(err))
	case err != nil:
		s.complain(fmt.Sprintf("Error running '%s': %s", call.Function, describe(err)))
	default:
		if s.View == nil {
			s.logRenderErrors(a.Return)
		}
		if (s.View != nil || s.show(value.DictOf("local", a.Value), a.Outputter, a.Code != 0)) && (a.Code == 0 || s.flags.passCode) {
			return a.Code
		}
	}
	return exitFailed
}

// logRenderErrors says on standard error what a minion logs, which step plans watch for.
func (s *session) logRenderErrors(returned salt.Return) {
	if mistakes, isList := returned.Value.(*value.List); isList && returned.Outputter == output.Highstate {
		for _, mistake := range mistakes.Items {
			if first, _, _ := strings.Cut(value.Str(mistake), "\n"); strings.HasPrefix(first, "Rendering ") {
				s.log(levelCritical, first)
			}
		}
	}
}
