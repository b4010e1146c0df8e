package master

import (
	"context"
	"slices"
	"time"

	"github.com/slipway-project/slipway/internal/value"
)

// runBatches is -b. Its exit code is the highest retcode.
func (s *session) runBatches(ctx context.Context, candidates []candidate, do job) (exitCode int) {
	up, down := s.sortOut(ctx, candidates)
	for _, a := range down {
		s.say("Minion " + a.id + " did not respond. No job will be sent.")
		exitCode = exitFailed
	}
	announce := func(names []string) {
		if slices.Sort(names); s.View == nil {
			s.say("\nExecuting run on " + value.Repr(value.StringList(names)) + "\n")
		}
	}
	s.inBatches(ctx, up, do, announce, func(a answer) {
		data := value.DictOf("retcode", a.Code, "jid", s.jid, a.id, a.Value)
		if a.isMissing {
			data = value.DictOf(a.id, a.Value)
		}
		if exitCode = max(exitCode, a.Code); s.View == nil && !s.show(data, a.Outputter, false) {
			exitCode = max(exitCode, exitFailed)
		}
	})
	return min(exitCode, 255)
}

// inBatches keeps a number of hosts at work, and starts the next as soon as a place is free.
// It waits for those that have started even when a failure stops the rest.
func (s *session) inBatches(ctx context.Context, waiting []candidate, do job, announce func([]string), take func(answer)) {
	size, _ := s.flags.batchSize(len(waiting)) // the flags have been checked
	finished, freed := make(chan answer), make(chan struct{}, len(waiting))
	for free, working := size, 0; working > 0 || len(waiting) > 0; {
		if count := min(free, len(waiting)); count > 0 {
			var names []string
			for _, c := range waiting[:count] {
				names = append(names, c.ID())
			}
			announce(names)
			for _, c := range waiting[:count] {
				go func() { finished <- s.watch(ctx, c, do) }()
			}
			waiting, free, working = waiting[count:], free-count, working+count
		}
		var interrupted <-chan struct{}
		if len(waiting) > 0 {
			interrupted = ctx.Done()
		}
		select {
		case <-freed:
			free++
		case <-interrupted:
		case a := <-finished:
			working--
			if take(a); a.Code != 0 && (s.flags.failHard || s.settings.FailHard) {
				s.log(levelError, "Minion "+a.id+" returned with non-zero exit code. Batch run stopped due to failhard")
				waiting = nil
			}
			time.AfterFunc(time.Duration(s.flags.batchWait*float64(time.Second)), func() { freed <- struct{}{} })
		}
		if ctx.Err() != nil {
			waiting = nil
		}
	}
}
