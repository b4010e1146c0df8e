package states

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/pylib/pyre"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/minion"
	"github.com/slipway-project/slipway/internal/value"
)

// prepareCleaning lists what "clean" must spare: the paths of the file states that this one requires.
func prepareCleaning(_ context.Context, j *job) error {
	if !value.Truthy(j.args.Get("clean")) {
		return nil
	}
	var exact, whole []string
	folder := filepath.Clean(value.Str(j.Name))
	for _, required := range j.requiredFiles() {
		path := filepath.Clean(value.Str(required.Name))
		switch {
		case !filepath.IsAbs(path) || !filepath.IsAbs(folder):
			return fmt.Errorf("'clean' needs absolute paths to tell whether %s is in %s", path, folder)
		case !strings.HasPrefix(path+"/", folder+"/"):
		case required.Function != "recurse":
			whole = append(whole, path)
		default:
			members, err := j.membersOf(required)
			if err != nil {
				return err
			}
			exact = append(exact, path)
			for _, relative := range members {
				exact = append(exact, filepath.Join(path, relative))
			}
		}
	}
	j.args.Update(value.DictOf(minion.Keep, exact, minion.KeepWhole, whole))
	return nil
}

// membersOf returns the files and folders that another state's file.recurse manages.
func (j *job) membersOf(recurse *salt.Chunk) ([]string, error) {
	moved := *recurse
	if env := recurse.Args.Get("saltenv"); env != nil {
		moved.Env = value.Str(env)
	}
	other := &job{Task: salt.Task{Minion: j.Minion, Chunk: &moved}, renderer: j.renderer, args: recurse.Args}
	found, err := other.listTree()
	return slices.Concat(found.files, found.folders, found.links.Names()), err
}

// requiredFiles returns the file states that "require" names. Salt heeds only "file: NAME", and so deletes
// what a glob or a bare ID requires, to make it again in every run. Here those are spared too.
func (j *job) requiredFiles() (required []*salt.Chunk) {
	for _, item := range minion.AsList(j.Args.Get("require")) {
		if requisite, isDict := item.(*value.Dict); isDict {
			if item = requisite.Get("file"); item == nil {
				item = requisite.Get("id")
			}
		}
		target := value.Str(item)
		fits := func(name string) bool { return name == target || pyre.Glob(target, name) }
		for _, chunk := range j.Run.Chunks {
			if item != nil && chunk.State == "file" && (fits(chunk.ID) || fits(value.Str(chunk.Name))) {
				required = append(required, chunk)
			}
		}
	}
	return required
}
