package modules

import (
	"crypto/sha1"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// TestMain lets the test program stand in for the agent when a job re-executes it.
func TestMain(m *testing.M) {
	if slices.Equal(os.Args[1:], []string{"agent", "job"}) {
		os.Exit(RunJob(NewHandler()))
	}
	os.Exit(m.Run())
}

// call runs a module in dir, with alternating option names and values.
func call(t *testing.T, dir, name string, args ...any) *value.Dict {
	t.Helper()
	return send(t, &wire.Request{Op: name, Args: value.DictOf(args...), Dir: dir})
}

func send(t *testing.T, request *wire.Request) *value.Dict {
	t.Helper()
	request.Env = append([]string{"no_proxy=*", "NETRC=" + os.DevNull}, request.Env...)
	result, err := NewHandler()(t.Context(), request)
	if err != nil {
		t.Error(err)
	}
	return result
}

// expectKeys checks alternating keys and values. A msg need only contain its value.
func expectKeys(t *testing.T, result *value.Dict, pairs ...any) {
	t.Helper()
	want := value.DictOf(append([]any{"failed", nil}, pairs...)...)
	for _, key := range want.Names() {
		if !value.Equal(result.Get(key), want.Get(key)) && (key != "msg" || !strings.Contains(result.GetString(key), want.GetString(key))) {
			t.Errorf("want %s=%s in %s", key, value.Repr(want.Get(key)), value.Repr(result))
		}
	}
}

func expectFile(t *testing.T, path, want string) {
	t.Helper()
	if got, err := files.Read(path, files.ReadLimit); got != want {
		t.Errorf("%s: got %q, %v; want %q", path, got, err, want)
	}
}

func upload(text string, opens *int) []wire.File {
	return []wire.File{{Size: int64(len(text)), SHA1: fmt.Sprintf("%x", sha1.Sum([]byte(text))), Open: func() (io.ReadCloser, error) {
		*opens++
		return io.NopCloser(strings.NewReader(text)), nil
	}}}
}

func copyArgs(dest string) *value.Dict {
	return value.DictOf("dest", dest, "_files", value.NewList(&value.Dict{}))
}

func TestAPanicBecomesAFailureWithoutSecrets(t *testing.T) {
	faulty := define(module.Spec{Name: "faulty", Options: []module.Option{{Name: "token", Secret: true}}}, func(t *task) (*value.Dict, error) {
		panic("cannot use " + t.Str("token"))
	})
	request := wire.Request{Args: value.DictOf("token", "hunter2")}
	expectKeys(t, handle(t.Context(), faulty, request), "failed", true, "msg", "cannot use ********")
	request.Check = true
	expectKeys(t, handle(t.Context(), faulty, request), "skipped", true)
}

func TestASourceKeepsItsNameAndFiltersItsPackages(t *testing.T) {
	source := func(args ...any) *value.Dict {
		return send(t, &wire.Request{Op: "deb822_repository", Args: value.DictOf(append([]any{"name", "My_Repo 1.0"}, args...)...), Check: true})
	}
	expectKeys(t, source(), "dest", "/etc/apt/sources.list.d/my-repo-10.sources")
	result := source(KeepsName, true, "include", value.NewList("a", "b"))
	expectKeys(t, result, "dest", "/etc/apt/sources.list.d/My_Repo-1.0.sources")
	if repo := result.GetString("repo"); !strings.Contains(repo, "Include: a b\n") {
		t.Errorf("no Include field in %q", repo)
	}
	expectKeys(t, source("include", "a", "exclude", "b"), "failed", true, "msg", "mutually exclusive")
}

func TestContentsTravelOnlyWhenTheyDiffer(t *testing.T) {
	dir, opens := t.TempDir(), 0
	for _, changed := range []bool{true, false} {
		expectKeys(t, send(t, &wire.Request{Op: "copy", Args: copyArgs("$TO"), Env: []string{"TO=f"}, Dir: dir, Files: upload("a", &opens)}), "changed", changed)
	}
	if opens != 1 {
		t.Errorf("opened %d times", opens)
	}
	damaged := upload("b", &opens)
	damaged[0].SHA1 = "00"
	expectKeys(t, send(t, &wire.Request{Op: "copy", Args: copyArgs("f"), Dir: dir, Files: damaged}), "failed", true, "msg", "Transfer failed")
	expectFile(t, dir+"/f", "a")
}

func TestConcurrentEditsLoseNothing(t *testing.T) {
	const hosts = 20
	dir := t.TempDir()
	var group sync.WaitGroup
	for i := range hosts {
		group.Go(func() {
			expectKeys(t, call(t, dir, "lineinfile", "path", "sub/f", "line", i, "create", true), "changed", true)
		})
	}
	group.Wait()
	if text, _ := files.Read(dir+"/sub/f", files.ReadLimit); strings.Count(text, "\n") != hosts {
		t.Errorf("got %q", text)
	}
}

func TestJobs(t *testing.T) {
	dir, opens := t.TempDir(), 0
	finish := func(name string, args *value.Dict, seconds int, uploads []wire.File) *value.Dict {
		job := value.DictOf("module", name, "args", args, "timeout", seconds, "dir", "jobs")
		started := send(t, &wire.Request{Op: "async_start", Args: job, Dir: dir, Env: []string{"WHO=you"}, Files: uploads})
		status := func(mode string) *value.Dict {
			return call(t, dir, "async_status", "jid", started.Get("ansible_job_id"), "_async_dir", "jobs", "mode", mode)
		}
		result := status("status")
		for start := time.Now(); result.Get("finished") == int64(0) && time.Since(start) < time.Minute; result = status("status") {
			time.Sleep(5 * time.Millisecond)
		}
		expectKeys(t, status("cleanup"), "erased", started.Get("results_file"))
		expectKeys(t, status("status"), "failed", true, "msg", "could not find job")
		return result
	}
	expectKeys(t, finish("shell", value.DictOf("cmd", `printf "$WHO\377"`), 60, nil), "stdout", "you\xff", "finished", 1)
	expectKeys(t, finish("command", value.DictOf("cmd", "sleep 600"), 0, nil), "failed", true, "msg", "Timeout exceeded")
	expectKeys(t, finish("copy", copyArgs("f"), 60, upload("sent", &opens)), "changed", true)
	expectFile(t, dir+"/f", "sent")
}

func TestExpect(t *testing.T) {
	const ask = `sh -c 'printf "Name: "; read a; printf "Name: "; read b; echo "$a+$b"'`
	replies := func(v value.Value) *value.Dict { return value.DictOf("(?i)name:", v) }
	expectKeys(t, call(t, "", "expect", "command", ask, "responses", replies([]string{"x", "y"})), "stdout", "Name: Name: x+y", "rc", 0)
	expectKeys(t, call(t, "", "expect", "command", ask, "responses", replies("x"), "echo", true), "stdout", "Name: x\r\nName: x\r\nx+x")
	expectKeys(t, call(t, "", "expect", "command", ask, "responses", replies([]string{"x"})), "failed", true, "msg", "No remaining responses")
	expectKeys(t, call(t, "", "expect", "command", ask, "responses", &value.Dict{}, "timeout", 0), "failed", true, "msg", "exceeded timeout", "rc", nil)
}

func TestWaitForAPort(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	port := listener.Addr().(*net.TCPAddr).Port
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			defer conn.Close()
			fmt.Fprint(conn, "SSH-2.0\r\n")
		}
	}()
	expectKeys(t, call(t, "", "wait_for", "port", port, "search_regex", "^SSH", "timeout", 30), "state", "started")
	if runtime.GOOS == "linux" {
		held, err := net.Dial("tcp", listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		defer held.Close()
		expectKeys(t, call(t, "", "wait_for", "port", port, "state", "drained", "timeout", 1), "failed", true, "msg", "to drain")
		expectKeys(t, call(t, "", "wait_for", "port", port, "state", "drained", "exclude_hosts", "127.0.0.1", "timeout", 30), "state", "drained")
	}
	listener.Close()
	expectKeys(t, call(t, "", "wait_for", "port", port, "state", "stopped", "timeout", 30), "state", "stopped")
}

func TestHashedKnownHostsAreFoundAgain(t *testing.T) {
	dir := t.TempDir()
	for _, changed := range []bool{true, false} {
		expectKeys(t, call(t, dir, "known_hosts", "path", "f", "name", "a.example", "key", "a.example ssh-ed25519 AAAA", "hash_host", true), "changed", changed)
	}
	expectKeys(t, call(t, dir, "known_hosts", "path", "f", "name", "A.example", "state", "absent"), "changed", true)
	expectFile(t, dir+"/f", "")
}

func TestGetentEntries(t *testing.T) {
	if got := value.Repr(getentEntries("ssh  22/tcp\necho 7/tcp\necho 7/udp x\n", "")); got != "{'ssh': ['22/tcp'], 'echo': [['7/tcp'], ['7/udp', 'x']]}" {
		t.Error(got)
	}
}

func BenchmarkSetup(b *testing.B) {
	handler := NewHandler()
	for b.Loop() {
		if _, err := handler(b.Context(), &wire.Request{Op: "setup"}); err != nil {
			b.Fatal(err)
		}
	}
}

func TestALookupAfterAnEditOfTheHostsFileNeedsANewAgent(t *testing.T) {
	hosts := t.TempDir() + "/hosts"
	handler := newHandler(All(), []string{hosts})
	for i, step := range []struct {
		edit  bool
		op    string
		stale bool
	}{{true, "wait_for", false}, {false, "wait_for", false}, {true, "ping", false}, {false, "wait_for", true}} {
		if step.edit {
			if err := os.WriteFile(hosts, make([]byte, i), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		_, err := handler(t.Context(), &wire.Request{Op: step.op, Args: value.DictOf("timeout", 0)})
		if errors.Is(err, wire.ErrStale) != step.stale {
			t.Errorf("step %d: got %v", i, err)
		}
	}
}
