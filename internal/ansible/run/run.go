// Package run carries out plays: which host does what next, and what each result means.
package run

import (
	"context"
	"errors"
	"sync"

	"github.com/slipway-project/slipway/internal/ansible/control"
	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/ansible/project"
	"github.com/slipway-project/slipway/internal/record"
	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// automaticForks is how many hosts work at once when the user sets no number. A host that waits
// costs only a goroutine; the bound keeps the machine that tasks are delegated to in working order.
const automaticForks = 256

// Hosts is the way to the machines; *remote.Pool is one.
type Hosts interface {
	Call(ctx context.Context, target remote.Target, become remote.Become, request *wire.Request) (*value.Dict, error)
	CallEach(ctx context.Context, target remote.Target, become remote.Become, requests []*wire.Request, done func(*value.Dict)) error
	Run(ctx context.Context, target remote.Target, become remote.Become, command string) (exitCode int, stdout, stderr string, err error)
	Reset(target remote.Target)
}

// Options are what the command line asks of a run, beyond the settings in the project's Config.
type Options struct {
	Check, Step              bool
	StartAtTask              string
	Password, BecomePassword string
	Slice                    Slice
	// Redirect, if set, sees every target other than the controller, and may send it elsewhere.
	Redirect func(remote.Target) (remote.Target, error)
	// Answers, if set, keeps what vars_prompt was told, so that a second walk does not ask again.
	Answers map[string]value.Value
}

// Runner runs playbooks one after another. Hosts that fail in one stay out of the later ones.
type Runner struct {
	*project.Project
	Options
	Hosts    Hosts
	Events   event.Sink
	Terminal control.Terminal
	// Journal, if set, records the run, and answers for what a resumed one has done.
	Journal *record.Journal

	accounts            sync.Map // those that agents may be running as
	emitting            sync.Mutex
	tallies             map[string]*event.Tally
	custom              *value.Dict
	failed, unreachable map[string]bool
	// dropped hosts were rescued from another host's fatal error. They count as failed once another batch starts.
	dropped []string
}

// errStopPlaybook ends a playbook whose batch has failed.
var errStopPlaybook = errors.New("no hosts are left")

// Playbook runs every play of book. An error is a fault that stopped the run, not a host's failure.
func (r *Runner) Playbook(ctx context.Context, book *playbook.Playbook) error {
	if r.tallies == nil {
		r.tallies, r.custom = map[string]*event.Tally{}, &value.Dict{}
		r.failed, r.unreachable = map[string]bool{}, map[string]bool{}
		r.noteInventory()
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

func (r *Runner) forks() int {
	if r.Config.IsSet("DEFAULT_FORKS") {
		return max(1, r.Config.Int("DEFAULT_FORKS"))
	}
	return automaticForks
}
