package apply

import (
	"slices"

	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/custom"
)

// Inspection is what would keep one state from running.
type Inspection struct {
	// Task has no Own if there is no such state function.
	salt.Task
	Lost []LostRequisite
	// Fault is what the state function itself refuses, and Refusals are all else.
	Fault    error
	Refusals []string
}

// LostRequisite names no state.
type LostRequisite struct {
	Kind, Module, Pattern string
	// Hint may be empty.
	Hint string
}

// Inspect makes the checks that Run makes before the first state, and runs none.
func Inspect(minion salt.Minion, states salt.States, chunks []*salt.Chunk) (all []Inspection) {
	r := &run{graph: newGraph(chunks, minion, states), minion: minion, states: states, shared: &salt.Run{Chunks: chunks}}
	r.custom = custom.Scan(minion.Files())
	for _, n := range r.nodes {
		if n.state != nil {
			r.check(n, nil)
		}
		refusals := slices.DeleteFunc(n.mistakes, func(mistake string) bool {
			return mistake == n.lostMessage || (n.fault != nil && mistake == describe(n.fault))
		})
		all = append(all, Inspection{salt.Task{Minion: minion, Chunk: n.Chunk, Own: n.own, Run: r.shared}, n.lost, n.fault, refusals})
	}
	return all
}
