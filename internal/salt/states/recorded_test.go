package states_test

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/value"
)

const (
	// recordWith names a salt-call whose answers replace the recorded ones.
	recordWith = "SLIPWAY_RECORD_SALT"
	// throwAway is set on a host whose system may be changed.
	throwAway = "SLIPWAY_THROW_AWAY_HOST"
)

// TestRecorded holds each state's answers, and the files that they leave, to Salt's. Every file of
// states is tested, applied, tested again and applied again.
func TestRecorded(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o022))
	t.Setenv("SHELL", "/bin/sh")
	for _, name := range []string{"files", "edits", "commands", "settings", "system", "administration", "network"} {
		t.Run(name, func(t *testing.T) {
			if (name == "system" || name == "administration" || name == "network") && os.Getenv(throwAway) == "" {
				t.Skip("it changes the system, so TestOnALabHost runs it")
			}
			dir, answers := files.RealPath(t.TempDir()), filepath.Join("testdata", name+".answers")
			text := strings.ReplaceAll(read(t, filepath.Join("testdata", name+".sls")), "/SCRATCH", dir)
			var lines []string
			for pass, test := range []bool{true, false, true, false} {
				results := answer(t, text, test)
				for _, id := range decode(t, text).Names() {
					lines = append(lines, fmt.Sprintf("%d %s: %s", pass+1, id, spell(t, results.GetDict(id))))
				}
				lines = append(lines, describe(t, pass+1, dir)...)
			}
			got := strings.ReplaceAll(strings.Join(lines, "\n")+"\n", dir, "/SCRATCH")
			got = regexp.MustCompile(`"pid": \d+`).ReplaceAllString(got, `"pid": 0`)
			got = regexp.MustCompile(`owned by [^"]+`).ReplaceAllString(got, "owned by USER")
			if os.Getenv(recordWith) != "" {
				got = strings.ReplaceAll(got, "FunctionTrue ", "Functions ") // Salt spells the plural wrongly
				// A traceback's frames are Salt's own code.
				got = regexp.MustCompile(`Traceback \(most recent call last\):.*\\n(\w+Error)`).ReplaceAllString(got, "$1")
				if err := os.WriteFile(answers, []byte(got), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			if want := withDifferences(t, name, read(t, answers)); got != want {
				diff, _ := udiff.ToUnified("Salt", "Slipway", want, udiff.Lines(want, got), 0)
				t.Error(diff)
			}
		})
	}
}

// withDifferences puts the lines of NAME.differences, where Slipway is known to differ, in place of Salt's.
func withDifferences(t *testing.T, name, answers string) string {
	path := filepath.Join("testdata", name+".differences")
	if !files.Exists(path) || os.Getenv(recordWith) != "" {
		return answers
	}
	for line := range strings.Lines(read(t, path)) {
		if label, _, ok := strings.Cut(line, ": "); ok && line[0] != '#' {
			answers = regexp.MustCompile(`(?m)^`+regexp.QuoteMeta(label)+`: .*\n`).ReplaceAllLiteralString(answers, line)
		}
	}
	return answers
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func spell(t *testing.T, result *value.Dict) string {
	changes := cmp.Or(result.GetDict("changes"), &value.Dict{})
	text, err := pyjson.Encode(value.NewList(result.Get("result"), result.Get("comment"), changes), pyjson.Options{SortKeys: true})
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func describe(t *testing.T, pass int, dir string) (lines []string) {
	err := files.Walk(t.Context(), dir, false, func(path string, info *files.Info) error {
		content, _ := os.Readlink(path)
		if info.IsRegular() {
			content = read(t, path)
		}
		lines = append(lines, fmt.Sprintf("%d %s: %o %q", pass, path, info.Permissions(), content))
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	slices.Sort(lines)
	return lines
}

// answer returns each ID's result.
func answer(t *testing.T, text string, test bool) *value.Dict {
	if program := os.Getenv(recordWith); program != "" {
		return askSalt(t, program, text, test)
	}
	results, m, all := &value.Dict{}, newMinion("node"), decode(t, text)
	for _, id := range all.Names() {
		result, err := m.apply(t.Context(), id, all.GetDict(id), test)
		if err != nil {
			t.Fatal(err)
		}
		outcome := map[salt.Outcome]value.Value{salt.Succeeded: true, salt.Failed: false}[result.Outcome]
		results.Set(id, value.DictOf("result", outcome, "comment", result.Comment, "changes", result.Changes))
	}
	return results
}

func askSalt(t *testing.T, program, text string, test bool) *value.Dict {
	home := t.TempDir()
	config := fmt.Sprintf("id: node\nroot_dir: %s\nfile_client: local\nenable_fqdns_grains: false\nfile_roots: {base: [%[1]s, %s]}\n", home, files.RealPath("testdata/roots"))
	if err := errors.Join(os.WriteFile(home+"/minion", []byte(config), 0o600), os.WriteFile(home+"/case.sls", []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
	out, _ := exec.Command(program, "--local", "-c", home, "--out=json", "state.sls", "case", fmt.Sprintf("test=%t", test)).Output() // states may fail
	decoded, err := pyjson.Decode(string(out))
	if err != nil || decoded.(*value.Dict).GetDict("local") == nil {
		t.Fatalf("Salt said %s", out)
	}
	results := &value.Dict{}
	for _, result := range decoded.(*value.Dict).GetDict("local").All() {
		results.Set(result.(*value.Dict).Get("__id__"), result)
	}
	return results
}
