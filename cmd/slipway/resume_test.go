package main

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/slipway-project/slipway/internal/remote/sshtest"
)

// In these files every command adds a line to its host's log, so that one which runs twice, or never, shows.
const (
	crashPlaybook = `
- hosts: all
  gather_facts: false
  vars: {base: '{{ dir }}/{{ inventory_hostname }}', log: '>>{{ base }}.log'}
  tasks:
    - {shell: 'echo first {{ log }}; echo from-{{ inventory_hostname }}', register: first}
    - set_fact: {drawn: '{{ 1000000000 | random }}'}
    - {name: draw, copy: {content: '{{ drawn }}', dest: '{{ base }}.early'}, notify: restart}
    - {name: batch, shell: 'echo item {{ item }} {{ log }}', loop: [x, y, z, x], register: each}
    - {copy: {content: old, dest: '{{ base }}.current'}}
    - name: rotate
      copy: {remote_src: true, src: '{{ base }}.{{ item[0] }}', dest: '{{ base }}.{{ item[1] }}'}
      loop: [[current, previous], [early, current]]
    - {shell: 'touch {{ base }}.guard; sleep 0.01; echo guarded {{ log }}', args: {creates: '{{ base }}.guard'}}
    - block:
        - shell: echo risky {{ log }}; test {{ inventory_hostname }} != b
        - {shell: 'echo onward {{ log }}', notify: reload}
      rescue:
        - shell: echo rescue {{ log }}
      always:
        - shell: echo always {{ log }}
    - {shell: 'echo once {{ log }}; echo shared', run_once: true, register: once}
    - {shell: 'echo leader {{ log }}', when: "inventory_hostname == ansible_play_hosts[0]"}
    - meta: flush_handlers
    - {include_tasks: more.yml, loop: [p, q]}
    - shell: echo {{ first.stdout }} {{ once.stdout }} {{ each.results | map(attribute='item') | join }} $(cat {{ base }}.previous) {{ log }}
      notify: last
  handlers:
    - {name: restart, shell: 'echo restart {{ log }}'}
    - {name: reload, shell: 'echo reload {{ log }}'}
    - {name: last, shell: 'echo last {{ log }}'}
- hosts: all
  gather_facts: false
  strategy: free
  tasks:
    - shell: cd {{ dir }}; echo same number $(grep -cx {{ drawn }} {{ inventory_hostname }}.early) >>{{ inventory_hostname }}.log
`
	crashStates = `
{% set base = pillar.dir ~ '/' ~ grains.id %}{% set log = '>>' ~ base ~ '.log' %}
{% for n in range(3) %}
plain{{ n }}: {cmd.run: [name: 'echo plain {{ n }} {{ log }}']}
creates{{ n }}: {cmd.run: [name: 'touch {{ base }}.{{ n }}; sleep 0.01; echo creates {{ log }}', creates: '{{ base }}.{{ n }}']}
onlyif{{ n }}: {cmd.run: [name: 'echo onlyif {{ log }}', onlyif: 'echo asked {{ log }}', check_cmd: ['echo checked {{ log }}']]}
conf{{ n }}: {file.managed: [name: '{{ base }}.conf{{ n }}', contents: text]}
watch{{ n }}: {cmd.wait: [name: 'echo watch {{ log }}', watch: [conf{{ n }}]]}
listen{{ n }}: {cmd.wait: [name: 'echo listen {{ n }} {{ log }}', listen: [conf{{ n }}]]}
{% endfor %}
`
	crashPlan = `
{% for round in range(2) %}{% for node in 'abc' %}{% set log = '>>' ~ os_env('DIR') ~ '/' ~ node ~ '.log' %}
- {node_name: {{ node }}, description: same, cmd: 'sleep 0.01; echo plain {{ log }}; echo some output'}
- {node_name: {{ node }}, cmd: 'echo marked {{ log }}; echo Fatal', retry: {count: 2, delay: 0}, skip_fail: true}
- {do: enforceState, target: {{ node }}, state: short}
{% endfor %}{% endfor %}
`
	crashIncluded = `- shell: echo included {{ item }} {{ log }}`
	shortStates   = `{% for n in range(2) %}
short{{ n }}: {cmd.run: [name: 'echo short {{ n }} >>{{ pillar.dir }}/{{ grains.id }}.log']}
{% endfor %}`
)

// crashSite is a folder with the files, the hosts' logs and the records. Its hosts are behind a network that can be cut.
type crashSite struct {
	*testing.T
	dir   string
	relay *sshtest.Relay
}

func newCrashSite(t *testing.T, host *sshtest.Host) crashSite {
	s := crashSite{t, t.TempDir(), sshtest.NewRelay(t, host)}
	way := s.relay.Route(host.Target())
	inventory := fmt.Sprintf("a\nb\nc\n[all:vars]\nansible_host=%s\nansible_port=%d\nansible_private_key_file=%s\nansible_ssh_args=%s\n"+
		"ansible_become=false\nansible_ssh_retries=3\ndir=%s\n", way.Address, way.Port, way.KeyFile, way.SSHArgs, s.dir)
	for name, text := range map[string]string{
		"hosts": inventory, "site.yml": crashPlaybook, "more.yml": crashIncluded,
		"site.sls": crashStates, "short.sls": shortStates, "plan.yaml": crashPlan,
	} {
		sshtest.WriteFile(t, filepath.Join(s.dir, name), text)
	}
	return s
}

// misfortune strikes a while after the controller has told of so many events. The zero value never does.
type misfortune struct {
	afterEvent  int
	delay       time.Duration
	kills, cuts bool
}

// run returns how many events there were, and whether the controller was killed. Any other failure ends the test.
func (s crashSite) run(m misfortune, story string, args ...string) (events int, killed bool) {
	reader, writer, err := os.Pipe()
	if err != nil {
		s.Fatal(err)
	}
	defer reader.Close()
	var output strings.Builder
	cmd := exec.Command("slipway", append(args, "--events", "/dev/fd/3")...)
	cmd.Env = append(os.Environ(), "XDG_STATE_HOME="+s.dir, "DIR="+s.dir)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = s.dir, &output, &output, []*os.File{writer}
	err = cmd.Start()
	writer.Close()
	if err != nil {
		s.Fatal(err)
	}
	for lines := bufio.NewScanner(reader); lines.Scan(); {
		if events++; events != m.afterEvent {
			continue
		}
		time.Sleep(m.delay)
		if m.cuts {
			s.relay.Cut()
			time.Sleep(m.delay)
		}
		if m.kills {
			_ = cmd.Process.Kill() // it may have finished
		}
	}
	if err := cmd.Wait(); err != nil && cmd.ProcessState.Exited() {
		s.Fatalf("slipway %q: %v\n%s\n%s", args, err, output.String(), story)
	}
	return events, !cmd.ProcessState.Exited()
}

func (s crashSite) logs() (all string) {
	for _, host := range []string{"a", "b", "c"} {
		data, err := os.ReadFile(filepath.Join(s.dir, host+".log"))
		if err != nil {
			s.Fatal(err)
		}
		all += host + ": " + strings.ReplaceAll(string(data), "\n", ", ") + "\n"
	}
	return all
}

// Whenever the controller is killed or the network cut, a plain resume ends with every command run exactly once.
func TestExactlyOnceThroughKillsAndCuts(t *testing.T) {
	for language, command := range map[string][]string{
		"playbook": {"play", "-i", "hosts", "site.yml"},
		"states":   {"salt", "-i", "hosts", "--states", ".", "*", "state.sls", "site"},
		"plan":     {"steps", "-i", "hosts", "--states", ".", "plan.yaml"},
	} {
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			host, random := sshtest.StartInProcess(t), rand.New(rand.NewPCG(10, 50))
			unbroken := newCrashSite(t, host)
			total, _ := unbroken.run(misfortune{}, "unbroken", command...)
			for struck := 0; struck < 50; {
				s, story := newCrashSite(t, host), ""
				for args, goesOn := command, true; goesOn; args = []string{"resume"} {
					kind := random.IntN(5)
					m := misfortune{2 + random.IntN(total/3), time.Duration(random.IntN(8000)) * time.Microsecond, kind > 0, kind < 3}
					story += fmt.Sprintf("%+v\n", m)
					var events int
					if events, goesOn = s.run(m, story, args...); events > m.afterEvent || goesOn {
						struck++
					}
				}
				if got, want := s.logs(), unbroken.logs(); got != want {
					t.Fatalf("the hosts ran\n%snot\n%s%s", got, want, story)
				}
			}
		})
	}
}

// The fixture was recorded by the last release whose records had version 1, and must never be made again.
// It was run with PWD set to /proc/self/cwd, so that it can be resumed in any folder.
func TestRecordOfVersion1ShowsAndResumes(t *testing.T) {
	if _, err := os.Stat("/proc/self/cwd"); err != nil {
		t.Skip("this needs Linux")
	}
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/record-v1")); err != nil {
		t.Fatal(err)
	}
	expect := func(line, wanted, unwanted string) {
		t.Helper()
		cmd := exec.Command("sh", "-c", line)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "XDG_STATE_HOME="+dir+"/state", "XDG_CONFIG_HOME="+dir+"/config")
		output, _ := cmd.CombinedOutput()
		if !strings.Contains(string(output), wanted) || strings.Contains(string(output), unwanted) {
			t.Fatalf("%s: want %q and no %q in:\n%s", line, wanted, unwanted, output)
		}
	}
	expect("chmod 600 state/slipway/runs/*; slipway runs", "interrupted  play site.yml", "unreadable")
	expect("slipway runs show a17400 --host a", "in flight: [a] Long", "receipt-")
	expect("slipway runs show a17400 --host a --reveal", "stdout:  receipt-", "error")
	// The old record calls a guarded command safe to repeat, and is not believed.
	expect("touch fixed; slipway resume a17400", "'Long' was in flight on a, and may or may not have been done", "not safe to follow")
	expect("slipway resume a17400 --in-flight=skip >/dev/null && xargs <a.log && xargs <b.log",
		"first x a long True restart\nfirst x b b long True restart\n", "error")
	expect("slipway resume 800ca1 >/dev/null && slipway resume a3c9ee >/dev/null && cat states.log plan.log | xargs",
		"first second first second\n", "error")
}
