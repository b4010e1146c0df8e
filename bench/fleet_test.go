//go:build realhosts

package bench

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/remote/sshtest"
)

func TestMain(m *testing.M) { os.Exit(sshtest.Isolate(m)) }

const (
	webTier   = "../examples/web-tier/site.yml"
	nodeSetup = "../examples/node-setup/site.yml"
)

// workload returns the playbook that BENCH_PLAYBOOK names, or else the example.
func workload(example string) string { return cmp.Or(os.Getenv("BENCH_PLAYBOOK"), example) }

// controlPlanes is how many hosts are in the group control_plane.
const controlPlanes = 3

// fleet is an inventory of SSH servers on loopback.
type fleet struct {
	user, dir string
	env       []string
}

// newFleet lists the targets, of which several may be one server.
func newFleet(b *testing.B, targets []remote.Target) *fleet {
	f := &fleet{user: sshtest.AddUser(b, sshtest.User{}), dir: sshtest.PublicDir(b)}
	var inventory strings.Builder
	for i, t := range targets {
		fmt.Fprintf(&inventory, "[%s]\nhost%d ansible_host=%s ansible_port=%d ansible_private_key_file=%s ansible_ssh_common_args=%q\n",
			map[bool]string{true: "balancers", false: "apps"}[i == 0], i, t.Address, t.Port, t.KeyFile, t.SSHArgs)
		if i < controlPlanes {
			fmt.Fprintf(&inventory, "[control_plane]\nhost%d\n", i)
		}
	}
	fmt.Fprintf(&inventory, "[all:vars]\nansible_user=%s\nansible_python_interpreter=/usr/bin/python3\n", f.user)
	inventory.WriteString("node_root={{ scratch }}/{{ inventory_hostname }}\n")
	sshtest.WriteFile(b, filepath.Join(f.dir, "hosts.ini"), inventory.String())
	// These are the fastest settings that Ansible's manual offers.
	f.env = append(os.Environ(), "ANSIBLE_INVENTORY="+filepath.Join(f.dir, "hosts.ini"), "ANSIBLE_PIPELINING=true", "ANSIBLE_FORKS=50",
		"XDG_STATE_HOME="+f.dir, "XDG_CONFIG_HOME="+f.dir,
		"ANSIBLE_TIMEOUT=120", "ANSIBLE_SSH_ARGS=-o ControlMaster=auto -o ControlPersist=10m", "ANSIBLE_SSH_CONTROL_PATH_DIR="+f.dir,
		"LC_ALL=C.UTF-8")
	return f
}

// contender is a program that takes ansible-playbook's arguments.
type contender struct {
	name    string
	command []string
	env     []string
}

func slipway(flags ...string) contender {
	return contender{name: "Slipway", command: append([]string{"../bin/slipway", "play"}, flags...)}
}

// play runs a playbook once, and returns its time, its peak memory in MiB and its recap.
func (f *fleet) play(b *testing.B, c contender, playbook, scratch string) (elapsed time.Duration, peak int, recap string) {
	var output strings.Builder
	cmd := exec.Command(c.command[0], append(c.command[1:], playbook, "-e", "scratch=/home/"+f.user+"/"+scratch)...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(f.env, c.env...), &output, &output
	start := time.Now()
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for {
		select {
		case <-time.After(max(50*time.Millisecond, time.Since(start)/20)):
			peak = max(peak, treeMemory(strconv.Itoa(cmd.Process.Pid))>>10)
		case err := <-ended:
			if _, recap, _ = strings.Cut(output.String(), "PLAY RECAP"); err != nil {
				b.Fatalf("%s: %v\n%s", c.name, err, &output)
			}
			return time.Since(start), peak, recap
		}
	}
}

// treeMemory sums the proportional set size, in KiB, of a process and its descendants.
func treeMemory(pid string) (total int) {
	rollup, _ := os.ReadFile("/proc/" + pid + "/smaps_rollup") // it may have just exited
	if _, rest, ok := strings.Cut(string(rollup), "\nPss:"); ok {
		total, _ = strconv.Atoi(strings.Fields(rest)[0])
	}
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, path := range lists {
		children, _ := os.ReadFile(path)
		for child := range strings.FieldsSeq(string(children)) {
			total += treeMemory(child)
		}
	}
	return total
}

// median repeats a quick measurement up to five times, and takes a slow one once.
func median(measure func() time.Duration) time.Duration {
	var times []time.Duration
	for start := time.Now(); len(times) < 5 && time.Since(start) < 10*time.Second; {
		times = append(times, measure())
	}
	return middle(times)
}

func middle(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

// timeOf is the median time of a playbook.
func (f *fleet) timeOf(b *testing.B, c contender, playbook, scratch string) time.Duration {
	return median(func() time.Duration {
		elapsed, _, _ := f.play(b, c, playbook, scratch)
		return elapsed
	})
}

// newTable is printed when the benchmark ends.
func newTable(b *testing.B, header string) *tabwriter.Writer {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "\n"+header)
	b.Cleanup(func() { table.Flush() })
	return table
}
