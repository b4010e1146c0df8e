//go:build cluster

package live

import (
	"os"
	"testing"
	"time"

	"github.com/slipway-project/slipway/internal/cluster/standin"
	"github.com/slipway-project/slipway/internal/lab"
)

// BenchmarkUp is the README's tour on five fresh hosts, and then the same without Traefik. If SLIPWAY_TEST_EARLIER
// names an earlier release, which needs its own lab bundle, that does the same first.
func BenchmarkUp(b *testing.B) {
	for _, name := range []string{"tour", "bare"} {
		b.Run(name, func(b *testing.B) {
			s := newSite(b, 5, lab.Settings{})
			if name == "bare" {
				s.describe(standin.Kubernetes, []int{1, 2, 3}, []int{4, 5}, "")
			}
			earlier, before := s, 0.0
			if earlier.program = os.Getenv("SLIPWAY_TEST_EARLIER"); earlier.program != "" {
				before = earlier.timeUp()
				b.ReportMetric(before, "s/earlier-fresh")
				b.ReportMetric(earlier.timeUp(), "s/earlier-converged")
				s.power(s.lab.Store.Reset)
			}
			fresh := s.timeUp()
			b.ReportMetric(fresh, "s/fresh")
			b.ReportMetric(s.timeUp(), "s/converged")
			if before > 0 {
				b.ReportMetric(fresh/before, "fresh/earlier")
			}
			s.expectSettled("node1 node2 node3 node4 node5")
		})
	}
}

func (s site) timeUp() (seconds float64) {
	began := time.Now()
	s.cluster("up")
	return time.Since(began).Seconds()
}
