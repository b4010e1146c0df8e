package modules

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

func TestCheckModeShowsADiffWithoutFetchingIntoTheCheckout(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	dir := t.TempDir()
	shell := func(script string) string {
		result := call(t, dir, "shell", "cmd", script)
		expectKeys(t, result, "rc", 0)
		return result.GetString("stdout")
	}
	const commit = "git -C origin add file && git -C origin -c user.name=a -c user.email=a@example.com commit -qm next"
	shell("git init -q origin && echo one >origin/file && " + commit + " && git clone -q origin behind")
	shell("echo two >origin/file && " + commit)
	const listing = "find behind -type f -exec cksum {} + | sort"
	before := shell(listing)
	result := send(t, &wire.Request{Op: "git", Dir: dir, Check: true, Diff: true,
		Args: value.DictOf("repo", dir+"/origin", "dest", "behind")})
	if diff := result.GetDict("diff").GetString("prepared"); !strings.Contains(diff, "-one\n+two\n") {
		t.Errorf("got %s", value.Repr(result))
	}
	if after := shell(listing); after != before {
		t.Errorf("the checkout went from\n%s\nto\n%s", before, after)
	}
}
