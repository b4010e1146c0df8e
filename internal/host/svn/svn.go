// Package svn drives the host's Subversion client.
package svn

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/process"
)

// WorkingCopy is a folder, and what it should hold.
type WorkingCopy struct {
	Env                         process.Environment
	Program, Dir, URL, Revision string
	Username, Password          string
	// TrustServer accepts a certificate from an unknown authority.
	TrustServer bool
}

func (w *WorkingCopy) run(ctx context.Context, words ...string) (string, error) {
	argv := []string{w.Program, "--non-interactive", "--no-auth-cache"}
	if w.TrustServer {
		argv = append(argv, "--trust-server-cert")
	}
	if w.Username != "" {
		argv = append(argv, "--username", w.Username)
	}
	if w.Password != "" {
		argv = append(argv, "--password-from-stdin")
	}
	ran, err := w.Env.With("LC_ALL=C.UTF-8", "LANGUAGE=C").RunWithInput(ctx, w.Password, append(argv, words...)...)
	if err == nil && ran.Code != 0 {
		err = errors.New(strings.TrimSpace(ran.Stderr))
	}
	return ran.Stdout, err
}

func (w *WorkingCopy) change(ctx context.Context, words ...string) (string, error) {
	return change.Produce(ctx, change.Program(append([]string{w.Program}, words...)...), func() (string, error) {
		return w.run(ctx, words...)
	})
}

// Info returns the revision and address of a working copy or an address, as of a revision if one is given.
func (w *WorkingCopy) Info(ctx context.Context, target, asOf string) (revision int, url string, err error) {
	words := []string{"info", "--", target}
	if asOf != "" {
		words = slices.Insert(words, 1, "-r", asOf)
	}
	text, err := w.run(ctx, words...)
	for line := range strings.Lines(text) {
		if label, content, _ := strings.Cut(strings.TrimSpace(line), ": "); label == "URL" {
			url = content
		} else if label == "Revision" {
			revision, err = strconv.Atoi(content)
		}
	}
	return revision, url, err
}

// Fetch runs "checkout" or "export". With force, files may be in the way.
func (w *WorkingCopy) Fetch(ctx context.Context, command string, force bool) error {
	words := []string{command, "-r", w.Revision, "--", w.URL, w.Dir}
	if force {
		words = slices.Insert(words, 1, "--force")
	}
	_, err := w.change(ctx, words...)
	return err
}

// Modified reports whether a tracked file has changed.
func (w *WorkingCopy) Modified(ctx context.Context) (bool, error) {
	text, err := w.run(ctx, "status", "--quiet", "--ignore-externals", "--", w.Dir)
	return slices.ContainsFunc(slices.Collect(strings.Lines(text)), func(line string) bool { return !strings.Contains("?X\n", line[:1]) }), err
}

// Revert discards local modifications.
func (w *WorkingCopy) Revert(ctx context.Context) error {
	_, err := w.change(ctx, "revert", "-R", "--", w.Dir)
	return err
}

// Update goes to Revision, and with follow also to URL. It reports whether a file changed.
func (w *WorkingCopy) Update(ctx context.Context, follow bool) (bool, error) {
	words := []string{"update", "-r", w.Revision, "--", w.Dir}
	if follow {
		words = []string{"switch", "-r", w.Revision, "--", w.URL, w.Dir}
	}
	text, err := w.change(ctx, words...)
	return slices.ContainsFunc(slices.Collect(strings.Lines(text)), func(line string) bool {
		return len(line) > 1 && line[1] == ' ' && strings.Contains("ABDUCGE", line[:1])
	}), err
}
