package reclass

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"text/tabwriter"
	"time"
)

var addressPattern = regexp.MustCompile(`\d+\.\d+\.\d+\.\d+`)

// grow returns a model with the same classes and so many nodes: its own in turn, each copy with
// another name and other addresses, so that no two resolve alike.
func grow(b *testing.B, model string, count int) string {
	var originals []string
	err := filepath.WalkDir(model+"/nodes", func(path string, _ fs.DirEntry, err error) error {
		if data, unread := os.ReadFile(path); unread == nil && strings.HasSuffix(path, ".yml") {
			originals = append(originals, string(data))
		}
		return err
	})
	dir := b.TempDir()
	if err != nil || originals == nil || os.Symlink(model+"/classes", dir+"/classes") != nil || os.Mkdir(dir+"/nodes", 0o755) != nil {
		b.Fatalf("MODEL must name a folder with nodes and classes: %v", err)
	}
	for i := range count {
		text := addressPattern.ReplaceAllString(originals[i%len(originals)], fmt.Sprintf("10.0.%d.%d", i>>8, i&255))
		if err := os.WriteFile(fmt.Sprintf("%s/nodes/node%05d.example.yml", dir, i), []byte(text), 0o644); err != nil {
			b.Fatal(err)
		}
	}
	return dir
}

type cost struct {
	wall, cpu time.Duration
	mebibytes int64
}

// measure gives the run with the median time. The output is thrown away.
func measure(b *testing.B, runs int, argv ...string) cost {
	var costs []cost
	for range runs {
		var complaints strings.Builder
		command, start := exec.Command(argv[0], argv[1:]...), time.Now()
		command.Stderr = &complaints
		if err := command.Run(); err != nil {
			b.Fatalf("%s: %v\n%s", command, err, &complaints)
		}
		state := command.ProcessState
		peak := state.SysUsage().(*syscall.Rusage).Maxrss >> 10
		if runtime.GOOS == "darwin" {
			peak >>= 10
		}
		costs = append(costs, cost{time.Since(start), state.UserTime() + state.SystemTime(), peak})
	}
	slices.SortFunc(costs, func(x, y cost) int { return cmp.Compare(x.wall, y.wall) })
	return costs[len(costs)/2]
}

func BenchmarkNodes(b *testing.B) {
	const slipway, peerNodes = "../../bin/slipway", 100 // a thousand would take reclass minutes
	model := os.Getenv("MODEL")
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "\nCommand\tnodes\ttime\tCPU per node\treclass's to that\tmemory")
	var peerPerNode time.Duration
	row := func(name string, nodes int, c cost) {
		perNode := c.cpu / time.Duration(nodes)
		fmt.Fprintf(table, "%s\t%d\t%.2f s\t%.2f ms\t%.0f\t%d MiB\n", name, nodes, c.wall.Seconds(),
			perNode.Seconds()*1000, float64(peerPerNode)/float64(perNode), c.mebibytes)
	}
	if peer := os.Getenv("BENCH_RECLASS"); peer != "" {
		c := measure(b, 1, peer, "-b", grow(b, model, peerNodes), "-o", "json", "--inventory")
		peerPerNode = c.cpu / peerNodes
		row("reclass --inventory", peerNodes, c)
	}
	for _, nodes := range []int{1000, 10_000} {
		dir := grow(b, model, nodes)
		row("slipway reclass --inventory", nodes, measure(b, 3, slipway, "reclass", "-b", dir, "-o", "json", "--inventory"))
		row("slipway hosts '*'", nodes, measure(b, 3, slipway, "hosts", "-i", dir, "*"))
	}
	if err := table.Flush(); err != nil {
		b.Fatal(err)
	}
}
