//go:build lab

package plantest

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"
)

// BenchmarkPlan compares a plan with a converged run, and a first run that keeps undo data with one that does not.
func BenchmarkPlan(b *testing.B) {
	const rounds, arguments = 15, " -i hosts -b node-setup/site.yml -e scratch=/srv/"
	p := newProject(b, 4)
	if err := os.CopyFS(p.dir+"/node-setup", os.DirFS("../../../examples/node-setup")); err != nil {
		b.Fatal(err)
	}
	p.expect(0, "play"+arguments+"converged")
	times := map[string][]time.Duration{}
	measure := func(name, noUndo, line string) {
		b.Setenv("SLIPWAY_NO_UNDO", noUndo)
		start := time.Now()
		p.expect(0, line)
		times[name] = append(times[name], time.Since(start))
	}
	for i := range rounds {
		measure("converged", "", "play"+arguments+"converged")
		measure("plan", "", "plan"+arguments+"converged")
		measure("first", "1", fmt.Sprint("play", arguments, "bare", i))
		measure("keeping", "", fmt.Sprint("play", arguments, "kept", i))
	}
	median := func(name string) float64 { return slices.Sorted(slices.Values(times[name]))[rounds/2].Seconds() }
	fmt.Printf("\nA converged run %.3f s, its plan %.3f s: %.2f times\n", median("converged"), median("plan"), median("plan")/median("converged"))
	fmt.Printf("A first run %.3f s, keeping undo data %.3f s: %.3f times\n", median("first"), median("keeping"), median("keeping")/median("first"))
}
