//go:build lab

// Package systemtest runs the service and system modules on lab hosts, and compares their results
// with those that Ansible gave for the same tasks.
package systemtest

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	"github.com/slipway-project/slipway/internal/lab"
	"github.com/slipway-project/slipway/internal/lab/labtest"
	"github.com/slipway-project/slipway/internal/pylib/shellwords"
)

func TestMain(m *testing.M) { os.Exit(labtest.Main(m)) }

// step is a task. In a .tasks file, each line is one: the inside of a YAML flow mapping. After "$ "
// comes a shell command instead. A task after "? " runs in check mode, then for real, then again.
// A list of keys after " => " narrows what is compared.
type step struct {
	label, task string
	keys        []string
}

func readSteps(t *testing.T, path string) (steps []step) {
	text, err := os.ReadFile(path)
	must(t, err)
	for line := range strings.Lines(string(text)) {
		line, narrowed, _ := strings.Cut(strings.TrimSpace(line), " => ")
		keys := strings.Fields(narrowed)
		if command, found := strings.CutPrefix(line, "$ "); found {
			steps = append(steps, step{line, fmt.Sprintf("raw: %q", command), []string{"rc", "stdout"}})
		} else if task, found := strings.CutPrefix(line, "? "); found {
			steps = append(steps, step{line, task + ", check_mode: true", []string{"changed", "failed"}}, step{"for real", task, keys}, step{"again", task, keys})
		} else if line != "" && line[0] != '#' {
			steps = append(steps, step{line, line, keys})
		}
	}
	return steps
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// TestRecorded records anew if SLIPWAY_RECORD_FROM names the folder of ansible-playbook.
func TestRecorded(t *testing.T) {
	peer := os.Getenv("SLIPWAY_RECORD_FROM")
	command := []string{filepath.Join(peer, "ansible-playbook")}
	if peer == "" {
		command = []string{filepath.Join(t.TempDir(), "slipway"), "play"}
		build := exec.Command("go", "build", "-o", command[0], "../../../../cmd/slipway")
		build.Env = append(os.Environ(), "CGO_ENABLED=0") // it is its own agent, on hosts with other libraries
		if output, err := build.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
	}
	scenarios, err := filepath.Glob("testdata/*.tasks")
	must(t, err)
	for _, path := range scenarios {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".tasks"), func(t *testing.T) {
			t.Parallel()
			if _, err := exec.LookPath("rsync"); err != nil && strings.Contains(path, "synchronize") {
				t.Skip("rsync is not installed")
			}
			packages := strings.Split("cron,dbus,firewalld,iptables,kmod,libpam-modules,procps,python3-selinux,rsync,tzdata,ufw", ",")
			l := labtest.Up(t, 1, lab.Settings{Python: true, Packages: packages})
			got, answers := play(t, l, command, readSteps(t, path)), strings.TrimSuffix(path, ".tasks")+".answers"
			if peer != "" {
				must(t, os.WriteFile(answers, []byte(got), 0o644))
			}
			want, err := os.ReadFile(answers)
			must(t, err)
			if got != string(want) {
				t.Error(udiff.Unified("Ansible", "Slipway", string(want), got))
			}
		})
	}
}

func play(t *testing.T, l labtest.Lab, command []string, steps []step) string {
	dir, address := t.TempDir(), l.Address(l.Hosts[0]).String()
	playbook, names := "- hosts: all\n  gather_facts: false\n  ignore_errors: true\n  tasks:\n", ""
	for i, s := range steps {
		playbook += fmt.Sprintf("  - {register: r%d, %s}\n", i, s.task)
		names += fmt.Sprintf("r%d,", i)
	}
	playbook += "  - {delegate_to: localhost, copy: {dest: " + dir + "/results, content: '{{ [" + names + "] | to_json }} '}}\n"
	inventory := fmt.Sprintf("all: {hosts: {node1: {ansible_host: %s, ansible_user: root, ansible_python_interpreter: /usr/bin/python3, ansible_ssh_common_args: %q}}}",
		address, shellwords.Join(l.SSHOptions()))
	must(t, os.WriteFile(dir+"/play.yml", []byte(playbook), 0o644))
	must(t, os.WriteFile(dir+"/hosts.yml", []byte(inventory), 0o644))
	cmd := exec.Command(command[0], append(command[1:len(command):len(command)], "-i", "hosts.yml", "play.yml")...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "SLIPWAY_COMPAT=2.18", "LC_ALL=C.UTF-8",
		"ANSIBLE_PIPELINING=1", "ANSIBLE_SSH_USETTY=0", "ANSIBLE_SSH_CONTROL_PATH_DIR="+dir)
	output, _ := cmd.CombinedOutput()
	data, err := os.ReadFile(dir + "/results")
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	var results []map[string]any
	must(t, json.Unmarshal(data, &results))
	var report strings.Builder
	encoder := json.NewEncoder(&report)
	encoder.SetEscapeHTML(false)
	for i, result := range results {
		report.WriteString(steps[i].label + "\n    ")
		must(t, encoder.Encode(compared(result, steps[i].keys)))
	}
	text := strings.NewReplacer(dir, "DIR", address, "ADDRESS", "Task failed: ", "").Replace(report.String())
	return regexp.MustCompile(`"backup_file":"[^"]+"`).ReplaceAllString(text, `"backup_file":"PATH"`)
}

func compared(result map[string]any, keys []string) map[string]any {
	if len(keys) == 0 {
		for _, key := range []string{"invocation", "exception", "warnings", "deprecations", "stdout_lines", "stderr_lines"} {
			delete(result, key)
		}
		if status, ok := result["status"].(map[string]any); ok && status["Id"] != nil {
			result["status"] = []any{status["Id"], status["ActiveState"]}
		}
		return result
	}
	kept := map[string]any{}
	for _, key := range keys {
		var found any = result
		for part := range strings.SplitSeq(key, "/") {
			within, _ := found.(map[string]any)
			found = within[part]
		}
		kept[key] = found
	}
	return kept
}
