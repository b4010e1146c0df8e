// Package event describes what happens during a run, for whatever shows or records it.
package event

import (
	"time"

	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/ansible/vars"
	"github.com/slipway-project/slipway/internal/value"
)

// Event is one of the types in this package.
type Event any

// Sink receives events, one at a time.
type Sink interface{ Emit(Event) }

// PlaybookStarted opens each playbook.
type PlaybookStarted struct {
	Playbook  *playbook.Playbook
	CheckMode bool
}

// PlayStarted opens each batch of a play.
type PlayStarted struct {
	Play      *playbook.Play
	Name      string
	CheckMode bool
	// Lockstep is set if all hosts finish a task before any starts the next.
	Lockstep bool
	// Hosts is the size of the batch.
	Hosts int
	Vars  *vars.Play
}

// Prompting comes before a question of vars_prompt.
type Prompting struct{ Question *value.Dict }

// NoHostsMatched follows the start of a play that has no hosts.
type NoHostsMatched struct{}

// NoHostsLeft says that too many hosts failed for the play to go on.
type NoHostsLeft struct{}

// TaskStarted comes before a task's results.
type TaskStarted struct {
	Task             *playbook.Task
	Label            string
	CheckMode, NoLog bool
	// Hosts is how many are sent to work.
	Hosts int
}

// HostStarted says that a host has begun the current task.
type HostStarted struct {
	Host string
	Task *TaskStarted
}

// Working says that a resumed run has a host do the task, rather than answering from the record.
type Working struct {
	Host string
	Task *TaskStarted
}

// Replayed stands for a result that a resumed run has from the record, and does not show again.
type Replayed struct{ Result *Result }

// Status is how a task ended on a host.
type Status int

// The ways in which a task ends.
const (
	OK Status = iota
	Failed
	Skipped
	Unreachable
)

// Result is the outcome of a task, or of one item of its loop.
type Result struct {
	Task *TaskStarted
	Host string
	// Module is the name of the one that ran, which a template may have chosen.
	Module string
	// Args are the task's arguments, if it got as far as rendering them. Connection is set if it had one.
	Args       *value.Dict
	Connection string
	// Delegate names the host that did the work, if that was another.
	Delegate string
	Status   Status
	Changed  bool
	// Ignored is set on a failure that does not stop the host.
	Ignored bool
	// Data is the result as playbooks see it. With NoLog it is only a notice.
	Data  *value.Dict
	NoLog bool
	// Loud results are shown at any verbosity, and Quiet ones at none.
	Loud, Quiet, ShowDiff bool
	// Mistake is the fault in the user's files that caused a failure, if one did.
	Mistake error
	// IsItem marks one item of a loop. IsLoop marks the whole, which follows its items.
	IsItem, IsLoop bool
	ItemLabel      value.Value
	Started        time.Time
	Elapsed        time.Duration
	// Visit names this use of the task in the run's record, if it has one.
	Visit string
	// IsRescued is set on a failure that a rescue section catches.
	IsRescued bool
	// IsReplayed is set on what a resumed run had done before.
	IsReplayed bool
	// IsUnjudged is set on a task that was skipped because check mode cannot tell what it would do.
	IsUnjudged bool
}

// Retrying says that an attempt did not satisfy until.
type Retrying struct {
	Result *Result
	Left   int
	Delay  time.Duration
}

// AsyncPolled reports on a job that runs in the background.
type AsyncPolled struct {
	Host, Job        string
	Finished, Failed bool
	// Result has the job's status so far as its data.
	Result *Result
}

// Included says that some hosts go on into a file or role.
type Included struct {
	Task *TaskStarted
	// Vars are those of the loop's item.
	Vars      *value.Dict
	Name      string
	Hosts     []string
	IsItem    bool
	ItemLabel value.Value
}

// Notified says that a handler has become due on a host.
type Notified struct {
	Handler, Host string
	Task          *playbook.Task
}

// Note is a remark that is shown from a certain verbosity on.
type Note struct {
	Verbosity int
	Text      string
}

// Tally counts a host's results.
type Tally struct{ OK, Changed, Unreachable, Failed, Skipped, Rescued, Ignored int }

// Finished closes each playbook.
type Finished struct {
	Tallies map[string]*Tally
	// Custom is what set_stats gave, by host, or under "_run" for all.
	Custom    *value.Dict
	CheckMode bool
}
