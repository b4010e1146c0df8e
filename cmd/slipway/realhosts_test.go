//go:build realhosts

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/slipway-project/slipway/internal/remote/sshtest"
)

type testMain struct{ *testing.M }

func (m testMain) Run() int { return sshtest.Isolate(m.M) }

// site is a folder with an inventory of real SSH servers.
type site struct {
	*testing.T
	dir, inventory string
}

func newSite(t *testing.T) *site { return &site{T: t, dir: sshtest.PublicDir(t)} }

func (s *site) add(name string, host *sshtest.Host, user, vars string) {
	s.inventory += fmt.Sprintf("%s ansible_host=%s ansible_port=%d ansible_user=%s ansible_private_key_file=%s ansible_ssh_args='%s' %s\n",
		name, host.Address, host.Port, user, host.KeyFile, host.SSHArgs(), vars)
}

// play runs tasks on every host, and expects an exit code and a match for each pattern.
func (s *site) play(tasks string, exitCode int, patterns ...string) string {
	s.Helper()
	sshtest.WriteFile(s, filepath.Join(s.dir, "hosts"), s.inventory)
	sshtest.WriteFile(s, filepath.Join(s.dir, "site.yml"), "- hosts: all\n  tasks:"+tasks)
	cmd := exec.Command("slipway", "play", "-i", "hosts", "site.yml", "-vvv")
	cmd.Dir = s.dir
	output, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != exitCode {
		s.Fatalf("want exit code %d, got %s:\n%s", exitCode, cmd.ProcessState, output)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).Match(output) {
			s.Fatalf("no match for %q in:\n%s", pattern, output)
		}
	}
	return string(output)
}

func TestSudoWithPassword(t *testing.T) {
	s, host := newSite(t), sshtest.Start(t, sshtest.Options{})
	user := sshtest.AddUser(t, sshtest.User{Password: "right-horse", Sudo: "ALL=(ALL) ALL"})
	s.add("good", host, user, "ansible_become_password=right-horse")
	s.add("bad", host, user, "ansible_become_password=wrong-horse")
	output := s.play(`
  - {command: id -un, become: true, register: who}
  - assert: {that: [who.stdout == 'root', ansible_user_id == ansible_user]}
`, 2, `fatal: \[bad\]`, `(?i)incorrect sudo password`, `good +: ok=3 .* failed=0`, `bad +: ok=1 .* failed=1`)
	if strings.Contains(output, "-horse") {
		t.Errorf("a password was shown:\n%s", output)
	}
}

func TestUnprivilegedBecomeUser(t *testing.T) {
	s, other := newSite(t), sshtest.AddUser(t, sshtest.User{})
	s.add("h", sshtest.Start(t, sshtest.Options{}), sshtest.AddUser(t, sshtest.User{Sudo: "ALL=(ALL) NOPASSWD: ALL"}), "other="+other)
	s.play(`
  - become: true
    become_user: "{{ other }}"
    block:
      - {copy: {dest: ~/private, content: mine, mode: "0600"}, register: copied}
      - {copy: {dest: /etc/forbidden, content: x}, register: refused, ignore_errors: true}
  - assert: {that: [copied.owner == other, "copied.dest == '/home/' ~ other ~ '/private'", refused is failed]}
  - name: An account can be removed after it has been used
    user: {name: "{{ other }}", state: absent}
    become: true
`, 0, `h +: ok=5 .* failed=0`)
}

func TestJumpHost(t *testing.T) {
	s, user := newSite(t), sshtest.AddUser(t, sshtest.User{})
	jump, inner := sshtest.Start(t, sshtest.Options{}), sshtest.Start(t, sshtest.Options{})
	config := filepath.Join(s.dir, "ssh_config")
	sshtest.WriteFile(t, config, fmt.Sprintf("Host gate\n HostName %s\n Port %d\n IdentityFile %s\n UserKnownHostsFile %s\n"+
		"Host inner\n HostName %s\n Port %d\n IdentityFile %s\n UserKnownHostsFile %s\n ProxyJump gate\nHost *\n User %s\n",
		jump.Address, jump.Port, jump.KeyFile, jump.KnownHosts, inner.Address, inner.Port, inner.KeyFile, inner.KnownHosts, user))
	s.inventory = "inner ansible_ssh_common_args='-F " + config + "'\n"
	s.play(fmt.Sprintf("\n  - assert: {that: \"ansible_env.SSH_CONNECTION.endswith(' %d')\"}\n", inner.Port), 0, `inner +: ok=2`)
	if !strings.Contains(jump.Log(), "Accepted publickey for "+user) {
		t.Errorf("the jump host saw no login:\n%s", jump.Log())
	}
}

func TestChangedHostKey(t *testing.T) {
	s, user := newSite(t), sshtest.AddUser(t, sshtest.User{})
	sound, changed := sshtest.Start(t, sshtest.Options{}), sshtest.Start(t, sshtest.Options{})
	oldKey := filepath.Join(s.dir, "old_key")
	sshtest.NewKey(t, oldKey, "")
	public, err := os.ReadFile(oldKey + ".pub")
	if err != nil {
		t.Fatal(err)
	}
	sshtest.WriteFile(t, changed.KnownHosts, fmt.Sprintf("[%s]:%d %s", changed.Address, changed.Port, public))
	s.add("changed", changed, user, "")
	s.add("sound", sound, user, "")
	s.play("\n  - ping:\n", 4, `fatal: \[changed\]: UNREACHABLE!`, `(?i)host key.*changed`, `sound +: ok=2`, `changed +: ok=0 .* unreachable=1`)
	if strings.Contains(changed.Log(), "Accepted") {
		t.Errorf("logged in despite the key:\n%s", changed.Log())
	}
}

func TestHostWithoutPython(t *testing.T) {
	s := newSite(t)
	s.add("h", sshtest.Start(t, sshtest.Options{NoPython: true}), sshtest.AddUser(t, sshtest.User{}), "")
	s.play(`
  - shell: "! python3 -c '' && ! /usr/bin/python3 -c '' && ! python -c ''"
  - lineinfile: {path: ~/notes, line: "{{ ansible_system }}", create: true}
  - {slurp: {src: ~/notes}, register: notes}
  - assert: {that: notes.content | b64decode | trim == 'Linux'}
`, 0, `h +: ok=5 .* failed=0`)
}

func TestHostOutputStaysText(t *testing.T) {
	s, user := newSite(t), sshtest.AddUser(t, sshtest.User{})
	marker := filepath.Join(s.dir, "ran")
	text := "{{ lookup('pipe', 'touch " + marker + "') }}"
	sshtest.WriteFile(t, filepath.Join(s.dir, "text"), text)
	sshtest.WriteFile(t, filepath.Join(s.dir, "show.yml"), `- debug: {msg: "included {{ item }}"}`)
	sshtest.WriteFile(t, filepath.Join(s.dir, "file.j2"), "{{ kept }}")
	s.add("h", sshtest.Start(t, sshtest.Options{}), user, "dir="+s.dir)
	quoted := regexp.QuoteMeta(text)
	s.play(`
  - {command: "cat {{ dir }}/text", register: out}
  - set_fact: {kept: "{{ out.stdout }}", halves: "{{ out.stdout[0] }}{{ out.stdout[1:] }}"}
  - debug: {msg: "kept {{ kept }} {{ halves }} {{ hostvars.h.kept }} {{ lookup('vars', 'kept') }} {{ query('items', [kept]) }}"}
  - {include_tasks: show.yml, loop: "{{ out.stdout_lines }}"}
  - {add_host: {name: added, note: "{{ kept }}"}}
  - debug: {msg: "added {{ hostvars.added.note }}"}
  - template: {src: file.j2, dest: ~/file}
  - {command: cat ~/file, register: written, failed_when: written.stdout != out.stdout}
  - {debug: {msg: x}, when: "{{ kept[2:-2] }}", ignore_errors: true}
  - {assert: {that: "{{ [kept[2:-2]] }}"}, ignore_errors: true}
  - {debug: {var: "{{ kept[2:-2] }}"}, ignore_errors: true}
`, 0, "kept "+quoted+" "+quoted, "included "+quoted, "added "+quoted, `ignored=3`)
	if _, err := os.Stat(marker); err == nil {
		t.Error("the host's text was evaluated")
	}
}

func TestWaitForConnection(t *testing.T) {
	s, user := newSite(t), sshtest.AddUser(t, sshtest.User{})
	late, never := sshtest.Start(t, sshtest.Options{}), sshtest.Start(t, sshtest.Options{})
	s.add("late", late, user, "keys="+late.AuthorizedKeys+" patience=60")
	s.add("never", never, user, "keys="+never.AuthorizedKeys+" patience=1")
	s.play(`
  - {command: "mv {{ keys }} {{ keys }}.away", delegate_to: localhost}
  - meta: reset_connection
  - {shell: "(sleep 2; mv {{ keys }}.away {{ keys }}) >/dev/null 2>&1 &", delegate_to: localhost, when: patience > 1}
  - wait_for_connection: {timeout: "{{ patience }}"}
  - ping:
`, 2, `fatal: \[never\]: FAILED!`, "timed out waiting for ping", `late +: ok=5 .* unreachable=0 +failed=0`)
}
