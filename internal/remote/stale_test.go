package remote_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/wire"
)

func TestManyRequestsThatEachNeedANewAgentAllRun(t *testing.T) {
	pool, dir := newPool(t), t.TempDir()
	var callers sync.WaitGroup
	for range 30 {
		callers.Go(func() {
			if _, err := pool.Call(t.Context(), remote.Target{Local: true}, noBecome, &wire.Request{Op: "once", Dir: dir}); err != nil {
				t.Error(err)
			}
		})
	}
	callers.Wait()
}

func TestAgentsThatAreAlwaysStaleAreGivenUp(t *testing.T) {
	_, err := newPool(t).Call(t.Context(), remote.Target{Local: true}, noBecome, &wire.Request{Op: "stale"})
	if err == nil || !strings.Contains(err.Error(), "agents in a row") {
		t.Errorf("got %v", err)
	}
}
