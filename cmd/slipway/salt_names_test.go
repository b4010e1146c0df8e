package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// TestEverySaltNameIsTested fails when a state or execution function is added with no case that calls it.
func TestEverySaltNameIsTested(t *testing.T) {
	called := map[string]bool{}
	dotted := regexp.MustCompile(`[a-z][a-z0-9_]*\.[a-zA-Z][a-zA-Z0-9_]*`)
	for _, path := range saltCases(t) {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		// A name that is only in a comment, or in a recorded answer such as a listing, has not been called.
		input, _, _ := strings.Cut(string(text), "\n-- recorded --\n")
		input = regexp.MustCompile(`(?m)^\s*(#|//).*`).ReplaceAllString(input, "")
		for _, name := range dotted.FindAllString(strings.ReplaceAll(input, "salt.", ""), -1) {
			called[name] = true
		}
	}
	for _, lister := range []string{"sys.list_functions", "sys.list_state_functions"} {
		out, err := exec.Command("salt-call", "-c", t.TempDir(), "--local", "--out=newline_values_only", lister).Output()
		if err != nil || len(out) == 0 {
			t.Fatalf("%s gave %q, %v", lister, out, err)
		}
		for name := range strings.FieldsSeq(string(out)) {
			if !called[name] {
				t.Errorf("no test calls %s", name)
			}
		}
	}
}

// saltCases returns the files of the tests that run Salt's functions. Those that only declare or refuse them are left out.
func saltCases(t *testing.T) (paths []string) {
	const salt = "../../internal/salt/"
	for _, pattern := range []string{
		"testdata/*/salt*.txtar", salt + "compile/testdata/*.txtar", salt + "states/testdata/*.sls",
		salt + "states/testdata/roots/questions/*",
		salt + "compile/behaviour_test.go", salt + "states/git_test.go", salt + "states/x509_test.go", salt + "states/system_test.go",
	} {
		matches, err := filepath.Glob(pattern)
		if err != nil || matches == nil {
			t.Fatalf("nothing matches %s: %v", pattern, err)
		}
		paths = append(paths, matches...)
	}
	return paths
}
