package remote_test

import (
	"context"
	"fmt"
	"math/big"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/remote/sshtest"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// overSSH runs test once with each client. through picks the client for a target.
func overSSH(t *testing.T, test func(t *testing.T, through func(remote.Target) remote.Target)) {
	for name, program := range map[string]string{"native": "", "system": "ssh"} {
		t.Run(name, func(t *testing.T) {
			if _, err := exec.LookPath(program); program != "" && err != nil {
				t.Skip("ssh is not installed")
			}
			test(t, func(target remote.Target) remote.Target {
				target.SSHProgram = program
				return target
			})
		})
	}
}

// TestConformance holds what must be true of every way to a host.
func TestConformance(t *testing.T) {
	suite := func(t *testing.T, target remote.Target) {
		for name, test := range map[string]func(*testing.T, *remote.Pool, remote.Target){
			"requests arrive whole":             requestsArriveWhole,
			"files stream both ways":            filesStreamBothWays,
			"callers share one agent":           callersShareOneAgent,
			"cancelling stops only the request": cancellingStopsOnlyTheRequest,
			"closing leaves nothing behind":     closingLeavesNothingBehind,
			"closing lets work finish":          closingLetsWorkFinish,
			"a signal leaves nothing behind":    aSignalLeavesNothingBehind,
			"a killed agent is not retried":     aKilledAgentIsNotRetried,
			"reset spares running requests":     resetSparesRunningRequests,
			"commands run without an agent":     commandsRunWithoutAnAgent,
			"cancelling stops a command":        cancellingStopsACommand,
		} {
			t.Run(name, func(t *testing.T) { test(t, newPool(t), target) })
		}
	}
	t.Run("local", func(t *testing.T) { suite(t, remote.Target{Local: true, Name: "testhost"}) })
	overSSH(t, func(t *testing.T, through func(remote.Target) remote.Target) {
		suite(t, through(startHost(t).Target()))
	})
}

func requestsArriveWhole(t *testing.T, pool *remote.Pool, target remote.Target) {
	args := value.DictOf("z", "\xff\x00\r\n~.", "a", new(big.Int).Lsh(big.NewInt(-1), 80), "m", value.NewList(nil, 1.5))
	got, err := pool.Call(t.Context(), target, noBecome, &wire.Request{Op: "echo", Args: args, Diff: true, Env: []string{"A=b"}, Dir: "/usr"})
	if err != nil {
		t.Fatal(err)
	}
	want := value.DictOf("args", args, "check", false, "diff", true, "env", []string{"A=b"}, "dir", "/usr")
	expect(t, "echo", value.Repr(got), value.Repr(want))
	_, err = pool.Call(t.Context(), target, noBecome, &wire.Request{Op: "unheard of"})
	expectFailure(t, err, false, "no such operation")
}

func filesStreamBothWays(t *testing.T, pool *remote.Pool, target remote.Target) {
	for _, size := range []int64{0, 100, 64<<10 + 1, 9<<20 + 3} {
		expectRoundTrip(t, pool, target, noBecome, size)
	}
}

func callersShareOneAgent(t *testing.T, pool *remote.Pool, target remote.Target) {
	answers := make([]string, 20)
	var callers sync.WaitGroup
	for i := range answers {
		callers.Go(func() {
			result, err := pool.Call(t.Context(), target, noBecome, script(fmt.Sprintf("echo %d $PPID", i)))
			answers[i] = fmt.Sprint(result.GetString("output"), " ", err)
		})
	}
	callers.Wait()
	pid := agentPID(t, pool, target, noBecome)
	for i, answer := range answers {
		expect(t, "answer", answer, fmt.Sprint(i, " ", pid, " <nil>"))
	}
}

func cancellingStopsOnlyTheRequest(t *testing.T, pool *remote.Pool, target remote.Target) {
	pid, path := agentPID(t, pool, target, noBecome), filepath.Join(t.TempDir(), "half")
	ctx, cancel := context.WithCancel(t.Context())
	ended := hold(ctx, t, pool, target, noBecome, path)
	cancel()
	expect(t, "error", <-ended, context.Canceled)
	eventually(t, "the request cleans up", func() bool { return !exists(path) })
	expect(t, "agent", agentPID(t, pool, target, noBecome), pid)
}

func closingLeavesNothingBehind(t *testing.T, pool *remote.Pool, target remote.Target) {
	pid := agentPID(t, pool, target, noBecome)
	receipt, ended := sendWithReceipt(t, pool, target, "true")
	expect(t, "error", <-ended, nil)
	expect(t, "the locker is there", exists(receipt.Locker), true)
	receipt.Release()
	pool.Close()
	expect(t, "locker is left", exists(receipt.Locker), false)
	expect(t, "agent is left", isRunning(pid), false)
	_, err := pool.Call(t.Context(), target, noBecome, script("true"))
	expectFailure(t, err, false, "closed")
}

func sendWithReceipt(t *testing.T, pool *remote.Pool, target remote.Target, text string) (remote.Receipt, <-chan error) {
	issued, ended := make(chan remote.Receipt, 1), make(chan error, 1)
	progress := remote.Progress{Sending: func(receipts []remote.Receipt) { issued <- receipts[0] }, Answered: func(*value.Dict) {}}
	go func() { ended <- pool.Send(t.Context(), target, noBecome, []*wire.Request{script(text)}, progress) }()
	return <-issued, ended
}

// startSlowWork returns once a request is running that ends only when finish is called.
func startSlowWork(t *testing.T, pool *remote.Pool, target remote.Target) (receipt remote.Receipt, ended <-chan error, finish func()) {
	dir := t.TempDir()
	receipt, ended = sendWithReceipt(t, pool, target, "cd '"+dir+"'; touch begun; until [ -e finish ]; do sleep 0.02; done; echo a-secret")
	eventually(t, "the request starts", func() bool { return exists(dir + "/begun") })
	return receipt, ended, func() { sshtest.WriteFile(t, dir+"/finish", "") }
}

// expectOutcome collects what startSlowWork's agent has left.
func expectOutcome(t *testing.T, pool *remote.Pool, target remote.Target, receipt remote.Receipt) {
	t.Helper()
	answer, err := pool.Call(t.Context(), target, noBecome, &wire.Request{Op: wire.OpCollect, Args: value.DictOf("locker", receipt.Locker)})
	if err != nil {
		t.Fatal(err)
	}
	sealed := string(answer.Get("outcomes").(value.Bytes))
	expect(t, "the output is readable on the host", strings.Contains(sealed, "a-secret"), false)
	outcomes := wire.ReadOutcomes([]byte(sealed))
	result, err := outcomes.Find(receipt.Token).Result()
	expect(t, "outcome", fmt.Sprint(result.GetString("output"), " ", err), "a-secret <nil>")
	expect(t, "fate of a request that was never sent", outcomes.Find(wire.NewToken()).Fate, wire.NotRun)
	expect(t, "fate in a list that is cut short", wire.ReadOutcomes([]byte(sealed[:len(sealed)-1])).Find(receipt.Token).Fate, wire.Unknown)
	_, err = pool.Call(t.Context(), target, noBecome, &wire.Request{Op: wire.OpDiscard, Args: value.DictOf("lockers", []string{receipt.Locker})})
	expect(t, "discarded", err == nil && !exists(receipt.Locker), true)
}

func closingLetsWorkFinish(t *testing.T, pool *remote.Pool, target remote.Target) {
	receipt, ended, finish := startSlowWork(t, pool, target)
	pool.Close()
	expect(t, "request failed", <-ended != nil, true)
	finish()
	expectOutcome(t, newPool(t), target, receipt)
}

func aSignalLeavesNothingBehind(t *testing.T, pool *remote.Pool, target remote.Target) {
	pid, path := agentPID(t, pool, target, noBecome), filepath.Join(t.TempDir(), "half")
	ended := hold(t.Context(), t, pool, target, noBecome, path)
	expect(t, "kill", syscall.Kill(pid, syscall.SIGTERM), nil)
	expectFailure(t, <-ended, false, "testhost", "the agent stopped", "terminated")
	expect(t, "file is left", exists(path), false)
}

func aKilledAgentIsNotRetried(t *testing.T, pool *remote.Pool, target remote.Target) {
	log := filepath.Join(t.TempDir(), "log")
	_, err := pool.Call(t.Context(), target, noBecome, script("echo ran >>'"+log+"'; kill -9 $PPID"))
	expectFailure(t, err, false, "testhost", "may or may not have run")
	expect(t, "log, read by a new agent", sh(t, pool, target, noBecome, "cat '"+log+"'"), "ran")
}

func resetSparesRunningRequests(t *testing.T, pool *remote.Pool, target remote.Target) {
	first, path := agentPID(t, pool, target, noBecome), filepath.Join(t.TempDir(), "half")
	ctx, cancel := context.WithCancel(t.Context())
	ended := hold(ctx, t, pool, target, noBecome, path)
	pool.Reset(target)
	second := agentPID(t, pool, target, noBecome)
	expect(t, "a new agent serves", second != first, true)
	expect(t, "the request goes on", exists(path), true)
	cancel()
	expect(t, "error", <-ended, context.Canceled)
	expect(t, "first agent is left", isRunning(first), false)
	pool.Reset(target)
	expect(t, "second agent is left", isRunning(second), false)
}

func commandsRunWithoutAnAgent(t *testing.T, pool *remote.Pool, target remote.Target) {
	run := func(command string) string {
		exitCode, stdout, stderr, err := pool.Run(t.Context(), target, noBecome, command)
		if strings.Contains(stderr, "onnection to") { // the system's ssh says that it closed one
			stderr = ""
		}
		return fmt.Sprintf("%d %q %q %v", exitCode, stdout, stderr, err)
	}
	if !target.Local {
		expect(t, "on a terminal", run("echo out; echo err >&2; exit 3"), `3 "out\r\nerr\r\n" "" <nil>`)
	}
	target.NoTerminal = true
	expect(t, "on pipes", run("cat; echo out; echo err >&2; exit 255"), `255 "out\n" "err\n" <nil>`)
}

func cancellingStopsACommand(t *testing.T, pool *remote.Pool, target remote.Target) {
	path := filepath.Join(t.TempDir(), "pid")
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		_, _, _, err := pool.Run(ctx, target, noBecome, "echo $$ >'"+path+"'; exec sleep 600")
		ended <- err
	}()
	var pid int
	eventually(t, "the command starts", func() bool {
		text, _ := os.ReadFile(path)
		_, err := fmt.Sscanln(string(text), &pid)
		return err == nil
	})
	cancel()
	expect(t, "error", <-ended, context.Canceled)
	eventually(t, "the command stops", func() bool { return !isRunning(pid) })
}

func TestLocalTargetsShareAnAgentInTheWorkingFolder(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	expect(t, "error", err, nil)
	t.Chdir(dir)
	pool, one, other := newPool(t), remote.Target{Local: true, Name: "one"}, remote.Target{Local: true, Name: "other"}
	expect(t, "agent", agentPID(t, pool, one, noBecome), agentPID(t, pool, other, noBecome))
	expect(t, "folder", sh(t, pool, one, noBecome, "pwd -P"), dir)
}

func TestCutConnection(t *testing.T) {
	t.Parallel()
	overSSH(t, func(t *testing.T, through func(remote.Target) remote.Target) {
		t.Parallel()
		host := startHost(t)
		relay := sshtest.NewRelay(t, host)
		pool, target := newPool(t), relay.Route(through(host.Target()))
		pid := agentPID(t, pool, target, noBecome)
		receipt, ended, finish := startSlowWork(t, pool, target)
		expect(t, "connections", relay.Connections(), 1)
		relay.Cut()
		expectFailure(t, <-ended, true, "testhost", "connection was lost", "may or may not have run")
		finish()
		expectOutcome(t, pool, target, receipt)
		eventually(t, "the agent exits", func() bool { return !isRunning(pid) })

		pid = agentPID(t, pool, target, noBecome)
		relay.Cut()
		eventually(t, "the idle agent exits", func() bool { return !isRunning(pid) })
		// A request that overtakes the news of the cut is rightly in doubt. After this long the agent is pinged first.
		time.Sleep(5 * time.Second)
		expect(t, "after a cut between requests", sh(t, pool, target, noBecome, "echo back"), "back")
		expect(t, "connections", relay.Connections(), 3)
	})
}

func TestSilentHostIsGivenUp(t *testing.T) {
	t.Parallel()
	overSSH(t, func(t *testing.T, through func(remote.Target) remote.Target) {
		t.Parallel()
		host := startHost(t)
		relay := sshtest.NewRelay(t, host)
		pool, target := newPool(t), relay.Route(through(host.Target()))
		target.SSHArgs += " -o ServerAliveInterval=1 -o ServerAliveCountMax=2"
		receipt, ended, finish := startSlowWork(t, pool, target)
		relay.Silence()
		expectFailure(t, <-ended, true, "connection was lost")
		// The host has not noticed, so its agent must be told to give the connection up.
		finish()
		expectOutcome(t, pool, target, receipt)
	})
}

func TestBadBecomeIsRefusedBeforeConnecting(t *testing.T) {
	for phrase, b := range map[string]remote.Become{
		"'ksu' is not supported": {Method: "ksu"},
		"not a user's name":      {User: "-s"},
		"line break":             {Password: "a\nb"},
		"become flags":           {Flags: "'"},
	} {
		err := tryCall(t, remote.Target{Local: true}, b)
		expectFailure(t, err, false, phrase)
	}
}
