package ui

import (
	"fmt"
	"strings"
	"time"
)

// Status is how a task ended on a host.
type Status string

// The statuses. Unjudged is a task of which a dry run cannot say whether it would change anything.
const (
	OK          Status = "ok"
	Changed     Status = "changed"
	WouldChange Status = "would change"
	Unjudged    Status = "unjudged"
	Skipped     Status = "skipped"
	Ignored     Status = "ignored"
	Rescued     Status = "rescued"
	Failed      Status = "failed"
	Unreachable Status = "unreachable"
)

// statuses lists them, the one that matters least first.
func statuses() []Status {
	return []Status{Skipped, OK, Unjudged, WouldChange, Changed, Ignored, Rescued, Failed, Unreachable}
}

// Color is the colour in which the status is shown.
func (s Status) Color() Color {
	switch s {
	case OK:
		return Green
	case Changed, WouldChange:
		return Yellow
	case Skipped, Unjudged:
		return Cyan
	case Ignored, Rescued:
		return Purple
	}
	return BrightRed
}

// Task is a piece of work that several hosts may do: a playbook's task, a state or a step.
type Task struct {
	// Key is comparable, and tells tasks of one name apart.
	Key         any
	Phase, Name string
	// Hosts is how many may do it.
	Hosts int
	// IsFree is set if each host goes at its own pace, and need not come to this task at all.
	IsFree bool
}

// Result is what became of a task on a host.
type Result struct {
	Host string
	Outcome
	// IsItem marks one item of a loop, which the result of the whole follows.
	IsItem bool
	// IsSaid marks a result that is only counted, since its items have told all.
	IsSaid  bool
	Elapsed time.Duration
}

// Outcome is the part of a result that hosts can have in common.
type Outcome struct {
	Status Status
	// Label qualifies the task's name, as an item or a delegate does.
	Label string
	Details
}

// Details are the texts below a result's line.
type Details struct {
	Message, Command, Stdout, Stderr, Diff string
	// Source is the place in the user's files, as diag.Context gives it.
	Source string
}

// Tally counts a host's results.
type Tally map[Status]int

// Worst is the status that matters most.
func (t Tally) Worst() (worst Status) {
	for _, status := range statuses() {
		if t[status] > 0 {
			worst = status
		}
	}
	return worst
}

func (t Tally) String() string {
	var parts []string
	for _, status := range append(statuses()[1:], Skipped) {
		if t[status] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", t[status], status))
		}
	}
	return strings.Join(parts, ", ")
}
