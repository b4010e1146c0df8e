package image

import (
	"errors"
	"strings"
	"testing"
)

func TestOnlyTheSameBuildIsWaitedFor(t *testing.T) {
	said, began, waited := make(chan string, 1), make(chan struct{}), make(chan error)
	cache := Cache{Dir: t.TempDir(), Progress: func(line string) { said <- line }}
	go func() {
		<-began
		_, err := cache.once(t.Context(), "slow", func(_, _ string) error { return errors.New("it was built twice") })
		waited <- err
	}()
	_, err := cache.once(t.Context(), "slow", func(_, _ string) error {
		close(began)
		if line := <-said; !strings.Contains(line, "waiting for another command") {
			t.Errorf("the other said %q", line)
		}
		_, err := cache.once(t.Context(), "other", func(_, _ string) error { return nil })
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	if err := <-waited; err != nil {
		t.Error(err)
	}
}
