//go:build lab

package plantest

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

// randomTask returns a native task. It may fail, as a copy into a folder that an earlier task has removed does.
func randomTask(r *rand.Rand) string {
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	file := pick("/srv/a", "/srv/b", "/srv/d/c", "/srv/new", "/etc/issue", "/opt/x/y")
	mode, owner, state := pick("0600", "0644", "4755"), pick("root", "lab", "ann"), pick("present", "present", "absent")
	tasks := []string{
		fmt.Sprintf("copy: {content: '%d', dest: %s, mode: '%s'}", r.Int(), file, mode),
		fmt.Sprintf("lineinfile: {path: %s, line: 'line %d', create: true}", file, r.IntN(3)),
		fmt.Sprintf("blockinfile: {path: %s, block: text, state: %s}", file, state),
		fmt.Sprintf("replace: {path: %s, regexp: '[aeiou]', replace: _}", file),
		fmt.Sprintf("file: {path: %s, state: absent}", pick(file, "/srv/d", "/opt/x")),
		fmt.Sprintf("file: {path: %s, owner: %s, mode: '%s'}", file, owner, mode),
		fmt.Sprintf("file: {path: %s, state: directory, owner: %s, recurse: true}", pick("/srv/d", "/opt/x", "/srv/d/e/f"), owner),
		fmt.Sprintf("file: {path: %s, src: /etc/hosts, state: link, force: true}", pick("/srv/link", "/srv/b")),
		fmt.Sprintf("group: {name: crew, state: %s}", state),
		fmt.Sprintf("user: {name: ann, state: %s, shell: %s, create_home: false}", state, pick("/bin/sh", "/bin/bash")),
		fmt.Sprintf("user: {name: lab, comment: 'c%d', groups: %s, append: true}", r.IntN(3), pick("adm", "crew")),
		fmt.Sprintf("cron: {name: job%d, job: 'true', state: %s}", r.IntN(2), state),
		fmt.Sprintf("service: {name: cron, state: %s, enabled: %s}", pick("started", "stopped"), pick("true", "false")),
		fmt.Sprintf("sysctl: {name: net.ipv4.tcp_syn_retries, value: '%d', sysctl_set: true}", 2+r.IntN(3)),
		fmt.Sprintf("mount: {path: /srv/m, src: tmpfs, fstype: tmpfs, state: %s}", pick("mounted", "absent")),
		fmt.Sprintf("apt: {name: hello, state: %s}", state),
	}
	return pick(tasks...)
}

// kill starts slipway, and kills it after a while unless it has ended.
func (p *project) kill(line string, after time.Duration) {
	command := p.command(line)
	if err := command.Start(); err != nil {
		p.t.Fatal(err)
	}
	defer time.AfterFunc(after, func() { _ = command.Process.Kill() }).Stop()
	_ = command.Wait()
}

func TestRandomTasksAreUndone(t *testing.T) {
	p := newProject(t, 1, "cron", "hello", "procps")
	p.Run(t, "node1", `DEBIAN_FRONTEND=noninteractive apt-get install -y -qq cron procps
mkdir /srv/d; echo one >/srv/a; echo two >/srv/d/c; ln -s a /srv/b; chown lab /srv/a; echo '# none' | crontab -`)
	before := p.state("node1")
	for seed := range uint64(8) {
		r := rand.New(rand.NewPCG(seed, 21))
		tasks := []string{"- hosts: all\n  become: true\n  gather_facts: false\n  ignore_errors: true\n  tasks:", "copy: {content: x, dest: /srv/first}"}
		for range 20 {
			tasks = append(tasks, randomTask(r))
		}
		playbook := strings.Join(tasks, "\n  - ") + "\n"
		p.write("site.yml", playbook)
		began := time.Now()
		p.expect(0, "play -i hosts site.yml")
		somewhere := func() time.Duration { return time.Duration(r.Float64() * float64(time.Since(began))) }
		runFor, undoFor := somewhere(), somewhere()
		p.kill("undo --yes", undoFor)
		undone := p.expect(0, "undo --yes")
		p.isStill("node1", before)

		p.kill("play -i hosts site.yml", runFor)
		p.Run(t, "node1", "while pgrep -f 'slipway.* agen[t]' >/dev/null; do sleep 0.1; done")
		undone += p.expect(0, "undo --yes")
		if p.isStill("node1", before); t.Failed() {
			t.Fatalf("with seed %d:\n%s\n%s", seed, playbook, undone)
		}
	}
}

func TestUndoLeavesAloneWhatItMust(t *testing.T) {
	p := newProject(t, 2, "cron", "tzdata")
	for _, host := range []string{"node1", "node2"} {
		p.Run(t, host, "DEBIAN_FRONTEND=noninteractive apt-get install -y -qq cron tzdata; "+
			"echo old | tee /srv/edited /srv/kept; truncate -s 70M /srv/huge")
	}
	p.write("site.yml", `
- hosts: all
  become: true
  gather_facts: false
  tasks:
    - {name: by hand, command: touch /srv/touched}
    - copy: {content: new, dest: /srv/edited}
    - {copy: {content: new, dest: /srv/kept}, notify: restart}
    - copy: {content: new, dest: /srv/huge}
    - file: {path: /srv/data, state: directory}
    - user: {name: dan}
    - {copy: {content: x, dest: /home/dan/x}, become_user: dan}
    - community.general.timezone: {name: Asia/Tokyo}
  handlers:
    - {name: restart, service: {name: cron, state: restarted}}
`)
	p.expect(0, "play -i hosts site.yml", "cannot be undone in full: /srv/huge")
	p.Run(t, "node1", "echo later >/srv/edited; echo rows >/srv/data/table; ! grep -rsx old /root/.ansible /home/lab/.ansible /var/tmp /tmp")
	pid := p.Run(t, "node1", "systemctl show -P MainPID cron")

	p.expect(1, "undo", "Cannot be undone on node1, node2 ! by hand", "/srv/edited changed since", "--yes")
	p.expect(0, "undo --yes --limit node1", "/srv/huge was not kept", "!node2")
	if got := p.Run(t, "node1", "cat /srv/edited /srv/kept /srv/data/table /srv/huge"); got != "later\nold\nrows\nnew" {
		t.Errorf("node1 has %q", got)
	}
	p.Run(t, "node1", "test ! -e /home/dan/x; test -z \"$(getent passwd dan)\"; test $(date +%Z) = UTC")
	if p.Run(t, "node1", "systemctl show -P MainPID cron") == pid {
		t.Error("the handler's service was not restarted")
	}
	if got := p.Run(t, "node2", "cat /srv/kept"); got != "new" {
		t.Errorf("node2 has %q", got)
	}
	p.expect(0, "runs", "undo 20")
	p.expect(0, "undo --yes", "restore /srv/kept")
	p.expect(0, "undo --yes", "nothing to put back")
}

func TestUndoGoesOnWithoutAUserWhomTheRunRemoved(t *testing.T) {
	p := newProject(t, 1)
	p.write("site.yml", `
- hosts: all
  become: true
  gather_facts: false
  tasks:
    - copy: {content: x, dest: /etc/first}
    - user: {name: builder}
    - {name: build, copy: {content: x, dest: /tmp/built}, become_user: builder}
    - user: {name: builder, state: absent, remove: true}
    - user: {name: carol}
    - {command: id, async: 20, poll: 1, become_user: carol}
`)
	p.expect(0, "play -i hosts site.yml")
	p.expect(0, "undo --yes", "remove /tmp/built") // carol has taken over the UID, and with it what was kept
	p.Run(t, "node1", `test ! -e /etc/first; test ! -e /tmp/built; test -z "$(getent passwd builder carol)"
		test -z "$(find /home/carol -type f 2>/dev/null)"`)
}
