package modules

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/value"
)

func findModule() *module.Module {
	return define(module.Spec{
		Name: "find", Summary: "List the files that meet every given test.", CheckMode: true,
		Traits: trait.Probe | trait.PlainFileWork,
		Options: []module.Option{
			{Name: "paths", Aliases: []string{"name", "path"}, Type: module.List, Elements: module.Path, Required: true, Doc: "The folders to look in."},
			{Name: "patterns", Aliases: []string{"pattern"}, Type: module.List, Elements: module.Str, Doc: "Shell patterns, of which a file's name must match one."},
			{Name: "excludes", Aliases: []string{"exclude"}, Type: module.List, Elements: module.Str, Doc: "Shell patterns that a file's name must not match."},
			{Name: "use_regex", Type: module.Bool, Default: false, Doc: "Read `patterns` and `excludes` as regular expressions."},
			{Name: "file_type", Default: "file", Choices: []string{"any", "directory", "file", "link"}, Doc: "The kind of entry to list."},
			{Name: "contains", Doc: "A regular expression that must match at the start of some line."},
			{Name: "read_whole_file", Type: module.Bool, Default: false, Doc: "Search for `contains` anywhere, also across lines."},
			{Name: "encoding", Doc: "The encoding of the files that `contains` reads."},
			{Name: "age", Doc: "The least age, such as `2d` (s, m, h, d, w); if negative, the greatest."},
			{Name: "age_stamp", Default: "mtime", Choices: []string{"atime", "ctime", "mtime"}, Doc: "The time that `age` looks at."},
			{Name: "size", Doc: "The least size, such as `10m` (b, k, m, g, t); if negative, the greatest."},
			{Name: "mode", Type: module.Raw, Doc: "The permissions to look for, as a quoted octal number or in symbolic form."},
			{Name: "exact_mode", Type: module.Bool, Default: true, Doc: "Require exactly `mode`; if false, any one of its bits."},
			diskUsageOption(),
			{Name: "recurse", Type: module.Bool, Default: false, Doc: "Look in subfolders too."},
			{Name: "depth", Type: module.Int, Doc: "How many levels `recurse` goes down."},
			{Name: "hidden", Type: module.Bool, Default: false, Doc: "List names that start with a dot."},
			{Name: "follow", Type: module.Bool, Default: false, Doc: "Go into folders that links lead to."},
			{Name: "get_checksum", Type: module.Bool, Default: false, Doc: "Report each file's checksum."},
			{Name: "checksum_algorithm", Aliases: []string{"checksum", "checksum_algo"}, Default: "sha1", Choices: checksumAlgorithms(), Doc: "The hash for the checksums."},
			{Name: "limit", Type: module.Int, Doc: "Stop after this many matches."},
		},
	}, runFind)
}

// search is one run of find.
type search struct {
	*task
	tests    []fileTest
	found    []value.Value
	examined int
	skipped  value.Dict
}

func runFind(t *task) (*value.Dict, error) {
	if t.Has("limit") && t.Int("limit") <= 0 {
		return nil, fmt.Errorf("limit cannot be %d (use None for unlimited)", t.Int("limit"))
	}
	tests, err := t.fileTests()
	if err != nil {
		return nil, err
	}
	s := &search{task: t, tests: tests}
	for _, top := range t.Strings("paths") {
		err := fmt.Errorf("'%s' is not a directory", top)
		if info, _ := files.Stat(t.at(top)); info.IsDir() {
			err = s.folder(top, []*files.Info{info})
		}
		if err != nil {
			s.skipped.Set(top, describe(err))
			t.Warn("Skipped '%s' path due to this access issue: %s\n", top, describe(err))
		}
	}
	message := "All paths examined"
	if t.Warnings != nil {
		message = "Not all paths examined, check warnings for details"
	} else if s.full() {
		message = "Limit of matches reached"
	}
	return value.DictOf("files", s.found, "changed", false, "msg", message, "matched", len(s.found), "examined", s.examined, "skipped_paths", &s.skipped), t.ctx.Err()
}

func (s *search) full() bool { return s.Has("limit") && int64(len(s.found)) >= s.Int("limit") }

// folder searches dir, the last of ancestors: its files, its subfolders, then what those hold.
// Within each, the order is the file system's, as it is in Ansible.
func (s *search) folder(dir string, ancestors []*files.Info) error {
	others, folders, err := s.list(dir)
	if errors.Is(err, fs.ErrPermission) {
		s.skipped.Set(dir, describe(err))
		return nil
	} else if err = cmp.Or(err, s.ctx.Err()); err != nil {
		return err
	}
	tooDeep := s.Int("depth") > 0 && int64(len(ancestors)) > s.Int("depth")
	names := slices.Concat(others, folders)
	for i, name := range names {
		if s.full() {
			return nil
		}
		if s.examined++; !tooDeep && (name[0] != '.' || s.Bool("hidden")) {
			if err := s.consider(filepath.Join(dir, name)); err != nil {
				s.examined += len(names) - i - 1 // Ansible counts a folder's entries before it looks at them
				return err
			}
		}
	}
	if tooDeep || !s.Bool("recurse") {
		return nil
	}
	for _, name := range folders {
		path := files.Join(dir, name)
		info, _ := files.Stat(s.at(path))
		if info == nil || slices.ContainsFunc(ancestors, info.SameFile) || (!s.Bool("follow") && files.IsLink(s.at(path))) {
			continue
		}
		if err := s.folder(path, append(ancestors, info)); err != nil {
			return err
		}
	}
	return nil
}

func (s *search) list(dir string) (others, folders []string, err error) {
	handle, err := os.Open(s.at(dir))
	if err != nil {
		return nil, nil, err
	}
	defer handle.Close()
	entries, err := handle.ReadDir(-1)
	for _, item := range entries {
		if item.IsDir() || (item.Type() == fs.ModeSymlink && files.IsDir(s.at(files.Join(dir, item.Name())))) {
			folders = append(folders, item.Name())
		} else {
			others = append(others, item.Name())
		}
	}
	return others, folders, err
}

func (s *search) consider(path string) error {
	info, err := files.Lstat(s.at(path))
	if err != nil {
		s.skipped.Set(path, describe(err))
		s.Warn("Skipped entry '%s' due to this access issue: %s\n", path, describe(err))
		return nil
	}
	for _, test := range s.tests {
		if passed, err := test(path, info); !passed || err != nil {
			return err
		}
	}
	about := value.DictOf("path", path)
	s.addStatus(about, info)
	owner, _ := s.disk.Accounts.UserByID(int(info.Uid))
	group, _ := s.disk.Accounts.GroupByID(int(info.Gid))
	about.Update(value.DictOf("gr_name", group.Name, "pw_name", owner.Name))
	if s.Bool("get_checksum") && info.IsRegular() {
		sum, err := files.Checksum(s.at(path), s.Str("checksum_algorithm"))
		if err != nil {
			return err
		}
		about.Set("checksum", sum)
	}
	s.found = append(s.found, about)
	return nil
}
