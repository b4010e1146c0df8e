package remote_test

import (
	"context"
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/slipway-project/slipway/internal/agent"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == "agent" {
		os.Exit(agent.Serve(handle))
	}
	os.Exit(runTests(m))
}

// handle is the agent of these tests.
func handle(ctx context.Context, r *wire.Request) (*value.Dict, error) {
	switch r.Op {
	case "echo":
		os.Stdout.WriteString("stray output\n")
		return value.DictOf("args", r.Args, "check", r.Check, "diff", r.Diff, "env", r.Env, "dir", r.Dir), nil
	case "link":
		return value.DictOf("ssh", r.Link.OverSSH, "terminal", r.Link.Terminal, "type", r.Link.TerminalType), nil
	case "once": // one request makes the agent stale
		if os.Mkdir(fmt.Sprint(r.Dir, "/", os.Getpid()), 0o700) != nil {
			return nil, wire.ErrStale
		}
		return &value.Dict{}, nil
	case "heavy":
		if os.Getenv("IS_CORE") != "" {
			return nil, wire.ErrNeedsWhole
		}
		return &value.Dict{}, nil
	case "stale":
		return nil, wire.ErrStale
	case "pid":
		return value.DictOf("pid", os.Getpid()), nil
	case "sh":
		output, err := exec.CommandContext(ctx, "/bin/sh", "-c", r.Args.GetString("script")).CombinedOutput()
		return value.DictOf("output", strings.TrimSpace(string(output))), err
	case "hold": // keeps a file until it is cancelled, as an operation that is halfway does
		path := r.Args.GetString("path")
		defer os.Remove(path)
		if err := os.WriteFile(path, nil, 0o644); err != nil {
			return nil, err
		}
		<-ctx.Done()
		return nil, ctx.Err()
	case "return":
		source, err := r.Files[0].Open()
		if err != nil {
			return nil, err
		}
		defer source.Close()
		_, err = io.Copy(r.Sink, source)
		return nil, err
	}
	return nil, errors.New("no such operation")
}

var noBecome remote.Become //nolint:gochecknoglobals // never changed

func newPool(t *testing.T) *remote.Pool {
	return newPoolWith(t, remote.Options{})
}

func newPoolWith(t *testing.T, options remote.Options) *remote.Pool {
	if options.Ask == nil {
		options.Ask = func(context.Context, string, bool) (string, error) { return "", errors.New("nobody is there") }
	}
	pool := remote.NewPool(options)
	t.Cleanup(pool.Close)
	return pool
}

func script(text string) *wire.Request {
	return &wire.Request{Op: "sh", Args: value.DictOf("script", text)}
}

// sh runs a script through the agent, and returns its output.
func sh(t *testing.T, pool *remote.Pool, target remote.Target, b remote.Become, text string) string {
	t.Helper()
	result, err := pool.Call(t.Context(), target, b, script(text))
	if err != nil {
		t.Fatalf("%s: %s", text, diag.Render(err))
	}
	return result.GetString("output")
}

func agentPID(t *testing.T, pool *remote.Pool, target remote.Target, b remote.Become) int {
	t.Helper()
	result, err := pool.Call(t.Context(), target, b, &wire.Request{Op: "pid"})
	if err != nil {
		t.Fatal(diag.Render(err))
	}
	return int(result.Get("pid").(int64))
}

// hold starts a request that lasts until it is cancelled, and returns once it is running.
func hold(ctx context.Context, t *testing.T, pool *remote.Pool, target remote.Target, b remote.Become, path string) <-chan error {
	t.Helper()
	ended := make(chan error, 1)
	go func() {
		_, err := pool.Call(ctx, target, b, &wire.Request{Op: "hold", Args: value.DictOf("path", path)})
		ended <- err
	}()
	eventually(t, "the request starts", func() bool { return exists(path) })
	return ended
}

func tryCall(t *testing.T, target remote.Target, b remote.Become) error {
	_, err := newPool(t).Call(t.Context(), target, b, &wire.Request{Op: "pid"})
	return err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isRunning(pid int) bool { return !errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) }

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for giveUp := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(giveUp) {
			t.Fatalf("still waiting until %s", what)
		}
	}
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

// expectFailure checks an error's kind, and that its message or hint has each of the phrases.
func expectFailure(t *testing.T, err error, unreachable bool, phrases ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("got no error, want one with %q", phrases)
	}
	text := diag.Render(err)
	if _, is := errors.AsType[*remote.UnreachableError](err); is != unreachable {
		t.Errorf("unreachable is %v for %s", is, text)
	}
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q is not in %s", phrase, text)
		}
	}
}

// noise is a file of seeded random bytes.
func noise(size int64) wire.File {
	open := func() (io.ReadCloser, error) {
		return io.NopCloser(io.LimitReader(rand.NewChaCha8([32]byte{1}), size)), nil
	}
	source, _ := open()
	digest := sha1.New()
	_, _ = io.Copy(digest, source)
	return wire.File{Size: size, SHA1: hex.EncodeToString(digest.Sum(nil)), Open: open}
}

func expectRoundTrip(t *testing.T, pool *remote.Pool, target remote.Target, b remote.Become, size int64) {
	t.Helper()
	file, digest := noise(size), sha1.New()
	if _, err := pool.Call(t.Context(), target, b, &wire.Request{Op: "return", Files: []wire.File{file}, Sink: digest}); err != nil {
		t.Fatalf("%d bytes: %v", size, err)
	}
	expect(t, "digest of what came back", hex.EncodeToString(digest.Sum(nil)), file.SHA1)
}
