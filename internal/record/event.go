package record

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Status is how a task or a run ended.
type Status string

// The statuses of tasks. Ignored and Rescued are failures that did not stop the host.
const (
	OK          Status = "ok"
	Changed     Status = "changed"
	Skipped     Status = "skipped"
	Ignored     Status = "ignored"
	Rescued     Status = "rescued"
	Failed      Status = "failed"
	Unreachable Status = "unreachable"
	// InFlight is never an event's. It stands for work that was begun and has no result.
	InFlight Status = "in flight"
)

// The statuses of runs, beside OK and Failed.
const (
	Interrupted Status = "interrupted"
	// Partial is for a resumed run that went well, but was told to leave out some hosts or tasks.
	Partial    Status = "partial"
	Running    Status = "running"
	Crashed    Status = "crashed"
	Incomplete Status = "incomplete"
	Unreadable Status = "unreadable"
)

// TaskStatuses lists them, the best first.
func TaskStatuses() []Status {
	return []Status{OK, Changed, Skipped, Ignored, Rescued, Failed, Unreachable, InFlight}
}

// IsFailure reports whether a task of that status stopped its host.
func (s Status) IsFailure() bool { return s == Failed || s == Unreachable || s == InFlight }

// The kinds of events. The items of a loop come before its result.
const (
	RunStarted  = "run_started"
	RunResumed  = "run_resumed"
	ItemEnded   = "item"
	TaskEnded   = "result"
	RunFinished = "run_finished"
)

// Event is something that may be shown. It is also a line of --events.
type Event struct {
	Kind string `json:"event"`
	// Time is when it began.
	Time    time.Time `json:"time"`
	Seconds float64   `json:"seconds,omitempty"`
	Run     string    `json:"run,omitempty"`
	Host    string    `json:"host,omitempty"`
	// Task is the same for all hosts, and in a resumed run.
	Task string `json:"task,omitempty"`
	Name string `json:"name,omitempty"`
	// Group is the play, the SLS file or the plan.
	Group  string `json:"group,omitempty"`
	Module string `json:"module,omitempty"`
	Source string `json:"source,omitempty"`
	Status Status `json:"status,omitempty"`
	// Details hold no more than the run has printed. The rest is Withheld: it may hold a secret in a form that
	// no search would find, so it stays in the record until the reader asks for it.
	Details
	Withheld Details `json:"withheld,omitzero"`
	// IsReplayed marks what a resumed run only went through again.
	IsReplayed bool `json:"replayed,omitempty"`
}

// Details are the texts of a result.
type Details struct {
	Item    string `json:"item,omitempty"`
	Message string `json:"message,omitempty"`
	Command string `json:"command,omitempty"`
	Stdout  string `json:"stdout,omitempty"`
	Stderr  string `json:"stderr,omitempty"`
	Diff    string `json:"diff,omitempty"`
}

// The most that is kept of each text.
const (
	maxText        = 4 << 10
	maxFailureText = 32 << 10
)

const hiddenDiff = "(this diff holds a secret, and is not shown)"

// Reveal moves what was withheld into the details.
func (e *Event) Reveal() {
	shown := e.texts()
	for i, text := range e.Withheld.texts() {
		if *text != "" {
			*shown[i], *text = *text, ""
		}
	}
	e.Diff, e.Withheld.Diff = cmp.Or(e.Withheld.Diff, e.Diff), ""
}

// Withhold is for a result of which the run has printed no details at all.
func (e *Event) Withhold() {
	e.Reveal()
	e.Details, e.Withheld = Details{}, e.Details
}

func (d *Details) texts() []*string {
	return []*string{&d.Item, &d.Message, &d.Command, &d.Stdout, &d.Stderr}
}

// withholdAsVersion1 is for a record that does not say what its run had printed.
func (e *Event) withholdAsVersion1() {
	if e.Status == OK || e.Status == Changed {
		e.Reveal()
		e.Withheld = Details{Command: e.Command, Stdout: e.Stdout, Stderr: e.Stderr}
		e.Command, e.Stdout, e.Stderr = "", "", ""
	}
}

// fitToShow hides secrets, and only then shortens, so that no half of one is left.
func (e *Event) fitToShow(secrets *Secrets) {
	// The other side of such a diff is likely to be the secret's predecessor.
	for _, diff := range []*string{&e.Diff, &e.Withheld.Diff} {
		if secrets.Hide(*diff) != *diff {
			*diff = hiddenDiff
		}
		*diff = shorten(*diff, maxFailureText)
	}
	limit := maxText
	if e.Status != OK && e.Status != Changed {
		limit = maxFailureText
	}
	for _, text := range slices.Concat([]*string{&e.Name, &e.Group}, e.texts(), e.Withheld.texts()) {
		*text = shorten(secrets.Hide(*text), limit)
	}
}

// shorten keeps both ends, since a command's last lines usually say why it failed.
func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(fmt.Sprintf("%s\n[%d bytes are left out]\n%s", text[:limit/2], len(text)-limit, text[len(text)-limit/2:]), "")
}

// Elapsed is how long it took.
func (e *Event) Elapsed() time.Duration { return time.Duration(e.Seconds * float64(time.Second)) }
