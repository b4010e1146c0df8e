//go:build realhosts

package bench

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/remote/sshtest"
)

// peers finds the programs in BENCH_PEERS, or else the ansible-playbook on PATH, and Debian's Mitogen.
func peers(b *testing.B) (found []contender) {
	const debianAnsible, mitogen = "/usr/bin/ansible-playbook", "/usr/lib/python3/dist-packages/ansible_mitogen/plugins/strategy"
	for program := range strings.FieldsSeq(cmp.Or(os.Getenv("BENCH_PEERS"), "ansible-playbook")) {
		about, err := exec.Command(program, "--version").Output()
		if version := regexp.MustCompile(`core [\d.]+`).Find(about); err == nil && !strings.Contains(string(about), "slipway") {
			found = append(found, contender{name: "ansible-" + string(version), command: []string{program}})
		} else if os.Getenv("BENCH_PEERS") != "" {
			b.Fatalf("%s is not an ansible-playbook that runs: %v", program, err)
		}
	}
	if _, err := os.Stat(mitogen); err == nil {
		found = append(found, contender{"Mitogen", []string{debianAnsible}, []string{"ANSIBLE_STRATEGY=mitogen_linear", "ANSIBLE_STRATEGY_PLUGINS=" + mitogen}})
	}
	return found
}

// floor times "ssh HOST true" on every host at once, with the cheapest key exchange.
func (f *fleet) floor(b *testing.B, hosts []*sshtest.Host) time.Duration {
	start := time.Now()
	var clients []*exec.Cmd
	for _, host := range hosts {
		client := exec.Command("ssh", "-F", host.ConfigFile, "-o", "KexAlgorithms=curve25519-sha256", "-i", host.KeyFile,
			"-p", strconv.Itoa(host.Port), f.user+"@"+host.Address, "true")
		if err := client.Start(); err != nil {
			b.Fatal(err)
		}
		clients = append(clients, client)
	}
	for _, client := range clients {
		if err := client.Wait(); err != nil {
			b.Fatal(err)
		}
	}
	return time.Since(start)
}

// newHosts starts BENCH_HOSTS servers. They share a disk, so each gets a folder of its own for the agent.
func newHosts(b *testing.B) (*fleet, []*sshtest.Host) {
	size, err := strconv.Atoi(cmp.Or(os.Getenv("BENCH_HOSTS"), "20"))
	if err != nil || size < 2 {
		b.Fatal("BENCH_HOSTS must be a number of at least 2")
	}
	hosts, targets := make([]*sshtest.Host, size), make([]remote.Target, size)
	for i := range hosts {
		hosts[i] = sshtest.Start(b, sshtest.Options{Config: "UsePAM no"})
		targets[i] = hosts[i].Target()
	}
	f := newFleet(b, targets)
	sshtest.Shell(b, `echo 'ansible_remote_tmp=~/tmp-{{ inventory_hostname }}' >>"$1"`, filepath.Join(f.dir, "hosts.ini"))
	return f, hosts
}

func BenchmarkConverge(b *testing.B) {
	f, hosts := newHosts(b)
	table := newTable(b, fmt.Sprintf("%d hosts\tfirst run\tconverged run\tto Slipway's\tcontroller memory", len(hosts)))
	var ours time.Duration
	var ourRecap string
	for i, c := range append([]contender{slipway()}, peers(b)...) {
		first, peak, recap := f.play(b, c, workload(nodeSetup), strconv.Itoa(i))
		converged := f.timeOf(b, c, workload(nodeSetup), strconv.Itoa(i))
		if i == 0 {
			ours, ourRecap = converged, recap
		} else if recap != ourRecap {
			b.Errorf("%s did other work than Slipway:%s\nagainst%s", c.name, recap, ourRecap)
		}
		fmt.Fprintf(table, "%s\t%.2f s\t%.2f s\t%.1f\t%d MiB\n", c.name, first.Seconds(), converged.Seconds(), float64(converged)/float64(ours), peak)
	}
	floor := median(func() time.Duration { return f.floor(b, hosts) })
	fmt.Fprintf(table, "ssh HOST true\t\t%.2f s\t%.1f\t\n", floor.Seconds(), float64(floor)/float64(ours))
	unrecorded := f.timeOf(b, slipway("--no-record"), workload(nodeSetup), "0")
	fmt.Fprintf(table, "Slipway --no-record\t\t%.2f s\t%.2f\t\n", unrecorded.Seconds(), float64(unrecorded)/float64(ours))
	b.ReportMetric(float64(ours), "ns/op")
}
