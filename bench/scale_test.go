//go:build realhosts

package bench

import (
	"fmt"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/slipway-project/slipway/internal/dispatch"
	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/remote/sshtest"
	"github.com/slipway-project/slipway/internal/wire"
)

// BenchmarkScale gives each host a connection, a login and an agent of its own, from one sshd.
func BenchmarkScale(b *testing.B) {
	server := sshtest.Start(b, sshtest.Options{Config: "UsePAM no"})
	table := newTable(b, "real SSH hosts\tfirst run\tconverged run\tto the row before\tcontroller memory")
	var before time.Duration
	var f *fleet
	for _, row := range []struct {
		size           int
		playbook, note string
	}{{100, webTier, ""}, {1000, webTier, ""}, {1000, "testdata/hostvars.yml", ", each with a template over all"}} {
		if row.note == "" {
			f = newFleet(b, slices.Repeat([]remote.Target{server.Target()}, row.size))
		}
		first, firstPeak, _ := f.play(b, slipway(), row.playbook, "nodes")
		converged, peak, _ := f.play(b, slipway(), row.playbook, "nodes")
		if before == 0 {
			converged = f.timeOf(b, slipway(), row.playbook, "nodes")
			before = converged
		}
		fmt.Fprintf(table, "%d%s\t%.1f s\t%.1f s\t%.2f\t%d MiB\n", row.size, row.note, first.Seconds(), converged.Seconds(),
			float64(converged)/float64(before), max(firstPeak, peak))
		before = converged
	}
}

// BenchmarkLargest speaks real SSH to agents that all live in this process, since 5,000 sshd need more memory than most machines have.
func BenchmarkLargest(b *testing.B) {
	server := sshtest.StartWithoutShell(b, func(_ string, session io.ReadWriter) int {
		if _, err := (wire.Server{Handler: dispatch.NewHandler()}).Serve(b.Context(), session, session); err != nil && b.Context().Err() == nil {
			b.Error(err)
		}
		return 0
	})
	f := newFleet(b, slices.Repeat([]remote.Target{server.Target()}, 5000))
	elapsed, peak, _ := f.play(b, slipway(), webTier, "nodes")
	fmt.Fprintf(newTable(b, "in-process hosts\tfirst run\tcontroller memory"), "5000\t%.1f s\t%d MiB\n", elapsed.Seconds(), peak)
}
