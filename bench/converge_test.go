//go:build realhosts

package bench

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/slipway-project/slipway/internal/remote/sshtest"
)

func TestMain(m *testing.M) { os.Exit(sshtest.Isolate(m)) }

// fleet is real SSH servers on loopback, and an inventory of them.
type fleet struct {
	hosts     []*sshtest.Host
	user, dir string
	env       []string
}

func startFleet(b *testing.B, size int) *fleet {
	f := &fleet{user: sshtest.AddUser(b, sshtest.User{}), dir: sshtest.PublicDir(b)}
	var inventory strings.Builder
	for i := range size {
		host := sshtest.Start(b, sshtest.Options{Config: "UsePAM no"})
		f.hosts = append(f.hosts, host)
		fmt.Fprintf(&inventory, "[%s]\nhost%d ansible_host=%s ansible_port=%d ansible_private_key_file=%s ansible_ssh_common_args='%s'\n",
			map[bool]string{true: "balancers", false: "apps"}[i == 0], i, host.Address, host.Port, host.KeyFile, host.SSHArgs())
	}
	fmt.Fprintf(&inventory, "[all:vars]\nansible_user=%s\nansible_python_interpreter=/usr/bin/python3\n", f.user)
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

// peers finds the programs in BENCH_PEERS, or else the ansible-playbook on PATH, and Debian's Mitogen.
func peers() (found []contender) {
	const debianAnsible, mitogen = "/usr/bin/ansible-playbook", "/usr/lib/python3/dist-packages/ansible_mitogen/plugins/strategy"
	for program := range strings.FieldsSeq(cmp.Or(os.Getenv("BENCH_PEERS"), "ansible-playbook")) {
		about, err := exec.Command(program, "--version").Output()
		if version := regexp.MustCompile(`core [\d.]+`).Find(about); err == nil && !strings.Contains(string(about), "slipway") {
			found = append(found, contender{name: "ansible-" + string(version), command: []string{program}})
		}
	}
	if _, err := os.Stat(mitogen); err == nil {
		found = append(found, contender{"Mitogen", []string{debianAnsible}, []string{"ANSIBLE_STRATEGY=mitogen_linear", "ANSIBLE_STRATEGY_PLUGINS=" + mitogen}})
	}
	return found
}

// play runs the workload once, and returns its time, its peak memory in MiB and its recap.
func (f *fleet) play(b *testing.B, c contender, scratch string) (elapsed time.Duration, peak int, recap string) {
	var output strings.Builder
	cmd := exec.Command(c.command[0], append(c.command[1:], "../examples/web-tier/site.yml", "-e", "scratch="+scratch)...)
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
	stats, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range stats {
		stat, _ := os.ReadFile(path)
		if fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:])); len(fields) > 1 && fields[1] == pid {
			total += treeMemory(filepath.Base(filepath.Dir(path)))
		}
	}
	return total
}

// floor times "ssh HOST true" on every host at once, with the cheapest key exchange.
func (f *fleet) floor(b *testing.B) time.Duration {
	start := time.Now()
	var clients []*exec.Cmd
	for _, host := range f.hosts {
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

// median repeats a quick measurement up to five times, and takes a slow one once.
func median(measure func() time.Duration) time.Duration {
	var times []time.Duration
	for start := time.Now(); len(times) < 5 && time.Since(start) < 10*time.Second; {
		times = append(times, measure())
	}
	slices.Sort(times)
	return times[len(times)/2]
}

func BenchmarkConverge(b *testing.B) {
	size, err := strconv.Atoi(cmp.Or(os.Getenv("BENCH_HOSTS"), "20"))
	if err != nil || size < 2 {
		b.Fatal("BENCH_HOSTS must be a number of at least 2")
	}
	f := startFleet(b, size)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintf(table, "\n%d hosts\tfirst run\tconverged run\tto Slipway's\tcontroller memory\n", size)
	var ours time.Duration
	var ourRecap string
	for i, c := range append([]contender{{name: "Slipway", command: []string{"../bin/slipway", "play"}}}, peers()...) {
		scratch := fmt.Sprintf("/home/%s/%d", f.user, i)
		first, peak, recap := f.play(b, c, scratch)
		converged := median(func() time.Duration {
			elapsed, _, _ := f.play(b, c, scratch)
			return elapsed
		})
		if i == 0 {
			ours, ourRecap = converged, recap
		} else if recap != ourRecap {
			b.Errorf("%s did other work than Slipway:%s\nagainst%s", c.name, recap, ourRecap)
		}
		fmt.Fprintf(table, "%s\t%.2f s\t%.2f s\t%.1f\t%d MiB\n", c.name, first.Seconds(), converged.Seconds(), float64(converged)/float64(ours), peak)
	}
	floor := median(func() time.Duration { return f.floor(b) })
	fmt.Fprintf(table, "ssh HOST true\t\t%.2f s\t%.1f\t\n", floor.Seconds(), float64(floor)/float64(ours))
	if err := table.Flush(); err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(float64(ours), "ns/op")
}
