package apply

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/slipway-project/slipway/internal/engine"
	"github.com/slipway-project/slipway/internal/salt"
)

// This file has what a state does differently in a plan. One whose result cannot be known counts as a success without changes.

func (n *node) planTask() engine.PlanTask {
	return engine.PlanTask{Name: label(n.Chunk), Pos: n.Pos, IsSecret: n.isQuiet()}
}

// judgeInPlan returns the record that stands for rec. lacked is what the shadow could not give the state.
func (r *run) judgeInPlan(n *node, rec *record, lacked string) *record {
	plan := r.journal.Plan()
	if plan != nil && rec.Outcome == salt.Failed {
		lacked = cmp.Or(lacked, plan.Excuse(r.minion.ID(), n.planTask(), rec.Comment+" "+rec.Changes.GetString("stderr")))
	}
	if plan != nil && n.retry != nil && rec.Outcome != n.retry.until {
		lacked = cmp.Or(lacked, engine.WaitsInVain)
	}
	if lacked == "" {
		return rec
	}
	plan.NoteUnknown(r.minion.ID(), n.planTask(), lacked)
	r.noteDependents(n)
	return r.newRecord(n, salt.Result{Comment: "Unknown in a plan: " + lacked})
}

// noteDependents names the states that react to what an unknown one does.
func (r *run) noteDependents(unknown *node) {
	reason := fmt.Sprintf("it reacts to '%s'", label(unknown.Chunk))
	for _, n := range r.nodes {
		reacts := slices.ContainsFunc(n.needs, func(need need) bool {
			kinds := []string{watch, watchAny, onChanges, onChangesAny, onFail, onFailAny, onFailAll, prereq}
			return slices.Contains(kinds, need.kind) && slices.Contains(need.targets, unknown)
		})
		listens := slices.ContainsFunc(r.subscriptions, func(s subscription) bool {
			return slices.Contains(s.sources, unknown) && slices.Contains(s.listeners, n)
		})
		if (reacts || listens) && !n.mayReact.Swap(true) {
			r.journal.Plan().NoteUnknown(r.minion.ID(), n.planTask(), reason)
			r.noteDependents(n)
		}
	}
}
