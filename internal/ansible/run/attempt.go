package run

import (
	"context"
	"fmt"
	"time"

	"github.com/slipway-project/slipway/internal/ansible/control"
	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/ansible/keyword"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/engine"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/record"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// attempt is a task, or one item of its loop, on one host, with its retries. It goes through stages, and each fills
// in one part: prepare reads the task, a call makes a try of it, and judge.go makes the result of that.
type attempt struct {
	x        *execution
	loopVars *value.Dict
	label    value.Value
	// endsLoop is set if break_when stops at this item.
	endsLoop bool
	// addsHost is set if add_host has changed the inventory.
	addsHost bool
	scope    *templar.Scope
	keywords *keyword.Reader
	notices  templar.Notices

	prepared
	try
	recorded
	planned
}

// planned is where an attempt stands in a plan.
type planned struct {
	// unknown says why its result cannot be known. isUnknown is set once that has been noted.
	unknown   string
	isUnknown bool
	// isPlannedByCheck is set if it runs in check mode only because what it changes has no shadow.
	isPlannedByCheck bool
	// hidesDiff is set by "diff: false".
	hidesDiff bool
}

// prepared is a task with its templates rendered.
type prepared struct {
	module  *playbook.Module
	args    *value.Dict
	tainted map[string]bool
	traits  trait.Set
	// delegateTo is the host that does the work, and delegate is how that is shown.
	delegateTo, delegate string
	// namedDelegate is what a template in delegate_to gave. It is rendered once, since it may hold a lookup.
	namedDelegate value.Value
	// factsFor is the host that gets the facts, if that is the delegate.
	factsFor                        string
	check, diff, noLog              bool
	ignoreErrors, ignoreUnreachable bool
	notify                          []string
	// route is worked out when it is first needed.
	route *connection
}

// recorded is where an attempt stands with the journal.
type recorded struct {
	began  time.Time
	place  record.Place
	memory *engine.Memory
	// member is set if the attempt's request travels in a batch.
	member *engine.Member
	// worked is set once the host has been asked, and replayed while the latest try comes from the record.
	worked, replayed bool
	// inFlight and changedBefore are as in engine.Outcome.
	inFlight, changedBefore bool
}

func (x *execution) newAttempt(loopVars *value.Dict, at record.Place) *attempt {
	x.memory = x.Journal.Memory(at)
	a := &attempt{
		x: x, loopVars: loopVars,
		prepared: prepared{module: x.task.Module, noLog: x.started.NoLog},
		recorded: recorded{began: time.Now(), place: at, memory: x.memory},
	}
	x.notices = &a.notices
	return a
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
	if a.x.follows(rules.ErrorOrigins) {
		a.data.Update(value.DictOf("msg", taskFailed+err.Error(), "changed", false, "exception", noTraceback))
	}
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
		Data: a.data, Loud: a.effects.Loud, Quiet: a.effects.Quiet || a.x.task.Is("setup"),
		ShowDiff: a.diff, Mistake: a.mistake, ItemLabel: a.label,
	}
	r.IsRescued = status == event.Failed && !r.Ignored && a.x.host.rescuers > 0
	r.IsReplayed = a.isOld() && (status == event.OK || status == event.Skipped || r.Ignored || r.IsRescued)
	r.IsUnjudged = a.isUnjudged()
	if a.module != nil {
		r.Module = a.module.Name
	}
	if a.route != nil {
		r.Connection = connectionName(a.route)
	}
	if !a.noLog && !a.effects.NoLog {
		r.Args = a.args
	} else {
		r.NoLog, r.Loud, r.Mistake, r.ItemLabel, r.Data = true, false, nil, nil, value.DictOf("censored", censoredNotice)
		if a.x.follows(rules.CensoredLabels) {
			r.ItemLabel = censoredLabel
		}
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
	a.keywords = &keyword.Reader{Frame: x.task.Frame, Scope: a.scope}
	a.ignoreErrors, a.ignoreUnreachable = a.keywords.Flag("ignore_errors", false), a.keywords.Flag("ignore_unreachable", false)
	a.ignoreErrors = a.ignoreErrors || x.Journal.MustGetPast(a.place)
	secrecy := keyword.Reader{Frame: x.task.Frame, Scope: a.scope}
	a.noLog = secrecy.Flag("no_log", x.Config.Bool("DEFAULT_NO_LOG")) || secrecy.Err != nil
	a.keywords.Note(secrecy.Err)
}

func (a *attempt) run(ctx context.Context) {
	x := a.x
	a.begin()
	defer a.scope.During(ctx)()
	if err := a.checkDelegate(); err != nil {
		a.conclude(err)
		return
	}
	unmet, err := a.unmetCondition()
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
	a.judgeInPlan()
	a.notices.MoveTo(a.data)
}

func (a *attempt) prepare() error {
	x, k := a.x, a.keywords
	a.findDelegate()
	if err := a.readArgs(); err != nil {
		return a.argsMistake(err)
	}
	if x.task.IsInclude() {
		return nil
	}
	if x.Journal != nil {
		a.concealArgs()
	}
	a.check, a.diff = k.Flag("check_mode", x.Check), k.Flag("diff", x.Config.Bool("DIFF_ALWAYS"))
	a.hidesDiff = x.Journal.Plan() != nil && !k.Flag("diff", true)
	if x.Journal.Plan() != nil && !a.check && a.callsAPI() {
		a.check, a.isPlannedByCheck = true, true
	}
	a.traits = a.readTraits()
	for _, topic := range k.List("notify") {
		a.notify = append(a.notify, patternsIn(topic)...)
	}
	return k.Err
}

const longestTimeout = 100_000_000 // seconds

// retry runs the module until it satisfies until, or as often as retries allows.
func (a *attempt) retry(ctx context.Context) error {
	until, tries := a.x.task.List("until"), 1
	if len(until) > 0 {
		tries = 4
	}
	tries = 1 + max(0, int(a.keywords.Number("retries", float64(tries-1))))
	delay, timeout := a.keywords.Number("delay", 5), a.keywords.Number("timeout", float64(a.x.Config.Int("TASK_TIMEOUT")))
	if a.keywords.Err != nil {
		return a.keywords.Err
	}
	if timeout < 0 || (timeout > longestTimeout && a.x.follows(rules.BoundedTimeout)) {
		return fmt.Errorf("Timeout %d is invalid, it must be between 0 and %d.", int(timeout), longestTimeout)
	}
	if delay < 0 {
		delay = 1
	}
	for number := 1; ; number++ {
		a.tryOnce(ctx, timeout, number)
		if a.isFinal || a.unknown != "" {
			return nil
		}
		a.complete()
		if a.effects.Aborted {
			return nil
		}
		if tries > 1 {
			a.data.Set("attempts", number)
		}
		a.judge()
		if tries == 1 {
			return nil
		}
		unmet, err := firstFalse(a.scopeWithResult(), until)
		switch {
		case err != nil, unmet == nil && (len(until) > 0 || a.status() != event.Failed):
			return a.x.conditionMistake("until", err)
		case a.x.Journal.Plan() != nil:
			a.unknown = engine.WaitsInVain
			return nil
		case number == tries:
			a.data.Update(value.DictOf("attempts", tries-1, "failed", true))
			return nil
		}
		a.data.Set("retries", tries)
		if a.isOld() {
			continue
		}
		wait := time.Duration(delay * float64(time.Second))
		a.x.emit(event.Retrying{Result: a.report(), Left: tries - number, Delay: wait})
		if err := control.Sleep(ctx, wait); err != nil {
			return err
		}
	}
}
