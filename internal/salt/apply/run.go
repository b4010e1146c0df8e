// Package apply runs compiled states on one minion, and has the state.* functions.
package apply

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/slipway-project/slipway/internal/engine"
	runrecord "github.com/slipway-project/slipway/internal/record"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/custom"
	"github.com/slipway-project/slipway/internal/value"
)

// Salt's retcodes for state functions.
const (
	codeNotCompiled = 1
	codeStateFailed = 2
	codeBadPillar   = 5
)

const requisiteFailed = "One or more requisite failed: "

// Options say how to run states.
type Options struct {
	Test, FailHard bool
	// Mock calls no state function. Requisites and conditions still count.
	Mock bool
	// OnlyID, if set, runs just the states with that ID and those that they need.
	OnlyID string
	// Disabled are globs of the state functions that the host forbids.
	Disabled []string
	// Custom is the tree's own Python. Those of our states that it would have a part in are refused.
	Custom *custom.Code
}

// run is one application of states to a host.
type run struct {
	*graph
	minion               salt.Minion
	states               salt.States
	custom               *custom.Code
	shared               *salt.Run
	test, failHard, mock bool
	records              []*record
	// calls numbers the records. As in Salt, a retry and a reaction each use up a number.
	calls   atomic.Int64
	halted  bool
	journal *engine.Journal
	watcher *Watcher
	// printsInFull is as in Recording.
	printsInFull func(hasFailed bool) bool
	// hasNewChanges is set once a state has changed the host since the run was last started.
	hasNewChanges atomic.Bool
}

// Run applies chunks, in their order but for requisites, and returns the results by tag with Salt's
// retcode. If any chunk has a mistake, only those are in the results, and nothing has run.
func Run(ctx context.Context, minion salt.Minion, states salt.States, chunks []*salt.Chunk, options Options) (*value.Dict, int, error) {
	r := &run{graph: newGraph(chunks, minion, states), minion: minion, states: states,
		test: options.Test, failHard: options.FailHard}
	r.shared, r.custom, r.mock = &salt.Run{Chunks: chunks}, options.Custom, options.Mock
	ctx = r.takeWatcher(ctx)
	wanted := r.nodes
	if options.OnlyID != "" {
		wanted = slices.DeleteFunc(slices.Clone(wanted), func(n *node) bool { return n.ID != options.OnlyID })
		r.nodes, r.subscriptions = r.neededBy(wanted), nil
	}
	for _, n := range r.nodes {
		r.check(n, options.Disabled)
	}
	r.records = r.refusals()
	for _, refusal := range r.records {
		r.watcher.end(refusal)
	}
	if ctx := r.beginRecord(ctx); r.records == nil {
		for _, n := range wanted {
			r.take(ctx, step{node: n})
		}
		r.notifyListeners(ctx)
	}
	results, code := value.NewDict(len(r.records)), 0
	for _, rec := range r.records {
		results.Set(rec.wait().chunk.Tag(), rec.data())
		if rec.Outcome == salt.Failed && !r.isHandled(rec) {
			code = codeStateFailed
		}
	}
	if len(r.records) == 0 {
		code = codeStateFailed // to Salt, running nothing is a failure
	}
	return results, code, context.Cause(ctx)
}

func (g *graph) neededBy(wanted []*node) []*node {
	needed := map[*node]bool{}
	for queue := slices.Clone(wanted); len(queue) > 0; queue = queue[1:] {
		if n := queue[0]; !needed[n] {
			needed[n] = true
			for _, need := range n.needs {
				queue = append(queue, need.targets...)
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(g.nodes), func(n *node) bool { return !needed[n] })
}

func (s step) isTaken() bool {
	if s.isForecast {
		return s.forecast != nil
	}
	return s.record != nil
}

// take does a step, after all that must come before it.
func (r *run) take(ctx context.Context, s step) {
	if s.isTaken() {
		return
	}
	hadToWait := false
	for _, earlier := range s.before() {
		hadToWait = hadToWait || !earlier.isTaken()
		r.take(ctx, earlier)
	}
	if r.halted = r.halted || ctx.Err() != nil; r.halted || s.isTaken() {
		return
	}
	switch v := s.verdict(); {
	case s.isForecast && (hadToWait || v == proceed || v == react):
		task := r.task(s.node, true)
		s.forecast = r.once(ctx, s.node, toForecast, s.state.Apply, task, func(ctx context.Context) *record {
			return r.attempt(ctx, s.node, s.state.Apply, task)
		})
		// Salt counts a watch in a forecast only if the watched state was run for that forecast's sake.
		if hadToWait && v == react && !s.forecast.hasChanges() {
			s.forecast.Outcome = salt.Pending
		}
	case v == proceed && value.Truthy(s.Args.Get("parallel")):
		r.keep(s.node, r.startParallel(ctx, s.node))
	case v == proceed || v == react:
		rec := r.call(ctx, s.node, toApply, s.state.Apply, nil)
		if v == react && !rec.hasOwnChanges() && !rec.isExcused {
			changed := s.changedWatches()
			rec = r.call(ctx, s.node, toReact+strings.Join(changed, ", "), s.state.React, changed)
		}
		r.keep(s.node, rec)
	case s.record == nil:
		s.forecast = r.skip(s.node, v)
		r.keep(s.node, s.forecast)
	default:
		s.forecast = s.record.wait()
	}
}

func (r *run) nextNumber() int { return int(r.calls.Add(1) - 1) }

func (r *run) newRecord(n *node, result salt.Result) *record {
	return &record{Result: result, chunk: n.Chunk, started: time.Now()}
}

func (r *run) skip(n *node, why verdict) *record {
	rec := r.newRecord(n, salt.Result{})
	switch why {
	case nothingForecast:
		rec.Comment = "No changes detected"
	case nothingFailed:
		rec.Comment, rec.isUntriggered = "State was not run because onfail req did not change", true
	case nothingChanged:
		rec.Comment, rec.isUntriggered = "State was not run because none of the onchanges reqs changed", true
	default:
		rec.Outcome, rec.Comment = salt.Failed, requisiteFailed+n.failedNeeds()
		if n.forecast != nil { // Salt reports a state whose prereq has failed as it was forecast
			rec.Outcome, rec.Comment, rec.started = n.forecast.Outcome, n.forecast.Comment, time.Time{}
		}
	}
	rec.number = r.nextNumber()
	return rec
}

func (r *run) keep(n *node, rec *record) {
	n.record, r.records = rec, append(r.records, rec)
	if rec.finished == nil {
		r.show(n.place, rec)
		r.watcher.end(rec)
	}
	failHard := r.failHard
	if own, found := n.Args.Find("failhard"); found {
		failHard = value.Truthy(own)
	}
	r.halted = r.halted || (failHard && !r.test && rec.finished == nil && rec.Outcome == salt.Failed)
}

func (r *run) task(n *node, test bool) salt.Task {
	task := salt.Task{Minion: r.minion, Chunk: n.Chunk, Own: n.own, Test: test, Run: r.shared}
	if env := n.Args.Get("saltenv"); env != nil {
		moved := *n.Chunk
		moved.Env, task.Chunk = value.Str(env), &moved
	}
	return task
}

type stateFunction = func(context.Context, salt.Task) (salt.Result, error)

func (r *run) call(ctx context.Context, n *node, reason string, function stateFunction, changed []string) *record {
	return r.repeat(ctx, n, reason, function, changed, r.nextNumber)
}

func (r *run) repeat(ctx context.Context, n *node, reason string, function stateFunction, changed []string, number func() int) *record {
	task := r.task(n, r.test)
	task.Changed = changed
	isNumbered := false
	r.watcher.begin(n.Chunk)
	rec := r.once(ctx, n, reason, function, task, func(ctx context.Context) *record {
		attempt := func() *record {
			rec := r.attempt(ctx, n, function, task)
			rec.number, isNumbered = number(), true
			r.reload(ctx, n, rec)
			return rec
		}
		if n.retry != nil && r.journal.Plan() == nil {
			return n.retry.repeat(ctx, r.test, attempt, r.watcher.retry)
		}
		return attempt()
	})
	if !isNumbered {
		rec.number = number()
	}
	return rec
}

func (r *run) startParallel(ctx context.Context, n *node) *record {
	rec, number := &record{finished: make(chan struct{})}, r.nextNumber()
	go func() {
		defer close(rec.finished)
		done := r.repeat(ctx, n, toApply, n.state.Apply, nil, func() int { return number })
		r.show(n.place, done)
		r.watcher.end(done)
		rec.Result, rec.chunk, rec.number, rec.started, rec.took, rec.isExcused = done.Result, done.chunk, number, done.started, done.took, done.isExcused
	}()
	return rec
}

// attempt calls a state function once, between its conditions and its check_cmd.
func (r *run) attempt(ctx context.Context, n *node, function stateFunction, task salt.Task) *record {
	rec := r.newRecord(n, salt.Result{})
	if r.mock {
		function = mocked
	}
	var err error
	if rec.isExcused, rec.Comment, err = r.isExcused(ctx, n); err == nil && !rec.isExcused {
		rec.Result, err = function(ctx, task)
	}
	if err == nil && n.Args.Has("check_cmd") && !n.handles("check_cmd") {
		err = r.verify(ctx, n, &rec.Result)
	}
	if err != nil {
		rec.Outcome, rec.Comment = salt.Failed, describe(err)
	}
	rec.took = time.Since(rec.started)
	return rec
}

func mocked(context.Context, salt.Task) (salt.Result, error) {
	return salt.Result{Comment: "Not called, mocked", Changes: &value.Dict{}}, nil
}

func (r *run) reload(ctx context.Context, n *node, rec *record) {
	for _, what := range []string{"grains", "pillar"} {
		if value.Truthy(n.Args.Get("reload_" + what)) {
			if _, err := r.minion.Call(ctx, salt.Call{Function: "saltutil.refresh_" + what}); err != nil {
				rec.Outcome, rec.Comment = salt.Failed, rec.Comment+"\nreload_"+what+": "+describe(err)
			}
		}
	}
}

// notifyListeners runs even after failhard, as Salt does: what has changed is still acted on.
func (r *run) notifyListeners(ctx context.Context) {
	r.halted = false
	notified := map[*node]bool{}
	for _, s := range r.subscriptions {
		for _, rec := range r.records {
			rec.wait()
		}
		if !slices.ContainsFunc(s.sources, func(n *node) bool { return n.record != nil && n.record.hasChanges() }) {
			continue
		}
		for _, n := range s.listeners {
			if !notified[n] && !r.halted && ctx.Err() == nil {
				notified[n] = true
				r.notify(ctx, n)
			}
		}
	}
}

func (r *run) notify(ctx context.Context, n *node) {
	react := n.state.React
	if react == nil {
		react = func(context.Context, salt.Task) (salt.Result, error) {
			name := n.State + ".mod_watch"
			return salt.Result{Outcome: salt.Failed, Comment: "State '" + name + "' was not found in SLS '" + n.SLS + "'\nReason: '" + name + "' is not available.\n"}, nil
		}
	}
	rec, shown := r.listen(ctx, n, react), *n.Chunk
	shown.ID, shown.Function, rec.chunk = "listener_"+n.ID, "mod_watch", &shown
	r.keep(&node{Chunk: &shown, place: runrecord.Place{Host: n.place.Host, Task: n.place.Task + ".listener"}}, rec)
}

// isHandled reports whether a failure was put right by states with "onfail_stop: False".
func (r *run) isHandled(failure *record) (handled bool) {
	for _, n := range r.nodes {
		if n.Args.Get("onfail_stop") != false || n.record == nil {
			continue
		}
		for _, need := range n.needs {
			if need.kind == onFail && slices.ContainsFunc(need.targets, func(target *node) bool { return target.record == failure }) {
				handled = n.record.wait().Outcome == salt.Succeeded
			}
		}
	}
	return handled
}
