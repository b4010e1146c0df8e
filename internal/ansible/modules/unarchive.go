package modules

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/archive"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/scratch"
	"github.com/slipway-project/slipway/internal/value"
)

func unarchiveModule() *module.Module {
	return define(module.Spec{
		Name: "unarchive", Summary: "Unpack a tar or zip archive into a folder on the host.", CheckMode: true,
		Traits: trait.Rule(unarchiveTraits),
		Options: FileOptions([]module.Option{
			{Name: "src", Type: module.Path, Doc: "The archive. With `remote_src` it may be a URL."},
			{Name: "dest", Type: module.Path, Doc: "The folder to unpack into, which must exist."},
			{Name: "remote_src", Type: module.Bool, Default: false, Doc: "Find `src` on the host, not on the controller."},
			{Name: "copy", Type: module.Bool, Doc: "The older opposite of `remote_src`."},
			{Name: "creates", Type: module.Path, Doc: "Do nothing if this path exists."},
			{Name: "list_files", Type: module.Bool, Default: false, Doc: "Return the members' names as `files`."},
			{Name: "keep_newer", Type: module.Bool, Default: false, Doc: "Leave files that are newer than the archive's."},
			{Name: "include", Type: module.List, Elements: module.Str, Doc: "Unpack only these members."},
			{Name: "exclude", Type: module.List, Elements: module.Str, Doc: "Patterns of members to leave out."},
			{Name: "extra_opts", Type: module.List, Elements: module.Str, Doc: "More arguments for GNU tar; for a zip, any of `-j`, `-n`, `-o` and `-q`."},
			{Name: "validate_certs", Type: module.Bool, Default: true, Doc: "Check the certificate of an https `src`."},
			{Name: "io_buffer_size", Type: module.Int, Doc: "Tunes Ansible's reading of files, and has no bearing on the result."},
			DecryptOption(),
		}...),
		MutuallyExclusive: [][]string{{"include", "exclude"}, {"copy", "remote_src"}},
	}, describing(runUnarchive))
}

func runUnarchive(t *task) (*value.Dict, error) {
	if creates := t.Str("creates"); creates != "" && files.Glob(t.env.Dir, creates) != nil {
		return skipped("skipped, since " + creates + " exists"), nil
	}
	dest, err := filepath.Abs(t.at(t.Str("dest")))
	if err != nil || !files.IsDir(dest) {
		return nil, fmt.Errorf("dest '%s' must be an existing dir", t.Str("dest"))
	}
	if !filepath.IsAbs(t.Str("dest")) {
		t.Warn("Relative destination path '%s' was resolved to absolute path '%s'.", t.Str("dest"), dest)
	}
	path := t.at(t.Str("src"))
	if isURL := strings.Contains(t.Str("src"), "://") && !files.Exists(path); isURL || !t.Bool("remote_src") {
		write := t.upload(0)
		if t.Bool("remote_src") {
			write = t.downloadArchive
		}
		saved, discard, err := scratch.File(t.env.TempDir(), "source", write)
		if err != nil {
			return nil, err
		}
		defer discard()
		path = saved
	}
	switch info, _ := files.Stat(path); {
	case info == nil:
		return nil, fmt.Errorf("Source '%s' does not exist", t.Str("src"))
	case unix.Access(path, unix.R_OK) != nil:
		return nil, fmt.Errorf("Source '%s' not readable", t.Str("src"))
	case info.Size == 0:
		return nil, fmt.Errorf("Invalid archive '%s', the file is 0 bytes", t.Str("src"))
	}
	return t.unpack(files.RealPath(path), dest)
}

func (t *task) unpack(source, dest string) (*value.Dict, error) {
	want, err := t.attributes()
	if err != nil {
		return nil, err
	}
	format, err := archive.Detect(source)
	if err != nil {
		return nil, err
	}
	if t.Check && format != archive.Zip {
		return skipped("remote module (unarchive) does not support check mode when using gtar"), nil
	}
	opened, err := archive.Open(t.ctx, format, archive.Job{
		Env: t.env, Source: source, Dest: dest, Include: t.Strings("include"), Exclude: t.Strings("exclude"), Options: t.Strings("extra_opts"),
		KeepNewer: t.Bool("keep_newer"), OwnOwner: want.Owner != "", OwnGroup: want.Group != "", OwnMode: t.Has("mode"),
	})
	if errors.Is(err, archive.ErrEscape) || (err != nil && format == archive.Zip) {
		return nil, fmt.Errorf("failed to unpack %s to %s: %w", t.Str("src"), dest, err)
	} else if err != nil {
		return nil, fmt.Errorf("Failed to find handler for %q. Make sure the required command to extract the file is installed.\n%w", t.Str("src"), err)
	}
	defer opened.Close()
	differences, err := opened.Differences(t.ctx)
	if err != nil {
		return nil, err
	}
	handler := map[archive.Format]string{
		archive.Zip: "Zip", archive.Tar: "Tar", archive.TarGzip: "Tgz", archive.TarBzip2: "TarBzip", archive.TarXz: "TarXz", archive.TarZstd: "TarZstd",
	}[format] + "Archive"
	result := value.DictOf("handler", handler, "dest", t.Str("dest"), "src", t.Str("src"))
	if differences != nil && format == archive.Zip {
		result.Set("diff", value.DictOf("prepared", strings.Join(differences, "\n")+"\n"))
	}
	if differences != nil {
		command, ran, err := opened.Extract(t.ctx)
		if !t.Check {
			result.Set("extract_results", value.DictOf("cmd", command, "rc", ran.Code, "out", ran.Stdout, "err", ran.Stderr))
		}
		if err != nil {
			return result, fmt.Errorf("failed to unpack %s to %s: %w", t.Str("src"), t.Str("dest"), err)
		} else if ran.Code != 0 {
			return result, fmt.Errorf("failed to unpack %s to %s", t.Str("src"), t.Str("dest"))
		}
	}
	adjusted, err := t.adjustMembers(dest, opened.Members(), want)
	if result.Set("changed", adjusted || differences != nil); t.Bool("list_files") {
		result.Set("files", t.listedMembers(dest, opened.Members()))
	}
	return result, err
}

// listedMembers ends a folder's name with a slash, as tar does unless it is given options that may rename members.
func (t *task) listedMembers(dest string, members []string) (listed []string) {
	for _, member := range members {
		if info, _ := files.Lstat(filepath.Join(dest, member)); info.IsDir() && len(t.Strings("extra_opts")) == 0 {
			member = files.Join(member, "")
		}
		listed = append(listed, member)
	}
	return listed
}

// adjustMembers sets attributes on the members, and on the top folders that they imply.
func (t *task) adjustMembers(dest string, members []string, want files.Attributes) (changed bool, err error) {
	done := map[string]bool{}
	for _, member := range members {
		top, _, _ := strings.Cut(member, "/")
		for _, path := range []string{filepath.Join(dest, member), filepath.Join(dest, top)} {
			if done[path] || (path != dest && !archive.Inside(dest, filepath.Dir(path))) {
				continue
			}
			done[path] = true
			changes, err := t.setAttributes(path, want)
			if err != nil {
				return changed, fmt.Errorf("Unexpected error when accessing exploded file: %w", err)
			}
			changed = changed || len(changes) > 0
		}
	}
	return changed, nil
}

// unarchiveTraits knows that an archive which was half unpacked may already have made the file that creates names.
func unarchiveTraits(args *value.Dict) trait.Set {
	if value.Truthy(args.Get("creates")) {
		return trait.Gentle
	}
	return trait.FileEdit
}
