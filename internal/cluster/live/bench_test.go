//go:build cluster

package live

import (
	"testing"
	"time"

	"github.com/slipway-project/slipway/internal/lab"
)

// BenchmarkUp is the README's tour: five fresh hosts, and the file that "init" would write.
func BenchmarkUp(b *testing.B) {
	s := newSite(b, 5, lab.Settings{})
	for _, unit := range []string{"s/fresh", "s/converged"} {
		began := time.Now()
		s.cluster("up")
		b.ReportMetric(time.Since(began).Seconds(), unit)
	}
	s.expectSettled("node1 node2 node3 node4 node5")
}
