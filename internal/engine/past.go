package engine

import (
	"github.com/slipway-project/slipway/internal/record"
	"github.com/slipway-project/slipway/internal/wire"
)

// past is a record, with what a Resumption has settled about it. It does not change once the run goes on.
type past struct {
	*record.History
	// outcomes are those of the lockers that have been collected, and silent says why others could not be. Both are by path.
	outcomes map[string]wire.Outcomes
	silent   map[string]error
	// doubtful is the work in flight that no host can answer for. It is true where the user takes it as finished.
	doubtful map[*record.PastWork]bool
	// announced is the finished work whose edits a review has reported.
	announced map[*record.PastWork]bool
	// readAgain marks the tasks that are to read the controller's files anew.
	readAgain map[record.Place]bool
}

func newPast(history *record.History) *past {
	p := &past{
		History: history, outcomes: map[string]wire.Outcomes{}, silent: map[string]error{},
		doubtful: map[*record.PastWork]bool{}, announced: map[*record.PastWork]bool{}, readAgain: map[record.Place]bool{},
	}
	for path, locker := range history.Lockers {
		p.outcomes[path] = wire.ReadOutcomes(locker.Outcomes)
	}
	return p
}

// wentWell reports whether a host had got past a task without any failure.
func (p *past) wentWell(at record.Place) bool {
	status := p.Statuses[at.Whole()]
	return status == record.OK || status == record.Changed || status == record.Skipped
}

// answerTo returns what the record, and the lockers that it has collected, know of a request.
func (p *past) answerTo(request *record.PastRequest) (answer, wire.Fate) {
	if request.Answer != nil {
		return decodeAnswer(request.Answer)
	}
	if len(request.Token) != len(wire.Token{}) {
		return answer{}, wire.Unknown
	}
	outcome := p.outcomes[request.Locker].Find(wire.Token(request.Token))
	if outcome.Fate != wire.Answered {
		return answer{}, outcome.Fate
	}
	return answerIn(outcome), wire.Answered
}

// fateOf returns Unknown if any of the work's requests is, and else whether any of them has run.
func (p *past) fateOf(work *record.PastWork) (fate wire.Fate, hostErr error) {
	if !work.HasReceipts {
		return wire.Unknown, nil
	}
	fate = wire.NotRun
	for _, request := range work.Requests {
		switch _, own := p.answerTo(request); own {
		case wire.Unknown:
			return wire.Unknown, p.silent[request.Locker]
		case wire.Answered:
			fate = wire.Answered
		case wire.NotRun:
		}
	}
	return fate, nil
}
