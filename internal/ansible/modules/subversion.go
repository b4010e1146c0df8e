package modules

import (
	"errors"
	"fmt"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/svn"
	"github.com/slipway-project/slipway/internal/value"
)

func subversionModule() *module.Module {
	return define(module.Spec{
		Name: "subversion", Summary: "Keep a Subversion working copy at a revision.", CheckMode: true,
		Traits: trait.Repeatable,
		Options: []module.Option{
			{Name: "repo", Aliases: []string{"name", "repository"}, Required: true, Doc: "The repository's address."},
			{Name: "dest", Type: module.Path, Doc: "The working copy's folder."},
			{Name: "revision", Aliases: []string{"rev", "version"}, Default: "HEAD", Doc: "The revision."},
			{Name: "username", Doc: "The user to log in as."},
			{Name: "password", Secret: true, Doc: "That user's password. It needs Subversion 1.10."},
			{Name: "executable", Type: module.Path, Doc: "The svn to run."},
			switchOption("force", false, "Discard local modifications."),
			switchOption("export", false, "Fetch only the files."),
			switchOption("checkout", true, "Make the working copy if it is missing."),
			switchOption("update", true, "Update it if it exists."),
			switchOption("switch", true, "Point it at `repo` first."),
			switchOption("in_place", false, "Check out into a folder that exists."),
			switchOption("validate_certs", false, "Refuse a certificate from an unknown authority."),
		},
	}, runSubversion)
}

func revisionLabel(revision int) string { return fmt.Sprint("Revision: ", revision) }

func runSubversion(t *task) (_ *value.Dict, err error) {
	w := &svn.WorkingCopy{
		Env: t.env, Program: t.Str("executable"), Dir: t.Str("dest"), URL: t.Str("repo"), Revision: t.Str("revision"),
		Username: t.Str("username"), Password: t.Str("password"), TrustServer: !t.Bool("validate_certs"),
	}
	if w.Program == "" {
		if w.Program, err = t.tool("svn"); err != nil {
			return nil, err
		}
	}
	exists := files.Exists(t.at(w.Dir))
	switch {
	case !t.Bool("checkout") && !t.Bool("update") && !t.Bool("export"):
		revision, _, err := w.Info(t.ctx, w.URL, "")
		return value.DictOf("changed", false, "after", revisionLabel(revision)), err
	case w.Dir == "":
		return nil, errors.New("the destination directory must be specified unless checkout=no, update=no, and export=no")
	case t.Bool("export"):
		err = w.Fetch(t.ctx, "export", t.Bool("force"))
		return value.DictOf("changed", err == nil), err
	case !exists && !t.Bool("checkout"):
		return value.DictOf("changed", false), nil
	}
	if revision, url, err := w.Info(t.ctx, w.Dir, ""); exists && err == nil {
		return t.updateSubversion(w, revision, url)
	} else if exists && !t.Bool("in_place") {
		return nil, fmt.Errorf("ERROR: %s folder already exists, but its not a subversion repository.", w.Dir)
	}
	if err = w.Fetch(t.ctx, "checkout", exists); err == nil && exists && t.Bool("force") {
		err = w.Revert(t.ctx)
	}
	if err != nil {
		return nil, err
	}
	if t.Check { // there is no working copy to describe
		return value.DictOf("changed", true), nil
	}
	revision, url, err := w.Info(t.ctx, w.Dir, "")
	return value.DictOf("changed", true, "before", nil, "after", []string{revisionLabel(revision), "URL: " + url}), err
}

func (t *task) updateSubversion(w *svn.WorkingCopy, oldRevision int, oldURL string) (*value.Dict, error) {
	if !t.Bool("update") {
		return value.DictOf("changed", false), nil
	}
	modified, err := w.Modified(t.ctx)
	switch {
	case err != nil:
		return nil, err
	case modified && !t.Bool("force"):
		return nil, errors.New("ERROR: modified files exist in the repository.")
	case modified:
		if err := w.Revert(t.ctx); err != nil {
			return nil, err
		}
	}
	changed, err := w.Update(t.ctx, t.Bool("switch"))
	if err != nil {
		return nil, err
	}
	if t.Check {
		revision, _, err := w.Info(t.ctx, w.Dir, w.Revision)
		return value.DictOf("changed", revision > oldRevision, "before", revisionLabel(oldRevision),
			"after", revisionLabel(revision)), err
	}
	revision, url, err := w.Info(t.ctx, w.Dir, "")
	return value.DictOf("changed", changed || modified, "before", []string{revisionLabel(oldRevision), "URL: " + oldURL},
		"after", []string{revisionLabel(revision), "URL: " + url}), err
}
