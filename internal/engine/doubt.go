package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/record"
	"github.com/slipway-project/slipway/internal/wire"
)

// quietWait is how long a host may take to answer for its work in flight before the user is told.
const quietWait = 2 * time.Second

// doubt is something that only the user can decide.
type doubt struct {
	pos diag.Pos
	// what says what has happened, and risk what follows from it.
	what, risk string
	// isHarmless is set if repeating the work is known to be safe.
	isHarmless bool
	// outcomes describe each choice, and apply carries one out.
	outcomes map[Choice]string
	apply    func(Choice)
}

// collect asks the hosts what became of the work in flight, and waits for what is still running.
// It returns the lockers that it has read, with the way to each.
func (r *Resumption) collect(ctx context.Context, e *Engine, first *review, routes []RouteTo) map[*record.PastLocker]Route {
	waitingFor := map[*record.PastLocker]*record.PastWork{}
	for _, work := range r.past.InFlight() {
		for _, request := range work.Requests {
			locker := r.past.Lockers[request.Locker]
			if request.Answer == nil && locker != nil && !locker.IsCollected && waitingFor[locker] == nil {
				waitingFor[locker] = work
			}
		}
	}
	collected := map[*record.PastLocker]Route{}
	var asking sync.WaitGroup
	var mu sync.Mutex
	slots := make(chan struct{}, Widest)
	for locker, work := range waitingFor {
		route := first.routeWithPasswords(locker.Route, routes)
		slots <- struct{}{}
		asking.Go(func() {
			defer func() { <-slots }()
			notice := time.AfterFunc(quietWait, func() { r.Tell(fmt.Sprintf("Waiting for '%s' on %s", work.Name, work.Host)) })
			defer notice.Stop()
			sealed, err := e.collect(ctx, route, locker.Path)
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				r.past.silent[locker.Path] = err
				return
			}
			locker.Outcomes, locker.IsCollected = sealed, true
			r.past.outcomes[locker.Path] = wire.ReadOutcomes(sealed)
			collected[locker] = route
		})
	}
	asking.Wait()
	return collected
}

func (r *review) routeWithPasswords(stored record.Route, routes []RouteTo) Route {
	if known, found := r.routes[stored]; found {
		return known
	}
	for _, routeTo := range routes {
		if route, err := routeTo(stored.Name); err == nil && route.stored() == stored {
			return route
		}
	}
	return storedRoute(stored)
}

func (r *Resumption) doubtsInFlight(first *review) (doubts []doubt) {
	var unknown []*record.PastWork
	together := map[record.Place]int{}
	for _, work := range r.past.InFlight() {
		fate, _ := r.past.fateOf(work)
		if fate == wire.Unknown {
			unknown = append(unknown, work)
			together[work.Whole()]++
		}
		// After an edit, the record's word on this place may be about another task.
		step := first.steps[work]
		if step == nil || fate == wire.NotRun || (fate == wire.Unknown && (r.Choice == Repeat || step.Traits.Has(trait.Repeatable))) {
			continue
		}
		if differing := differences(step.Inputs, work.Inputs); differing != nil {
			first.add(unsafe(step.Pos, "'%s' was in flight, and now differs in: %s", work.Name, strings.Join(differing, ", ")), work.Host)
		}
	}
	for _, work := range unknown {
		d := doubt{
			pos: work.Pos, what: fmt.Sprintf("'%s' was in flight on %s", work.Name, work.Host), risk: "may or may not have been done",
			outcomes: map[Choice]string{Repeat: "it is repeated", Skip: "it is taken as finished"},
			apply:    func(choice Choice) { r.past.doubtful[work] = choice == Skip },
		}
		if _, err := r.past.fateOf(work); err != nil {
			d.risk += fmt.Sprintf(" (%v)", err)
		}
		// Steps that are each safe to repeat need not be so as a series: a later one may have overwritten what an earlier one reads.
		if step := first.steps[work]; step != nil {
			d.isHarmless = step.Traits.Has(trait.ReadsOnly) || (step.Traits.Has(trait.Repeatable) && together[work.Whole()] == 1)
		}
		doubts = append(doubts, d)
	}
	return doubts
}

func (r *Resumption) doubtsOfMovedTasks(second *review) (doubts []doubt) {
	if second == nil {
		return nil
	}
	for _, pin := range second.movedTasks() {
		var hosts []string
		for _, at := range pin.Done {
			hosts = append(hosts, at.Host)
		}
		slices.Sort(hosts)
		task := second.passed[pin.Done[0].Whole()]
		doubts = append(doubts, doubt{
			pos: task.pos, what: fmt.Sprintf("'%s' was done on %s", task.names[0], listHosts(slices.Compact(hosts))),
			risk:     "would fall to other hosts now that those that had stopped are back",
			outcomes: map[Choice]string{Repeat: "it is repeated where its condition now holds", Skip: "no other host does it"},
			apply: func(choice Choice) {
				pin.SkipsOthers = choice == Skip
				r.past.Pins[pin.Task] = pin
			},
		})
	}
	return doubts
}

// decide returns an error that lists all that keeps the run from going on.
func (r *Resumption) decide(ctx context.Context, findings []*finding, doubts []doubt, secrets *record.Secrets) error {
	problems := r.report(findings, secrets)
	mayAsk := problems == nil && r.Ask != nil
	var decisions []string
	for _, d := range doubts {
		choice, what := r.Choice, secrets.Hide(d.what)
		if d.isHarmless {
			choice, d.outcomes[Repeat] = Repeat, "it is safe to repeat, and is repeated"
		} else if choice == "" && mayAsk {
			var err error
			if choice, err = r.ask(ctx, what+", and "+d.risk); err != nil {
				return err
			}
		}
		if choice == "" {
			problems = append(problems, diag.Errorf(d.pos, "%s, and %s", what, d.risk).
				WithHint("look at the host, and give --in-flight=repeat or --in-flight=skip; a terminal asks about each"))
			continue
		}
		d.apply(choice)
		decisions = append(decisions, what+"; "+d.outcomes[choice])
	}
	if problems != nil {
		return problems
	}
	for _, decision := range decisions {
		r.Tell(decision)
	}
	return nil
}

// report warns of the findings that the run can go on with, and returns the others.
func (r *Resumption) report(findings []*finding, secrets *record.Secrets) (problems diag.List) {
	for _, f := range findings {
		text := secrets.Hide(f.Text)
		if f.Hosts != nil {
			text += " (on " + listHosts(f.Hosts) + ")"
		}
		switch {
		case f.IsUnsafe && !r.Force:
			problems = append(problems, diag.Errorf(f.Pos, "%s", text))
		case f.Pos.IsKnown():
			r.Warn(f.Pos.String() + ": " + text)
		default:
			r.Warn(text)
		}
	}
	if problems == nil {
		return nil
	}
	return append(problems, diag.Errorf(diag.Pos{}, "the record is not safe to follow, and nothing was run").
		WithHint("undo any edit, or start a new run; --force goes on regardless, and keeps the results of what had finished"))
}

func (r *Resumption) ask(ctx context.Context, situation string) (Choice, error) {
	for {
		answer, err := r.Ask(ctx, situation+". (r)epeat it, (s)kip it or (q)uit? ")
		switch answer = strings.ToLower(strings.TrimSpace(answer)); {
		case ctx.Err() != nil:
			return "", ctx.Err()
		case err != nil || answer == "q" || answer == "quit":
			return "", errors.New("nothing was run")
		case answer == "r" || answer == string(Repeat):
			return Repeat, nil
		case answer == "s" || answer == string(Skip):
			return Skip, nil
		}
	}
}

func listHosts(hosts []string) string {
	const named = 10
	if len(hosts) > named {
		return fmt.Sprintf("%s and %d more", strings.Join(hosts[:named], ", "), len(hosts)-named)
	}
	return strings.Join(hosts, ", ")
}
