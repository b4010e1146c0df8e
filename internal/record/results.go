package record

import (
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
	// earlierFailures are, by host, those from before the run was resumed.
	earlierFailures map[string][]*Result
}

func newResults() *results {
	return &results{byPlace: map[Place]*Result{}, items: map[Place][]Event{}, earlierFailures: map[string][]*Result{}}
}

func (r *results) add(e Event) {
	r.dropFailures(e.Host)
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

func (r *results) resume() {
	clear(r.items)
	clear(r.earlierFailures)
	for _, result := range r.all {
		if result.Status.IsFailure() {
			r.earlierFailures[result.Host] = append(r.earlierFailures[result.Host], result)
		}
	}
}

// dropFailures is for a host that a resumed run takes up. It tries them again, perhaps under other names.
func (r *results) dropFailures(host string) {
	for _, failure := range r.earlierFailures[host] {
		delete(r.byPlace, Place{Host: host, Task: failure.Task})
	}
	delete(r.earlierFailures, host)
}

// with returns the results, with one more for each task that has work in flight.
func (r *results) with(inFlight []*PastWork, isRunning bool) []*Result {
	for _, w := range inFlight {
		e := Event{Kind: TaskEnded, Time: w.began, Host: w.Host, Task: w.Task, Name: w.Name, Source: w.Pos.String(), Status: InFlight}
		if !isRunning {
			e.Message = "It was begun, and the run stopped before its result came."
		}
		// A host that was lost on the way has a result that says more.
		if old := r.byPlace[w.Whole()]; old == nil || old.Time.Add(old.Elapsed()).Before(w.began) {
			r.add(e)
		}
	}
	isDropped := func(result *Result) bool { return r.byPlace[Place{Host: result.Host, Task: result.Task}] != result }
	return slices.DeleteFunc(r.all, isDropped)
}
