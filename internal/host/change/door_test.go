package change

import (
	"context"
	"errors"
	"strings"
	"testing"
)

func TestTheDoorAnnouncesAChangeAndThenAppliesOrPredictsIt(t *testing.T) {
	for check, want := range map[bool]string{false: "rename a b, applied", true: "rename a b, predicted"} {
		var steps []string
		step := func(name string) func() (int, error) {
			return func() (int, error) {
				steps = append(steps, name)
				return len(steps), nil
			}
		}
		ctx := Through(t.Context(), Door{Check: check, Before: func(c Change) error {
			steps = append(steps, c.String())
			return nil
		}})
		result, err := ApplyOrPredict(context.WithoutCancel(ctx), Rename("a", "b"), step("applied"), step("predicted"))
		if got := strings.Join(steps, ", "); got != want || result != 2 || err != nil {
			t.Errorf("check=%t: %s, then %d and %v", check, got, result, err)
		}
	}
}

func TestApply(t *testing.T) {
	full := errors.New("no room to save the old file")
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for _, c := range []struct {
		name    string
		ctx     context.Context
		applied bool
		err     error
	}{
		{"no door", t.Context(), true, nil},
		{"cancelled", cancelled, true, nil},
		{"check mode", Through(t.Context(), Door{Check: true}), false, nil},
		{"stopped", Through(t.Context(), Door{Before: func(Change) error { return full }}), false, full},
	} {
		applied := false
		err := Apply(c.ctx, Remove("f"), func() error {
			applied = true
			return nil
		})
		if applied != c.applied || !errors.Is(err, c.err) {
			t.Errorf("%s: applied=%t, error %v", c.name, applied, err)
		}
	}
}
