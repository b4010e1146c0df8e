package minion

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/git"
	"github.com/slipway-project/slipway/internal/host/tool"
	"github.com/slipway-project/slipway/internal/pylib/shellwords"
	"github.com/slipway-project/slipway/internal/value"
)

func gitStates() map[string]*State {
	return map[string]*State{"git.latest": {
		Takes:   "target rev branch remote force_reset force_fetch force_checkout submodules depth identity user",
		Refuses: "bare mirror force_clone https_user https_pass password update_head=True fetch_tags=True sync_tags=True",
		Traits:  trait.Gentle, // a checkout that was cut off has a lock left, and files that look like local changes
		limit:   refuseOtherBranch, apply: updateCheckout,
	}}
}

func refuseOtherBranch(args *value.Dict) error {
	revision := "HEAD"
	if given := args.Get("rev"); value.Truthy(given) {
		revision = value.Str(given)
	}
	if branch := args.Get("branch"); value.Truthy(branch) && value.Str(branch) != revision {
		return errors.New("the argument 'branch' of git.latest is supported only if it is the same as 'rev'")
	}
	return nil
}

func updateCheckout(t *task) error {
	target, revision := t.text("target"), t.textOr("rev", "HEAD")
	depth, err := t.number("depth", 0)
	uid, _ := t.disk.UserID(t.text("user"))
	switch {
	case err != nil:
		return err
	case !filepath.IsAbs(target):
		return fmt.Errorf("Target '%s' is not an absolute path", target)
	case t.has("user") && (uid != os.Geteuid() || userInfo(t.text("user")).Len() == 0):
		return errors.New("the argument 'user' of git.latest is supported only for the user that runs the states")
	}
	env := t.env
	if t.has("identity") {
		words := []string{"ssh"}
		for _, key := range t.texts("identity") {
			words = append(words, "-i", key)
		}
		env = env.With("GIT_SSH_COMMAND=" + shellwords.Join(words))
	}
	checkout := git.Checkout{
		Repo: git.Repo{Env: env, Dir: target}, URL: t.name, Remote: t.textOr("remote", "origin"), Version: revision,
		Depth: int64(depth), Force: t.flag("force_reset"), Submodules: t.flag("submodules"),
	}
	if exists, _ := checkout.Exists(); exists && !checkout.Force { // an update would drop commits that were never pushed
		local, err := tool.Read(t.ctx, env, "git", "-C", target, "rev-list", "-1", "HEAD", "--not", "--remotes", "--tags")
		if err == nil && local.Stdout != "" {
			return errors.New("Repository has commits that the remote lacks, so this is not a fast-forward merge. Set 'force_reset' to True to force this update.")
		}
	}
	report, err := checkout.Sync(t.ctx)
	if errors.Is(err, git.ErrModified) {
		return errors.New("Repository has uncommitted changes. Set 'force_reset' to True to discard them.")
	}
	if err != nil {
		return err
	}
	if !report.Changed() {
		return t.done("Repository %s is up-to-date", target)
	}
	if report.Before == "" {
		t.changes = value.DictOf("new", redacted(t.name)+" => "+target, "revision", value.DictOf("old", nil, "new", report.After))
		return t.changed("Repository %s would be cloned to %s", "%s cloned to %s", redacted(t.name), target)
	}
	if t.changes.Set("revision", value.DictOf("old", report.Before, "new", report.After)); report.Discarded {
		t.changes.Set("forced update", true)
	}
	return t.changed("Repository would be updated to %.7s", "Repository was updated to %.7s", report.After)
}
