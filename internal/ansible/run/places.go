package run

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/engine"
	"github.com/slipway-project/slipway/internal/inventory"
	"github.com/slipway-project/slipway/internal/record"
	"github.com/slipway-project/slipway/internal/value"
)

// This file names the places of a walk for the record, and says which of them a failure takes back.

func (r *Runner) visitPlay(play *playbook.Play) record.Place {
	return r.Journal.Visit("", engine.Digest(value.Str(play.Name)))
}

// identify names the tasks of one play, or of one use of an included file. A task is known by its name and by how many
// of that name stand before it. So its name holds after most edits, and does not depend on which way a host has gone.
func (b *batch) identify(within string, steps []playbook.Step, handlers [][]*playbook.Task) {
	if b.Journal == nil {
		return
	}
	namesakes := map[string]int{}
	for _, task := range slices.Concat(slices.Collect(playbook.Tasks(steps, false)), slices.Concat(handlers...)) {
		name := cmp.Or(task.WrittenName(), value.Str(task.Action))
		key := engine.Digest(within, task.Pos.File, name, task.IsHandler)
		namesakes[key]++
		b.identities[task] = engine.Digest(key, int64(namesakes[key]))
		if b.Journal.IsVersion1() {
			b.identities[task] = engine.Digest(b.plan.place.Task, task.Pos.File, name)
		}
	}
}

func (b *batch) identifyPlay() {
	play := b.plan.Play
	b.identify(b.plan.place.Task, slices.Concat([]playbook.Step{play.GatherFacts}, slices.Concat(play.Sections[:]...)), play.Handlers)
}

func (b *batch) identifyIncluded(include *playbook.Task, in *inclusion, loaded *playbook.Loaded) {
	b.identify(b.identities[include]+in.item.place.Part, loaded.Steps, loaded.Handlers)
}

func (b *batch) visit(d *dispatch, hosts []*host) {
	for _, h := range hosts {
		h.place = b.Journal.Visit(h.name, b.identities[d.task])
		b.Journal.Pass(h.name, h.place, d.task.Pos, d.started.Label, d.task.WrittenName())
	}
}

// firstOf picks the host that does a task for all. If one has done it, a host that has come back does not do it again.
func (b *batch) firstOf(hosts []*host) []*host {
	i := slices.IndexFunc(hosts, func(h *host) bool { return b.Journal.HadReached(h.place) })
	return hosts[max(i, 0):][:1]
}

// needsFacts reports whether smart gathering asks a host. What the run itself put in the cache does not count.
func (b *batch) needsFacts(h *host) bool {
	return !b.Vars.HasGathered(h.name) || b.Journal.WasVisited(b.Journal.NextVisit(h.name, b.identities[b.plan.Play.GatherFacts]))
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
	memory := r.Journal.Memory(record.Place{Task: "inventory"})
	before, _ := memory.Recall("hosts", nil, engine.Chance, func() (value.Value, error) { return value.StringList(names), nil }) // it cannot fail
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

// passedPlace is one that a host has passed since it began to fail.
type passedPlace struct {
	record.Place
	isFailure, changed bool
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
	changed := value.Truthy(a.data.Get("changed"))
	if (failed || h.failure != noFailure) && !a.inFlight {
		h.sinceFailure = append(h.sinceFailure, passedPlace{a.place, failed, changed})
	}
	if stops || h.failure == pastRescue {
		a.x.retract(h)
	}
	if a.worked && !h.inHandlers && a.x.Journal.IsResumed() && changed && a.notify != nil {
		h.notifiedSinceResume = true
	}
}

func (r *Runner) retract(h *host) {
	for _, passed := range h.sinceFailure {
		if passed.isFailure {
			r.Journal.Fail(passed.Place, passed.changed)
		} else {
			r.Journal.CleanedUp(passed.Place)
		}
	}
	h.sinceFailure = nil
}

// forgetLoop lets a loop that has failed be worked out anew, unless some item of it has been done.
func (x *execution) forgetLoop() {
	isDone := func(item *attempt) bool { return item.status() == event.OK }
	if x.host.rescuers == 0 && !x.result.Ignored && !slices.ContainsFunc(x.items, isDone) && !x.inFlight {
		x.Journal.Forget(x.host.place)
	}
}
