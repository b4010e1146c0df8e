//go:build realhosts

package bench

import (
	"cmp"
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
	for _, size := range []int{100, 1000} {
		f := newFleet(b, slices.Repeat([]remote.Target{server.Target()}, size))
		first, peak, _ := f.play(b, slipway(), workload(webTier), "nodes")
		converged := f.timeOf(b, slipway(), workload(webTier), "nodes")
		ratio := float64(converged) / float64(cmp.Or(before, converged))
		fmt.Fprintf(table, "%d\t%.1f s\t%.1f s\t%.1f\t%d MiB\n", size, first.Seconds(), converged.Seconds(), ratio, peak)
		before = converged
	}
}

// BenchmarkHostvars has each of 1,000 real hosts render a template over the variables of all.
func BenchmarkHostvars(b *testing.B) {
	server := sshtest.Start(b, sshtest.Options{Config: "UsePAM no"})
	f := newFleet(b, slices.Repeat([]remote.Target{server.Target()}, 1000))
	f.play(b, slipway(), "testdata/hostvars.yml", "nodes")
	converged, peak, _ := f.play(b, slipway(), "testdata/hostvars.yml", "nodes")
	fmt.Fprintf(newTable(b, "real SSH hosts\tconverged run\tcontroller memory"), "1000\t%.1f s\t%d MiB\n", converged.Seconds(), peak)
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
	elapsed, peak, _ := f.play(b, slipway(), workload(webTier), "nodes")
	fmt.Fprintf(newTable(b, "in-process hosts\tfirst run\tcontroller memory"), "5000\t%.1f s\t%d MiB\n", elapsed.Seconds(), peak)
}
