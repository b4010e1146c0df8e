package minion

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/archive"
	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/pylib/shellwords"
	"github.com/slipway-project/slipway/internal/value"
)

func archiveStates() map[string]*State {
	return map[string]*State{"archive.extracted": {
		Takes: "source source_hash source_hash_name skip_verify verify_ssl keep_source keep archive_format options user group if_missing overwrite " +
			"enforce_toplevel enforce_ownership_on trim_output",
		Refuses: "source_hash_update skip_files_list_verify password list_options force clean clean_parent use_cmd_unzip extract_perms=True " +
			"use_etag template",
		Lenient: true, Traits: trait.Rule(archiveTraits), apply: onPath(extractArchive),
	}}
}

// archiveTraits asks for overwrite without if_missing, since otherwise a file that was cut short counts as extracted.
func archiveTraits(args *value.Dict) trait.Set {
	if value.Truthy(args.Get("overwrite")) && !value.Truthy(args.Get("if_missing")) {
		return trait.FileEdit
	}
	return trait.Gentle
}

// unpackedNames returns the members' paths below the folder.
func unpackedNames(members []string) (names []string) {
	for _, member := range members {
		if name := filepath.Clean(member); name != "." {
			names = append(names, name)
		}
	}
	return names
}

func extractArchive(t *task) error {
	if marker := t.text("if_missing"); marker != "" && files.Exists(marker) {
		return t.done("Path %s exists", marker)
	}
	source, dest := t.text("source"), filepath.Clean(t.name)
	owner, err := t.permissions()
	options, fault := shellwords.Split(t.text("options"))
	if err = cmp.Or(t.require("source"), err, fault); err != nil {
		return err
	}
	if i := slices.IndexFunc(options, func(word string) bool { return !strings.HasPrefix(word, "-") }); i == 0 && strings.Trim(options[0], "vzjJxf") == "" {
		options = options[1:] // the contents tell the compression
	}
	if path, isLocal := LocalPath(source); isLocal && !files.Exists(path) {
		return fmt.Errorf("Source file '%s' does not exist", source)
	}
	if t.test && IsWebAddress(source) { // as in Salt, a test downloads nothing
		return t.pending("Archive %s would be cached (if necessary) and checked to discover if extraction is needed", redacted(source))
	}
	digest := ""
	if len(t.uploads) == 0 {
		if digest, err = t.sourceDigest(); err != nil {
			return err
		}
	}
	path, discard, err := t.locate(source, digest, t.unlessOff("verify_ssl"))
	if err != nil {
		return err
	}
	defer discard()
	format, err := archive.Detect(path)
	if err != nil {
		return err
	}
	unpack := func() error {
		return t.unpack(format, archive.Job{Env: t.env, Source: path, Dest: dest, Options: options}, owner)
	}
	if files.IsDir(dest) {
		return unpack()
	}
	// Without the folder, tar cannot even list the archive.
	return t.change(change.Write(dest), t.would("Archive %s would be extracted to %s/", redacted(source), dest), unpack)
}

func (t *task) unpack(format archive.Format, job archive.Job, owner permissions) error {
	source, dest := t.text("source"), job.Dest
	created, _, err := t.disk.MakeDirs(t.ctx, dest, owner.attributes())
	if err != nil {
		return err
	}
	defer func() { // tar needs the folder even to list, so a refused archive takes it away again
		for _, dir := range slices.Backward(created) {
			if !t.changes.Has("directories_created") {
				_ = t.disk.RemoveEmpty(t.ctx, dir)
			}
		}
	}()
	opened, err := archive.Open(t.ctx, format, job)
	if err != nil {
		return err
	}
	defer opened.Close()
	names := unpackedNames(opened.Members())
	var tops []string
	for _, name := range names {
		top, _, _ := strings.Cut(name, "/")
		tops = append(tops, top)
	}
	tops = sortedSet(tops)
	if t.unlessOff("enforce_toplevel") && !strings.Contains(t.text("options"), "--strip") && (len(tops) > 1 || len(names) == 1 && !strings.Contains(opened.Members()[0], "/")) {
		return errors.New("Archive does not have a single top-level directory. To allow this archive to be extracted, set 'enforce_toplevel' to False.")
	}
	t.comment = "All files in archive are already present"
	if t.flag("overwrite") || slices.ContainsFunc(names, func(name string) bool { return !lexists(filepath.Join(dest, name)) }) {
		if len(created) > 0 {
			t.changes.Set("directories_created", []string{dest + "/"})
		}
		if _, ran, err := opened.Extract(t.ctx); err != nil || ran.Code != 0 {
			return cmp.Or(err, errors.New(ran.Stderr))
		}
		if t.test {
			return t.pending("Archive %s would be extracted to %s/", redacted(source), dest)
		}
		t.changes.Set("extracted_files", names)
		t.comment = fmt.Sprintf("%s extracted to %s/, due to absence of one or more files/dirs", redacted(source), dest)
	}
	return t.ownExtracted(dest, tops, owner)
}

func (t *task) ownExtracted(dest string, tops []string, owner permissions) error {
	if owner.user == nil && owner.group == nil {
		return nil
	}
	own := func(path string, _ *files.Info) error {
		found, err := t.enforce(path, owner)
		if found.Len() > 0 {
			t.changes.Set("updated ownership", true)
			t.result = pick[value.Value](t.test, nil, true)
		}
		return err
	}
	for _, top := range pick(t.has("enforce_ownership_on"), t.texts("enforce_ownership_on"), tops) {
		path := files.Join(dest, top)
		err := own(path, nil)
		if err == nil && files.IsDir(path) && !files.IsLink(path) {
			err = files.Walk(t.ctx, path, false, own)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
