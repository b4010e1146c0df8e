package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/scratch"
)

// ErrFetch is in the error of a fetch that git refused.
var ErrFetch = errors.New("Failed to download remote objects and refs")

// ErrModified means that an update would lose changes to tracked files.
var ErrModified = errors.New("the working tree has local modifications")

// Checkout is a Repo, and what it should hold.
type Checkout struct {
	Repo
	URL, Remote string
	// Version is a branch, a tag, a commit, or HEAD for the branch that is checked out.
	Version string
	// Refspec is fetched as well. Reference is a repository to borrow objects from.
	Refspec, Reference string
	// SeparateGitDir is where a clone keeps its own data, if not in Dir.
	SeparateGitDir string
	Depth          int64
	// Force discards local modifications, and takes tags that have moved.
	Force                                     bool
	SingleBranch, Submodules, TrackSubmodules bool
	// Verify requires a good signature, by one of Signers if there are any.
	Verify  bool
	Signers []string

	refs map[string]string
}

// Report is what Sync did. Before is "" if there was no repository.
type Report struct {
	Before, After                                          string
	Discarded, URLChanged, SubmodulesChanged, IgnoredDepth bool
}

// Changed reports whether anything did.
func (r Report) Changed() bool {
	return r.Before != r.After || r.Discarded || r.URLChanged || r.SubmodulesChanged
}

// remoteRefs asks the remote for the refs that Version may mean.
func (c *Checkout) remoteRefs(ctx context.Context, branch string) error {
	text, err := c.ask(ctx, "ls-remote", "--", c.URL, "HEAD", "refs/heads/"+branch, "refs/tags/"+c.Version, "refs/tags/"+c.Version+"^{}")
	c.refs = map[string]string{}
	for line := range strings.Lines(text) {
		commit, name, _ := strings.Cut(strings.TrimSpace(line), "\t")
		c.refs[name] = commit
	}
	return err
}

func (c *Checkout) isBranch() bool {
	return c.Version != "HEAD" && c.refs["refs/heads/"+c.Version] != ""
}
func (c *Checkout) isTag() bool { return c.refs["refs/tags/"+c.Version] != "" }

// headBranch returns the branch that is checked out, or else the remote's default.
func (c *Checkout) headBranch(ctx context.Context) (string, error) {
	if ref, err := c.ask(ctx, "symbolic-ref", "--quiet", "HEAD"); err == nil {
		return strings.TrimPrefix(ref, "refs/heads/"), nil
	}
	prefix := "refs/remotes/" + c.Remote + "/"
	ref, err := c.ask(ctx, "symbolic-ref", prefix+"HEAD")
	return strings.TrimPrefix(ref, prefix), err
}

// target returns the commit that Sync would check out.
func (c *Checkout) target(ctx context.Context, exists bool) (commit string, err error) {
	branch, ref := c.Version, "HEAD"
	if c.Version == "HEAD" && exists {
		if branch, err = c.headBranch(ctx); err != nil {
			return "", err
		}
		ref = "refs/heads/" + branch
	}
	if err = c.remoteRefs(ctx, branch); c.Version != "HEAD" {
		return cmp.Or(c.refs["refs/heads/"+branch], c.refs["refs/tags/"+branch+"^{}"], c.refs["refs/tags/"+branch], c.Version), err
	} else if err == nil && c.refs[ref] == "" {
		err = errors.New("Could not determine remote revision for HEAD")
	}
	return c.refs[ref], err
}

func (c *Checkout) refuseOptions() error {
	for _, word := range []string{c.Version, c.Remote, c.Refspec} {
		if strings.HasPrefix(word, "-") {
			return fmt.Errorf("'%s' would be an option to git, not a name", word)
		}
	}
	return nil
}

// Preview reports the commit that a new clone would have.
func (c *Checkout) Preview(ctx context.Context) (report Report, err error) {
	if err := c.refuseOptions(); err != nil {
		return report, err
	}
	report.After, err = c.target(ctx, false)
	return report, err
}

// Sync clones or fetches, and checks Version out. In check mode it asks the remote what that would lead to.
func (c *Checkout) Sync(ctx context.Context) (report Report, err error) {
	if err := c.refuseOptions(); err != nil {
		return report, err
	}
	exists, err := c.Exists()
	if err == nil && exists {
		err = c.prepare(ctx, &report)
	}
	if err != nil {
		return report, err
	}
	apply := func() (string, error) { return c.update(ctx, exists, &report) }
	predict := func() (string, error) { return c.target(ctx, exists) }
	report.After, err = change.ApplyOrPredict(ctx, change.Tree(c.Dir), apply, predict)
	return report, err
}

// update does the work of Sync, and returns the commit that it checked out.
func (c *Checkout) update(ctx context.Context, exists bool, report *Report) (commit string, err error) {
	if !exists || c.Version != "HEAD" {
		if err := c.remoteRefs(ctx, c.Version); err != nil {
			return "", err
		}
	}
	if exists {
		err = c.fetch(ctx)
	} else {
		err = c.clone(ctx, report)
	}
	if err == nil && !c.Bare {
		err = c.switchVersion(ctx)
	}
	if err == nil && c.Verify && (!c.Bare || !exists) {
		err = c.Repo.Verify(ctx, c.Version, c.Signers)
	}
	if err == nil && c.Submodules && !c.Bare {
		report.SubmodulesChanged, err = c.UpdateSubmodules(ctx, c.TrackSubmodules, c.Force)
	}
	if err != nil {
		return "", err
	}
	return c.Head(ctx)
}

// prepare makes an existing repository clean, and points it at URL.
func (c *Checkout) prepare(ctx context.Context, report *Report) (err error) {
	if report.Before, err = c.Head(ctx); err != nil {
		return err
	}
	if report.Discarded, err = c.Modified(ctx); err != nil {
		return err
	} else if report.Discarded && !c.Force {
		return ErrModified
	} else if report.Discarded {
		if err := c.change(ctx, []string{"reset", "--hard", "HEAD"}); err != nil {
			return err
		}
	}
	have, err := c.ask(ctx, "ls-remote", "--get-url", c.Remote)
	if report.URLChanged = err == nil && filepath.Clean(have) != filepath.Clean(c.URL); report.URLChanged {
		if err := c.change(ctx, []string{"remote", "set-url", "--", c.Remote, c.URL}); err != nil {
			return fmt.Errorf("Failed to set a new url %s for %s: %w", c.URL, c.Remote, err)
		}
	}
	return err
}

func (c *Checkout) depth() []string {
	return when(c.Depth > 0, "--depth", strconv.FormatInt(c.Depth, 10))
}

func (c *Checkout) clone(ctx context.Context, report *Report) error {
	named := c.isBranch() || c.isTag()
	unnamed := c.Version == "HEAD" || c.Refspec != ""
	report.IgnoredDepth = c.Depth > 0 && !named && !unnamed
	err := c.change(ctx, []string{"clone"}, when(c.Bare, "--bare"), when(!c.Bare, "--origin", c.Remote),
		when(!report.IgnoredDepth, c.depth()...),
		when(named && (c.SingleBranch || (c.Depth > 0 && !unnamed)), "--branch", c.Version), when(c.SingleBranch, "--single-branch"),
		when(c.Reference != "", "--reference", c.Reference), when(c.SeparateGitDir != "", "--separate-git-dir="+c.SeparateGitDir), []string{"--", c.URL, c.Dir})
	if err == nil && c.Bare && c.Remote != "origin" {
		err = c.change(ctx, []string{"remote", "add", "--", c.Remote, c.URL})
	}
	if err == nil && c.Refspec != "" {
		err = c.change(ctx, []string{"fetch"}, c.depth(), []string{c.Remote, c.Refspec})
	}
	return err
}

func (c *Checkout) trackingSpec(branch string) string {
	if c.Bare {
		return "+refs/heads/" + branch + ":refs/heads/" + branch
	}
	return "+refs/heads/" + branch + ":refs/remotes/" + c.Remote + "/" + branch
}

// shallowSpec returns the one refspec that a shallow fetch needs, or "" if it takes a full one.
func (c *Checkout) shallowSpec(ctx context.Context) (string, error) {
	switch {
	case c.Depth <= 0:
	case c.Refspec != "":
		return c.Refspec, nil
	case c.Version == "HEAD":
		branch, err := c.headBranch(ctx)
		return c.trackingSpec(branch), err
	case c.isBranch():
		return c.trackingSpec(c.Version), nil
	case c.isTag():
		return "+refs/tags/" + c.Version + ":refs/tags/" + c.Version, nil
	}
	return "", nil
}

func (c *Checkout) fetch(ctx context.Context) error {
	spec, err := c.shallowSpec(ctx)
	command := append([]string{"fetch"}, when(c.Force, "--force")...)
	if err == nil && spec != "" {
		err = c.change(ctx, command, c.depth(), []string{c.Remote, spec})
	} else if err == nil {
		err = c.change(ctx, command, when(!c.Bare, "--tags"), []string{c.Remote},
			when(c.Bare, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"), when(c.Refspec != "", c.Refspec))
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrFetch, err)
	}
	return nil
}

func (c *Checkout) switchVersion(ctx context.Context) (err error) {
	branch := c.Version
	switch {
	case c.Version == "HEAD":
		if branch, err = c.headBranch(ctx); err == nil {
			err = c.resetBranch(ctx, branch)
		}
		branch = "branch " + branch
	case c.isBranch():
		err = c.resetBranch(ctx, branch)
	default:
		err = c.change(ctx, []string{"checkout", "--force", c.Version, "--"})
	}
	if err != nil {
		return &StepError{"Failed to checkout " + branch, err}
	}
	return nil
}

// resetBranch checks a branch out at the remote's tip.
func (c *Checkout) resetBranch(ctx context.Context, branch string) error {
	tip := "refs/remotes/" + c.Remote + "/" + branch
	if _, err := c.ask(ctx, "show-ref", "--verify", "--quiet", "refs/heads/"+branch); err == nil {
		if err := c.change(ctx, []string{"checkout", "--force", branch, "--"}); err != nil {
			return err
		}
		return c.change(ctx, []string{"reset", "--hard", tip, "--"})
	} else if c.Depth <= 0 {
		return c.change(ctx, []string{"checkout", "--track", "-b", branch, tip, "--"})
	}
	// A shallow clone follows only one branch, so it cannot track another.
	if err := c.change(ctx, []string{"fetch"}, c.depth(), []string{c.Remote, c.trackingSpec(branch)}); err != nil {
		return err
	}
	return c.change(ctx, []string{"checkout", "--force", "--no-track", "-b", branch, tip, "--"})
}

// DiffWithRemote is Diff up to a commit that has not been fetched. It fetches that into a scratch clone,
// which borrows the repository's objects, so that check mode leaves the repository alone.
func (c *Checkout) DiffWithRemote(ctx context.Context, from, to string) (string, error) {
	folder, err := scratch.NewFolder(c.Env.TempDir())
	if err != nil {
		return "", err
	}
	defer folder.Discard()
	clone := Repo{Env: c.Env, Program: c.Program, Dir: folder.Path("clone"), Bare: true}
	if _, err := clone.run(ctx, "clone", "--bare", "--shared", "--", c.Dir, clone.Dir); err != nil {
		return "", err
	}
	if _, err := clone.run(ctx, "fetch", "--no-tags", "--", c.URL, to); err != nil {
		return "", err
	}
	return clone.Diff(ctx, from, to)
}
