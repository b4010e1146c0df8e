package engine

import (
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// Hosts connect in any order, and some need no slot at all.
func TestTurnsKeepTheirOrderAndTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		random, pace := rand.New(rand.NewPCG(1, 5)), NewPace(3)
		var hosts sync.WaitGroup
		var mu sync.Mutex
		var inside, most int
		began := make([]time.Time, 0, 40)
		for i, turn := range pace.Queue(60) {
			connecting, working := time.Duration(random.IntN(50))*time.Millisecond, time.Duration(1+random.IntN(9))*time.Second
			if i%3 == 0 {
				hosts.Go(func() { time.Sleep(connecting); turn.End() })
				continue
			}
			began = append(began, time.Time{})
			own := &began[len(began)-1]
			hosts.Go(func() {
				defer turn.End()
				time.Sleep(connecting)
				if err := turn.Take(t.Context()); err != nil {
					t.Error(err)
				}
				mu.Lock()
				inside++
				most, *own = max(most, inside), time.Now()
				mu.Unlock()
				time.Sleep(working)
				mu.Lock()
				defer mu.Unlock()
				inside--
			})
		}
		hosts.Wait()
		if most != 3 || !slices.IsSortedFunc(began, time.Time.Compare) {
			t.Errorf("%d hosts worked at once, and they began at %v", most, began)
		}
		if span := began[len(began)-1].Sub(began[0]); (pace.Delay() - span).Abs() > time.Second {
			t.Errorf("hosts were held back for %s, and the pace says %s", span, pace.Delay())
		}
	})
}
