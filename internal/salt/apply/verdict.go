package apply

import (
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/salt"
)

// verdict is what a state's requisites say of it, once they have run.
type verdict int

const (
	proceed verdict = iota
	// react is to proceed, and to run mod_watch if that changes nothing.
	react
	blocked
	nothingForecast
	nothingFailed
	nothingChanged
)

// tally counts the targets of one need.
type tally struct{ all, failed, pending, succeeded, changed, usable int }

func (n need) tally() (t tally) {
	for _, target := range n.targets {
		rec := n.recordOf(target)
		t.all++
		switch rec.Outcome {
		case salt.Failed:
			t.failed++
			continue
		case salt.Pending:
			t.pending++
		case salt.Succeeded:
			t.succeeded++
		}
		if rec.hasChanges() {
			t.changed++
		}
		if !rec.isUntriggered {
			t.usable++
		}
	}
	return t
}

func (n need) recordOf(target *node) *record {
	if n.kind == prereq {
		return target.forecast
	}
	return target.record.wait()
}

func (s step) verdict() verdict {
	if s.isBlind() {
		return proceed
	}
	var isBlocked, watchFired, awaitsFailure, awaitsChange, hasChange bool
	var forecasts tally
	for _, need := range s.needs {
		if need.kind == prerequired && s.isForecast {
			continue
		}
		t := need.tally()
		switch need.kind {
		case onFail, onFailAny:
			awaitsFailure = awaitsFailure || t.succeeded == t.all
		case onFailAll:
			awaitsFailure = awaitsFailure || t.succeeded > 0
		case requireAny, watchAny:
			isBlocked = isBlocked || (t.failed > 0 && t.usable == 0)
		case onChangesAny:
			isBlocked = isBlocked || (t.failed > 0 && t.changed == 0)
		default:
			isBlocked = isBlocked || t.failed > 0
		}
		switch need.kind {
		case watch, watchAny:
			watchFired = watchFired || t.changed > 0
		case onChanges, onChangesAny:
			awaitsChange, hasChange = true, hasChange || t.changed > 0
		case prereq:
			forecasts = t
		}
	}
	switch {
	case isBlocked:
		return blocked
	case forecasts.succeeded > 0 && forecasts.pending > 0:
		return proceed
	case forecasts.succeeded > 0:
		return nothingForecast
	case awaitsFailure && !hasChange:
		return nothingFailed
	case awaitsChange && !hasChange:
		return nothingChanged
	case watchFired:
		return react
	case awaitsFailure:
		return nothingFailed
	}
	return proceed
}

// failedNeeds names the targets that have failed, as "sls.id".
func (n *node) failedNeeds() string {
	var names []string
	for _, need := range n.needs {
		for _, target := range need.targets {
			rec := need.recordOf(target)
			if name := target.SLS + "." + target.ID; rec != nil && rec.Outcome == salt.Failed && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return strings.Join(names, ", ")
}

// changedWatches lists the targets of "watch" that have changed.
func (n *node) changedWatches() (changed []string) {
	for _, need := range n.needs {
		for _, target := range need.targets {
			if need.kind == watch && target.record.wait().hasChanges() {
				changed = append(changed, target.State+": "+target.ID)
			}
		}
	}
	return changed
}
