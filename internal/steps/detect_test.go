package steps

import (
	"os"
	"path/filepath"
	"testing"
)

func TestIsPlan(t *testing.T) {
	for text, want := range map[string]bool{
		"- cmd: ls\n  node_name: a\n":                  true,
		"\ufeff- cmd: ls\r\n":                          true,
		"{% set a = 1 %}\n- description: {{ a }}\n":    true,
		"- {cmd: ls, node_name: a}\n":                  true,
		`[{"do": "enforceState"}]`:                     true,
		"- name: x\n  hosts: all\n  vars:\n    cmd: 1": false,
		"- {hosts: all, vars: {cmd: ls}}\n":            false,
		"- import_playbook: a.yml\n":                   false,
		"- hosts: [\n":                                 false,
		"":                                             false,
	} {
		path := filepath.Join(t.TempDir(), "file.yml")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := IsPlan(path); got != want {
			t.Errorf("%q: got %v", text, got)
		}
	}
}
