package engine

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/slipway-project/slipway/internal/engine/live"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

const (
	// watchAfter is how long a command runs before its output is shown.
	watchAfter = 2 * time.Second
	watchEvery = 250 * time.Millisecond
)

// watch passes on what a request's programs print, until stop is called. A short request costs only a timer.
func (e *Engine) watch(ctx context.Context, route Route, a *activity, d *delivery) (stop func()) {
	// These two have an agent for each request, which no other request can ask.
	if a == nil || !a.step.ShowsOutput || a.step.IsSecret || route.Become.StartsLoginShell() || route.Target.Connector != nil {
		return func() {}
	}
	d.request.Watch = rand.Text()
	asking := value.DictOf("watch", d.request.Watch)
	ended := make(chan struct{})
	timer := time.AfterFunc(watchAfter, func() {
		for {
			if e.feed.IsWatched() {
				result, _ := e.pool.Call(ctx, route.Target, route.Become, &wire.Request{Op: wire.OpTail, Args: asking}) // the request itself reports a loss
				e.show(a, value.Strings(result.Get("lines")))
			}
			select {
			case <-ended:
				return
			case <-time.After(watchEvery):
			}
		}
	})
	return func() {
		timer.Stop()
		close(ended)
	}
}

func (e *Engine) show(a *activity, lines []string) {
	secrets := a.journal.recorder.Secrets
	for i, line := range lines {
		lines[i] = secrets.Hide(line)
	}
	if lines != nil {
		e.feed.Show(live.Output{Host: a.step.Host, Task: secrets.Hide(a.step.Name), Lines: lines})
	}
}
