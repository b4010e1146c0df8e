package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestFilesAsPeopleSaveThem(t *testing.T) {
	files := map[string]string{
		"ansible.cfg":        "[defaults]\ninventory = hosts\ntransport = local\n",
		"hosts":              "[web]\nweb1 port=80\n[web:vars]\nword=café\n",
		"group_vars/web.yml": "text: |\n  one\n  two\n",
		"extra.json":         "{\n\"number\": 1e3\n}\n",
		"site.yml":           "- hosts: web\n  gather_facts: false\n  tasks:\n    - debug: msg={{ [port, word, text, number] | join('/') }}\n",
	}
	for name, save := range map[string]func(string) string{
		"CRLF":        func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"CR":          func(s string) string { return strings.ReplaceAll(s, "\n", "\r") },
		"BOM":         func(s string) string { return "\ufeff" + s },
		"blank lines": func(s string) string { return "\n\n" + s + "\n\n" },
	} {
		dir := t.TempDir()
		if err := os.Mkdir(filepath.Join(dir, "group_vars"), 0o755); err != nil {
			t.Fatal(err)
		}
		for file, text := range files {
			if err := os.WriteFile(filepath.Join(dir, file), []byte(save(text)), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		cmd := exec.Command("slipway", "play", "site.yml", "-e", "@extra.json")
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "ANSIBLE_CONFIG=ansible.cfg")
		if output, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(output), `"80/café/one\ntwo\n/1000.0"`) {
			t.Errorf("%s: %v\n%s", name, err, output)
		}
	}
}
