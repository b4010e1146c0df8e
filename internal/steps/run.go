package steps

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/engine"
	"github.com/slipway-project/slipway/internal/pylib/shellwords"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// Runner runs a plan's steps in order.
type Runner struct {
	Nodes   []string
	Hosts   *engine.Engine
	RouteTo engine.RouteTo
	// Salt, if set, answers argv, a salt or salt-call command that was given on node.
	// Otherwise the nodes have a Salt of their own, and SaltMaster runs the Do steps that name no node.
	Salt       func(ctx context.Context, node string, argv []string, stdout, stderr io.Writer) int
	SaltMaster string
	Progress   Progress
	// Journal, if set, records the plan, and answers for what a resumed one has done.
	Journal *engine.Journal
}

// Progress hears what happens, from any goroutine.
type Progress interface {
	Started(step *Step, attempt int)
	Line(text string, isError bool)
	// Failed tells of an attempt, and of how long the plan then waits.
	Failed(reason error, wait time.Duration)
	// Ended follows the last attempt of a step.
	Ended(result Result)
}

// Status is how a step ended.
type Status string

// The statuses. A Forgiven step failed, and the plan went on.
const (
	Passed   Status = "ok"
	Forgiven Status = "forgiven"
	Failed   Status = "failed"
	Skipped  Status = "skipped"
)

// Result is what became of a step.
type Result struct {
	*Step
	Status   Status
	Tries    int
	Duration time.Duration
	Err      error
}

// Check returns every mistake that would stop one of the steps, before any of them runs.
func (r *Runner) Check(steps []*Step) error {
	var mistakes diag.List
	for _, s := range steps {
		mistakes = append(mistakes, s.Mistakes...)
		switch {
		case s.Kind == "" || slices.Contains(r.Nodes, s.Node):
		case s.Kind == Do && (r.Salt != nil || (s.Node == "" && r.SaltMaster != "")):
		case s.Node == "" && s.Kind == Do:
			mistakes = append(mistakes, diag.Errorf(s.Pos, "step %d: there is no Salt to do it", s.Number).
				WithHint("give --states, or name the node that has the master in node_name"))
		case s.Node == "":
			mistakes = append(mistakes, diag.Errorf(s.Pos, "step %d has no node_name", s.Number).WithHint("name a host of the inventory"))
		default:
			mistakes = append(mistakes, diag.Errorf(s.nodePos, "step %d: the inventory has no node '%s'", s.Number, s.Node).
				WithHint("node_name is a host's whole name").Suggesting(s.Node, r.Nodes))
		}
	}
	if mistakes == nil {
		return nil
	}
	return mistakes
}

func (r *Runner) call(ctx context.Context, node string, request *wire.Request) (*value.Dict, error) {
	route, err := r.RouteTo(node)
	if err != nil {
		return nil, err
	}
	return r.Hosts.Call(ctx, route, request)
}

// Run stops after a step that has Failed.
func (r *Runner) Run(ctx context.Context, steps []*Step) (results []Result) {
	for _, s := range steps {
		result := r.runOnce(ctx, s)
		results = append(results, result)
		if result.Status == Failed {
			break
		}
	}
	return results
}

func (r *Runner) run(ctx context.Context, s *Step) Result {
	start, result := time.Now(), Result{Step: s, Status: Skipped}
	switch s.Kind {
	case Command, Do:
		r.retry(ctx, &result)
	case Upload, Download:
		r.Progress.Started(s, 1)
		result.Tries, result.Status = 1, Passed
		if result.Err = r.transfer(ctx, s); result.Err != nil {
			result.fail(s.MayFail && errors.Is(result.Err, errNoFiles))
			r.Progress.Failed(result.Err, 0)
		}
	}
	if result.Duration = time.Since(start); result.Tries > 0 {
		r.Progress.Ended(result)
	}
	return result
}

func (r *Result) fail(forgiven bool) {
	if r.Status = Failed; forgiven {
		r.Status = Forgiven
	}
}

// verdict is a failure of the command itself. Any other, such as a timeout or a lost host, ends the plan.
type verdict struct{ error }

func (r *Runner) retry(ctx context.Context, result *Result) {
	for s := result.Step; result.Tries < s.Attempts; {
		result.Tries++
		r.Progress.Started(s, result.Tries)
		if result.Err = r.attempt(ctx, s); result.Err == nil {
			result.Status = Passed
			return
		}
		_, ordinary := errors.AsType[verdict](result.Err)
		isPlanned := r.Journal.Plan() != nil
		if isPlanned && ordinary && s.Attempts > 1 && !s.MayFail {
			result.Err = engine.Lack(ctx, engine.WaitsInVain)
		}
		if result.fail(ordinary && s.MayFail); !ordinary || isPlanned || (result.Status == Failed && result.Tries == s.Attempts) {
			r.Progress.Failed(result.Err, 0)
			return
		}
		r.Progress.Failed(result.Err, s.Delay)
		select {
		case <-time.After(s.Delay):
		case <-ctx.Done():
			result.Status, result.Err = Failed, ctx.Err()
			return
		}
	}
}

func (r *Runner) attempt(ctx context.Context, s *Step) error {
	if s.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, s.Timeout, fmt.Errorf("it took longer than its timeout of %s", s.Timeout))
		defer cancel()
	}
	if s.Kind == Command {
		return r.watch(ctx, func(stdout, stderr io.Writer) (int, error) { return r.shell(ctx, s.Node, s.Command, stdout, stderr) })
	}
	var first error
	for _, call := range s.Calls {
		err := r.watch(ctx, func(stdout, stderr io.Writer) (int, error) { return r.salt(ctx, s, call, stdout, stderr) })
		if _, ordinary := errors.AsType[verdict](err); err != nil && !ordinary {
			return err
		} else if first == nil && s.Enforces {
			first = err
		}
	}
	return first
}

func (r *Runner) salt(ctx context.Context, s *Step, args []string, stdout, stderr io.Writer) (int, error) {
	argv := append([]string{"salt"}, args...)
	if r.Salt != nil {
		return r.Salt(ctx, s.Node, argv, stdout, stderr), nil
	}
	for i, arg := range argv {
		argv[i] = shellwords.Quote(arg)
	}
	if s.Node == "" {
		return r.shell(ctx, r.SaltMaster, strings.Join(argv, " "), stdout, stderr)
	}
	return r.shell(ctx, s.Node, strings.Join(argv, " "), stdout, stderr)
}

// watch shows a command's output, and judges it by that as well as by its exit code.
func (r *Runner) watch(ctx context.Context, command func(stdout, stderr io.Writer) (int, error)) error {
	stdout, stderr := &lineScanner{progress: r.Progress}, &lineScanner{progress: r.Progress, isError: true}
	code, err := command(stdout, stderr)
	stdout.flush()
	stderr.flush()
	switch marker := stdout.marker + stderr.marker; {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		return err
	case code != 0:
		return verdict{fmt.Errorf("it exited with %d", code)}
	case marker != "":
		return verdict{fmt.Errorf("it exited with 0, but printed: %.200s", marker)}
	}
	return nil
}
