package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/slipway-project/slipway/internal/record"
	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/undo"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

func undoOf(start record.Start) wire.Undo {
	if start.UndoKey == "" {
		return wire.Undo{}
	}
	return wire.Undo{Run: Digest(start.UndoKey), Key: start.UndoKey}
}

// undoTask names a task to the host that keeps what it replaces, which may be a delegate.
func undoTask(at record.Place) string { return at.Host + " " + at.Task }

func (a *activity) warnOfUnkept(notes *value.Dict) {
	for _, what := range value.Strings(notes.Get(undo.NoteTooLarge)) {
		recorder := a.journal.recorder
		recorder.Warn(recorder.Secrets.Hide(fmt.Sprintf("'%s' on %s cannot be undone in full: %s", a.step.Name, a.step.Host, what)))
	}
}

// Reversal is what one machine has kept of a run.
type Reversal struct {
	Host string
	// Requests are those that changed something, the latest first.
	Requests []undo.Request
	// Err is set if the machine could not be asked.
	Err error

	// routes are those of the run's agents, and keepers says by ID through which a request is reached.
	routes  []Route
	keepers map[string]Route
	run     wire.Undo
}

// NeedsInventory reports whether a run's hosts cannot be reached from its record alone.
func NeedsInventory(run *record.History) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(run.Lockers)), func(l *record.PastLocker) bool { return l.NeedsInventory })
}

// Reversals asks the hosts that a run had worked on what they have kept. routeTo is as for Restore.
func (e *Engine) Reversals(ctx context.Context, run *record.History, isWanted func(host string) bool, routeTo RouteTo) []*Reversal {
	var reversals []*Reversal
	byMachine := map[machineKey]*Reversal{}
	for _, path := range slices.Sorted(maps.Keys(run.Lockers)) {
		stored := run.Lockers[path].Route
		target := storedRoute(stored).Target
		if !isWanted(target.String()) {
			continue
		}
		r := byMachine[keyOf(target)]
		if r == nil {
			r = &Reversal{Host: target.String(), keepers: map[string]Route{}, run: undoOf(run.Starts[0])}
			byMachine[keyOf(target)], reversals = r, append(reversals, r)
		}
		route, err := Restore(stored, routeTo)
		if r.Err = cmp.Or(r.Err, err); !slices.Contains(r.routes, route) {
			r.routes = append(r.routes, route)
		}
	}
	var asking sync.WaitGroup
	slots := make(chan struct{}, Widest)
	for _, r := range reversals {
		slots <- struct{}{}
		asking.Go(func() {
			defer func() { <-slots }()
			r.Err = cmp.Or(r.Err, e.list(ctx, r))
		})
	}
	asking.Wait()
	return reversals
}

func (e *Engine) list(ctx context.Context, r *Reversal) (failure error) {
	// Root can also reach what other users have kept, even if the undo removes those users.
	if at := slices.IndexFunc(r.routes, func(route Route) bool { return cmp.Or(route.Become.User, route.Target.User) == "root" }); at > 0 {
		r.routes[0], r.routes[at] = r.routes[at], r.routes[0]
	}
	for _, route := range r.routes {
		if r.hasRemoved(route.Become.User) {
			continue
		}
		var requests []undo.Request
		failure = cmp.Or(failure, e.askKeeper(ctx, route, r.run, undo.OpList, "", "requests", &requests))
		for _, request := range requests {
			if _, isKnown := r.keepers[request.ID]; !isKnown {
				r.keepers[request.ID], r.Requests = route, append(r.Requests, request)
			}
		}
	}
	slices.SortFunc(r.Requests, func(a, b undo.Request) int { return cmp.Compare(b.ID, a.ID) })
	return failure
}

// hasRemoved reports whether a user is gone: the run has removed them, or an earlier undo has removed one whom the run had made.
func (r *Reversal) hasRemoved(user string) bool {
	return slices.ContainsFunc(r.Requests, func(request undo.Request) bool {
		return slices.ContainsFunc(request.Changes, func(c undo.Change) bool {
			isGone := c.Now == ""
			if request.IsReverted {
				isGone = c.Before == ""
			}
			return c.Kind == undo.User && c.Name == user && isGone
		})
	})
}

func (e *Engine) askKeeper(ctx context.Context, route Route, run wire.Undo, op, id, key string, answer any) error {
	result, err := e.Call(ctx, route, &wire.Request{Op: op, Args: value.DictOf("run", run.Run, "key", run.Key, "id", id)})
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(result.GetString(key)), answer)
}

// errUnfinished stops a host's undo, since what comes earlier may rest on what could not be put back.
var errUnfinished = errors.New("something could not be put back")

// Revert undoes a machine's requests, the latest first, and then sees to its services. tell hears of each.
// The host remembers how far it has come, so calling it again goes on from there.
func (e *Engine) Revert(ctx context.Context, r *Reversal, tell func(request undo.Request, outcomes []undo.Outcome)) error {
	ask := func(route Route, op string, request undo.Request) error {
		var outcomes []undo.Outcome
		if err := e.askKeeper(ctx, route, r.run, op, request.ID, "outcomes", &outcomes); err != nil {
			return err
		}
		if tell(request, outcomes); slices.ContainsFunc(outcomes, func(o undo.Outcome) bool { return o.Fate == undo.Failed }) {
			return errUnfinished
		}
		return nil
	}
	var used []Route
	services := undo.Request{Name: "services"}
	for _, request := range r.Requests {
		route := r.keepers[request.ID]
		if !request.IsReverted {
			err := ask(route, undo.OpRevert, request)
			if err != nil && !errors.Is(err, errUnfinished) && !remote.IsUnreachable(err) {
				if heir, isFound := e.heirOf(ctx, r, request); isFound {
					route, err = heir, ask(heir, undo.OpRevert, request)
				}
			}
			if err != nil {
				return err
			}
		}
		switch {
		case request.IsFinished || slices.Contains(used, route):
		case route.Become.User == "" || route.Become.User == "root":
			used = append(used, route)
		default: // by the end, this user may be gone
			if err := ask(route, undo.OpFinish, services); err != nil {
				return err
			}
		}
	}
	for _, route := range used {
		if err := ask(route, undo.OpFinish, services); err != nil {
			return err
		}
	}
	return nil
}

// heirOf finds another route to a request. What a user has kept goes with the UID, and the undo may since have given that to another.
func (e *Engine) heirOf(ctx context.Context, r *Reversal, request undo.Request) (heir Route, isFound bool) {
	for _, route := range r.routes {
		var requests []undo.Request
		if route == r.keepers[request.ID] || e.askKeeper(ctx, route, r.run, undo.OpList, "", "requests", &requests) != nil {
			continue
		}
		if slices.ContainsFunc(requests, func(kept undo.Request) bool { return kept.ID == request.ID }) {
			return route, true
		}
	}
	return heir, false
}

// Irreversible returns the work of a run that may have changed its host, and of which no host has kept anything.
func Irreversible(run *record.History, reversals []*Reversal) (works []*record.PastWork) {
	isKept := map[string]bool{}
	for _, r := range reversals {
		for _, request := range r.Requests {
			isKept[request.Task] = true
		}
	}
	isUnchanged := map[record.Place]bool{}
	for _, result := range run.Results {
		isUnchanged[record.Place{Host: result.Host, Task: result.Task}] = result.Status == record.OK
	}
	for _, work := range run.AllWork() {
		// A task may say that its command only looks. The steps of a plan, which are shared, cannot.
		onlyLooks := isUnchanged[work.Whole()] && !work.IsShared
		if (work.Changed || work.IsInFlight()) && !onlyLooks && !isKept[undoTask(work.Place)] {
			works = append(works, work)
		}
	}
	return works
}
