package run

import (
	"context"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/engine"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
	"github.com/slipway-project/slipway/internal/yaml"
)

// This file works out the requests of the next tasks, for the engine to ask early. The engine uses an answer only for an equal
// request, so nothing here can change a result. What matters here is that a host is not sent what it would never have got:
// a task is asked only if its condition and arguments are settled, and nothing is asked past a task that could be a guard.

const (
	// maxEarlyRequests bounds what one round trip asks.
	maxEarlyRequests = 256
	// longestRest is for how many tasks a host gives up asking early, when that keeps being in vain.
	longestRest = 16
)

// foresight is what a host has been asked early.
type foresight struct {
	answers *engine.Early
	// covered are the tasks from the one that asked to the last that was asked about.
	covered []*playbook.Task
	// resting counts down the tasks that will not ask. It starts from rest, which doubles each time that asking was in vain.
	resting, rest int
}

// glimpse is set in the execution of a later task, which only serves to find its requests.
type glimpse struct {
	isGlimpse bool
	// pending names the variables that the tasks before it will set.
	pending []string
}

// Warn keeps quiet in a glimpse, since the task will warn in its turn.
func (x *execution) Warn(message string) {
	if !x.isGlimpse {
		x.Runner.Warn(message)
	}
}

// unknownNames are the variables that an item cannot know ahead of its turn.
func (x *execution) unknownNames() []string {
	if name := x.registerName(); name != "" {
		return append(slices.Clip(x.pending), name)
	}
	return x.pending
}

// isStraightforward is false for a task that waits, works elsewhere, or judges its own result.
func isStraightforward(task *playbook.Task) bool {
	for name := range strings.FieldsSeq("until retries async timeout delegate_to run_once failed_when debugger") {
		if task.Setting(name) != nil {
			return false
		}
	}
	control, register := task.Setting("loop_control"), task.Setting("register")
	if control != nil && (control.Get("pause") != nil || control.Get("break_when") != nil) {
		return false
	}
	return register == nil || !register.IsDict()
}

func (a *attempt) isForeseeable() bool {
	return a.traits.Has(trait.Foreseeable) && isStraightforward(a.x.task)
}

// hasOnlyLooked reports whether early answers outlast a try.
func (a *attempt) hasOnlyLooked(made try) bool {
	return !value.Truthy(made.data.Get("changed")) && !value.Truthy(made.data.Get("failed")) && !made.isFinal && a.isForeseeable()
}

// withEarlyAnswers returns the context for the attempt's request. If that is going to take a round trip, it asks about the next tasks.
func (a *attempt) withEarlyAnswers(ctx context.Context) context.Context {
	x, sight := a.x, &a.x.host.foresight
	if !a.isForeseeable() || x.Step || x.Journal.IsResumed() || x.host.failure != noFailure || x.host.inHandlers {
		return ctx
	}
	if sight.answers.Holds() && slices.Contains(sight.covered, x.task) {
		return sight.answers.Answering(ctx)
	}
	way, err := a.findRoute()
	if err != nil || !x.Reach.Hosts.MayAskEarly(way.Route) || sight.rests() {
		return ctx
	}
	if requests, covered := x.foresee(ctx, way.Route); requests != nil {
		sight.answers, sight.covered = x.Reach.Hosts.AskEarly(ctx, way.Route, requests), covered
	}
	return ctx
}

// rests drops the answers, and reports whether the host is to go without new ones this time.
func (f *foresight) rests() bool {
	if f.answers.WasWasted() {
		f.resting, f.rest = f.rest, min(2*f.rest+1, longestRest)
	} else if f.answers != nil {
		f.rest = 0
	}
	f.answers, f.covered = nil, nil
	f.resting--
	return f.resting >= 0
}

// foresee returns the requests that the next tasks will make on route, and the tasks up to the last that makes one.
func (x *execution) foresee(ctx context.Context, route engine.Route) (requests []*wire.Request, covered []*playbook.Task) {
	unrecorded := &Runner{Project: x.Project, Options: x.Options, Reach: x.Reach}
	pending, passed := x.unknownNames(), []*playbook.Task{x.task}
	for _, task := range x.upcoming() {
		view, err := x.playVars.TaskView(x.host.name, task)
		if err != nil || slices.ContainsFunc(task.When, func(condition *yaml.Node) bool { return value.IsTemplate(condition.Value) }) {
			break
		}
		later := &execution{
			Runner: unrecorded, dispatch: &dispatch{task: task, started: &event.TaskStarted{Task: task}}, host: x.host,
			playVars: x.playVars, view: view, emit: func(event.Event) {}, glimpse: glimpse{true, pending},
		}
		pending, passed = later.unknownNames(), append(passed, task)
		if task.Module != nil && task.Module.TraitsFor(task.Args).Has(trait.Foreseeable) && isStraightforward(task) {
			if own := later.requestsOn(ctx, route, maxEarlyRequests-len(requests)); own != nil {
				requests, covered = append(requests, own...), passed
			}
		} else if names, isHarmless := later.onlySets(); isHarmless {
			pending = slices.Concat(pending, names)
		} else if !later.isSureToBeSkipped() {
			break
		}
	}
	return requests, covered
}

// requestsOn returns at most so many of a later task's requests, as far as they are settled.
func (x *execution) requestsOn(ctx context.Context, route engine.Route, most int) (requests []*wire.Request) {
	var l *loop
	count := 1
	if x.task.Loop != nil {
		var err error
		if isSettled := x.isSettled(func(scope *templar.Scope) { l, err = x.readLoop(scope) }); !isSettled || err != nil {
			return nil
		}
		count = len(l.items)
	}
	for i := range min(count, most) {
		item := x.newAttempt(nil, x.host.place)
		if l != nil {
			item = x.newItem(l, i)
		}
		captured, stands := item.workAhead(ctx, l)
		if !stands || item.noLog {
			break
		}
		isOnRoute := captured.Route.Target == route.Target && captured.Route.Become == route.Become
		if captured.Request != nil && isOnRoute && item.traits.Has(trait.Foreseeable) {
			requests = append(requests, captured.Request)
		}
	}
	return requests
}

// isSettled reports whether what evaluate finds will still be so in the task's turn.
func (x *execution) isSettled(evaluate func(*templar.Scope)) bool {
	x.lookahead, x.notices = &templar.Lookahead{Unknown: x.pending}, &templar.Notices{}
	defer func() { x.lookahead = nil }()
	evaluate(x.scopeWith(nil))
	return !x.lookahead.IsSpoilt
}

func (x *execution) isSureToBeSkipped() (isSkipped bool) {
	isSettled := x.isSettled(func(scope *templar.Scope) {
		unmet, err := firstFalse(scope, x.task.When)
		isSkipped = unmet != nil && err == nil
	})
	return isSettled && isSkipped && x.task.Loop == nil
}

// onlySets reports whether a later task does no more than print, or set the variables that it returns.
func (x *execution) onlySets() (names []string, isSo bool) {
	task := x.task
	switch {
	case !isStraightforward(task):
		return nil, false
	case task.Is("set_fact"):
		names = task.Args.Names()
		isHidden := task.ArgsFrom != nil || task.MoreArgsFrom != nil || slices.ContainsFunc(names, datafile.HasTemplate)
		return names, !isHidden && !task.Args.Has("cacheable")
	case task.Is("meta"):
		isFlush := value.Str(task.Args.Get(module.RawParams)) == "flush_handlers"
		return nil, isFlush && len(x.host.notifications)+len(x.host.due) == 0
	}
	return nil, task.Is("debug")
}
