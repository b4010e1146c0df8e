package callback

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/ansible/external"
	"github.com/slipway-project/slipway/internal/ansible/project"
	"github.com/slipway-project/slipway/internal/ansible/templar"
)

const (
	// The run waits for the plugins after each event, which keeps what they print in step with the rest.
	// It spends at most basePatience on that, and one part in patienceShare of its own time. Beyond that, events queue.
	basePatience  = time.Second
	patienceShare = 20
	// maxQueued bounds the memory that a slow plugin can cost.
	maxQueued = 100_000
	// closingPatience is how long the plugins' threads get after an interrupt.
	closingPatience = time.Second
)

// Sink passes events to the plugins. It is an event.Sink.
type Sink struct {
	// ctx ends when the user interrupts the run. stop ends the run for the plugins' sake.
	ctx     context.Context
	stop    func()
	plugins *external.Callbacks
	run     *runView

	queue chan queued
	ended chan struct{}
	began time.Time
	// waited is the time that the run has spent on keeping in step.
	waited time.Duration
	plays  int

	mu sync.Mutex
	// steers is set once a plugin may end the run or change its inventory. fault is what has ended the plugins.
	steers bool
	fault  error
}

type queued struct {
	notice    external.Notice
	delivered chan struct{}
}

// Start loads the plugins. stop is called if one of them ends the run, and Close then says why.
func Start(ctx context.Context, p *project.Project, wanted []external.Callback, stop func()) (*Sink, error) {
	s := &Sink{ctx: ctx, stop: stop, run: newRunView(p), queue: make(chan queued, maxQueued), ended: make(chan struct{})}
	s.run.showsNotes = wanted[0].IsStdout
	var err error
	if s.plugins, err = p.Python.LoadCallbacks(ctx, wanted, s.run, p.Engine.Scope(templar.Overlay(nil, p.Vars.Extra)), p.Vars.Extra); err != nil {
		return nil, err
	}
	s.began = time.Now()
	go s.deliver()
	return s, nil
}

func (s *Sink) deliver() {
	defer close(s.ended)
	for next := range s.queue {
		if _, fault := s.state(); fault == nil {
			s.note(s.plugins.Deliver(s.ctx, next.notice))
		}
		close(next.delivered)
	}
}

func (s *Sink) state() (steers bool, fault error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.steers, s.fault
}

func (s *Sink) note(steers bool, fault error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.steers = s.steers || steers
	if fault != nil && s.fault == nil {
		s.fault = fault
		s.stop()
	}
}

// Emit implements event.Sink.
func (s *Sink) Emit(e event.Event) {
	name, about := s.run.describe(e)
	if name == "" {
		return
	}
	notice, err := s.plugins.Notice(name, about)
	if err != nil {
		s.note(false, err)
		return
	}
	next := queued{notice, make(chan struct{})}
	s.queue <- next
	if s.mustWait(e) {
		<-next.delivered
		return
	}
	patience := basePatience + time.Since(s.began)/patienceShare - s.waited
	if patience <= 0 {
		return
	}
	start := time.Now()
	select {
	case <-next.delivered:
	case <-time.After(patience):
	}
	s.waited += time.Since(start)
}

// mustWait reports whether the run may go on only once the plugins have had the event: where they can have a say,
// and before the user is asked something.
func (s *Sink) mustWait(e event.Event) bool {
	steers, _ := s.state()
	switch e := e.(type) {
	case event.PlaybookStarted, event.Prompting, event.Finished:
		return true
	case event.PlayStarted:
		s.plays++
		return steers || s.plays == 1
	case *event.TaskStarted:
		return steers || e.Task.Is("pause")
	}
	return false
}

// Close waits until the plugins have had every event. It returns what has ended them early, other than an interrupt.
func (s *Sink) Close() error {
	close(s.queue)
	<-s.ended
	ctx, cancel := context.WithCancel(context.WithoutCancel(s.ctx))
	defer cancel()
	defer context.AfterFunc(s.ctx, func() { time.AfterFunc(closingPatience, cancel) })()
	s.plugins.Close(ctx)
	if s.ctx.Err() != nil || errors.Is(s.fault, context.Canceled) {
		return nil
	}
	return s.fault
}
