package modules

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/git"
	"github.com/slipway-project/slipway/internal/pylib/shellwords"
	"github.com/slipway-project/slipway/internal/value"
)

func gitModule() *module.Module {
	return define(module.Spec{
		Name: "git", Summary: "Keep a git checkout at a version.", CheckMode: true,
		Traits: trait.Repeatable,
		Options: []module.Option{
			{Name: "repo", Aliases: []string{"name"}, Required: true, Doc: "The repository's address or path."},
			{Name: "dest", Type: module.Path, Doc: "The checkout's folder."},
			{Name: "version", Default: "HEAD", Doc: "A branch, a tag or a commit."},
			{Name: "remote", Default: "origin", Doc: "The remote's name."},
			{Name: "refspec", Doc: "More refs to fetch."},
			{Name: "reference", Doc: "A repository on the host to borrow objects from."},
			{Name: "depth", Type: module.Int, Doc: "How many commits of history to fetch."},
			{Name: "key_file", Type: module.Path, Doc: "The private SSH key, on the host."},
			{Name: "ssh_opts", Doc: "More options for ssh."},
			{Name: "executable", Type: module.Path, Doc: "The git to run."},
			{Name: "umask", Type: module.Raw, Doc: "The umask to run it under, as a quoted octal number."},
			{Name: "archive", Type: module.Path, Doc: "A .zip, .tar, .tar.gz or .tgz file to save the version in."},
			{Name: "archive_prefix", Doc: "What to put before each path in it."},
			{Name: "separate_git_dir", Type: module.Path, Doc: "Where to keep the repository's own data."},
			namesOption("gpg_allowlist", "The fingerprints that `verify_commit` accepts.", "gpg_whitelist"),
			switchOption("force", false, "Discard local modifications."),
			switchOption("clone", true, "Make the checkout if it is missing."),
			switchOption("update", true, "Update it if it exists."),
			switchOption("bare", false, "Have no working tree."),
			switchOption("single_branch", false, "Clone only the history of `version`."),
			switchOption("recursive", true, "Also check the submodules out."),
			switchOption("track_submodules", false, "Take each submodule's newest commit, not the recorded one."),
			switchOption("verify_commit", false, "Require a good signature on the commit or tag."),
			switchOption("accept_hostkey", false, "Accept any host key."),
			switchOption("accept_newhostkey", false, "Accept the key of a host that is not known yet."),
		},
		MutuallyExclusive: [][]string{{"separate_git_dir", "bare"}, {"accept_hostkey", "accept_newhostkey"}},
	}, func(t *task) (*value.Dict, error) {
		result := value.DictOf("changed", false)
		err := runGit(t, result)
		if refusal, ok := errors.AsType[*git.CommandError](err); ok && errors.Is(err, git.ErrFetch) {
			return nil, withKeys(err, "cmd", refusal.Command)
		} else if ok {
			return nil, withKeys(err, "cmd", shellwords.Join(refusal.Command), "rc", refusal.Code, "stdout", refusal.Stdout, "stderr", refusal.Stderr)
		}
		return result, err
	})
}

// umask returns the option of that name, or nil.
func (t *task) umask() (*uint32, error) {
	if !t.Has("umask") {
		return nil, nil
	}
	text, isText := t.Args.Get("umask").(string)
	if !isText {
		return nil, errors.New("umask must be defined as a quoted octal integer")
	}
	mask, err := strconv.ParseUint(strings.TrimPrefix(text, "0o"), 8, 12)
	if err != nil {
		return nil, errors.New("umask must be an octal integer")
	}
	return new(uint32(mask) & 0o777), nil
}

func (t *task) gitSSHCommand() string {
	command := cmp.Or(t.env.Get("GIT_SSH"), t.env.Get("GIT_SSH_COMMAND"), "ssh") + " " + t.env.Get("GIT_SSH_OPTS") + " " + t.Str("ssh_opts")
	if t.Bool("accept_hostkey") {
		command += " -o StrictHostKeyChecking=no"
	} else if t.Bool("accept_newhostkey") {
		command += " -o StrictHostKeyChecking=accept-new"
	}
	if t.Bool("key_file") {
		command += " -i " + shellwords.Quote(t.absolute("key_file")) + " -o IdentitiesOnly=yes"
	}
	return command + " -o BatchMode=yes"
}

// absolute returns a Path option as a clean absolute path, or "".
func (t *task) absolute(option string) string {
	if !t.Bool(option) {
		return ""
	}
	path, _ := filepath.Abs(t.at(t.Str(option)))
	return path
}

func (t *task) gitCheckout() (c *git.Checkout, err error) {
	c = &git.Checkout{
		Repo: git.Repo{Env: t.env.With("GIT_SSH_COMMAND=" + t.gitSSHCommand()), Program: t.Str("executable"), Dir: t.absolute("dest"), Bare: t.Bool("bare")},
		URL:  t.Str("repo"), Remote: t.Str("remote"), Version: t.Str("version"), Refspec: t.Str("refspec"), Reference: t.Str("reference"),
		Depth: t.Int("depth"), Force: t.Bool("force"), SingleBranch: t.Bool("single_branch"), Submodules: t.Bool("recursive"),
		TrackSubmodules: t.Bool("track_submodules"), Verify: t.Bool("verify_commit"), Signers: t.Strings("gpg_allowlist"),
	}
	if path := t.env.ExpandHome(c.URL); strings.HasPrefix(path, "/") {
		c.URL = "file://" + path
	}
	if t.Bool("separate_git_dir") {
		c.SeparateGitDir = files.RealPath(t.absolute("separate_git_dir"))
	}
	if t.Has("archive_prefix") && !t.Has("archive") {
		return nil, errors.New("missing parameter(s) required by 'archive_prefix': archive")
	} else if c.Dir == "" && t.Bool("clone") {
		return nil, errors.New("the destination directory must be specified unless clone=no")
	} else if c.Umask, err = t.umask(); err == nil && c.Program == "" {
		c.Program, err = t.tool("git")
	}
	return c, err
}

func runGit(t *task, result *value.Dict) error {
	c, err := t.gitCheckout()
	if err != nil {
		return err
	}
	exists, err := c.Exists()
	if dir, _ := c.GitDir(); err == nil && exists && c.SeparateGitDir != "" && files.RealPath(dir) != c.SeparateGitDir {
		result.Set("changed", true)
		if !t.Check {
			result.Update(value.DictOf("git_dir_before", dir, "git_dir_now", c.SeparateGitDir))
		}
		err = c.MoveGitDir(t.ctx, c.SeparateGitDir)
	}
	onlyAsking := !exists && !t.Bool("clone")
	frozen := exists && !t.Bool("update")
	if err == nil && frozen {
		var head string
		head, err = c.Head(t.ctx)
		result.Update(value.DictOf("before", head, "after", head))
	} else if err == nil {
		err = t.syncGit(c, onlyAsking, result)
	}
	if err != nil || !t.Bool("archive") || onlyAsking {
		return err
	}
	// As in Ansible, the archive alone then decides what the task reports.
	changed, err := c.Archive(t.ctx, c.Version, files.Join(c.Dir, t.Str("archive")), t.Str("archive_prefix"))
	if frozen || !t.Check {
		result.Set("changed", changed)
	}
	return err
}

func (t *task) syncGit(c *git.Checkout, onlyAsking bool, result *value.Dict) error {
	sync := c.Sync
	if onlyAsking {
		sync = c.Preview
	}
	report, err := sync(t.ctx)
	if result.Set("before", textOrNone(report.Before)); errors.Is(err, git.ErrModified) {
		return fmt.Errorf("Local modifications exist in the destination: %s (force=no).", c.Dir)
	} else if err != nil {
		result.Delete("before")
		return err
	}
	if report.IgnoredDepth {
		t.Warn("Ignoring depth argument. Shallow clones are only available for HEAD, branches, tags or in combination with refspec.")
	}
	if report.Discarded = report.Discarded && !t.Check; report.Discarded {
		result.Set("msg", "Local modifications exist in the destination: "+c.Dir)
	}
	if report.Before != "" {
		result.Set("remote_url_changed", report.URLChanged)
	}
	if report.SubmodulesChanged {
		result.Set("submodules_changed", true)
	}
	result.Update(value.DictOf("after", report.After,
		"changed", report.Changed() || (!t.Check && value.Truthy(result.Get("changed")))))
	if t.Diff && report.Before != report.After {
		result.Set("diff", value.DictOf("prepared", t.gitDiff(c, report.Before, report.After)))
	}
	return nil
}

func (t *task) gitDiff(c *git.Checkout, before, after string) (text string) {
	if before == "" {
		return ">> Newly checked out " + after
	}
	text, err := c.Diff(t.ctx, before, after)
	if err != nil {
		text, err = c.DiffWithRemote(t.ctx, before, after)
	}
	if err != nil {
		return fmt.Sprintf(">> Failed to get proper diff between %s and %s:\n>> %s", before, after, err)
	}
	return cmp.Or(text, fmt.Sprintf(">> No visual differences between %s and %s", before, after))
}
