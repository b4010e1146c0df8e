// Package run carries out plays: which host does what next, and what each result means.
package run

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/slipway-project/slipway/internal/ansible/control"
	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/ansible/project"
	"github.com/slipway-project/slipway/internal/ansible/reach"
	"github.com/slipway-project/slipway/internal/engine"
	"github.com/slipway-project/slipway/internal/value"
)

// Options are what the command line asks of a run, beyond the settings in the project's Config.
type Options struct {
	Check, Step bool
	StartAtTask string
	Slice       Slice
	// Answers, if set, keeps what vars_prompt was told, so that a second walk does not ask again.
	Answers map[string]value.Value
}

// Runner runs playbooks one after another. Hosts that fail in one stay out of the later ones.
type Runner struct {
	*project.Project
	Options
	// Reach is nil until hosts are to be contacted.
	Reach    *reach.Inventory
	Events   event.Sink
	Terminal control.Terminal
	// Journal, if set, records the run, and answers for what a resumed one has done.
	Journal *engine.Journal

	// pace is nil if the user has set forks, which then limits every task.
	pace                *engine.Pace
	emitting            sync.Mutex
	tallies             map[string]*event.Tally
	custom              *value.Dict
	failed, unreachable map[string]bool
	// dropped hosts were rescued from another host's fatal error. They count as failed once another batch starts.
	dropped []string
	// halted hosts are those that a review has taken as far as the record goes.
	halted map[string]bool
}

// errStopPlaybook ends a playbook whose batch has failed.
var errStopPlaybook = errors.New("no hosts are left")

// Playbook runs every play of book. An error is a fault that stopped the run, not a host's failure.
func (r *Runner) Playbook(ctx context.Context, book *playbook.Playbook) error {
	if r.tallies == nil {
		r.tallies, r.custom = map[string]*event.Tally{}, &value.Dict{}
		r.failed, r.unreachable, r.halted = map[string]bool{}, map[string]bool{}, map[string]bool{}
		if !r.Config.IsSet("DEFAULT_FORKS") {
			r.pace = engine.NewPace(engine.DefaultPace)
		}
		r.noteInventory()
		r.Engine.AfterEffect = r.Reach.Hosts.VoidEarly
	}
	r.emit(event.PlaybookStarted{Playbook: book, CheckMode: r.Check})
	for _, play := range book.Plays {
		if err := r.play(ctx, play); errors.Is(err, errStopPlaybook) {
			break
		} else if err != nil {
			return err
		}
	}
	r.emit(event.Finished{Tallies: r.tallies, Custom: r.custom, CheckMode: r.Check})
	return nil
}

// Outcome names the hosts that have failed, and those that could not be reached.
func (r *Runner) Outcome() (failed, unreachable []string) {
	for name := range r.failed {
		failed = append(failed, name)
	}
	for name := range r.unreachable {
		unreachable = append(unreachable, name)
	}
	return failed, unreachable
}

func (r *Runner) emit(events ...event.Event) {
	r.emitting.Lock()
	defer r.emitting.Unlock()
	for _, e := range events {
		r.Events.Emit(e)
	}
}

func (r *Runner) tally(host string) *event.Tally {
	if r.tallies[host] == nil {
		r.tallies[host] = &event.Tally{}
	}
	return r.tallies[host]
}

// PaceDelay returns for how long the default limit on disruptive work has held hosts back.
func (r *Runner) PaceDelay() time.Duration {
	if r.pace == nil {
		return 0
	}
	return r.pace.Delay()
}

// slots returns how many hosts may be under way when each goes at its own pace. Under
// host_pinned a playbook counts on the number, since the others have not begun the play.
func (r *Runner) slots(strategy string) int {
	if r.pace != nil && strategy == hostPinned {
		return engine.DefaultPace
	}
	return r.Reach.Forks()
}

func (r *Runner) verbosity() int { return r.Config.Int("DEFAULT_VERBOSITY") }
