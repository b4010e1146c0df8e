package remote_test

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/remote/agentbin"
	"github.com/slipway-project/slipway/internal/remote/sshtest"
	"github.com/slipway-project/slipway/internal/wire"
)

// placedAgent returns the only file in dir's agent folder.
func placedAgent(t *testing.T, dir string) (string, os.FileInfo) {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join(dir, "*slipway*", "*"))
	if len(files) != 1 {
		t.Fatalf("the agent's folder holds %q", files)
	}
	info, err := os.Stat(files[0])
	if err != nil {
		t.Fatal(err)
	}
	return files[0], info
}

func TestAgentIsPlacedOncePrivatelyAndMendedIfDamaged(t *testing.T) {
	target := startBareHost(t).Target()
	target.TempDir = filepath.Join(t.TempDir(), "it's new")
	pool := newPool(t)
	var hosts sync.WaitGroup
	for i := range 4 { // which share a file system
		target := target
		target.Name = fmt.Sprint("host", i)
		hosts.Go(func() {
			_, err := pool.Call(t.Context(), target, noBecome, &wire.Request{Op: "pid"})
			expect(t, "error", err, nil)
		})
	}
	hosts.Wait()
	pool.Close()
	path, placed := placedAgent(t, target.TempDir)
	folder, _ := os.Stat(filepath.Dir(path))
	expect(t, "modes", fmt.Sprint(folder.Mode(), " ", placed.Mode()), "drwx------ -rwx------")

	pool = newPool(t)
	sh(t, pool, target, noBecome, "true")
	pool.Close()
	_, reused := placedAgent(t, target.TempDir)
	expect(t, "reused", os.SameFile(placed, reused), true)

	for _, size := range []int64{0, 5000} {
		expect(t, "truncate", os.Truncate(path, size), nil)
		pool = newPool(t)
		expect(t, "the agent's umask", sh(t, pool, target, noBecome, "umask") != "0077", true)
		pool.Close()
		_, mended := placedAgent(t, target.TempDir)
		expect(t, "size", mended.Size(), placed.Size())
	}
}

func TestLinkIsNotTakenForTheAgentsFolder(t *testing.T) {
	host, elsewhere := sshtest.StartInProcess(t), t.TempDir()
	target := host.Target()
	target.TempDir = t.TempDir()
	expect(t, "link", os.Symlink(elsewhere, filepath.Join(target.TempDir, fmt.Sprint("slipway-", os.Getuid()))), nil)
	pool := newPool(t)
	sh(t, pool, target, noBecome, "true")
	pool.Close()
	placedAgent(t, host.Dir)
	entries, _ := os.ReadDir(elsewhere)
	expect(t, "files behind the link", len(entries), 0)
}

// scriptAgent is a compressed agent for this machine that is only a shell script.
func scriptAgent(text string) remote.AgentSource {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	fmt.Fprintf(packer, "#!/bin/sh\n%s\n", text)
	packer.Close()
	binary := agentbin.Compressed(runtime.GOARCH, packed.String(), fmt.Sprintf("%x\n", sha256.Sum256([]byte(text))))
	binary.OS = runtime.GOOS
	return remote.AgentSource{binary}
}

func TestWholeAgentFollowsOnDemand(t *testing.T) {
	self, _ := os.Executable()
	source := scriptAgent("exec " + self + " agent")
	source[0].Core = &scriptAgent("IS_CORE=1 exec " + self + " agent")[0]
	target := startHost(t).Target()
	// run returns which agent answers last, and how many the host then has.
	run := func(options remote.Options, ops ...string) string {
		options.Agents = source
		pool := newPoolWith(t, options)
		defer pool.Close()
		for _, op := range ops {
			_, err := pool.Call(t.Context(), target, noBecome, &wire.Request{Op: op})
			expect(t, op, err, nil)
		}
		placed, _ := filepath.Glob(filepath.Join(target.TempDir, "*", "agent-*"))
		return fmt.Sprint(sh(t, pool, target, noBecome, `[ "$IS_CORE" ] && echo core || echo whole`), " ", len(placed))
	}
	target.TempDir = t.TempDir()
	expect(t, "at first", run(remote.Options{}, "pid"), "core 1")
	expect(t, "on demand", run(remote.Options{}, "pid", "heavy"), "whole 2")
	expect(t, "from then on", run(remote.Options{}, "pid"), "whole 2")
	target.TempDir = t.TempDir()
	expect(t, "when told", run(remote.Options{SkipsCoreAgent: true}, "pid"), "whole 1")
}

func TestUselessAgents(t *testing.T) {
	self, _ := os.Executable()
	foreign := agentbin.File(self)
	foreign.Arch = "vax"
	host := startHost(t)
	for phrase, source := range map[string]remote.AgentSource{
		"has no agent for":     {foreign},
		"libc.so.9: not found": scriptAgent("echo libc.so.9: not found >&2; exit 127"),
		"makes no sense":       scriptAgent("echo " + wire.Greeting + "; head -c 1 >/dev/null; echo What a lovely day; cat >/dev/null"),
		"printed more than":    scriptAgent("yes | head -c 2000000"),
	} {
		target := host.Target()
		target.TempDir = t.TempDir()
		_, err := newPoolWith(t, remote.Options{Agents: source}).Call(t.Context(), target, noBecome, &wire.Request{Op: "pid"})
		expectFailure(t, err, false, "testhost", phrase)
	}
}
