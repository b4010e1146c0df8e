package engine

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/record"
	"github.com/slipway-project/slipway/internal/wire"
)

// This file chooses the finished work that a resumed run does again: what the user names with --from, and probes.

// staleProbes returns the tasks that are better asked again. Those are the ones that came just before a failure, if
// neither they nor the failed task did more than look. The user has probably put right what they had found.
func (r *review) staleProbes() (places []record.Place) {
	for _, t := range r.trails {
		if t.end == nil || t.end.hasEffect || !r.past.Failing[t.end.Place] {
			continue
		}
		for _, s := range slices.Backward(t.stops[:slices.Index(t.stops, t.end)+1]) {
			if s.hasEffect {
				break
			}
			places = append(places, s.Place)
		}
	}
	return places
}

// tasksFrom returns the task that name means and all after it, on every lane that has not finished.
func (r *review) tasksFrom(name string) (places []record.Place, err error) {
	trails := slices.Collect(maps.Values(r.trails))
	isFinished := func(t *trail) bool { return t.end == nil }
	if unfinished := slices.DeleteFunc(slices.Clone(trails), isFinished); len(unfinished) > 0 {
		trails = unfinished
	}
	sources, known := map[string]bool{}, map[string]bool{}
	for _, t := range trails {
		latest := -1
		for i, s := range t.stops {
			known[s.names[0]] = true
			if s.isCalled(name) {
				latest, sources[s.source()] = i, true
			}
		}
		if latest >= 0 {
			for _, s := range t.stops[latest:] {
				places = append(places, s.Place)
			}
		}
	}
	switch {
	case len(sources) == 0:
		return nil, diag.Errorf(diag.Pos{}, "no host that has work left had come to a task called '%s'", name).
			WithHint("--from goes back to a task that 'slipway runs show' lists, by its name or as FILE:LINE").
			Suggesting(name, slices.Sorted(maps.Keys(known)))
	case len(sources) > 1:
		return nil, diag.Errorf(diag.Pos{}, "'%s' is the name of %d tasks", name, len(sources)).
			WithHint("give one of %s", strings.Join(slices.Sorted(maps.Keys(sources)), ", "))
	}
	return append(places, r.sharedWorkOf(places)...), nil
}

// sharedWorkOf returns where any host did one of these tasks for all, since that host may have finished.
func (r *review) sharedWorkOf(chosen []record.Place) (places []record.Place) {
	isChosen := map[string]bool{}
	for _, at := range chosen {
		isChosen[at.Task] = true
	}
	for old := range r.steps {
		if old.IsShared && isChosen[old.Task] {
			places = append(places, old.Whole())
		}
	}
	return places
}

func (s *stop) source() string { return fmt.Sprintf("%s:%d", s.pos.File, s.pos.Line) }

func (s *stop) isCalled(name string) bool {
	source := "/" + s.source()
	return slices.Contains(s.names, name) || strings.HasSuffix(source, "/"+name) || strings.HasSuffix("/"+s.pos.String(), "/"+name)
}

// rewind forgets the finished work of whole tasks and, if asked, their memories. It returns the entries that say so.
func (p *past) rewind(tasks []record.Place, withMemories bool) (retractions []record.Retraction) {
	isChosen := map[record.Place]bool{}
	for _, at := range tasks {
		isChosen[at] = true
	}
	changed := map[record.Place]bool{}
	for at := range p.Memories {
		if withMemories && isChosen[at.Whole()] {
			changed[at] = false
		}
	}
	for at, tries := range p.Works {
		if last := tries[len(tries)-1]; isChosen[at.Whole()] && last.IsInFlight() {
			delete(changed, at) // the host has yet to answer for it
		} else if isChosen[at.Whole()] {
			changed[at] = last.Changed
		}
	}
	for at, hadChanged := range changed {
		retraction := record.Retraction{Place: at, IsRewind: true, Changed: hadChanged}
		p.Retract(retraction)
		retractions = append(retractions, retraction)
	}
	return retractions
}

// retractCleanups treats a cleanup that has ended since the run stopped like one that had ended before.
func (p *past) retractCleanups() (retractions []record.Retraction) {
	for _, work := range p.InFlight() {
		if fate, _ := p.fateOf(work); work.IsCleanup && fate == wire.Answered {
			retraction := record.Retraction{Place: work.Place, IsCleanup: true}
			p.Retract(retraction)
			retractions = append(retractions, retraction)
		}
	}
	return retractions
}
