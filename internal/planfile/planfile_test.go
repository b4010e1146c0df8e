package planfile

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/slipway-project/slipway/internal/record"
)

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestOnlyAWholePlanOpens(t *testing.T) {
	dir := t.TempDir()
	store, path := record.Store{KeyFile: dir + "/key"}, dir+"/plan"
	if err := (&Plan{Args: []string{"slipway", "play"}}).Write(store, path); err != nil {
		t.Fatal(err)
	}
	if plan, err := Read(store, path); err != nil || plan.Args[1] != "play" {
		t.Fatal(plan, err)
	}
	sealed, _ := os.ReadFile(path)
	for text, want := range map[string]string{
		"": "is not a plan", "- hosts: all": "is not a plan", "slipway plan 2\n": "of a later Slipway",
		header: "is damaged", string(sealed[:len(sealed)-1]): "is damaged",
	} {
		write(t, path, text)
		if _, err := Read(store, path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q gives %v, want %q", text, err, want)
		}
	}
}

func TestChangedSourcesAreNamed(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/role/tasks/main.yml", "[]")
	write(t, dir+"/site.yml", "[]")
	var basis Basis
	basis.NoteFile(dir + "/role/tasks/main.yml")
	basis.NoteFile(dir + "/site.yml")
	basis.NoteVariable("PLANNED")
	plan := &Plan{Sources: basis.Sources()}

	write(t, dir+"/plan.txt", "what the plan printed")
	if changed := plan.ChangedSources(); len(changed) > 0 {
		t.Errorf("nothing that was read has changed, but it names %v", changed)
	}
	write(t, dir+"/role/vars/main.yml", "a: 1")
	write(t, dir+"/site.yml", "{}")
	t.Setenv("PLANNED", "")
	if got, want := plan.ChangedSources(), []string{"$PLANNED", dir + "/role/vars", dir + "/site.yml"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
