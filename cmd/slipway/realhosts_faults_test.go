//go:build realhosts

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/slipway-project/slipway/internal/remote/sshtest"
	"github.com/slipway-project/slipway/internal/wire"
)

const (
	inDoubt     = "may or may not have run"
	unreachable = `fatal: \[faulty\]: UNREACHABLE!`
	failed      = `fatal: \[faulty\]: FAILED!`
	// impatient gives a silent host up after five seconds.
	impatient = "ansible_ssh_extra_args='-o ServerAliveInterval=1 -o ServerAliveCountMax=5'"
	// noteRun counts the times that it has run.
	noteRun = "\n  - shell: echo ran >>{{ dir }}/runs"
)

func TestFaults(t *testing.T) {
	user := sshtest.AddUser(t, sshtest.User{})
	warm := newSite(t)
	warm.add("h", sshtest.Start(t, sshtest.Options{}), user, "")
	warm.play("\n  - ping:\n", 0)

	for name, test := range map[string]func(*testing.T, string){
		"during a command": faultsDuringACommand, "during a copy": faultsDuringACopy, "cut during a loop": cutDuringALoop,
		"reboot between tasks": rebootBetweenTasks, "stopped agent": stoppedAgent, "killed controller": killedController,
		"full disk": fullDisk, "full disk in Salt": fullDiskInSalt, "odd logins": oddLogins, "two controllers": twoControllers,
		"few descriptors": fewDescriptors, "gigabytes of output": gigabytesOfOutput, "nonsense": nonsenseFromTheAgent,
		"jump host": crowdBehindAJumpHost,
	} {
		t.Run(name, func(t *testing.T) { test(t, user) })
	}
}

// blow is a fault that strikes while the host works. One with no message costs the run nothing.
type blow struct {
	strike   func(*drill)
	vars     string
	exitCode int
	message  string
}

func blows() map[string]blow {
	return map[string]blow{
		"cut":          {func(d *drill) { d.relay.Cut() }, "", 0, ""},
		"cut with ssh": {func(d *drill) { d.relay.Cut() }, "ansible_ssh_executable=/usr/bin/ssh", 0, ""},
		"hang":         {func(d *drill) { d.relay.Silence() }, impatient, 0, ""},
		"reboot":       {(*drill).reboot, "", 4, unreachable + ".*" + inDoubt},
		"killed agent": {(*drill).killAgent, "", 2, failed + ".*the agent stopped with exit code 137.*" + inDoubt},
	}
}

// survivors are the hosts that finish the play.
func (b blow) survivors() []string {
	if b.exitCode == 0 {
		return []string{"faulty", "sound"}
	}
	return []string{"sound"}
}

func (d *drill) killAgent() { _ = syscall.Kill(d.agent(), syscall.SIGKILL) }

// reboot gives no process the time to clean up or to say goodbye.
func (d *drill) reboot() {
	d.relay.Silence()
	for _, pid := range processesOn(d.faulty) {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
	d.relay.Cut()
}

// lingering is a command that notes its run, and on the faulty host then waits for a child, until it is let go.
func (d *drill) lingering() string {
	return fmt.Sprintf(`case "$SSH_CONNECTION" in *" %s "*) until [ -e %s ]; do sleep 0.05; done & echo ran >>%s; wait;; *) echo ran >>%s;; esac`,
		d.faulty.Address, d.path("go"), d.path("faulty/runs"), d.path("sound/runs"))
}

func (d *drill) letGo() { sshtest.WriteFile(d, d.path("go"), "") }

func (d *drill) awaitRuns(want string) {
	d.await("the command", func() bool { return d.read("faulty/runs") == want && d.read("sound/runs") != "" })
}

func faultsDuringACommand(t *testing.T, user string) {
	for name, b := range blows() {
		t.Run(name, func(t *testing.T) {
			d := newDrill(t, user, trouble{vars: b.vars + " ansible_ssh_retries=3"})
			c := d.startPlay("\n  - shell: '" + d.lingering() + "'")
			d.awaitRuns("ran\n")
			b.strike(d)
			if b.exitCode == 0 {
				d.letGo()
			}
			c.ends(b.exitCode, b.message)
			d.aftermath(b.survivors()...)
			d.expectFile("faulty/runs", "ran\n")
		})
	}
	for _, name := range []string{"cut", "killed agent"} {
		t.Run(name+" in Salt", func(t *testing.T) {
			d := newDrill(t, user, trouble{})
			sshtest.WriteFile(t, d.path("job.sls"), "job:\n  cmd.run:\n  - name: '"+d.lingering()+"'\n")
			c := d.start("exec slipway salt -i hosts --states . '*' state.apply job")
			d.awaitRuns("ran\n")
			blows()[name].strike(d)
			if name == "cut" {
				d.letGo()
				c.ends(0, `Summary for faulty\n-+\nSucceeded: 1`)
			} else {
				c.ends(1, inDoubt, `Summary for sound\n-+\nSucceeded: 1`)
			}
			d.aftermath()
			d.expectFile("faulty/runs", "ran\n")
		})
		t.Run(name+" in a step", func(t *testing.T) {
			d := newDrill(t, user, trouble{})
			step := "- {node_name: %s, retry: {count: 3, delay: 0}, cmd: '" + d.lingering() + "'}\n"
			sshtest.WriteFile(t, d.path("plan.yml"), fmt.Sprintf(step+step, "sound", "faulty"))
			c := d.start("exec slipway steps -i hosts plan.yml")
			d.awaitRuns("ran\n")
			blows()[name].strike(d)
			if name == "cut" {
				d.letGo()
				c.ends(0, "2 ok")
			} else {
				c.ends(2, inDoubt)
			}
			d.aftermath()
			d.expectFile("faulty/runs", "ran\n")
		})
	}
}

// writing reports whether a process on the faulty host has written part of a file in its folder.
func (d *drill) writing() bool {
	for _, pid := range processesOn(d.faulty) {
		files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
		for _, file := range files {
			name, _ := os.Readlink(file)
			info, err := os.Stat(file)
			if err == nil && filepath.Dir(name) == d.path("faulty") && filepath.Base(name) != "big" && info.Size() > 0 {
				return true
			}
		}
	}
	return false
}

const copyBig = "\n  - copy: {src: big, dest: '{{ dir }}/big'}"

func (d *drill) writeBig() string {
	big := strings.Repeat("0123456789abcde\n", 1<<18)
	sshtest.WriteFile(d, d.path("big"), big)
	return big
}

func faultsDuringACopy(t *testing.T, user string) {
	for name, b := range blows() {
		t.Run(name, func(t *testing.T) {
			d := newDrill(t, user, trouble{vars: b.vars})
			big := d.writeBig()
			sshtest.Shell(t, `printf old >"$1"; chown "$2:" "$1"`, d.path("faulty/big"), user)
			d.relay.StallAfter(int64(len(big) / 2))
			c := d.startPlay(copyBig)
			d.await("half of the file", d.writing)
			b.strike(d)
			d.relay.Flow()
			c.ends(b.exitCode, b.message)
			d.aftermath(b.survivors()...)
			d.expectFile("sound/big", big)
			if b.exitCode == 0 {
				d.expectFile("faulty/big", big)
				d.expect("big\nfinished\n", "ls", "-A", "faulty")
			} else {
				d.expectFile("faulty/big", "old")
				d.expect("big\n", "ls", "-A", "faulty")
			}
		})
	}
}

func cutDuringALoop(t *testing.T, user string) {
	d := newDrill(t, user, trouble{})
	c := d.startPlay("\n  - {shell: '{{ item }}', loop: ['echo first >>{{ dir }}/runs', '" + d.lingering() + "', 'echo last >>{{ dir }}/runs']}")
	d.awaitRuns("first\nran\n")
	d.relay.Cut()
	d.letGo()
	c.ends(0)
	d.aftermath("faulty", "sound")
	d.expectFile("sound/runs", "first\nran\nlast\n")
	d.expectFile("faulty/runs", "first\nran\nlast\n")
}

func rebootBetweenTasks(t *testing.T, user string) {
	d := newDrill(t, user, trouble{})
	c := d.startPlay(noteRun + `
  - {shell: "echo yes >ready; until [ -e rebooted ]; do sleep 0.05; done", delegate_to: localhost, run_once: true}
  - wait_for_connection:` + noteRun)
	d.await("the first task", func() bool { return d.read("ready") != "" })
	d.reboot()
	sshtest.WriteFile(t, d.path("rebooted"), "")
	c.ends(0)
	d.aftermath("faulty", "sound")
	d.expectFile("faulty/runs", "ran\nran\n")
}

// An agent that hangs while sshd answers looks like a slow task, so only the task's timeout ends it.
func stoppedAgent(t *testing.T, user string) {
	d := newDrill(t, user, trouble{})
	c := d.startPlay("\n  - ping:\n  - {timeout: \"{{ 6 if inventory_hostname == 'faulty' else 0 }}\", shell: '" + d.lingering() + "'}")
	d.awaitRuns("ran\n")
	agent := d.agent()
	_ = syscall.Kill(agent, syscall.SIGSTOP)
	c.ends(2, failed+".*expected time frame")
	_ = syscall.Kill(agent, syscall.SIGCONT)
	d.aftermath("sound")
	d.expectFile("faulty/runs", "ran\n")
}

func killedController(t *testing.T, user string) {
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM, syscall.SIGHUP} {
		t.Run(signal.String(), func(t *testing.T) {
			loner := sshtest.AddUser(t, sshtest.User{})
			d := newDrill(t, user, trouble{user: loner})
			c := d.startPlay("\n  - shell: '" + d.lingering() + "; echo ended >>{{ dir }}/runs'")
			d.awaitRuns("ran\n")
			_ = c.cmd.Process.Signal(signal)
			_ = c.cmd.Wait()
			resumed := d.start("exec slipway resume")
			d.letGo()
			resumed.ends(0)
			d.aftermath("faulty", "sound")
			d.expectFile("faulty/runs", "ran\nended\n")
			d.expect("", "sh", "-c", "find /var/tmp/slipway-$(id -u "+loner+") -name 'outcomes-*'")
		})
	}
}

func fullDisk(t *testing.T, user string) {
	d := newDrill(t, user, trouble{Options: sshtest.Options{Setup: "mount -t tmpfs -o size=64k,mode=777 tmpfs faulty"}})
	big := d.writeBig()
	d.startPlay(`
  - copy: {dest: '{{ dir }}/big', content: "old\n"}
  - {shell: "! cat /dev/zero >{{ dir }}/filler", when: inventory_hostname == 'faulty'}
  - ignore_errors: true
    block:
    - lineinfile: {path: '{{ dir }}/big', line: new}
    - blockinfile: {path: '{{ dir }}/big', block: new}
    - copy: {dest: '{{ dir }}/big', content: new, backup: true}
    - copy: {dest: '{{ dir }}/other', content: new}
    - copy: {src: big, dest: '{{ dir }}/big'}
  - {shell: "cd {{ dir }}; echo left: $(ls -A) $(cat big); false", when: inventory_hostname == 'faulty'}`).
		ends(2, `(?is)(no space left on device.*){5}`, `"stdout": "left: big filler old"`, `faulty +: .* ignored=5`)
	d.aftermath("sound")
	d.expectFile("sound/big", big)
}

// Salt writes in place where it cannot rename: here for want of an inode, and over a bind mount.
func fullDiskInSalt(t *testing.T, user string) {
	d := newDrill(t, user, trouble{Options: sshtest.Options{Setup: `mount -t tmpfs -o size=64k,nr_inodes=3,mode=777 tmpfs faulty
		printf old | tee faulty/big >faulty/bound; chown ` + user + `: faulty/*
		mkdir -m 777 roomy; touch roomy/big; mount --bind faulty/bound roomy/big`}})
	big := d.writeBig()
	sshtest.WriteFile(t, d.path("job.sls"), fmt.Sprintf(`{%% set dirs = ['faulty', 'roomy'] if grains.id == 'faulty' else ['sound'] %%}
{%% for dir in dirs %%}
%s/{{ dir }}/big: {file.managed: [source: 'salt://big', show_changes: false]}
{%% endfor %%}
`, d.dir))
	d.start("exec slipway salt -i hosts --states . '*' state.apply job").ends(1, `(?is)(no space left on device.*){2}`)
	d.start("exec slipway salt -i hosts faulty cmd.run \"cat $PWD/faulty/big $PWD/roomy/big\" --out=txt").ends(0, "^faulty: oldold\n$")
	d.aftermath()
	d.expectFile("sound/big", big)
}

func oddLogins(t *testing.T, user string) {
	chatty := sshtest.AddUser(t, sshtest.User{Shell: "/bin/bash"})
	sshtest.WriteFile(t, "/home/"+chatty+"/.bashrc", "seq 1000; echo warning >&2; printf 'no line break: '")
	home := func(option string) trouble {
		return trouble{Options: sshtest.Options{Setup: fmt.Sprintf("mount --bind /home/%s /home/%[1]s; mount -o remount,bind,%s /home/%[1]s", user, option)}}
	}
	readOnlyAndEmpty := trouble{Options: sshtest.Options{Setup: fmt.Sprintf("mount -t tmpfs -o ro,uid=$(id -u %s) tmpfs /home/%[1]s", user)}}
	for name, trouble := range map[string]trouble{
		"noexec home": home("noexec"), "read-only home": home("ro"), "read-only home with no agent": readOnlyAndEmpty,
		"banner and chatty profile": {Options: sshtest.Options{Config: "Banner /etc/passwd"}, user: chatty},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDrill(t, user, trouble)
			sshtest.WriteFile(t, d.path("script.sh"), "#!/bin/sh\nprintf script")
			d.startPlay(noteRun + `
  - {command: echo command, register: command}
  - {script: script.sh, register: script}
  - assert: {that: [command.stdout == 'command', command.stderr == '', script.stdout == 'script']}`).ends(0)
			d.aftermath("faulty", "sound")
			d.expectFile("faulty/runs", "ran\n")
		})
	}
}

// Both controllers place the agent, replace one file and add lines to another, all at once.
func twoControllers(t *testing.T, user string) {
	d := newDrill(t, user, trouble{user: sshtest.AddUser(t, sshtest.User{})})
	d.writePlay(`
  - shell: "touch {{ dir }}/{{ me }}; until [ -e {{ dir }}/a -a -e {{ dir }}/b ]; do sleep 0.01; done"
  - {lineinfile: {path: '{{ dir }}/lines', line: '{{ me }}{{ item }}', create: true}, loop: '{{ range(20) | list }}'}
  - {copy: {dest: '{{ dir }}/whole', content: '{{ me * (200000 + item) }}'}, loop: [2, 1, 0]}`)
	a, b := d.start(playLine+" -e me=a"), d.start(playLine+" -e me=b")
	a.ends(0)
	b.ends(0)
	d.aftermath("faulty", "sound")
	if lines := strings.Fields(d.read("faulty/lines")); len(lines) != 40 {
		t.Errorf("want 40 lines, got %q", lines)
	}
	if whole := d.read("faulty/whole"); whole != strings.Repeat("a", 200000) {
		d.expectFile("faulty/whole", strings.Repeat("b", 200000))
	}
	d.expect("a\nb\nfinished\nlines\nwhole\n", "ls", "-A", "faulty")
}

func fewDescriptors(t *testing.T, user string) {
	t.Run("on the host", func(t *testing.T) {
		d := newDrill(t, user, trouble{})
		d.startPlay(`
  - {shell: "prlimit --pid $PPID --nofile=8", when: inventory_hostname == 'faulty'}`+noteRun).
			ends(2, "(?i)"+failed+".*too many open files")
		d.aftermath("sound")
		d.expectFile("faulty/runs", "")
	})
	for client, c := range map[string]struct {
		vars         string
		limit, crowd int
	}{"built in": {"", 48, 45}, "ssh": {"ansible_ssh_executable=/usr/bin/ssh ansible_ssh_extra_args=-oKexAlgorithms=curve25519-sha256", 160, 30}} {
		t.Run("on the controller, "+client, func(t *testing.T) {
			d := newDrill(t, user, trouble{})
			d.add(fmt.Sprintf("h[1:%d]", c.crowd), d.sound, user, c.vars+" dir="+d.path("sound"))
			sshtest.WriteFile(t, d.path("hosts"), d.inventory)
			sshtest.WriteFile(t, d.path("name.j2"), "{{ inventory_hostname }}")
			sshtest.WriteFile(t, d.path("large"), strings.Repeat("x", 100<<10))
			d.writePlay(`
  - ping:
  - template: {src: name.j2, dest: '{{ dir }}/{{ inventory_hostname }}'}
  - copy: {src: large, dest: '{{ dir }}/{{ inventory_hostname }}'}`)
			output := d.start(fmt.Sprintf("ulimit -n %d; %s --limit 'h*'", c.limit, playLine)).ends(4, "too many open files", "ulimit -n")
			if fared := regexp.MustCompile(`: ok=4 |: ok=0 .* unreachable=1`).FindAllString(output, -1); len(fared) != c.crowd {
				t.Errorf("a host that was let in did not finish:\n%s", output)
			}
			d.aftermath("sound")
		})
	}
}

func gigabytesOfOutput(t *testing.T, user string) {
	for _, module := range []string{"shell", "raw"} {
		t.Run(module, func(t *testing.T) {
			d := newDrill(t, user, trouble{vars: "ansible_ssh_use_tty=false"})
			d.writePlay("\n  - " + module + ": echo ran >>{{ dir }}/runs; head -c {{ '2G' if inventory_hostname == 'faulty' else 0 }} /dev/zero")
			if output := d.start("ulimit -d 1048576; "+playLine).ends(2, failed+".*printed more than .* MiB"); len(output) > 1<<20 {
				t.Errorf("the message has %d bytes", len(output))
			}
			d.aftermath("sound")
			d.expectFile("faulty/runs", "ran\n")
		})
	}
}

func nonsenseFromTheAgent(t *testing.T, user string) {
	d := newDrill(t, user, trouble{Options: sshtest.Options{Setup: fmt.Sprintf(`
		printf '#!/bin/sh\necho %s; head -c 1 >/dev/null; echo asked >>%%s/faulty/runs; echo What a lovely day; cat >/dev/null\n' "$PWD" >impostor
		chmod 755 impostor; mount --bind impostor /var/tmp/slipway-$(id -u %s)/agent-*`, wire.Greeting, user)}})
	d.startPlay(noteRun).ends(2, failed+".*makes no sense.*"+inDoubt)
	d.aftermath("sound")
	d.expectFile("faulty/runs", "asked\n")
}

// The faulty host serves as a jump host, with sshd's default MaxStartups: it begins to drop at 10 handshakes.
func crowdBehindAJumpHost(t *testing.T, user string) {
	for name, route := range map[string]string{
		"ProxyJump":          "ProxyJump gate",
		"ProxyCommand":       "ProxyCommand ssh -F ssh_config -W %h:%p gate",
		"ProxyJump with ssh": "ProxyJump gate\n PermitLocalCommand yes\n LocalCommand true", // which only ssh has
	} {
		t.Run(name, func(t *testing.T) {
			d := newDrill(t, user, trouble{})
			const crowd = 20
			gate, inner := d.faulty, d.sound
			sshtest.WriteFile(t, d.path("ssh_config"), fmt.Sprintf("User %s\nKexAlgorithms curve25519-sha256\nConnectTimeout 60\n"+
				"Host gate\n HostName %s\n Port %d\n IdentityFile %s\n UserKnownHostsFile %s\n"+
				"Host h*\n HostName %s\n Port %d\n IdentityFile %s\n UserKnownHostsFile %s\n %s\n",
				user, gate.Address, gate.Port, gate.KeyFile, gate.KnownHosts, inner.Address, inner.Port, inner.KeyFile, inner.KnownHosts, route))
			sshtest.WriteFile(t, d.path("hosts"), fmt.Sprintf("h[1:%d] dir=%s ansible_ssh_args='-F ssh_config'\n", crowd, d.path("sound")))
			d.writePlay(noteRun)
			d.start(playLine + " --forks 50 --timeout 60").ends(0)
			d.aftermath("sound")
			d.expectFile("sound/runs", strings.Repeat("ran\n", crowd))
			if log := gate.Log(); !strings.Contains(log, "Accepted") || strings.Contains(log+inner.Log(), "MaxStartups") {
				t.Error("the jump host was not used, or connections were dropped")
			}
		})
	}
}
