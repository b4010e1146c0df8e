package main

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestModuleReferenceIsCurrent(t *testing.T) {
	want, err := exec.Command("slipway", "doc", "--markdown").Output()
	if err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadFile("../../docs/modules.md"); err != nil || string(got) != string(want) {
		t.Errorf("docs/modules.md is out of date (%v): run 'make docs'", err)
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	pages, _ := filepath.Glob("../../docs/*.md") // the pattern is sound
	link, dropped := regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`), regexp.MustCompile(`[^\w #\n-]`)
	for _, page := range append(pages, "../../README.md", "../../CONTRIBUTING.md", "../../CHANGELOG.md") {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range link.FindAllStringSubmatch(string(text), -1) {
			target := filepath.Join(filepath.Dir(page), cmp.Or(match[1], filepath.Base(page)))
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if match[2] != "" {
				content, _ := os.ReadFile(target) // a folder has no headings
				headings := strings.ReplaceAll(dropped.ReplaceAllString(strings.ToLower(string(content)), ""), " ", "-")
				if !strings.Contains(headings, "#-"+match[2]+"\n") {
					t.Errorf("%s: %s has no heading %s", page, target, match[2])
				}
			}
		}
	}
}
