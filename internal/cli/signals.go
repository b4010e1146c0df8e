package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/slipway-project/slipway/internal/wire"
)

// untilSignalled returns a context that ends when this process is asked to stop. Ctrl-C cancels what the hosts are
// doing. Any other signal says only that the controller must go, so they finish it. Under nohup a hang-up does neither.
func untilSignalled() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	received := make(chan os.Signal, 1)
	signal.Notify(received, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(received, syscall.SIGHUP)
	}
	go func() {
		first := <-received
		signal.Stop(received) // so that a second one ends a program that is stuck
		if first == os.Interrupt {
			cancel(nil)
		} else {
			cancel(wire.ErrLeaving)
		}
	}()
	return ctx
}
