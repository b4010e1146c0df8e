package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// Call runs a request on a host, exactly once: if the connection is lost, it connects again and collects the
// answer. Only an error that remote.IsInDoubt, or the end of ctx, leaves open whether the request has run.
func (e *Engine) Call(ctx context.Context, route Route, request *wire.Request) (*value.Dict, error) {
	if err := e.admit(ctx, route, request); err != nil {
		return nil, err
	}
	if e.options.Plan != nil {
		return e.callInShadow(ctx, route, request)
	}
	a, d := activityIn(ctx), newDelivery(request)
	if a.keepsReceipts() {
		d.sent = a.describe(route, request)
		earlier, err := a.findEarlier(d.sent)
		if err != nil {
			return nil, err
		} else if earlier != nil {
			return earlier.replay(request.Sink, 0)
		}
	}
	if result := takeEarly(ctx, route, request); result != nil {
		return result, nil
	}
	if a.keepsReceipts() {
		a.hold(d)
	}
	defer e.watch(ctx, route, a, d)()
	e.deliver(ctx, route, []*delivery{d}, func() {})
	a.noteError(d.err)
	return d.result, d.err
}

// Raw runs a command line in the host's login shell. There is no agent, so a lost answer leaves it in doubt.
func (e *Engine) Raw(ctx context.Context, route Route, command string) (exitCode int, stdout, stderr string, err error) {
	if err := e.admit(ctx, route, &wire.Request{}); err != nil {
		return 0, "", "", err
	}
	if e.options.Plan != nil {
		return e.rawInShadow(ctx, route, command)
	}
	a := activityIn(ctx)
	if err := e.pool.Connect(ctx, route.Target, route.Become, false); err != nil {
		return 0, "", "", err
	}
	if a.keepsReceipts() {
		a.step.Memory.Keep()
		a.mu.Lock()
		a.sendUntraceable()
		a.mu.Unlock()
	}
	exitCode, stdout, stderr, err = e.pool.Run(ctx, route.Target, route.Become, command)
	a.noteError(err)
	return exitCode, stdout, stderr, err
}

// Connect does ahead of time what a first Call would have to wait for.
func (e *Engine) Connect(ctx context.Context, route Route) error {
	if e.options.Plan != nil {
		return nil // it has only one agent, which opening the shadow starts
	}
	return e.pool.Connect(ctx, route.Target, route.Become, true)
}

// admit returns an error if a request must not be sent.
func (e *Engine) admit(ctx context.Context, route Route, request *wire.Request) error {
	if captured, isCapturing := ctx.Value(captureKey{}).(*Captured); isCapturing {
		if captured.Request == nil {
			captured.Route, captured.Request = route, request
		}
		return ErrCaptured
	}
	if route.Target.Local && !route.OnlyLooks && e.options.Confined && e.options.Plan == nil {
		return e.CheckConfinement(fmt.Sprintf("this work for %s would run on the controller", route.Target))
	}
	return nil
}

// ErrCaptured is what every request fails with under Capture.
var ErrCaptured = errors.New("the request is held back")

// Captured is a request that was not sent. Request is nil if none was made.
type Captured struct {
	Route   Route
	Request *wire.Request
}

type captureKey struct{}

// Capture runs work, lets none of its requests leave, and returns the first.
func Capture(ctx context.Context, work func(ctx context.Context)) Captured {
	captured := &Captured{}
	work(context.WithValue(ctx, captureKey{}, captured))
	return *captured
}
