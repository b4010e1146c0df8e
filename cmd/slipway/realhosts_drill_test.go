//go:build realhosts

package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/slipway-project/slipway/internal/remote/sshtest"
)

// patience bounds every wait. It is reached only by a test that fails.
const patience = 2 * time.Minute

// drill is a site where something goes wrong with the host "faulty", while "sound" must finish.
// Each host has a folder of its own, in the variable dir.
type drill struct {
	*site
	faulty, sound *sshtest.Host
	relay         *sshtest.Relay // in front of faulty
}

// trouble shapes the faulty host.
type trouble struct {
	sshtest.Options
	// user defaults to the sound host's.
	user, vars string
}

// newDrill takes the same user in every test, so that the agent is placed only once.
func newDrill(t *testing.T, user string, trouble trouble) *drill {
	t.Parallel()
	d := &drill{site: newSite(t), sound: sshtest.Start(t, sshtest.Options{})}
	sshtest.Shell(t, `cd "$1"; mkdir -m 777 faulty sound`, d.dir)
	trouble.Setup = "cd " + d.dir + "\n" + trouble.Setup
	d.faulty = sshtest.Start(t, trouble.Options)
	d.relay = sshtest.NewRelay(t, d.faulty)
	route, relayed := d.relay.Route(d.faulty.Target()), *d.faulty
	relayed.Address, relayed.Port = route.Address, route.Port
	if trouble.user == "" {
		trouble.user = user
	}
	d.add("faulty", &relayed, trouble.user, fmt.Sprintf("dir=%s ansible_become=false ansible_ssh_args=%q %s", d.path("faulty"), route.SSHArgs, trouble.vars))
	d.add("sound", d.sound, user, "ansible_become=false dir="+d.path("sound"))
	sshtest.WriteFile(t, d.path("hosts"), d.inventory)
	return d
}

func (s *site) path(name string) string { return filepath.Join(s.dir, name) }

// read gives "" for a file that is missing.
func (s *site) read(name string) string {
	content, _ := os.ReadFile(s.path(name))
	return string(content)
}

func (s *site) expectFile(name, want string) {
	s.Helper()
	if got := s.read(name); got != want {
		s.Errorf("%s holds %d bytes, %.60q; want %d, %.60q", name, len(got), got, len(want), want)
	}
}

func (s *site) await(what string, happened func() bool) {
	s.Helper()
	for giveUp := time.Now().Add(patience); !happened(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(giveUp) {
			s.Fatal("waited in vain for", what)
		}
	}
}

// controller is a slipway that is running.
type controller struct {
	*site
	cmd    *exec.Cmd
	output bytes.Buffer
}

// start runs a line of shell, so that a test can set limits in it.
func (s *site) start(line string) *controller {
	s.Helper()
	c := &controller{site: s, cmd: exec.Command("/bin/sh", "-ec", line)}
	c.cmd.Dir, c.cmd.Stdout, c.cmd.Stderr, c.cmd.WaitDelay = s.dir, &c.output, &c.output, time.Second
	if err := c.cmd.Start(); err != nil {
		s.Fatal(err)
	}
	s.Cleanup(func() { _ = c.cmd.Process.Kill() })
	return c
}

func (s *site) writePlay(tasks string) {
	sshtest.WriteFile(s, s.path("site.yml"), "- hosts: all\n  gather_facts: false\n  tasks:"+tasks+
		"\n  - copy: {dest: '{{ dir }}/finished', content: 'yes'}\n")
}

const playLine = "exec slipway play -i hosts site.yml"

func (s *site) startPlay(tasks string) *controller {
	s.writePlay(tasks)
	return s.start(playLine)
}

// ends waits for the controller, and expects an exit code and a match for each pattern.
func (c *controller) ends(exitCode int, patterns ...string) string {
	c.Helper()
	defer time.AfterFunc(patience, func() { _ = c.cmd.Process.Kill() }).Stop()
	if _ = c.cmd.Wait(); c.cmd.ProcessState.ExitCode() != exitCode {
		c.Fatalf("want exit code %d, got %s:\n%.6000s", exitCode, c.cmd.ProcessState, &c.output)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).Match(c.output.Bytes()) {
			c.Fatalf("no match for %q in:\n%.6000s", pattern, &c.output)
		}
	}
	return c.output.String()
}

// aftermath checks which hosts got to the end of the play, and that nothing runs on either.
func (d *drill) aftermath(finished ...string) {
	d.Helper()
	for _, name := range []string{"faulty", "sound"} {
		if got := d.read(name+"/finished") == "yes"; got != slices.Contains(finished, name) {
			d.Errorf("%s finished: %v", name, got)
		}
	}
	d.await("the hosts' processes to end", func() bool { return len(processesOn(d.faulty))+len(processesOn(d.sound)) == 0 })
}

// processesOn finds what was started through a host's sshd, by the variable that sshd sets.
func processesOn(host *sshtest.Host) (pids []int) {
	files, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, file := range files {
		if environment, _ := os.ReadFile(file); bytes.Contains(environment, fmt.Appendf(nil, " %s %d\x00", host.Address, host.Port)) {
			pid, _ := strconv.Atoi(strings.Split(file, "/")[2])
			pids = append(pids, pid)
		}
	}
	return pids
}

// agent returns the process of the faulty host's agent, once all its threads are waiting.
func (d *drill) agent() (pid int) {
	d.Helper()
	d.await("the agent", func() bool {
		for _, pid = range processesOn(d.faulty) {
			if line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); bytes.HasSuffix(line, []byte("\x00agent\x00")) {
				threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/stat", pid))
				return !slices.ContainsFunc(threads, func(file string) bool {
					stat, _ := os.ReadFile(file)
					return !bytes.Contains(stat, []byte(") S "))
				})
			}
		}
		return false
	})
	return pid
}
