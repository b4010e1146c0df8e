package states_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/slipway-project/slipway/internal/pylib/shellwords"
	"github.com/slipway-project/slipway/internal/salt"
)

func TestACheckoutFollowsItsRemoteAndLosesNothing(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	dir, m := t.TempDir(), newMinion("node")
	const commit = "git -c user.name=a -c user.email=a@example.org commit -q -m m"
	for _, step := range []struct {
		before, options string
		want            salt.Outcome
		changes         bool
		holds           string
	}{
		{"git init -q -b main remote && cd remote && echo 1 >f && git add f && " + commit, "", salt.Succeeded, true, "1\n"},
		{"true", "", salt.Succeeded, false, "1\n"},
		{"cd remote && echo 2 >f && " + commit + " -a", "", salt.Succeeded, true, "2\n"},
		{"cd copy && echo mine >f && " + commit + " -a", "", salt.Failed, false, "mine\n"},
		{"true", "force_reset: true", salt.Succeeded, true, "2\n"},
	} {
		if out, err := exec.Command("sh", "-c", "cd "+shellwords.Quote(dir)+" && "+step.before).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		result, err := m.apply(t.Context(), dir+"/remote", decode(t, fmt.Sprintf("git.latest: [target: %s/copy, rev: main, %s]", dir, step.options)), false)
		if err != nil || result.Outcome != step.want || (result.Changes.Len() > 0) != step.changes || read(t, dir+"/copy/f") != step.holds {
			t.Fatalf("after %q: got %v, %v", step.before, result, err)
		}
	}
}

func TestAFailedStateShowsNoPasswordOfAURL(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(dir+"/pip", []byte("#!/bin/sh\n[ $1 = list ] || { echo \"cannot $*\" >&2; exit 1; }"), 0o755); err != nil {
		t.Fatal(err)
	}
	state := decode(t, "pip.installed: [name: 'git+http://deploy:s3cr3t@127.0.0.1:1/x', bin_env: "+dir+"/pip]")
	result, err := newMinion("node").apply(t.Context(), "id", state, false)
	if err != nil || strings.Contains(result.Comment, "s3cr3t") || !strings.Contains(result.Comment, "deploy:********@") {
		t.Errorf("got %q and %v", result.Comment, err)
	}
}
