package engine

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/slipway-project/slipway/internal/record"
	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// maxLosses bounds how often requests are sent again while none of them gets an answer.
const maxLosses = 5

// delivery is one request on its way to an answer.
type delivery struct {
	request *wire.Request
	sink    countingSink
	// activity is set if the record is to know of the request, as sent.
	activity *activity
	sent     record.Sent
	// receipt is nil while no agent keeps an outcome for the request.
	receipt *remote.Receipt

	// hasEnded is set with result and err. isAnswered is set too if those are what the operation itself said.
	hasEnded   bool
	isAnswered atomic.Bool
	result     *value.Dict
	err        error
	// encodedResult is result as it came, since the language may go on to change that.
	encodedResult []byte
}

func newDelivery(request *wire.Request) *delivery {
	d := &delivery{request: new(*request), sink: countingSink{to: request.Sink}}
	if request.Sink != nil {
		d.request.Sink = &d.sink
	}
	return d
}

func (d *delivery) release() {
	if d.receipt != nil {
		d.receipt.Release()
		d.receipt = nil
	}
}

func (d *delivery) end(result *value.Dict, err error) {
	d.hasEnded, d.result, d.err = true, result, err
	d.activity.warnOfUnkept(takeNotes(result))
	if d.activity == nil {
		d.release()
	} else if err == nil {
		d.encodedResult, _ = wire.Marshal(result) // it has come in that encoding
		d.isAnswered.Store(true)
	}
}

// deliver has the requests run in order, and calls ended after each result. It stops at an error, which it gives
// to the first request without a result. Those after that one end too if they are in doubt, and else have not run.
func (e *Engine) deliver(ctx context.Context, route Route, waiting []*delivery, ended func()) {
	if err := e.discardLeftovers(ctx, route); err != nil {
		giveUp(waiting, err, false)
		return
	}
	for losses := 0; len(waiting) > 0; losses++ {
		progress := remote.Progress{
			Sending: func(receipts []remote.Receipt) { issue(route, waiting, receipts) },
			Answered: func(result *value.Dict) {
				waiting[0].end(result, nil)
				waiting, losses = waiting[1:], 0
				ended()
			},
		}
		err := e.pool.Send(ctx, route.Target, route.Become, requestsOf(waiting), progress)
		if errors.Is(err, wire.ErrLost) && losses < maxLosses {
			before := len(waiting)
			waiting, err = e.recoverAnswers(ctx, route, waiting, err, ended)
			if len(waiting) < before {
				losses = 0
			}
		}
		if err != nil {
			giveUp(waiting, err, remote.IsInDoubt(err) || ctx.Err() != nil)
			return
		}
	}
}

func requestsOf(deliveries []*delivery) []*wire.Request {
	requests := make([]*wire.Request, len(deliveries))
	for i, d := range deliveries {
		requests[i] = d.request
	}
	return requests
}

// issue puts the receipts in the record before their requests leave. Only then may an agent that did not run them forget them.
func issue(route Route, deliveries []*delivery, receipts []remote.Receipt) {
	var journal *Journal
	for i, d := range deliveries {
		if d.activity != nil {
			journal = d.activity.journal
			journal.useLocker(route, receipts[i].Locker)
			d.sent.Locker, d.sent.Token = receipts[i].Locker, receipts[i].Token[:]
			journal.recorder.Send(d.sent)
		}
	}
	if journal != nil {
		journal.recorder.Flush()
	}
	for i, d := range deliveries {
		d.release()
		d.receipt = &receipts[i]
	}
}

func (j *Journal) useLocker(route Route, path string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if path != "" && !j.lockers[path] {
		j.lockers[path] = true
		j.recorder.UseLocker(record.Locker{Path: path, Route: route.stored(), NeedsInventory: route.needsInventory()})
	}
}

func giveUp(waiting []*delivery, err error, mayAllHaveRun bool) {
	for i, d := range waiting {
		if i == 0 || mayAllHaveRun {
			d.end(nil, err)
		} else if d.activity == nil {
			d.release()
		}
	}
}

// recoverAnswers asks the host what became of the requests that a lost agent had. It returns those that have no
// result yet, and no error if they have not run and are to be sent again.
func (e *Engine) recoverAnswers(ctx context.Context, route Route, waiting []*delivery, loss error, ended func()) ([]*delivery, error) {
	first := waiting[0]
	if first.receipt == nil || first.receipt.Locker == "" {
		return waiting, loss
	}
	outcomes, err := e.collectAfterLoss(ctx, route, first.receipt.Locker)
	if ctx.Err() != nil {
		return waiting, ctx.Err()
	} else if err != nil {
		return waiting, fmt.Errorf("%w; it could not be asked again: %s", loss, causeOf(err))
	}
	for len(waiting) > 0 {
		d := waiting[0]
		outcome := outcomes.Find(d.receipt.Token)
		if outcome.Fate == wire.Unknown || (outcome.Fate == wire.NotRun && d.sink.written > 0) {
			return waiting, loss
		} else if outcome.Fate == wire.NotRun {
			break
		}
		result, err := answerIn(outcome).replay(d.sink.to, d.sink.written)
		if err != nil {
			return waiting, err
		}
		d.sink.copied = outcome.Output
		d.end(result, nil)
		waiting = waiting[1:]
		ended()
	}
	return waiting, nil
}

// causeOf leaves out the host's name, which the message already has.
func causeOf(err error) string {
	if unreachable, is := errors.AsType[*remote.UnreachableError](err); is {
		err = unreachable.Cause
	}
	return err.Error()
}
