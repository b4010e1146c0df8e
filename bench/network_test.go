//go:build realhosts

package bench

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/remote/sshtest"
)

// write makes a playbook of tasks.
func (f *fleet) write(b *testing.B, tasks string) string {
	path := filepath.Join(f.dir, "play.yml")
	sshtest.WriteFile(b, path, "- hosts: all\n  gather_facts: false\n  tasks:\n"+tasks)
	return path
}

// BenchmarkDelay counts round trips as the time that a delay adds, beyond what it adds to logging in.
func BenchmarkDelay(b *testing.B) {
	const roundTrip, count = 50 * time.Millisecond, 40
	const ping = "  - ping:\n"
	const line = `  - lineinfile: {path: "{{ scratch }}", line: "{{ item | default(0) }}", create: true}` + "\n"
	const command, loop = "  - command: /bin/true\n", "    loop: '{{ range(40) | list }}'\n"
	server := sshtest.Start(b, sshtest.Options{Config: "UsePAM no"})
	near := newFleet(b, []remote.Target{sshtest.NewRelay(b, server).Route(server.Target())})
	far := newFleet(b, []remote.Target{sshtest.NewSlowRelay(b, server, roundTrip).Route(server.Target())})
	trips := func(tasks string, flags ...string) float64 {
		added := far.timeOf(b, slipway(flags...), far.write(b, tasks), "lines") - near.timeOf(b, slipway(flags...), near.write(b, tasks), "lines")
		return float64(added) / float64(roundTrip)
	}
	table, login := newTable(b, "with 50 ms of delay\tround trips"), trips(ping)
	fmt.Fprintf(table, "logging in, one task, and leaving\t%.1f\n", login)
	fmt.Fprintf(table, "%d more tasks\t%.1f\n", count, trips(ping+strings.Repeat(line+command, count/2))-login)
	fmt.Fprintf(table, "a loop of %d lines\t%.1f\n", count, trips(ping+line+loop)-login)
	fmt.Fprintf(table, "a loop of %d commands\t%.1f\n", count, trips(ping+command+loop)-login)
	fmt.Fprintf(table, "the same with --no-record\t%.1f\n", trips(ping+command+loop, "--no-record")-login)

	nearFew := newFleet(b, slices.Repeat([]remote.Target{sshtest.NewRelay(b, server).Route(server.Target())}, controlPlanes))
	farFew := newFleet(b, slices.Repeat([]remote.Target{sshtest.NewSlowRelay(b, server, roundTrip).Route(server.Target())}, controlPlanes))
	for _, choice := range []string{"", "never"} {
		c := slipway()
		c.env = []string{"SLIPWAY_LOOK_AHEAD=" + choice}
		added := farFew.timeOf(b, c, workload(nodeSetup), "nodes") - nearFew.timeOf(b, c, workload(nodeSetup), "nodes")
		fmt.Fprintf(table, "a converged playbook, with %s\t%.1f\n", c.env[0], float64(added)/float64(roundTrip))
	}
}

// BenchmarkManyFiles copies folders of small files.
func BenchmarkManyFiles(b *testing.B) {
	f := newFleet(b, []remote.Target{sshtest.Start(b, sshtest.Options{Config: "UsePAM no"}).Target()})
	f.play(b, slipway(), f.write(b, "  - ping:\n"), "") // places the agent
	table := newTable(b, "files of 1 KiB\tfirst copy\tconverged\tcontroller memory")
	for _, count := range []int{2000, 20000} {
		name := strconv.Itoa(count)
		for i := range count {
			folder := filepath.Join(f.dir, name, strconv.Itoa(i/100))
			if err := os.MkdirAll(folder, 0o755); err != nil {
				b.Fatal(err)
			}
			sshtest.WriteFile(b, filepath.Join(folder, strconv.Itoa(i)), fmt.Sprintf("%1024d", i))
		}
		playbook := f.write(b, "  - copy: {src: '"+name+"', dest: '{{ scratch }}'}\n")
		first, peak, _ := f.play(b, slipway(), playbook, "many")
		sshtest.Shell(b, `diff -r "$1" "$2"`, filepath.Join(f.dir, name), filepath.Join("/home", f.user, "many", name))
		fmt.Fprintf(table, "%d\t%.2f s\t%.2f s\t%d MiB\n", count, first.Seconds(), f.timeOf(b, slipway(), playbook, "many").Seconds(), peak)
	}
}

func BenchmarkCopy(b *testing.B) {
	server := sshtest.Start(b, sshtest.Options{Config: "UsePAM no\nSubsystem sftp internal-sftp"})
	f := newFleet(b, []remote.Target{server.Target()})
	source, dest := filepath.Join(f.dir, "large"), "/home/"+f.user+"/large"
	file, err := os.Create(source)
	if err == nil {
		_, err = io.CopyN(file, rand.NewChaCha8([32]byte{}), 1<<30)
		file.Close()
	}
	if err != nil {
		b.Fatal(err)
	}
	f.play(b, slipway(), f.write(b, "  - ping:\n"), "large") // places the agent
	playbook, peak := f.write(b, "  - copy: {src: large, dest: '{{ scratch }}'}\n"), 0
	scp := func() {
		port, to := strconv.Itoa(server.Port), f.user+"@"+server.Address+":large"
		command := exec.Command("scp", "-F", server.ConfigFile, "-i", server.KeyFile, "-P", port, source, to)
		if output, err := command.CombinedOutput(); err != nil {
			b.Fatalf("%v: %s", err, output)
		}
	}
	checked := func(transfer func()) time.Duration {
		start := time.Now()
		transfer()
		elapsed := time.Since(start)
		sshtest.Shell(b, `cmp "$1" "$2" && rm "$2"`, source, dest)
		return elapsed
	}
	// They take turns, since what a page of memory costs depends on how lately a virtual machine has used it.
	var ourTimes, theirTimes []time.Duration
	for range 7 {
		ourTimes = append(ourTimes, checked(func() { _, peak, _ = f.play(b, slipway(), playbook, "large") }))
		theirTimes = append(theirTimes, checked(scp))
	}
	ours, theirs := middle(ourTimes), middle(theirTimes)
	table := newTable(b, "1 GiB\ttime\tshare of scp's rate\tcontroller memory")
	fmt.Fprintf(table, "Slipway\t%.2f s\t%.0f%%\t%d MiB\nscp\t%.2f s\t\t\n", ours.Seconds(), 100*float64(theirs)/float64(ours), peak, theirs.Seconds())
}
