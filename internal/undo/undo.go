// Package undo keeps what a run's native modules replace on a host, and puts it back. It runs in the agent.
//
// Each request that changes something leaves one file of entries in its run's folder, sealed with a key that only
// the run's record has. An entry has a thing's state before the request and after it. It is reverted only if the
// thing is still as the request left it.
package undo

import "strings"

// The operations. Each takes the "run" and its "key".
const (
	// OpList gives the run's Requests on this host, as JSON under "requests".
	OpList = "undo.list"
	// OpRevert reverts the request called "id", and gives its Outcomes as JSON under "outcomes".
	OpRevert = "undo.revert"
	// OpFinish starts and restarts services once all is reverted, and gives Outcomes likewise.
	OpFinish = "undo.finish"
)

// NoteTooLarge is the key, in a result's wire.Notes, of the paths that could not be kept.
const NoteTooLarge = "too_large"

// Kind is what an entry is about.
type Kind string

// The kinds of entry.
const (
	File Kind = "file"
	// Attributes is a file's owner, mode, flags and extended attributes, whatever it holds.
	Attributes Kind = "attributes"
	Package    Kind = "package"
	User       Kind = "user"
	Group      Kind = "group"
	Crontab    Kind = "crontab"
	Mount      Kind = "mount"
	Sysctl     Kind = "sysctl"
	Module     Kind = "module"
	Running    Kind = "running"
	Enabled    Kind = "enabled"
	Masked     Kind = "masked"
	// Restarted has no states. Nor has Irreversible, whose name says what was done.
	Restarted    Kind = "restarted"
	Irreversible Kind = "irreversible"
)

// Request is what one request has changed.
type Request struct {
	// ID orders a host's requests in time.
	ID string `json:"id"`
	// Task is the record's name for the task, and Name the user's.
	Task string `json:"task"`
	Name string `json:"name"`
	// IsReverted is set once its entries have been dealt with, and IsFinished once its services have too.
	IsReverted bool     `json:"reverted"`
	IsFinished bool     `json:"finished"`
	Changes    []Change `json:"changes"`
}

// Change is an entry as the controller sees it. Its states are digests, and "" if the thing is absent.
type Change struct {
	Kind Kind   `json:"kind"`
	Name string `json:"name"`
	// Action says what reverting it does, such as "remove the file".
	Action string `json:"action"`
	Before string `json:"before"`
	After  string `json:"after"`
	Now    string `json:"now"`
	// IsLost is set if what was there before was too large to keep.
	IsLost bool `json:"lost"`
}

// Fate is what becomes of an entry.
type Fate string

// The fates.
const (
	Reverted Fate = "reverted"
	// Needless means that the thing is as it was before already.
	Needless     Fate = "needless"
	ChangedSince Fate = "changed since"
	Lost         Fate = "was not kept"
	Failed       Fate = "failed"
)

// Outcome is what has become of an entry.
type Outcome struct {
	Change
	Fate   Fate   `json:"fate"`
	Reason string `json:"reason"`
}

// A file's state is that of its attributes, this mark, and that of its contents.
const contentsMark = "|"

func attributesIn(state string) string {
	attributes, _, _ := strings.Cut(state, contentsMark)
	return attributes
}

// FateIf says what becomes of a change if its thing is in the state now.
func (c Change) FateIf(now string) Fate {
	if c.Kind == Attributes {
		now = attributesIn(now)
	}
	switch {
	case now == c.Before && !c.IsLost:
		return Needless
	case now != c.After:
		return ChangedSince
	case c.IsLost:
		return Lost
	}
	return Reverted
}

// Forecast says what would become of each change of some requests, which are given latest first.
func Forecast(requests []Request) (fates [][]Outcome) {
	states := map[string]string{}
	for _, request := range requests {
		var outcomes []Outcome
		for _, c := range request.Changes {
			if c.Kind == Restarted || c.Kind == Irreversible {
				continue
			}
			thing := string(c.Kind) + " " + c.Name
			if c.Kind == Attributes {
				thing = string(File) + " " + c.Name
			}
			now, isKnown := states[thing]
			if !isKnown {
				now = c.Now
			}
			fate := c.FateIf(now)
			if fate == Reverted && c.Kind == Attributes {
				states[thing] = c.Before + strings.TrimPrefix(now, attributesIn(now))
			} else if fate == Reverted {
				states[thing] = c.Before
			}
			outcomes = append(outcomes, Outcome{Change: c, Fate: fate})
		}
		fates = append(fates, outcomes)
	}
	return fates
}
