package record

import (
	"maps"
	"slices"
)

// Result is how a task ended on a host.
type Result struct {
	Event
	// Items are those of its loop that failed or have something to show.
	Items []Event
}

// results gathers events. What a resumed run does replaces what the run had before.
type results struct {
	all     []*Result
	byPlace map[Place]*Result
	items   map[Place][]Event
}

func newResults() *results {
	return &results{byPlace: map[Place]*Result{}, items: map[Place][]Event{}}
}

func (r *results) add(e Event) {
	at := Place{Host: e.Host, Task: e.Task}
	if e.Kind == ItemEnded {
		r.items[at] = append(r.items[at], e)
		return
	}
	result := Result{e, r.items[at]}
	delete(r.items, at)
	switch old := r.byPlace[at]; {
	case old == nil:
		r.byPlace[at], r.all = &result, append(r.all, &result)
	case !e.IsReplayed || e.Status != old.Status:
		*old = result
	}
}

// dropFailures is for a resumption, which tries them again, perhaps under other names.
func (r *results) dropFailures() {
	clear(r.items)
	r.all = slices.DeleteFunc(r.all, func(result *Result) bool { return result.Status.IsFailure() })
	maps.DeleteFunc(r.byPlace, func(_ Place, result *Result) bool { return result.Status.IsFailure() })
}

// with returns the results, with one more for each task that has work in flight.
func (r *results) with(inFlight []*pastWork, isRunning bool) []*Result {
	for _, w := range inFlight {
		e := Event{Kind: TaskEnded, Time: w.began, Host: w.Host, Task: w.Task, Name: w.Name, Source: w.Pos.String(), Status: InFlight}
		if !isRunning {
			e.Message = "It was begun, and may or may not have been done."
		}
		// A host that was lost on the way has a result that says more.
		if old := r.byPlace[w.whole()]; old == nil || old.Time.Add(old.Elapsed()).Before(w.began) {
			r.add(e)
		}
	}
	return r.all
}
