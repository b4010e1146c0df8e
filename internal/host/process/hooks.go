package process

import (
	"context"
	"io"
)

// StandIn may answer for a program, which is then not started.
type StandIn func(ctx context.Context, argv []string) (answer Result, hasAnswered bool)

// Tap is asked, as a program starts, for a writer that is to get a copy of all that it prints.
type Tap func() io.Writer

type (
	standInKey struct{}
	tapKey     struct{}
)

// WithStandIn returns a context whose programs are first offered to standIn.
func WithStandIn(ctx context.Context, standIn StandIn) context.Context {
	return context.WithValue(ctx, standInKey{}, standIn)
}

// WithTap returns a context whose programs' output is also given to tap.
func WithTap(ctx context.Context, tap Tap) context.Context {
	return context.WithValue(ctx, tapKey{}, tap)
}

func askStandIn(ctx context.Context, argv []string) (Result, bool) {
	if standIn, has := ctx.Value(standInKey{}).(StandIn); has && len(argv) > 0 {
		return standIn(ctx, argv)
	}
	return Result{}, false
}

func tapped(ctx context.Context, stdout, stderr io.Writer) (io.Writer, io.Writer) {
	tap, has := ctx.Value(tapKey{}).(Tap)
	if !has {
		return stdout, stderr
	}
	copied := tap()
	return io.MultiWriter(stdout, copied), io.MultiWriter(stderr, copied)
}
