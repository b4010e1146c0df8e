// Package git keeps a checkout at a version, with the host's own git.
package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/process"
)

// Repo is a repository on this host, which need not exist yet.
type Repo struct {
	Env process.Environment
	// Program is "git" if empty.
	Program string
	// Dir is absolute.
	Dir   string
	Bare  bool
	Umask *uint32
}

// CommandError is git's own refusal.
type CommandError struct {
	Command []string
	process.Result
}

func (e *CommandError) Error() string { return strings.TrimRight(e.Stderr, " \n") }

func when(wanted bool, words ...string) []string {
	if wanted {
		return words
	}
	return nil
}

func (r *Repo) run(ctx context.Context, words ...string) (process.Result, error) {
	// Without GIT_OPTIONAL_LOCKS=0, git status would rewrite the index.
	env := r.Env.With("LANG=C.UTF-8", "LC_ALL=C.UTF-8", "LANGUAGE=C", "GIT_OPTIONAL_LOCKS=0")
	if files.IsDir(r.Dir) && words[0] != "clone" {
		env.Dir = r.Dir
	}
	argv := append([]string{cmp.Or(r.Program, "git")}, words...)
	ran, err := env.Run(ctx, process.WithUmask(r.Umask, argv)...)
	if err == nil && ran.Code != 0 {
		err = &CommandError{argv, ran}
	}
	return ran, err
}

// change runs a command that changes the repository or its working tree.
func (r *Repo) change(ctx context.Context, words ...[]string) error {
	args := slices.Concat(words...)
	return change.Apply(ctx, change.Program(append([]string{"git"}, args...)...), func() error {
		_, err := r.run(ctx, args...)
		return err
	})
}

// ask returns a command's output without its last line break.
func (r *Repo) ask(ctx context.Context, words ...string) (string, error) {
	ran, err := r.run(ctx, words...)
	return strings.TrimSuffix(ran.Stdout, "\n"), err
}

// GitDir returns the folder of the repository's own data.
func (r *Repo) GitDir() (string, error) {
	path := r.Dir
	if !r.Bare {
		path = filepath.Join(path, ".git")
	}
	if !files.Exists(path) || files.IsDir(path) {
		return path, nil
	}
	text, err := files.Read(path, 1<<16)
	target, ok := strings.CutPrefix(strings.TrimSpace(text), "gitdir: ")
	if target = files.Join(r.Dir, target); err == nil && (!ok || !files.IsDir(target)) {
		err = errors.New("Current repo does not have a valid reference to a separate Git dir or it refers to the invalid path")
	}
	return target, err
}

// Exists reports whether there is a repository.
func (r *Repo) Exists() (bool, error) {
	dir, err := r.GitDir()
	return r.Dir != "" && files.Exists(filepath.Join(dir, "config")), err
}

// MoveGitDir moves the repository's own data out of the working tree.
func (r *Repo) MoveGitDir(ctx context.Context, to string) error {
	if files.Exists(to) {
		return fmt.Errorf("Separate-git-dir path %s already exists.", to)
	}
	if _, _, err := new(files.Editor).MakeDirs(ctx, filepath.Dir(to), files.Attributes{}); err != nil {
		return err
	}
	return r.change(ctx, []string{"init", "--quiet", "--separate-git-dir=" + to})
}

// Head returns the commit that is checked out, or "HEAD" if there is none yet.
func (r *Repo) Head(ctx context.Context) (string, error) {
	commit, err := r.ask(ctx, "rev-parse", "HEAD")
	if commit == "HEAD" {
		return commit, nil
	}
	return commit, err
}

// Modified reports whether a tracked file has changed.
func (r *Repo) Modified(ctx context.Context) (bool, error) {
	if r.Bare {
		return false, nil
	}
	status, err := r.ask(ctx, "status", "--porcelain", "--untracked-files=no")
	return status != "", err
}

// Diff returns the changes between two commits.
func (r *Repo) Diff(ctx context.Context, from, to string) (string, error) {
	ran, err := r.run(ctx, "diff", from, to, "--")
	return ran.Stdout, err
}

// Archive saves a version in the format that path's extension names, unless path holds just that.
// Check mode predicts a change.
func (r *Repo) Archive(ctx context.Context, version, path, prefix string) (changed bool, err error) {
	apply := func() (bool, error) { return r.archive(ctx, version, path, prefix) }
	return change.ApplyOrPredict(ctx, change.Write(path), apply, func() (bool, error) { return true, nil })
}

func (r *Repo) archive(ctx context.Context, version, path, prefix string) (changed bool, err error) {
	format := map[string]string{".zip": "zip", ".gz": "tar.gz", ".tar": "tar", ".tgz": "tgz"}[filepath.Ext(path)]
	if format == "" {
		return false, fmt.Errorf("Unable to get file extension from archive file name : %s", path)
	}
	dir, err := os.MkdirTemp(filepath.Dir(path), ".slipway-")
	if err != nil {
		return false, err
	}
	defer os.RemoveAll(dir)
	fresh := filepath.Join(dir, "archive")
	if err := r.change(ctx, []string{"archive", "--format", format, "--output", fresh}, when(prefix != "", "--prefix", prefix),
		[]string{version}); err != nil {
		return false, fmt.Errorf("Failed to perform archive operation: %w", err)
	}
	want, err := files.Checksum(fresh, "sha256")
	if have, _ := files.Checksum(path, "sha256"); err != nil || have == want {
		return false, err
	}
	return true, os.Rename(fresh, path)
}

// Verify checks the signature of a commit or an annotated tag. Signers, if any, are the fingerprints to accept.
func (r *Repo) Verify(ctx context.Context, version string, signers []string) error {
	command := "verify-commit"
	if kind, _ := r.ask(ctx, "cat-file", "-t", "refs/tags/"+version); kind == "tag" {
		command = "verify-tag"
	}
	ran, err := r.run(ctx, command, "--raw", version)
	if err != nil {
		return &StepError{fmt.Sprintf("Failed to verify GPG signature of commit/tag %q", version), err}
	}
	var signer string
	for line := range strings.Lines(ran.Stderr) {
		if words := strings.Fields(line); len(words) > 2 && words[1] == "VALIDSIG" {
			signer = words[2]
		}
	}
	if len(signers) > 0 && (signer == "" || !slices.Contains(signers, signer)) {
		return fmt.Errorf("The gpg_allowlist does not include the public key %q for this commit", signer)
	}
	return nil
}

// StepError names the step that failed, and keeps git's own words apart.
type StepError struct {
	Message string
	Cause   error
}

func (e *StepError) Error() string { return e.Message }
func (e *StepError) Unwrap() error { return e.Cause }

// UpdateSubmodules brings them to the recorded commits or, with track, to their branches' tips.
func (r *Repo) UpdateSubmodules(ctx context.Context, track, force bool) (changed bool, err error) {
	if !files.Exists(filepath.Join(r.Dir, ".gitmodules")) {
		return false, nil
	}
	before, err := r.ask(ctx, "submodule", "status", "--recursive")
	if err != nil || (!track && !strings.ContainsAny(firstLetters(before), "-+U")) {
		return false, err
	}
	if err = r.change(ctx, []string{"submodule", "sync"}); err == nil {
		err = r.change(ctx, []string{"submodule", "update", "--init", "--recursive"}, when(track, "--remote"),
			when(force, "--force"))
	}
	if err != nil {
		return false, fmt.Errorf("Failed to init/update submodules: %w", err)
	}
	after, err := r.ask(ctx, "submodule", "status", "--recursive")
	return !track || after != before, err
}

func firstLetters(text string) (letters string) {
	for line := range strings.Lines(text) {
		letters += line[:1]
	}
	return letters
}
