package main

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// crashPlaybook has each command log its task's name, so that one which runs twice shows.
const crashPlaybook = `
- hosts: all
  gather_facts: false
  vars: {log: '>>{{ inventory_hostname }}.log'}
  tasks:
    - {name: first, shell: 'echo first {{ log }}; echo from-{{ inventory_hostname }}', register: first}
    - set_fact: {drawn: '{{ 1000000000 | random }}'}
    - {name: draw, copy: {content: '{{ drawn }}', dest: './{{ inventory_hostname }}.early'}, notify: restart}
    - {name: each, shell: 'echo "each (item={{ item }})" {{ log }}', loop: [x, y, z], register: each}
    - block:
        - {name: risky, shell: 'echo risky {{ log }}; test {{ inventory_hostname }} != b'}
        - {name: onward, shell: 'echo onward {{ log }}', notify: reload}
      rescue:
        - {name: rescue, shell: 'echo rescue {{ log }}'}
      always:
        - {name: always, shell: 'echo always {{ log }}'}
    - {name: once, shell: 'echo once {{ log }}; echo shared', run_once: true, register: once}
    - meta: flush_handlers
    - {include_tasks: more.yml, loop: [p, q]}
    - copy: {content: '{{ first.stdout }} {{ once.stdout }} {{ each.results | map(attribute="item") | join }}', dest: './{{ inventory_hostname }}.out'}
      notify: last
  handlers:
    - {name: restart, shell: 'echo restart {{ log }}'}
    - {name: reload, shell: 'echo reload {{ log }}'}
    - {name: last, shell: 'echo last {{ log }}'}
- hosts: all
  gather_facts: false
  strategy: free
  tasks:
    - {name: free, shell: 'echo free >>{{ inventory_hostname }}.log'}
    - copy: {content: '{{ drawn }}', dest: './{{ inventory_hostname }}.late'}
`

const crashIncluded = `- {name: 'included {{ item }}', shell: 'echo included {{ item }} {{ log }}'}`

// crashSite is a folder with the playbook, the hosts' files and the records.
type crashSite struct {
	*testing.T
	dir string
}

func newCrashSite(t *testing.T) crashSite {
	s := crashSite{t, t.TempDir()}
	for name, text := range map[string]string{"site.yml": crashPlaybook, "more.yml": crashIncluded} {
		if err := os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return s
}

// run kills the controller a while after it has told of so many events, unless that is 0.
// It returns the standard error, and how many events there were.
func (s crashSite) run(killAt int, delay time.Duration, args ...string) (stderr string, events int, killed bool) {
	reader, writer, err := os.Pipe()
	if err != nil {
		s.Fatal(err)
	}
	defer reader.Close()
	var complaints strings.Builder
	cmd := exec.Command("slipway", append(args, "--events", "/dev/fd/3")...)
	cmd.Env = append(os.Environ(), "XDG_STATE_HOME="+s.dir, "ANSIBLE_TRANSPORT=local")
	cmd.Dir, cmd.Stderr, cmd.ExtraFiles = s.dir, &complaints, []*os.File{writer}
	err = cmd.Start()
	if writer.Close(); err != nil {
		s.Fatal(err)
	}
	// The agent inherits the pipe, so its end also means that no command is still running.
	for lines := bufio.NewScanner(reader); lines.Scan(); {
		if events++; events == killAt {
			time.Sleep(delay)
			_ = cmd.Process.Kill() // it may have finished
		}
	}
	if err := cmd.Wait(); err != nil && cmd.ProcessState.Exited() {
		s.Fatalf("slipway %q: %v\n%s", args, err, complaints.String())
	}
	return complaints.String(), events, !cmd.ProcessState.Exited()
}

func (s crashSite) read(name string) string {
	data, err := os.ReadFile(filepath.Join(s.dir, name))
	if err != nil {
		s.Fatal(err)
	}
	return string(data)
}

func TestResumeAfterKills(t *testing.T) {
	hosts, play := []string{"a", "b", "c"}, []string{"play", "-i", "a,b,c", "site.yml"}
	unbroken := newCrashSite(t)
	_, events, _ := unbroken.run(0, 0, play...)
	inFlight := regexp.MustCompile(`(?m)^'(.*)' was in flight on (\w+); it is repeated$`)
	random := rand.New(rand.NewPCG(10, 50))
	delay := func() time.Duration { return time.Duration(random.IntN(3000)) * time.Microsecond }

	for kills := 0; kills < 50; {
		s, killAt := newCrashSite(t), 1+random.IntN(events-2)
		story := fmt.Sprintf("killed after event %d", killAt)
		mayRepeat := map[string]int{}
		for _, _, killed := s.run(killAt, delay(), play...); killed; {
			kills++
			// Half of the resumed runs are killed in their turn.
			killAt = random.IntN(2) * (1 + random.IntN(10))
			var stderr string
			stderr, _, killed = s.run(killAt, delay(), "resume", "--in-flight=repeat")
			story += fmt.Sprintf("\n%s(to be killed after event %d)", stderr, killAt)
			named := map[string]bool{}
			for _, match := range inFlight.FindAllStringSubmatch(stderr, -1) {
				if mayRepeat[match[2]+": "+match[1]]++; named[match[2]] {
					t.Fatalf("%s had two commands in flight\n%s", match[2], story)
				}
				named[match[2]] = true
			}
		}
		for _, host := range hosts {
			var lines []string
			for line := range strings.SplitSeq(s.read(host+".log"), "\n") {
				if len(lines) > 0 && line == lines[len(lines)-1] && mayRepeat[host+": "+line] > 0 {
					mayRepeat[host+": "+line]--
				} else {
					lines = append(lines, line)
				}
			}
			if want := strings.Split(unbroken.read(host+".log"), "\n"); !slices.Equal(lines, want) {
				t.Fatalf("%s ran\n%q, not\n%q\n%s", host, lines, want, story)
			}
			if got, want := s.read(host+".out"), unbroken.read(host+".out"); got != want || s.read(host+".early") != s.read(host+".late") {
				t.Fatalf("%s lost a variable: %q, not %q, or another random number\n%s", host, got, want, story)
			}
		}
	}
}
