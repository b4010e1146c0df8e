//go:build lab

package lab_test

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/slipway-project/slipway/internal/lab"
	"github.com/slipway-project/slipway/internal/lab/labtest"
)

// footprint lists the machine's links and mounts, and the control groups, processes and folders of labs.
func footprint(t *testing.T) []string {
	var items []string
	links, err := net.Interfaces()
	must(t, err)
	for _, link := range links {
		items = append(items, "link "+link.Name)
	}
	mounts, err := os.ReadFile("/proc/self/mounts")
	must(t, err)
	items = slices.AppendSeq(items, strings.Lines(string(mounts)))
	must(t, filepath.WalkDir("/sys/fs/cgroup", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && strings.Contains(entry.Name(), "slipway") {
			items = append(items, path)
			return fs.SkipDir
		}
		return nil
	}))
	processes, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range processes {
		if line, _ := os.ReadFile(path); strings.HasPrefix(string(line), "slipway\x00lab-helper") {
			items = append(items, path+" "+string(line))
		}
	}
	folders, _ := filepath.Glob(lab.DefaultStore().Dir + "/labs/*")
	return append(items, folders...)
}

// notOthers leaves out what belongs to labs that are not this test program's, as those may come and go.
func notOthers(items []string) []string {
	store := lab.DefaultStore()
	names, _ := store.Names()
	for _, name := range names {
		if other, err := store.Open(name); err == nil && !strings.Contains(name, fmt.Sprint("-", os.Getpid(), "-")) {
			items = slices.DeleteFunc(items, func(item string) bool {
				return strings.Contains(item, other.ID) || strings.Contains(item, "/labs/"+name)
			})
		}
	}
	return items
}

func TestDownRemovesAllOfALabAndNothingElse(t *testing.T) {
	began := time.Now()
	bystander := labtest.Up(t, 1, lab.Settings{})
	self, err := os.Executable()
	must(t, err)
	name, before := labtest.Name(t), notOthers(footprint(t))
	random, whole := rand.New(rand.NewPCG(1, 2)), time.Since(began)
	// command runs to its end, or is killed within about the time that it needs, and more often early.
	command := func(verb string, kill bool) {
		cmd := exec.Command(self, verb, name)
		cmd.Stdout = t.Output()
		must(t, cmd.Start())
		if began := time.Now(); !kill {
			must(t, cmd.Wait())
			whole = max(time.Since(began), map[string]time.Duration{"down": whole}[verb])
			return
		}
		time.Sleep(time.Duration(random.Float64()*float64(whole)) >> random.IntN(6))
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	for round := range 20 {
		command("up", round%4 != 0)
		switch round % 4 {
		case 0:
			expect(t, "a lab shows in the footprint", len(notOthers(footprint(t))) >= len(before)+6, true)
			command("down", true)
		case 1:
			command("up", false) // which finishes what was begun
		case 2:
			killKeepers(t, name)
		}
		command("down", false)
		if after := notOthers(footprint(t)); !slices.Equal(after, before) {
			t.Fatalf("after round %d:\n%q\nbefore:\n%q", round, after, before)
		}
	}
	expect(t, "the other lab", bystander.Run(t, "node1", "hostname"), "node1")
}

func killKeepers(t *testing.T, name string) {
	for _, item := range footprint(t) {
		var pid int
		if _, err := fmt.Sscanf(item, "/proc/%d/", &pid); err == nil && strings.Contains(item, "/labs/"+name+"/") {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}
}

// apart runs the calling test again, in mount and network namespaces of its own, and reports whether this is that run.
func apart(t *testing.T) bool {
	const variable = "LAB_TEST_APART"
	if os.Getenv(variable) != "" {
		return true
	}
	labtest.Up(t, 1, lab.Settings{}) // so that the image is built while there is a network
	self, err := os.Executable()
	must(t, err)
	cmd := exec.Command(self, "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), variable+"=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS | syscall.CLONE_NEWNET}
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
	return false
}

func shell(t *testing.T, script string) string {
	t.Helper()
	output, err := exec.Command("sh", "-ec", script).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}

func TestOnlyAnOnlineLabGetsOut(t *testing.T) {
	if !apart(t) {
		return
	}
	// The "outside" is one more namespace of the test's, which knows the way back to the offline lab alone.
	shell(t, `mount -t tmpfs tmpfs /run; ip netns add outside; echo 0 >/proc/sys/net/ipv4/ip_forward
		ip link add way-out type veth peer name way-in netns outside
		ip addr add 203.0.113.1/24 dev way-out; ip link set way-out up
		ip -n outside addr add 203.0.113.2/24 dev way-in; ip -n outside link set way-in up`)
	store := lab.DefaultStore()
	_, err := store.Up(t.Context(), labtest.Name(t), lab.Settings{Online: true}, nil)
	expectError(t, err, "sysctl net.ipv4.ip_forward=1")
	_, err = store.Up(t.Context(), labtest.Name(t), lab.Settings{Subnet: netip.MustParsePrefix("203.0.113.128/25")}, nil)
	expectError(t, err, "is in use", "the link way-out")

	shell(t, "echo 1 >/proc/sys/net/ipv4/ip_forward")
	offline, online := labtest.Up(t, 1, lab.Settings{}), labtest.Up(t, 1, lab.Settings{Online: true})
	shell(t, fmt.Sprint("ip -n outside route add ", offline.Subnet, " via 203.0.113.1"))
	const ping = "ping -c 1 -W 1 203.0.113.2 >/dev/null && echo out || echo in"
	expect(t, "online", online.Run(t, "node1", ping), "out")
	expect(t, "offline", offline.Run(t, "node1", ping), "in")
	expect(t, "offline, with a route through the machine",
		offline.Run(t, "node1", fmt.Sprint("ip route replace default via ", offline.MachineAddress(), "; ", ping)), "in")
	must(t, store.Down(t.Context(), online.Name))
	expect(t, "firewall tables left", shell(t, "nft list tables"), "")
}

func TestLabOutlivesARestartOfTheMachine(t *testing.T) {
	if !apart(t) {
		return
	}
	l := labtest.Up(t, 1, lab.Settings{})
	l.Run(t, "node1", "touch /root/mark")
	killKeepers(t, l.Name)
	eventually(t, "the host is off", func() bool { return !l.Running(l.Hosts[0]) })
	must(t, l.Group.Remove())
	shell(t, fmt.Sprintf("ip link del slip%s; umount '%s/switch'", l.ID, filepath.Dir(l.KeyFile())))
	_, err := l.NewRedirector()
	expectError(t, err, "is not running", "slipway lab start")
	must(t, l.Store.Start(t.Context(), l.Name))
	expect(t, "files", l.Run(t, "node1", "ls /root"), "mark")
}

func TestWhatTheMachineLacksIsNamed(t *testing.T) {
	if !apart(t) {
		return
	}
	store := lab.Store{Dir: t.TempDir()}
	shell(t, "mount -t tmpfs -o size=100m tmpfs "+store.Dir)
	t.Cleanup(func() { must(t, syscall.Unmount(store.Dir, 0)) })
	for hosts, phrase := range map[int]string{1: "700 MiB are needed", 5: "160 MiB are needed", 300: "room for 244 hosts"} {
		_, err := store.Up(t.Context(), "full", lab.Settings{}, lab.NumberedHosts(hosts))
		expectError(t, err, phrase)
	}

	shell(t, "mount -o remount,size=2g "+store.Dir)
	t.Setenv("SLIPWAY_LAB_MIRROR", "http://127.0.0.1:1/debian")
	_, err := store.Up(t.Context(), "unbuilt", lab.Settings{}, nil)
	expectError(t, err, "cannot build the lab's image", "SLIPWAY_LAB_MIRROR")
	expect(t, "left in the store", shell(t, "find "+store.Dir+" -mindepth 2"), "")

	self, err := os.Executable()
	must(t, err)
	copied := filepath.Join(t.TempDir(), "program")
	shell(t, fmt.Sprintf("cp %s %s; chmod 755 %s", self, copied, filepath.Dir(filepath.Dir(copied))))
	unprivileged := exec.Command(copied, "up", "any")
	unprivileged.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	output, _ := unprivileged.Output()
	expect(t, string(output), strings.Contains(string(output), "needs root") && strings.Contains(string(output), "sudo"), true)

	t.Setenv("PATH", t.TempDir())
	_, err = store.Up(t.Context(), "unbuilt", lab.Settings{}, nil)
	expectError(t, err, "needs debootstrap", "apt-get install")
}
