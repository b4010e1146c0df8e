package control

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/action"
	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/ansible/vars"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/pylib/pyre"
	"github.com/slipway-project/slipway/internal/value"
)

func includeVars() *action.Action {
	return define(module.Spec{
		Name: "include_vars", Summary: "Load variables from a file or a folder", FreeForm: true,
		Traits: trait.Computation,
		Options: []module.Option{
			{Name: "file", Doc: "The file, which may also be given as the only argument."},
			{Name: "dir", Doc: "A folder to load, in alphabetical order."},
			{Name: "name", Doc: "Put everything under one variable of this name."},
			{Name: "depth", Type: module.Int, Doc: "How many levels of dir to load; 0 is all."},
			{Name: "files_matching", Doc: "Load only the files of dir whose names match this regular expression."},
			{Name: "ignore_files", Type: module.Raw, Doc: "Leave out the files of dir whose names end in a match of one of these."},
			{Name: "extensions", Type: module.List, Doc: "The extensions allowed in dir: yaml, yml and json by default."},
			{Name: "ignore_unknown_extensions", Type: module.Bool, Doc: "Leave out files with other extensions, rather than fail."},
			{Name: "hash_behaviour", Choices: []string{"replace", "merge"}, Doc: "Whether dictionaries are merged with existing variables."},
		},
	}, func(_ context.Context, task Task, args *value.Dict) (*value.Dict, error) {
		inclusion := inclusion{task: task, args: args, vars: &value.Dict{}, merge: args.Get("hash_behaviour") == "merge"}
		file := strings.TrimRight(args.GetString("file")+args.GetString(module.RawParams), "\n")
		forFolders := []string{"dir", "depth", "files_matching", "ignore_files", "extensions", "ignore_unknown_extensions"}
		isGiven := func(name string) bool { return task.Args().Get(name) != nil }
		var err error
		switch {
		case file != "" && slices.ContainsFunc(forFolders, isGiven):
			return nil, errors.New("You are mixing file only and dir only arguments, these are incompatible")
		case !isListOrText(task.Args().Get("ignore_files")):
			return nil, errors.New("The 'ignore_files' option must be a list.")
		case task.Scope().Engine().Release.Has(rules.ListsInIncludeVars) && !isListOrNull(task.Args().Get("extensions")):
			return nil, errors.New("The 'extensions' option must be a list.")
		case args.GetString("dir") != "":
			err = inclusion.folder(inclusion.root(args.GetString("dir")))
		case file == "":
			err = errors.New("Could not find file on the Ansible Controller: no file or dir was named.")
		default:
			if file, err = task.FindFile("vars", file); err == nil {
				err = inclusion.file(file)
			}
		}
		if err != nil {
			return value.DictOf("message", err.Error(), "ansible_facts", &value.Dict{}, "ansible_included_var_files", inclusion.files), err
		}
		return inclusion.result()
	})
}

func isListOrNull(v value.Value) bool {
	_, isList := value.AsSlice(v)
	return isList || v == nil
}

func isListOrText(v value.Value) bool {
	_, isText := value.AsString(v)
	return isText || isListOrNull(v)
}

type inclusion struct {
	task  Task
	args  *value.Dict
	merge vars.Merger
	vars  *value.Dict
	files []string
}

func (in *inclusion) result() (*value.Dict, error) {
	if name := in.args.GetString("name"); name != "" {
		in.vars = value.DictOf(name, in.vars)
	}
	if in.merge {
		in.vars = in.vars.Copy()
		for _, name := range in.vars.Names() {
			old, _, err := in.task.Scope().Vars().Raw(name)
			if err != nil {
				return nil, err
			}
			in.vars.Set(name, in.merge.Combine(old, in.vars.Get(name)))
		}
	}
	warnOfReserved(in.task, in.vars)
	in.task.Effects().IncludedVars = in.vars
	return value.DictOf("ansible_included_var_files", in.files, "ansible_facts", in.vars), nil
}

func (in *inclusion) root(dir string) string {
	definition := in.task.Definition()
	switch role := definition.Role; {
	case strings.HasPrefix(dir, "~") || strings.Contains(dir, "$"):
		return config.ExpandPath(dir, filepath.Dir(definition.Pos.File))
	case role != nil && strings.Split(dir, "/")[0] != "vars":
		return files.Join(filepath.Join(role.Path, "vars"), dir)
	case role != nil && files.Exists(files.Join(role.Path, dir)):
		return files.Join(role.Path, dir)
	case role == nil && definition.Pos.File != "":
		return files.Join(config.ExpandPath(filepath.Dir(definition.Pos.File), ""), dir)
	}
	return dir // from the working folder
}

func (in *inclusion) file(path string) error {
	if datafile.IsEncrypted(path) {
		in.task.Effects().NoLog = true
	}
	node, err := in.task.Files().LoadFresh(path)
	if err != nil {
		return err
	}
	more, isDict := node.Value.(*value.Dict)
	if !isDict && node.Value != nil {
		return fmt.Errorf("%s must be stored as a dictionary/hash", path)
	}
	in.files, in.vars = append(in.files, path), vars.Merger(false).Merge(in.vars, more)
	return nil
}

// folder loads the files of root and of the folders below it. The folders go in the order of their whole paths,
// so a-b comes before a/b.
func (in *inclusion) folder(root string) error {
	filesIn := map[string][]string{}
	if err := in.list(root, 1, filesIn); err != nil {
		return err
	}
	for _, dir := range slices.Sorted(maps.Keys(filesIn)) {
		for _, path := range filesIn[dir] {
			wanted, err := in.wants(path)
			if err == nil && wanted {
				err = in.file(path)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// list adds the files of dir and of its subfolders to filesIn, as far down as the task's depth.
func (in *inclusion) list(dir string, level int64, filesIn map[string][]string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("%s directory does not exist", dir)
	} else if err != nil {
		return fmt.Errorf("%s is not a directory that can be read: %w", dir, err)
	}
	depth, _ := in.args.Get("depth").(int64)
	for _, entry := range entries {
		path := files.Join(dir, entry.Name())
		switch info, err := os.Stat(path); {
		case errors.Is(err, os.ErrNotExist): // a link to nothing
		case err != nil || !info.IsDir():
			filesIn[dir] = append(filesIn[dir], path)
		case depth <= 0 || level < depth:
			if err := in.list(path, level+1, filesIn); err != nil {
				return err
			}
		}
	}
	return nil
}

func (in *inclusion) wants(path string) (bool, error) {
	name := filepath.Base(path)
	if matches, err := search(in.args.GetString("files_matching"), name); !matches {
		return false, err
	}
	ignored, isList := value.AsSlice(in.args.Get("ignore_files"))
	if !isList {
		ignored = value.StringList(strings.Fields(in.args.GetString("ignore_files"))).Items
	}
	for _, pattern := range ignored {
		if matches, err := search(value.Str(pattern)+"$", name); matches || err != nil {
			return false, err
		}
	}
	extensions, given := value.AsSlice(in.args.Get("extensions"))
	if !given {
		extensions = []value.Value{"yaml", "yml", "json"}
	}
	extension := strings.TrimPrefix(filepath.Ext(name), ".")
	known := slices.ContainsFunc(extensions, func(v value.Value) bool { return value.Str(v) == extension })
	if !known && in.args.Get("ignore_unknown_extensions") != true {
		return false, fmt.Errorf("%s does not have a valid extension: %s", path, value.Repr(value.NewList(extensions...)))
	}
	return known, nil
}

func search(pattern, text string) (bool, error) {
	re, err := pyre.Compile(pattern, 0)
	if err != nil {
		return false, fmt.Errorf("Invalid regular expression: %s: %w", pattern, err)
	}
	match, err := re.Search(text)
	return match != nil, err
}
