package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/slipway-project/slipway/internal/remote/sshtest"
)

// loopSite is a folder with a playbook for the one host "h", which works in that folder too.
type loopSite struct {
	*testing.T
	dir string
}

func newLoopSite(t *testing.T, overSSH bool, tasks string) loopSite {
	s, way := loopSite{t, t.TempDir()}, "ansible_connection=local"
	if overSSH {
		host := sshtest.StartInProcess(t)
		way = fmt.Sprintf("ansible_host=%s ansible_port=%d ansible_private_key_file=%s ansible_ssh_args='%s'", host.Address, host.Port, host.KeyFile, host.SSHArgs())
	}
	sshtest.WriteFile(t, filepath.Join(s.dir, "hosts"), "h "+way+" dir="+s.dir)
	sshtest.WriteFile(t, filepath.Join(s.dir, "site.yml"), "- hosts: all\n  gather_facts: false\n  tasks:"+tasks)
	return s
}

func (s loopSite) run(args ...string) string {
	ctx, cancel := context.WithTimeout(s.Context(), 2*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "slipway", args...)
	cmd.Dir, cmd.Env = s.dir, append(os.Environ(), "XDG_STATE_HOME="+s.dir)
	output, _ := cmd.Output()
	return strings.ReplaceAll(string(output), s.dir, "DIR")
}

func (s loopSite) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(s.dir, name)) // one that is missing compares as empty
	return string(data)
}

const findController = `
  - set_fact: {controller: "{{ lookup('pipe', 'echo $PPID') }}"}`

// Only the host can wake the controller, so the run, which is recorded, ends only if the last item came with the first.
func TestLoopItemsTravelTogether(t *testing.T) {
	s := newLoopSite(t, true, findController+`
  - {command: "kill -{{ item }} {{ controller }}", loop: [STOP, skipped, 0, CONT], when: item != 'skipped', register: out, changed_when: out.rc == 0}`)
	if output := s.run("play", "-i", "hosts", "site.yml"); !strings.Contains(output, "ok=2    changed=1") {
		t.Fatal(output)
	}
}

// Over a local connection, items always go one at a time.
func TestLoopsGiveTheSameEitherWay(t *testing.T) {
	const tasks = `
  - name: Each sees the result before it
    shell: "echo {{ before | int + item }} | tee -a {{ dir }}/log"
    vars: {before: "{{ sum.stdout | default(0) }}"}
    loop: [1, 2, 3]
    register: sum
  - {name: So does when, shell: "echo when {{ item }} >>{{ dir }}/log", loop: [1, 2, 3], when: "'once' not in vars", register: once}
  - name: A lookup runs once, and in its turn
    shell: "echo host {{ item }} {{ lookup('pipe', 'echo lookup >>log; wc -l <log', errors='ignore') }} >>{{ dir }}/log"
    loop: [1, 2]
  - name: So does a test of a file
    lineinfile: {path: "{{ dir }}/made", line: "{{ item }}", create: true}
    loop: [1, 2]
    when: (dir ~ '/made') is not exists
  - name: And a filter that reads files
    shell: "touch {{ dir }}/glob{{ item }}; echo {{ (dir ~ '/glob*') | fileglob | length }} >>{{ dir }}/log"
    loop: [1, 2]
  - name: An item is judged before the next runs
    shell: "echo run {{ item }} >>{{ dir }}/log"
    loop: [1, 2]
    register: judged
    failed_when: judged.rc == 0 and lookup('pipe', 'sleep 0.2; echo judge >>log') != ''
  - name: Also through a variable
    shell: "echo run {{ item }} >>{{ dir }}/log"
    vars: {probe: "{{ lookup('pipe', 'sleep 0.2; echo probe >>log') }}"}
    loop: [1, 2]
    changed_when: probe == ''
  - name: And labelled
    shell: "echo run {{ item }} >>{{ dir }}/log"
    loop: [1, 2]
    loop_control: {label: "{{ lookup('pipe', 'sleep 0.2; tail -1 log') }}"}
  - {copy: {dest: "{{ dir }}/{{ item }}", content: "{{ item * 100000 }}"}, loop: [a, b, c, d], loop_control: {label: large}}
  - {name: A source is read in its turn, copy: {src: "{{ dir }}/{{ item[0] }}", dest: "{{ dir }}/{{ item[1] }}"}, loop: [ab, bc]}
  - {name: Also a relative one, copy: {src: "{{ item[0] }}", dest: "{{ dir }}/{{ item[1] }}"}, loop: [[made, b], [b, a]]}
  - name: A failure stops no other item
    command: "test -e {{ dir }}/{{ item }}"
    loop: [a, nothing, skipped, b]
    when: item != 'skipped'
    register: tested
    failed_when: tested.rc == 7
    changed_when: tested.rc == 1
  - {name: Nor does a mistake run later ones, lineinfile: {path: "{{ dir }}/log", line: "{{ item.name }}"}, loop: [{name: one}, {}, {name: three}], ignore_errors: true}
  - {name: The host may differ, lineinfile: {path: "{{ dir }}/log", line: "on {{ item }}"}, delegate_to: "{{ item }}", loop: [h, localhost, h]}
  - debug: {msg: "{{ tested.results | map(attribute='changed') }} {{ sum.results | map(attribute='stdout') }}"}
`
	for _, recording := range []string{"--no-record=true", "--no-record=false"} {
		var outputs [2]string
		for i := range outputs {
			s := newLoopSite(t, i == 1, tasks)
			outputs[i] = s.run("play", "-i", "hosts", "site.yml", recording) + s.read("log") + s.read("made") + fmt.Sprintf("%.5s", s.read("a")) + s.read("c")[:5] + s.read("d")[:5]
		}
		if outputs[0] != outputs[1] || !strings.Contains(outputs[0], "['1', '3', '6']") {
			t.Errorf("%s: one at a time:\n%s\ntogether:\n%s", recording, outputs[0], outputs[1])
		}
	}
}

func TestAgentDiesInABatch(t *testing.T) {
	s := newLoopSite(t, true, `
  - {shell: "echo {{ item }} >>{{ dir }}/log; test {{ item }} != b || kill -9 $PPID", loop: [a, b, c]}`)
	output := s.run("play", "-i", "hosts", "site.yml", "--no-record")
	if log := s.read("log"); log != "a\nb\n" || !strings.Contains(output, "may or may not have run") {
		t.Fatalf("ran %q:\n%s", log, output)
	}
}

// The second item overwrites what the first has read, so going through them again would lose the old file.
const rotation = findController + `
  - {copy: {dest: "{{ dir }}/{{ item }}", content: "{{ item }}"}, loop: [current, incoming]}
  - copy:
      remote_src: true
      src: "{{ dir }}/{{ item[0] }}"
      dest: "{{ dir }}/{{ item[1] }}"
      validate: "sh -c '{{ item[2] }}' %s"
    loop:
      - [current, previous, "kill -STOP {{ controller }}"]
      - [incoming, current, "true"]
      - [incoming, spare, "test -e {{ dir }}/struck || { touch {{ dir }}/struck; kill -9 {{ controller }} VICTIM; }"]
  - {copy: {dest: "{{ dir }}/end", content: reached}}`

func TestResumeCollectsABatch(t *testing.T) {
	s := newLoopSite(t, true, strings.Replace(rotation, "VICTIM", "", 1))
	if output := s.run("play", "-i", "hosts", "site.yml"); strings.Contains(output, "RECAP") {
		t.Fatalf("the controller lived:\n%s", output)
	}
	if output := s.run("resume"); s.read("end") != "reached" || s.read("previous") != "current" {
		t.Fatalf("previous holds %q:\n%s", s.read("previous"), output)
	}
}

func TestBatchInDoubtIsNotRepeatedUnasked(t *testing.T) {
	s := newLoopSite(t, true, strings.Replace(rotation, "VICTIM", "$PPID", 1))
	s.run("play", "-i", "hosts", "site.yml")
	if output := s.run("resume"); s.read("end") != "" || s.read("previous") != "current" || s.read("current") != "incoming" {
		t.Fatalf("previous holds %q:\n%s", s.read("previous"), output)
	}
}

// With ignore_unreachable, each item waits for the answer to the one before, so that it can connect anew.
func TestLoopThatMayLoseItsHostGoesOneAtATime(t *testing.T) {
	s := newLoopSite(t, true, findController+`
  - shell: "{{ item }}"
    args: {chdir: "{{ dir }}"}
    loop:
    - |
      kill -STOP {{ controller }}
      while grep -L stopped /proc/{{ controller }}/task/*/status | grep -q .; do sleep 0.05; done # each thread stops in its own time
      (sleep 1; echo woken >>log; kill -CONT {{ controller }}) >/dev/null 2>&1 &
    - echo next >>log
    ignore_unreachable: true`)
	if output := s.run("play", "-i", "hosts", "site.yml", "--no-record"); s.read("log") != "woken\nnext\n" {
		t.Fatalf("ran %q:\n%s", s.read("log"), output)
	}
}
