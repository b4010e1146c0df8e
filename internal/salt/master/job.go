package master

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/data"
	"github.com/slipway-project/slipway/internal/salt/output"
	"github.com/slipway-project/slipway/internal/value"
)

// gracePeriod is Salt's gather_job_timeout: how long after the timeout a silent minion is given up.
const gracePeriod = 10 * time.Second

const notConnected = "Minion did not return. [Not connected]"

// answer is what came of a job on one host.
type answer struct {
	id string
	salt.Return
	isMissing bool
}

// job is what to do on each host.
type job func(ctx context.Context, m minion) salt.Return

// work does a job on one host. A host whose connection fails, at any point, has not returned.
func (s *session) work(ctx context.Context, c candidate, do job) answer {
	ctx, c.lost = context.WithCancelCause(ctx)
	defer c.lost(nil)
	a := answer{id: c.ID()}
	if remote.IsUnreachable(c.doubt) {
		c.lost(noReturn{c.doubt})
	} else if c.doubt != nil {
		a.Return = failure("ERROR: it is not known whether the target matches: %s", describe(c.doubt))
	} else if s.awaitContact(ctx, c.minion); ctx.Err() == nil {
		a.Return = do(ctx, c.minion)
	}
	if why, isMissing := errors.AsType[noReturn](context.Cause(ctx)); isMissing {
		s.showLoss(a, why)
		s.recordLoss(a.id, why)
		a.Return, a.isMissing = salt.Return{Value: notConnected, Code: exitFailed, Outputter: output.NoReturn}, true
	} else if ctx.Err() != nil && a.Value == nil {
		a.Return = failure("ERROR: interrupted")
	}
	return a
}

// progress tells what a run of states had done when its host was lost.
func (s *session) progress(a answer) string {
	if results, _ := a.Value.(*value.Dict); a.Outputter != output.Highstate || results.Len() == 0 {
		return ""
	}
	report, _ := output.Style{StateOutput: "terse"}.Format(value.DictOf(a.id, a.Value), a.Outputter, false) // this outputter cannot fail
	return "\nThese states had been tried by then:\n" + strings.TrimSuffix(report, "\n")
}

// awaitContact applies the timeout. As on Salt, that never ends a function that is running.
func (s *session) awaitContact(ctx context.Context, m minion) {
	timeout := cmp.Or(time.Duration(s.flags.timeout*float64(time.Second)), s.settings.Timeout)
	if timeout == 0 || s.flags.rawShell {
		return
	}
	timer := time.AfterFunc(timeout+gracePeriod, func() {
		m.lost(noReturn{fmt.Errorf("%s has not answered in %s", m.ID(), timeout+gracePeriod)})
	})
	defer timer.Stop()
	ping(ctx, m)
}

func ping(ctx context.Context, m minion) salt.Return {
	return callJob(salt.Call{Function: "test.ping"})(ctx, m)
}

func failure(format string, args ...any) salt.Return {
	return salt.Return{Value: fmt.Sprintf(format, args...), Code: exitFailed, Outputter: output.Nested}
}

// invoke calls a function for a command. A dict whose "result" or "success" is false is a failure.
func invoke(ctx context.Context, m minion, call salt.Call) (salt.Return, error) {
	returned, err := m.Call(ctx, call)
	if d, isDict := returned.Value.(*value.Dict); isDict && returned.Code == 0 {
		for _, key := range []string{"result", "success"} {
			if v, found := d.Find(key); found && !value.Truthy(v) {
				returned.Code = exitFailed
			}
		}
	}
	if ctx.Err() != nil && returned.Outputter == output.Highstate && returned.Value != nil {
		returned.Code = max(returned.Code, exitFailed)
		return returned, nil // what was changed before an interruption must be seen
	}
	return returned, cmp.Or(err, value.DeepDefined(returned.Value))
}

// callJob words an error as a minion does.
func callJob(call salt.Call) job {
	return func(ctx context.Context, m minion) salt.Return {
		returned, err := invoke(ctx, m, call)
		switch {
		case err == nil:
			returned.Value = data.Unordered(returned.Value) // as it reaches a master
			return returned
		case m.Knows(call.Function) != nil:
			m.log(levelError, err.Error()+" "+diag.Locate(err).Hint)
			return failure("%v", err)
		case kindOf(err) == "TypeError":
			return failure("Passed invalid arguments to %s: %s", call.Function, describe(err))
		case kindOf(err) == "SaltInvocationError":
			return failure("ERROR executing '%s': %s", call.Function, describe(err))
		}
		return failure("ERROR: %s", describe(err))
	}
}

// kindOf names the exception that Salt would have raised, if a function has said.
func kindOf(err error) string {
	if raised, isRaised := errors.AsType[*value.Error](err); isRaised && !diag.Locate(err).Pos.IsKnown() {
		return raised.Kind
	}
	return ""
}

// callsJob runs several functions in turn, and returns their values by name.
func callsJob(calls []salt.Call) job {
	if len(calls) == 1 {
		return recorded(calls[0], callJob(calls[0]))
	}
	return func(ctx context.Context, m minion) salt.Return {
		byName, code := &value.Dict{}, 0
		for _, call := range calls {
			returned := recorded(call, callJob(call))(ctx, m)
			byName.Set(call.Function, returned.Value)
			code = max(code, returned.Code)
		}
		return salt.Return{Value: byName, Code: code}
	}
}

// shellJob is salt-ssh's -r, which does not use sudo.
func shellJob(words []string) job {
	return func(ctx context.Context, m minion) salt.Return {
		r, err := m.host.route()
		if err != nil {
			return failure("ERROR: %s", describe(err))
		}
		r.Target.NoTerminal, r.Become = true, remote.Become{}
		code, stdout, stderr, err := m.agents.Raw(ctx, r, strings.Join(words, " "))
		if remote.IsUnreachable(err) {
			m.lost(noReturn{err})
		}
		if err != nil {
			return failure("ERROR: %s", describe(err))
		}
		return salt.Return{Value: value.DictOf("stdout", stdout, "stderr", stderr, "retcode", code), Code: code}
	}
}
