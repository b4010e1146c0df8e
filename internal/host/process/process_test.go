package process

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"testing"
	"time"
)

func eventually(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for start := time.Now(); !happened(); time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > 30*time.Second {
			t.Fatalf("still waiting for %s", what)
		}
	}
}

func exists(path string) func() bool {
	return func() bool {
		_, err := os.Stat(path)
		return err == nil
	}
}

func TestExpand(t *testing.T) {
	env := Environment{Vars: []string{"HOME=/old", "HOME=/home/me/", "A=$B", "B=b", "T=~"}}
	for given, want := range map[string]string{
		"~": "/home/me", "~/x": "/home/me/x", "a~": "a~", "~no-such-user/x": "~no-such-user/x", "$T/x": "/home/me/x",
		"$A${B}c": "$Bbc", "$UNSET_1 ${UNSET_1} ${B $ $$B": "$UNSET_1 ${UNSET_1} ${B $ $b",
	} {
		if got := env.Expand(given); got != want {
			t.Errorf("%s: got %s, want %s", given, got, want)
		}
	}
}

func TestProgramsAreFoundOnTheRequestsOwnPath(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(dir+"/greet", []byte("#!/bin/sh\necho $WHO; test -f greet"), 0o755); err != nil {
		t.Fatal(err)
	}
	got, err := Environment{Vars: []string{"PATH=.", "WHO=you"}, Dir: dir}.Run(t.Context(), "greet")
	if err != nil || got != (Result{Stdout: "you\n"}) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestADaemonNeitherHoldsUpItsCommandNorDies(t *testing.T) {
	dir := t.TempDir()
	const script = `(while [ ! -e go ] && [ -d "$PWD" ]; do echo tick; sleep 0.05; done; echo last && touch survived) & echo started >&2`
	if got, err := (Environment{Dir: dir}).Run(t.Context(), "sh", "-c", script); err != nil || got.Stderr != "started\n" {
		t.Fatalf("got %+v, %v", got, err)
	}
	if err := os.WriteFile(dir+"/go", nil, 0o644); err != nil {
		t.Fatal(err)
	}
	eventually(t, "the daemon to write and go on", exists(dir+"/survived"))
}

func TestCancellingEndsTheWholeGroup(t *testing.T) {
	dir := t.TempDir()
	if err := syscall.Mkfifo(dir+"/held", 0o600); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() {
		_, err := Environment{Dir: dir}.Run(ctx, "sh", "-c", "trap '' TERM; sleep 600 >held & wait")
		done <- err
	}()
	held, err := os.Open(dir + "/held")
	if cancel(); err != nil {
		t.Fatal(err)
	}
	defer held.Close()
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	_ = held.SetReadDeadline(time.Now().Add(30 * time.Second))
	if _, err := io.ReadAll(held); err != nil {
		t.Errorf("the grandchild lives on: %v", err)
	}
}

func TestOutputIsBounded(t *testing.T) {
	got, err := Environment{}.Run(t.Context(), "head", "-c", fmt.Sprint(OutputLimit+1), "/dev/zero")
	if !errors.Is(err, ErrOutputLimit) || len(got.Stdout) != OutputLimit || got.Code != 0 {
		t.Errorf("got %d bytes, code %d, %v", len(got.Stdout), got.Code, err)
	}
}
