package salt

import (
	"context"
	"slices"
	"sync"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/value"
)

// Chunk is one call of a state function, compiled: what state.show_lowstate lists.
type Chunk struct {
	ID, SLS, Env string
	// State and Function are the halves of a name such as "file.managed".
	State, Function string
	Name            value.Value
	// Args are all else that state.show_lowstate shows, in its order and spelling: the function's own
	// arguments, "order", onlyif and its kin, and the requisites, with the _in forms turned around.
	Args *value.Dict
	// Pos is in the file as it was written, if that can be known.
	Pos diag.Pos
}

// Tag is the key of the chunk's result in Salt's output.
func (c *Chunk) Tag() string {
	return c.State + "_|-" + c.ID + "_|-" + value.Str(c.Name) + "_|-" + c.Function
}

// Outcome is a state's "result".
type Outcome int

// Pending is Salt's None: under test=True, there is a change to make.
const (
	Succeeded Outcome = iota
	Failed
	Pending
)

// Result is what a state function did, or would do.
type Result struct {
	Outcome Outcome
	Comment string
	Changes *value.Dict
	// Warnings are shown with the result.
	Warnings []string
}

// Task is a chunk as its state function gets it.
type Task struct {
	Minion Minion
	*Chunk
	// Own are the chunk's Args without those that the runtime acts on, such as requisites and retry.
	Own  *value.Dict
	Test bool
	// Run is the run of states that the task is a part of.
	Run *Run
	// Changed are the watched states that have changed, as "module: ID", when React is called for a watch.
	Changed []string
}

// Run is what the states of one run on one host share. It is safe for concurrent use.
type Run struct {
	// Chunks are all the run's states.
	Chunks []*Chunk
	asked  sync.Map

	mu          sync.Mutex
	accumulated []Accumulated
}

// Accumulated is what one file.accumulated has collected.
type Accumulated struct {
	File, Name string
	Texts      []value.Value
	// Readers are the targets of its require_in and watch_in.
	Readers []string
}

// Accumulate keeps a piece for the later states of the run.
func (r *Run) Accumulate(piece Accumulated) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.accumulated = append(r.accumulated, piece)
}

// Accumulated returns the pieces for a file, in order. A nil Run has none.
func (r *Run) Accumulated(file string) []Accumulated {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.accumulated), func(piece Accumulated) bool { return piece.File != file })
}

// IsFirst reports true only the first time that it is asked about a topic.
func (r *Run) IsFirst(topic string) bool {
	_, wasAsked := r.asked.LoadOrStore(topic, true)
	return !wasAsked
}

// State is a state function.
type State struct {
	// Check, if set, refuses what is not supported. It is called before any of the host's states run.
	Check func(task Task) error
	// Apply's error becomes a failed result with that comment.
	Apply func(ctx context.Context, task Task) (Result, error)
	// React, if set, is Salt's mod_watch: it runs for a watch or a listen whose target has changed.
	React func(ctx context.Context, task Task) (Result, error)
	// Handles names the runtime's arguments, such as "check_cmd", that this function takes as its own.
	Handles []string
	// RecordsItself marks a state whose work is recorded piece by piece, so that a resumed run goes through it again.
	RecordsItself bool
	// Traits say what the engine may assume about Apply. A Rule gets the task's Own arguments. A reaction has none.
	Traits trait.Declaration
}

// States are state functions by name, such as "file.managed".
type States map[string]*State
