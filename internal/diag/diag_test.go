package diag_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway-project/slipway/internal/diag"
)

func TestRenderFindsTheTokenInsideAString(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f.yml")
	if err := os.WriteFile(path, []byte("\ufeffa: >\r\n  é {{ ports }}\r\n  é {{ port }}\r\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	inner := diag.Errorf(diag.Pos{File: path, Line: 2, Column: 1}, "no port").Suggesting("port", []string{"host", "ports"})
	err := diag.At(diag.Pos{File: "outer.yml", Line: 9}, fmt.Errorf("in a task: %w", inner))
	want := "error: in a task: no port\n --> f.yml:3:8\n  |\n3 |   é {{ port }}\n  |        ^^^^\n  hint: did you mean 'ports'?\n"
	if got := strings.ReplaceAll(diag.Render(err), path, "f.yml"); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestNearest(t *testing.T) {
	known := []string{"tags", "tasks", "provision", "state"}
	for name, want := range map[string]string{"proviion": "provision", "satte": "state", "Tasks": "tasks", "taks": "tasks", "other": "", "state": ""} {
		if got, _ := diag.Nearest(name, known); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestPrintable(t *testing.T) {
	if got, want := diag.Printable("a\x1b[2J\r\n\tb\r\u009b\xff"), "a\\u001b[2J\n\tb\\u000d\\u009b\ufffd"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWhichLinesAreUnderNoLog(t *testing.T) {
	// Each line that must not be quoted ends in #!.
	lines := strings.Split(`- hosts: all
  tasks:
  - name: open
    debug:
  - shell: | #!
      - first #!
      last #!
    loop: #!
    - a #!
    no_log: yes #!
  - {command: x, "no_log": '{{ quiet }}'} #!
  - command: y
    no_log: False
  # no_log: true
  - block: #!
      - command: z #!
    no_log: true #!
  - name: misplaced #!
    no_log: true #!
   command: w #!
  handlers:
  - command: v
- hosts: all #!
  tasks: #!
  - command: u #!
  no_log: true #!`, "\n")
	for i, line := range lines {
		if strings.HasPrefix(line, "  handlers") || strings.HasPrefix(line, "  #") {
			continue // they hold no value, and in doubt count as part of the task above
		}
		if got := diag.IsUnderNoLog(lines, i+1); got != strings.HasSuffix(line, "#!") {
			t.Errorf("line %d, %q: got %t", i+1, line, got)
		}
	}
}
