package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"github.com/rogpeppe/go-internal/txtar"
)

// recordFrom names the variable that holds the folder of a real ansible-playbook. With it set, the
// test writes that Ansible's answers into the cases instead of checking Slipway's.
const recordFrom = "SLIPWAY_RECORD_FROM"

// TestRecorded runs the commands at the top of each case, and expects exactly the standard output
// and exit codes that ansible-core gave for them.
func TestRecorded(t *testing.T) { runRecorded(t, "testdata/recorded") }

// TestRecordedAtOnce runs the same cases with all hosts working at once. The answers were recorded with one
// fork, so the lines may come in another order. A case whose hosts see each other's work says "# One fork".
func TestRecordedAtOnce(t *testing.T) {
	paths, _ := filepath.Glob("testdata/recorded/*.txtar") // the pattern is sound
	sorted := func(text string) string { return strings.Join(slices.Sorted(strings.Lines(text)), "") }
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		commands, last := string(archive.Comment), len(archive.Files)-1
		if !strings.Contains(commands, "ansible-playbook") || strings.Contains(commands, "# One fork") || strings.Contains(path, "python_") {
			continue
		}
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txtar"), func(t *testing.T) {
			t.Parallel()
			want := sorted(string(archive.Files[last].Data))
			archive.Files = archive.Files[:last]
			if got, complaints := transcript(t, archive); sorted(got) != want {
				t.Errorf("%s\nstandard error:\n%s", udiff.Unified("ansible", "slipway", want, sorted(got)), complaints)
			}
		})
	}
}

func runRecorded(t *testing.T, dir string) {
	checkRecorded(t, dir, func(output string) string { return output })
}

// checkRecorded runs the cases in a folder. steady replaces what differs from run to run.
func checkRecorded(t *testing.T, dir string, steady func(string) string) {
	paths, err := filepath.Glob(dir + "/*.txtar")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txtar"), func(t *testing.T) {
			t.Parallel()
			if _, err := exec.LookPath("python3"); err != nil && strings.HasPrefix(filepath.Base(path), "python_") {
				t.Skip("this needs python3")
			}
			settings := []string{"ANSIBLE_FORKS=1"}
			if strings.HasPrefix(filepath.Base(path), "python_core_") {
				if !hasCore() {
					t.Skip("this needs ansible-core")
				}
				settings = append(settings, "SLIPWAY_PYTHON="+corePython())
			}
			archive, err := txtar.ParseFile(path)
			if err != nil {
				t.Fatal(err)
			}
			var want string
			if last := len(archive.Files) - 1; archive.Files[last].Name == "recorded" {
				want, archive.Files = string(archive.Files[last].Data), archive.Files[:last]
			}
			got, complaints := transcript(t, archive, settings...)
			if got = steady(got); os.Getenv(recordFrom) != "" {
				archive.Files = append(archive.Files, txtar.File{Name: "recorded", Data: []byte(got)})
				if err := os.WriteFile(path, txtar.Format(archive), 0o644); err != nil {
					t.Fatal(err)
				}
			} else if got != want {
				t.Errorf("%s\nstandard error:\n%s", udiff.Unified("ansible", "slipway", want, got), complaints)
			}
		})
	}
}

func transcript(t *testing.T, archive *txtar.Archive, settings ...string) (stdout, stderr string) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err == nil {
		err = txtar.Write(archive, dir)
	}
	if err != nil {
		t.Fatal(err)
	}
	env := slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "ANSIBLE_") })
	env = append(env, "HOME="+dir, "LC_ALL=C.UTF-8", "ANSIBLE_TRANSPORT=local")
	env = append(env, settings...)
	if peer := os.Getenv(recordFrom); peer != "" {
		// Naming the interpreter keeps Ansible from adding it to each host's first result.
		env = append(env, "PATH="+peer+":"+os.Getenv("PATH"), "ANSIBLE_PYTHON_INTERPRETER="+filepath.Join(peer, "python3"))
	}
	var out, complaints strings.Builder
	for line := range strings.Lines(string(archive.Comment)) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		out.WriteString("$ " + line)
		command := exec.Command("/bin/sh", "-c", "umask 022; "+line)
		command.Dir, command.Env, command.Stdout, command.Stderr = dir, env, &out, &complaints
		if err := command.Run(); command.ProcessState == nil {
			t.Fatal(err)
		}
		fmt.Fprintf(&out, "[exit %d]\n", command.ProcessState.ExitCode())
	}
	// Blank lines, trailing spaces and the banners' stars are left out to keep the cases short.
	var kept strings.Builder
	for line := range strings.Lines(strings.ReplaceAll(out.String(), dir, "$WORK")) {
		if line = strings.TrimRight(line, " *\n"); line != "" {
			kept.WriteString(line + "\n")
		}
	}
	return kept.String(), complaints.String()
}
