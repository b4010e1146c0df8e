package master

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/engine"
	"github.com/slipway-project/slipway/internal/salt"
	onhost "github.com/slipway-project/slipway/internal/salt/minion"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// releaseLimit bounds the wait for a host to hear that a run is over. Its lease ends the turn in any case.
const releaseLimit = 5 * time.Second

// TakeTurn makes the minion salt.Exclusive.
func (m minion) TakeTurn(ctx context.Context, description string) (release func(), other string, err error) {
	if m.host.isOrchestrator || m.Journal.IsReview() {
		return func() {}, "", nil
	}
	run := cmp.Or(m.Journal.RunID(), rand.Text())
	subject := m.ID() + "\n" + m.Options().GetString("cachedir") // as in Salt, minions with their own caches are apart
	keywords := value.DictOf("subject", subject, "holder", run+"\n"+description)
	ask := func(ctx context.Context, function string) (string, error) {
		reply, err := m.send(engine.Aside(ctx), &wire.Request{Op: onhost.FunctionOp + function, Args: value.DictOf("keywords", keywords)})
		if reply.Has("error") {
			return "", errors.New(reply.GetString("error"))
		}
		return reply.GetString("value"), err
	}
	holder, err := ask(ctx, onhost.TakeTurn)
	if err != nil {
		return nil, "", err
	}
	// A resumed run may find the turn with the agent that it has left behind. A renewal takes it once that one has gone.
	if holdersRun, theirs, _ := strings.Cut(holder, "\n"); holdersRun != run {
		return nil, cmp.Or(theirs, salt.AnotherRun), nil
	}
	renewing, stop := context.WithCancel(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			select {
			case <-time.After(onhost.TurnLease / 3):
				_, _ = ask(renewing, onhost.TakeTurn) // the states' own requests report a lost host
			case <-renewing.Done():
				return
			}
		}
	}()
	return func() {
		stop()
		<-stopped
		if ctx.Err() == nil { // or else the host is lost, or the agent is about to end
			limited, cancel := context.WithTimeout(ctx, releaseLimit)
			defer cancel()
			_, _ = ask(limited, onhost.ReleaseTurn)
		}
	}, "", nil
}
