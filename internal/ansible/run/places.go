package run

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/inventory"
	"github.com/slipway-project/slipway/internal/record"
	"github.com/slipway-project/slipway/internal/value"
)

// This file names the places of a walk for the record, and says which of them a failure takes back.

// memoryAt is nil in a run that has no journal.
func (r *Runner) memoryAt(at record.Place) *record.Memory {
	if r.Journal == nil {
		return nil
	}
	return r.Journal.Memory(at)
}

func (r *Runner) visitPlay(play *playbook.Play) record.Place {
	if r.Journal == nil {
		return record.Place{}
	}
	return r.Journal.Visit("", record.Digest(value.Str(play.Name)))
}

// identity leaves out a task's line and arguments, so that it is still known after an edit.
func (b *batch) identity(task *playbook.Task) string {
	return record.Digest(b.plan.place.Task, task.Pos.File, cmp.Or(task.WrittenName(), value.Str(task.Action)))
}

func (b *batch) visit(task *playbook.Task, hosts []*host) {
	if b.Journal != nil {
		identity := b.identity(task)
		for _, h := range hosts {
			h.place = b.Journal.Visit(h.name, identity)
		}
	}
}

// firstOf picks the host that does a task for all. If one has done it, a host that has come back does not do it again.
func (b *batch) firstOf(hosts []*host) []*host {
	i := slices.IndexFunc(hosts, func(h *host) bool { return b.Journal != nil && b.Journal.WasVisited(h.place) })
	return hosts[max(i, 0):][:1]
}

// needsFacts reports whether smart gathering asks a host. What the run itself put in the cache does not count.
func (b *batch) needsFacts(h *host) bool {
	return !b.Vars.HasGathered(h.name) || (b.Journal != nil && b.Journal.WasNextVisited(h.name, b.identity(b.plan.Play.GatherFacts)))
}

// itemPlace knows an item by its value, so that the others keep their places when one is added or removed.
func (x *execution) itemPlace(l *loop, i int) record.Place {
	at := x.host.place
	if x.Journal == nil {
		return at
	}
	if i == len(l.parts) {
		digest := x.digest(l.items[i])
		l.repeats[digest]++
		l.parts = append(l.parts, digest+"."+strconv.Itoa(l.repeats[digest]))
	}
	at.Part = l.parts[i]
	return at
}

// noteInventory objects to hosts that have joined, as those that the run itself made may have.
func (r *Runner) noteInventory() {
	if r.Journal == nil {
		return
	}
	var names []string
	r.Vars.WithInventory(false, func(inv *inventory.Inventory) { names = inventory.Names(inv.Hosts) })
	memory := r.memoryAt(record.Place{Task: "inventory"})
	before, _ := memory.Recall("hosts", nil, record.Chance, func() (value.Value, error) { return value.StringList(names), nil }) // it cannot fail
	memory.Keep()
	known := map[string]bool{}
	for _, name := range patternsIn(before) {
		known[name] = true
	}
	for _, name := range names {
		if !known[name] {
			r.Journal.Object(diag.Pos{}, "the inventory has new hosts, which would start from the first play", name)
		}
	}
}

// setback is a place that a host has passed since it began to fail.
type setback struct {
	record.Place
	isFailure bool
}

func (a *attempt) stopsHost() bool {
	status := a.status()
	return !a.isIgnored() && (status == event.Unreachable || (status == event.Failed && a.x.host.rescuers == 0))
}

// settle tells the journal what an attempt's end means. A failure that stops the host is to be
// tried again, and so is the one that sent it into a rescue section which then failed.
func (a *attempt) settle() {
	if a.x.Journal == nil || a.x.halted {
		return
	}
	a.concealResult()
	h, stops := a.x.host, a.stopsHost()
	failed := stops || (a.status() == event.Failed && !a.isIgnored())
	if !stops {
		a.memory.Keep()
	}
	if (failed || h.troubled) && (!a.inDoubt || !stops) {
		h.setbacks = append(h.setbacks, setback{a.place, failed})
	}
	if stops || h.doomed {
		a.x.retract(h)
	}
	if a.worked && !h.inHandlers && a.x.Journal.IsResumed() && value.Truthy(a.data.Get("changed")) && a.notify != nil {
		h.changedSinceResume = true
	}
}

func (r *Runner) retract(h *host) {
	for _, s := range h.setbacks {
		if s.isFailure {
			r.Journal.Fail(s.Place)
		} else {
			r.Journal.CleanedUp(s.Place)
		}
	}
	h.setbacks = nil
}

// forgetLoop lets a loop that has failed be worked out anew, unless some item of it has been done.
func (x *execution) forgetLoop() {
	isDone := func(item *attempt) bool { return item.status() == event.OK }
	if x.Journal != nil && x.host.rescuers == 0 && !x.result.Ignored && !slices.ContainsFunc(x.items, isDone) && !x.inDoubt {
		x.Journal.CleanedUp(x.host.place)
	}
}
