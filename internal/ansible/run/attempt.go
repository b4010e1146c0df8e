package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/slipway-project/slipway/internal/ansible/control"
	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/ansible/vars"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/record"
	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
	"github.com/slipway-project/slipway/internal/yaml"
)

// attempt is a task, or one item of its loop, on one host, with its retries.
type attempt struct {
	x        *execution
	loopVars *value.Dict
	label    value.Value
	scope    *templar.Scope
	keywords *keywords

	module  *playbook.Module
	args    *value.Dict
	tainted map[string]bool
	// callArgs is the action's own copy of args.
	callArgs *value.Dict

	// delegateTo is the host that does the work, and delegate is how that is shown.
	delegateTo, delegate string
	// factsFor is the host that gets the facts, if that is the delegate.
	factsFor                        string
	check, diff, noLog              bool
	ignoreErrors, ignoreUnreachable bool
	notify                          []string
	// route is the way to the host, which becomes connection once it is used.
	route, connection *connection

	data    *value.Dict
	effects control.Effects
	mistake error
	// unworkable is set if the task's own text could not be worked out, as opposed to its module failing.
	unworkable bool
	// claimedChange is what the module said, before changed_when.
	claimedChange bool

	began  time.Time
	place  record.Place
	memory *record.Memory
	parcel *record.Parcel
	ticket *ticket
	// worked is set once the host has been asked, and replayed while the latest try comes from the record.
	// inDoubt is set if the host may or may not have done what it was asked.
	worked, replayed, inDoubt bool
}

func (x *execution) newAttempt(loopVars *value.Dict, at record.Place) *attempt {
	x.memory = x.memoryAt(at)
	return &attempt{x: x, module: x.task.Module, loopVars: loopVars, noLog: x.started.NoLog, began: time.Now(), place: at, memory: x.memory}
}

func (a *attempt) isIgnored() bool {
	status := a.status()
	return (status == event.Failed && a.ignoreErrors) || (status == event.Unreachable && a.ignoreUnreachable)
}

// isOld reports whether a resumed run has only gone through the attempt again.
func (a *attempt) isOld() bool { return !a.worked && (a.replayed || a.x.catchingUp) }

func (a *attempt) status() event.Status {
	// failed_when has the last word, even over an until that never came true.
	failed, judged := a.data.Find("failed_when_result")
	if !judged {
		failed = a.data.Get("failed")
	}
	switch {
	case value.Truthy(a.data.Get("unreachable")):
		return event.Unreachable
	case value.Truthy(failed):
		return event.Failed
	case value.Truthy(a.data.Get("skipped")):
		return event.Skipped
	}
	return event.OK
}

func (a *attempt) failWith(err error) {
	a.data, a.mistake = value.DictOf("failed", true, "msg", err.Error()), diag.At(a.x.task.Pos, err)
}

func (a *attempt) skip(unmet *yaml.Node) {
	condition := unmet.Value
	if value.IsTemplate(condition) {
		condition = value.Str(condition)
	}
	a.data = value.DictOf("changed", false, "skipped", true, "skip_reason", "Conditional result was False", "false_condition", condition)
}

// report returns the result as it may be shown.
func (a *attempt) report() *event.Result {
	status := a.status()
	r := &event.Result{
		Task: a.x.started, Host: a.x.host.name, Delegate: a.delegate, Status: status, Changed: value.Truthy(a.data.Get("changed")),
		Ignored: a.isIgnored(), Visit: a.place.Task, Started: a.began, Elapsed: time.Since(a.began),
		Data: a.data, Loud: a.effects.Loud, Quiet: a.effects.Quiet, ShowDiff: a.diff, Mistake: a.mistake, ItemLabel: a.label,
	}
	r.IsRescued = status == event.Failed && !r.Ignored && a.x.host.rescuers > 0
	r.IsReplayed = a.isOld() && (status == event.OK || status == event.Skipped || r.Ignored || r.IsRescued)
	if r.IsUnjudged = a.isUnjudged(); a.module != nil {
		r.Module = a.module.Name
	}
	if a.noLog || a.effects.NoLog {
		r.NoLog, r.Loud, r.Mistake, r.ItemLabel, r.Data = true, false, nil, nil, value.DictOf("censored", censoredNotice)
		for _, key := range []string{"attempts", "changed", "retries"} {
			if v, ok := a.data.Find(key); ok {
				r.Data.Set(key, v)
			}
		}
	}
	return r
}

// begin reads the keywords that say how any result, even a mistake, counts and is shown.
func (a *attempt) begin() {
	x := a.x
	a.scope = x.scopeWith(a.loopVars)
	a.keywords = &keywords{frame: x.task.Frame, scope: a.scope}
	a.ignoreErrors, a.ignoreUnreachable = a.keywords.flag("ignore_errors", false), a.keywords.flag("ignore_unreachable", false)
	secrecy := keywords{frame: x.task.Frame, scope: a.scope}
	a.noLog = secrecy.flag("no_log", x.Config.Bool("DEFAULT_NO_LOG")) || secrecy.err != nil
	a.keywords.note(secrecy.err)
}

func (a *attempt) run(ctx context.Context) {
	x := a.x
	a.begin()
	defer a.scope.During(ctx)()
	unmet, err := firstFalse(a.scope, x.task.When)
	if unmet != nil && err == nil {
		a.skip(unmet)
		return
	}
	if err == nil {
		err = a.prepare()
	}
	switch {
	case err != nil:
	case x.task.Is("include_role"):
		a.data = value.DictOf("changed", false, "include_args", a.args)
	case x.task.Is("include_tasks"):
		a.data = value.DictOf("changed", false, "include", playbook.FileNameIn(a.args), "include_args", &value.Dict{})
	default:
		err = a.retry(ctx)
	}
	a.conclude(err)
}

func (a *attempt) conclude(err error) {
	if err != nil {
		a.failWith(err)
		a.unworkable = true
	}
}

func (a *attempt) prepare() error {
	x, k := a.x, a.keywords
	if !x.task.IsInclude() {
		a.delegateTo = k.text("delegate_to", "")
	}
	if a.delegateTo != "" {
		if k.flag("delegate_facts", false) {
			a.factsFor = x.CanonicalName(a.delegateTo)
		}
		a.introduceDelegate()
	}
	if err := a.readArgs(); err != nil && jinja.IsUndefined(err) {
		return fmt.Errorf("The task includes an option with an undefined variable.. %w", err)
	} else if err != nil || x.task.IsInclude() {
		return err
	}
	if x.Journal != nil {
		a.concealArgs()
	}
	a.check, a.diff = k.flag("check_mode", x.Check), k.flag("diff", x.Config.Bool("DIFF_ALWAYS"))
	for _, topic := range k.list("notify") {
		a.notify = append(a.notify, patternsIn(topic)...)
	}
	return k.err
}

// retry runs the module until it satisfies until, or as often as retries allows.
func (a *attempt) retry(ctx context.Context) error {
	until, tries := a.x.task.List("until"), 1
	if len(until) > 0 {
		tries = 4
	}
	tries = 1 + max(0, int(a.keywords.number("retries", float64(tries-1))))
	delay, timeout := a.keywords.number("delay", 5), a.keywords.number("timeout", float64(a.x.Config.Int("TASK_TIMEOUT")))
	if a.keywords.err != nil {
		return a.keywords.err
	}
	if delay < 0 {
		delay = 1
	}
	for try := 1; ; try++ {
		if ended := a.runOnce(ctx, timeout, try); ended {
			return nil
		}
		if tries > 1 {
			a.data.Set("attempts", try)
		}
		if a.judge(); tries == 1 {
			return nil
		}
		unmet, err := firstFalse(a.scopeWithResult(), until)
		switch {
		case err != nil, unmet == nil && (len(until) > 0 || a.status() != event.Failed):
			return err
		case try == tries:
			a.data.Update(value.DictOf("attempts", tries-1, "failed", true))
			return nil
		}
		if a.data.Set("retries", tries); a.isOld() {
			continue
		}
		wait := time.Duration(delay * float64(time.Second))
		a.x.emit(event.Retrying{Result: a.report(), Left: tries - try, Delay: wait})
		if err := control.Sleep(ctx, wait); err != nil {
			return err
		}
	}
}

// runOnce makes one try, and reports whether the result is past judging and retrying.
func (a *attempt) runOnce(ctx context.Context, seconds float64, try int) (ended bool) {
	if a.performOnce(ctx, seconds, try) {
		return true
	}
	a.complete()
	return a.effects.Aborted
}

// perform runs the module within a time limit, and reports whether it gave no result at all.
func (a *attempt) perform(ctx context.Context, seconds float64) (ended bool) {
	limited := ctx
	if seconds > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, time.Duration(seconds*float64(time.Second)))
		defer cancel()
	}
	if a.effects, a.mistake = (control.Effects{}), nil; a.ticket == nil {
		a.callArgs = a.args.Copy()
	}
	defer a.scope.During(limited)()
	data, err := a.invoke(limited)
	var unreachable *remote.UnreachableError
	var unusable *connectionError
	switch {
	case limited.Err() != nil:
		a.data = value.DictOf("failed", true, "timedout", value.DictOf("frame", nil, "period", int(seconds)), "msg", fmt.Sprintf(
			"The %s action failed to execute in the expected time frame (%d) and was terminated", value.Str(a.x.task.Action), int(seconds)))
		return true
	case errors.As(err, &unreachable):
		a.data, a.mistake = value.DictOf("unreachable", true, "msg", err.Error(), "changed", false), err
		return true
	case errors.As(err, &unusable):
		a.failWith(err)
		a.unworkable = true
		return true
	case err != nil:
		a.failWith(err)
		a.data = vars.Merger(false).Merge(data, a.data)
	default:
		a.data = data
	}
	if a.data == nil {
		a.data = &value.Dict{}
	}
	a.unworkable = a.effects.Aborted && jinja.IsUndefined(err)
	return false
}

func (a *attempt) invoke(ctx context.Context) (*value.Dict, error) {
	if a.ticket != nil && a.ticket.hasArrived {
		return a.claim()
	}
	if err := a.module.CheckNames(a.args); err != nil {
		return nil, diag.At(a.x.task.ArgPos(diag.Locate(err).Token), err)
	}
	if a.module.File != "" {
		return a.runExternal(ctx, a.module, a.callArgs)
	}
	if a.module.Run != nil {
		if a.keywords.number("async", 0) > 0 && !a.module.Async && !slices.Contains([]string{"command", "shell", "uri", "package", "pip", "gather_facts"}, a.module.Name) {
			return nil, fmt.Errorf("This action (%s) does not support async.", value.Str(a.x.task.Action))
		}
		return a.module.Run(ctx, a)
	}
	return a.Call(ctx, &wire.Request{Op: a.module.Name, Args: a.callArgs})
}
