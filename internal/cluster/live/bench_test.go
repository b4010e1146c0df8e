//go:build cluster

package live

import (
	"testing"
	"time"

	"github.com/slipway-project/slipway/internal/cluster/standin"
	"github.com/slipway-project/slipway/internal/lab"
)

// BenchmarkUp is the README's tour on five fresh hosts, and then the same without Traefik.
func BenchmarkUp(b *testing.B) {
	for _, name := range []string{"tour", "bare"} {
		b.Run(name, func(b *testing.B) {
			s := newSite(b, 5, lab.Settings{})
			if name == "bare" {
				s.describe(standin.Kubernetes, []int{1, 2, 3}, []int{4, 5}, "")
			}
			for _, unit := range []string{"s/fresh", "s/converged"} {
				began := time.Now()
				s.cluster("up")
				b.ReportMetric(time.Since(began).Seconds(), unit)
			}
			s.expectSettled("node1 node2 node3 node4 node5")
		})
	}
}
