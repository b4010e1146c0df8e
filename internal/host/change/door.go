package change

import "context"

// Door decides what becomes of a request's changes. The zero Door applies them all, and so does a
// context that carries none.
type Door struct {
	// Check turns on check mode, in which changes are described but not made.
	Check bool
	// Before, if set, is told of each change while the host is still as it was, in check mode too. It is the
	// place to save what a change would lose. An error from it stops the change. A change that is made of
	// smaller ones is announced first, and then each of its parts.
	Before func(Change) error
}

type doorKey struct{}

// Through returns a context whose changes go through door.
func Through(ctx context.Context, door Door) context.Context {
	return context.WithValue(ctx, doorKey{}, door)
}

// InCheckMode is Through for the door that ctx has already, with check mode on or off.
func InCheckMode(ctx context.Context, check bool) context.Context {
	door := doorOf(ctx)
	door.Check = check
	return Through(ctx, door)
}

func doorOf(ctx context.Context) Door {
	door, _ := ctx.Value(doorKey{}).(Door)
	return door
}

// Checking reports whether this is check mode. Ask it to word a result, or to predict what cannot be read
// because an earlier change was not made. Never ask it whether to make a change: hand that to the door.
func Checking(ctx context.Context) bool { return doorOf(ctx).Check }

// ApplyOrPredict calls apply, or in check mode predict, which must change nothing.
// A cancelled context does not close the door, so that a task can still undo its unfinished work.
func ApplyOrPredict[T any](ctx context.Context, c Change, apply, predict func() (T, error)) (T, error) {
	door := doorOf(ctx)
	if door.Before != nil {
		if err := door.Before(c); err != nil {
			var zero T
			return zero, err
		}
	}
	if door.Check {
		return predict()
	}
	return apply()
}

// Produce is ApplyOrPredict for a change whose result in check mode is the zero value.
func Produce[T any](ctx context.Context, c Change, apply func() (T, error)) (T, error) {
	return ApplyOrPredict(ctx, c, apply, func() (zero T, _ error) { return zero, nil })
}

// Apply is Produce for a change that has no result.
func Apply(ctx context.Context, c Change, apply func() error) error {
	_, err := Produce(ctx, c, func() (struct{}, error) { return struct{}{}, apply() })
	return err
}
