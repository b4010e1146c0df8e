//go:build lab

package packagetest

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	"github.com/slipway-project/slipway/internal/lab"
	"github.com/slipway-project/slipway/internal/lab/labtest"
)

func TestMain(m *testing.M) { os.Exit(labtest.Main(m)) }

func TestRecorded(t *testing.T) {
	slipway := filepath.Join(t.TempDir(), "slipway")
	run(t, "go", "build", "-o", slipway, "../../../cmd/slipway")
	cases, _ := filepath.Glob("testdata/*.yml")
	for _, path := range cases {
		name := strings.TrimSuffix(path, ".yml")
		t.Run(filepath.Base(name), func(t *testing.T) {
			t.Parallel()
			player, peer := []string{slipway, "play"}, os.Getenv("SLIPWAY_RECORD_FROM")
			if peer != "" {
				player = []string{filepath.Join(peer, "ansible-playbook")}
			}
			got := play(t, slipway, player, read(t, path))
			if peer != "" {
				write(t, name+".want", got)
			} else if diff := udiff.Unified("Ansible", "Slipway", read(t, name+".want"), got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

// play runs the tasks on a fresh host, and returns each one's first line and its result.
func play(t *testing.T, slipway string, player []string, text string) string {
	l := labtest.Up(t, 1, lab.Settings{Python: true, Packages: strings.Fields(read(t, "../../host/packages/testdata/tools"))})
	l.Run(t, "node1", read(t, "../../host/packages/testdata/repositories.sh")+"\n"+firstGroup(`(?m)^# prepare: (.*)`, text))
	dir, tasks := t.TempDir(), strings.Split(text, "\n- ")[1:]
	var body, names strings.Builder
	for i, task := range tasks {
		fmt.Fprintf(&body, "- %s\n  register: r%d\n  ignore_errors: true\n", task, i)
		fmt.Fprintf(&names, "r%d, ", i)
	}
	fmt.Fprintf(&body, "- copy: {dest: %q, content: '{{ [%s] | to_json }}'}\n  delegate_to: localhost\n", dir+"/results", &names)
	write(t, dir+"/play.yml", "- hosts: all\n  gather_facts: false\n  become: false\n  tasks:\n    "+strings.ReplaceAll(body.String(), "\n", "\n    "))
	write(t, dir+"/hosts", run(t, slipway, "lab", "inventory", "-n", l.Name))
	run(t, append(player, "-i", dir+"/hosts", "-e", "ansible_user=root", dir+"/play.yml")...)
	var results []map[string]any
	if err := json.Unmarshal([]byte(read(t, dir+"/results")), &results); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	for i, task := range tasks {
		title, _, _ := strings.Cut(task, "\n")
		out.WriteString("- " + title + "\n  ")
		if err := encoder.Encode(steady(task, results[i])); err != nil {
			t.Fatal(err)
		}
	}
	// Ansible finds the interpreter under its longest name.
	return regexp.MustCompile(`python3\.\d+`).ReplaceAllString(out.String(), "python3")
}

// steady drops what differs from run to run, such as a tool's progress.
func steady(task string, result map[string]any) any {
	if strings.HasPrefix(task, "shell:") {
		return []any{result["rc"], result["stdout"]}
	}
	for _, key := range []string{"stdout", "stderr", "cache_update_time"} {
		if _, has := result[key]; has {
			result[key] = "..."
		}
	}
	if notes, ok := result["results"].([]any); ok { // dnf's come from a set
		slices.SortFunc(notes, func(a, b any) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	}
	dropped := "stdout_lines stderr_lines warnings deprecations exception " + firstGroup(`# loose: (.*)`, task)
	for key := range strings.FieldsSeq(dropped) {
		delete(result, key)
	}
	if facts, ok := result["ansible_facts"].(map[string]any); ok {
		if delete(facts, "discovered_interpreter_python"); len(facts) == 0 {
			delete(result, "ansible_facts")
		}
	}
	return result
}

func firstGroup(pattern, text string) string {
	return append(regexp.MustCompile(pattern).FindStringSubmatch(text), "", "")[1]
}

func run(t *testing.T, argv ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	cmd.Env = append(os.Environ(), "LC_ALL=C.UTF-8", "ANSIBLE_PIPELINING=1", "CGO_ENABLED=0", "SLIPWAY_NO_RECORD=1",
		"SLIPWAY_COMPAT=2.18")
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", argv, err, out)
	}
	return string(out)
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}
