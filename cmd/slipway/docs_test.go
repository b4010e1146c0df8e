package main

import (
	"os"
	"os/exec"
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
