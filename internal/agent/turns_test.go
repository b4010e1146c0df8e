package agent

import (
	"testing"
	"time"
)

func TestATurnIsOneAgentsUntilItIsReleasedOrExpires(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	var first, second Turns
	take := func(turns *Turns, subject, holder string, lease time.Duration) string {
		t.Helper()
		got, err := turns.Take(subject, holder, lease)
		if err != nil {
			t.Fatal(err)
		}
		return got
	}
	take(&first, "web", "a", time.Hour)
	first.Release("web", "b")
	if got := take(&second, "web", "b", time.Hour); got != "a" {
		t.Errorf("a turn that is taken went to %q", got)
	}
	if got := take(&second, "db", "b", time.Hour); got != "b" {
		t.Errorf("another subject went to %q", got)
	}
	first.Release("web", "a")
	if got := take(&second, "web", "b", time.Hour); got != "b" {
		t.Errorf("a released turn went to %q", got)
	}
	take(&second, "web", "b", time.Millisecond)
	for limit := time.Now().Add(time.Minute); take(&first, "web", "a", time.Hour) != "a"; time.Sleep(time.Millisecond) {
		if time.Now().After(limit) {
			t.Fatal("a turn outlived its lease")
		}
	}
}
