package modules

import (
	"context"
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/process"
	"github.com/slipway-project/slipway/internal/pylib/pyre"
	"github.com/slipway-project/slipway/internal/value"
)

// task is one call of a module, with the means to act on the host.
type task struct {
	*module.Call
	ctx  context.Context
	env  process.Environment
	disk *files.Editor
	// validation is what the validate command did, once it has run.
	validation *process.Result
}

type runFunc func(*task) (*value.Dict, error)

func define(spec module.Spec, run runFunc) *module.Module {
	return &module.Module{Spec: spec, Run: func(ctx context.Context, call *module.Call) (*value.Dict, error) {
		env := process.Environment{Vars: call.Env, Dir: call.Dir}
		return run(&task{Call: call, ctx: ctx, env: env, disk: &files.Editor{Env: env}})
	}}
}

// at returns the path by which the agent reaches a path that the user gave.
func (t *task) at(path string) string { return t.env.Resolve(path) }

// sleep waits, unless the request is cancelled first.
func (t *task) sleep(d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-t.ctx.Done():
		return t.ctx.Err()
	}
}

// regexp compiles an option, or returns nil if it was not given.
func (t *task) regexp(option string, flags pyre.Flags) (*pyre.Regexp, error) {
	if !t.Has(option) {
		return nil, nil
	}
	re, err := pyre.Compile(t.Str(option), flags)
	if err != nil {
		return nil, fmt.Errorf("Invalid regular expression in %s: %w", option, err)
	}
	return re, nil
}

func (t *task) expandAll(words []string) []string {
	expanded := make([]string, len(words))
	for i, word := range words {
		expanded[i] = t.env.Expand(word)
	}
	return expanded
}

// tool finds a program that a module cannot do without.
func (t *task) tool(name string) (string, error) {
	path, found := t.env.FindTool(name)
	if !found {
		return "", fmt.Errorf("Failed to find required executable %q in paths: %s", name, t.env.Get("PATH"))
	}
	return path, nil
}

// upload returns a writer of the request's file with that index, which fails unless the contents
// arrive intact.
func (t *task) upload(index int) func(io.Writer) error {
	return func(w io.Writer) error {
		if index >= len(t.Files) {
			return errors.New("the request lacks the file that it names")
		}
		content, err := t.Files[index].Open()
		if err != nil {
			return err
		}
		defer content.Close()
		digest := sha1.New()
		if _, err := io.CopyBuffer(hashingWriter{w, digest}, content, make([]byte, min(t.Files[index].Size+1, 128<<10))); err != nil {
			return err
		}
		return checkTransfer(hex.EncodeToString(digest.Sum(nil)), t.Files[index].SHA1)
	}
}

func checkTransfer(got, want string) error {
	if got == want {
		return nil
	}
	return withKeys(errors.New("Copied file does not match the expected checksum. Transfer failed."), "checksum", got, "expected_checksum", want)
}
