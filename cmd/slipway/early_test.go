package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/slipway-project/slipway/internal/agent"
	"github.com/slipway-project/slipway/internal/dispatch"
	"github.com/slipway-project/slipway/internal/remote/sshtest"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// requestsFor runs tasks on a host whose folder holds the files a to d. It returns the output, and the files that the host was
// asked about, in the order of the alphabet. Those that were asked early have a question mark.
func requestsFor(t *testing.T, tasks string) (output, asked string) {
	dir := t.TempDir()
	var mu sync.Mutex
	var seen []string
	handler := agent.Looking(dispatch.NewHandler())
	noting := func(ctx context.Context, request *wire.Request) (*value.Dict, error) {
		mu.Lock()
		if path := request.Args.GetString("path"); path != "" {
			seen = append(seen, filepath.Base(path)+map[bool]string{true: "?"}[request.OnlyLook])
		}
		mu.Unlock()
		request.Dir = dir
		return handler(ctx, request)
	}
	target := sshtest.StartWithoutShell(t, func(_ string, session io.ReadWriter) int {
		_, _ = wire.Server{Handler: noting}.Serve(t.Context(), session, session) // the run's output shows any trouble
		return 0
	}).Target()
	for name, text := range map[string]string{
		"a": "", "b": "", "c": "", "d": "", "site.yml": "- hosts: all\n  gather_facts: false\n  tasks:\n" + tasks,
		"hosts": fmt.Sprintf("one ansible_host=%s ansible_port=%d ansible_user=%s ansible_private_key_file=%s ansible_ssh_common_args=%q",
			target.Address, target.Port, target.User, target.KeyFile, target.SSHArgs),
	} {
		sshtest.WriteFile(t, filepath.Join(dir, name), text)
	}
	play := exec.Command("slipway", "play", "-i", "hosts", "site.yml")
	play.Dir, play.Env = dir, append(os.Environ(), "SLIPWAY_LOOK_AHEAD=always")
	printed, _ := play.CombinedOutput() // some are meant to fail
	mu.Lock()
	defer mu.Unlock()
	slices.Sort(seen)
	return string(printed), strings.Join(seen, " ")
}

func TestEarlyAnswers(t *testing.T) {
	const a, b, c = "  - stat: {path: a}\n", "  - stat: {path: b}\n", "  - stat: {path: c}\n"
	const showC = "  - {stat: {path: c}, register: c}\n  - debug: {msg: 'c is there: {{ c.stat.exists }}'}\n"
	const removeC = "  - {shell: sleep 0.2; rm c, when: r is defined, args: {creates: e}}\n"
	for name, test := range map[string]struct{ tasks, asked, printed string }{
		"save the requests":     {a + b + "  - {stat: {path: '{{ item }}'}, loop: [c, d]}\n", "a b? c? d?", "ok=3"},
		"stop at a change":      {a + "  - file: {path: b, state: absent}\n" + c, "a b b? c", "changed=1"},
		"pass a skipped task":   {a + removeC + showC, "a c?", "there: True"},
		"end after a command":   {"  - {stat: {path: a}, register: r}\n" + removeC + showC, "a c c?", "there: False"},
		"end after a lookup":    {a + "  - debug: {msg: \"{{ lookup('pipe', 'sleep 0.2; rm c') }}\"}\n" + showC, "a c c?", "there: False"},
		"do not pass a guard":   {a + "  - assert: {that: false}\n" + b, "a", "failed=1"},
		"do not guess":          {a + "  - set_fact: {x: 1}\n  - {stat: {path: b}, when: x is not defined}\n" + c, "a c?", "skipped=1"},
		"do not guess a host's": {a + "  - set_fact: {x: 1}\n  - {stat: {path: b}, when: hostvars.one.x is not defined}\n", "a", "skipped=1"},
		"keep secrets back":     {a + "  - {stat: {path: b}, no_log: true}\n", "a b", "ok=2"},
		"heed tags":             {a + "  - {stat: {path: b}, tags: never}\n" + c, "a c?", "ok=2"},
	} {
		t.Run(name, func(t *testing.T) {
			if output, asked := requestsFor(t, test.tasks); asked != test.asked || !strings.Contains(output, test.printed) {
				t.Errorf("the host was asked about %q, want %q and %q in:\n%s", asked, test.asked, test.printed, output)
			}
		})
	}
}
