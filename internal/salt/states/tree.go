package states

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/salt/minion"
	"github.com/slipway-project/slipway/internal/salt/render"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// tree is what file.recurse takes from a salt:// folder. Its paths are relative to that folder.
type tree struct {
	env, prefix    string
	files, folders []string
	// links has the targets of the links that keep_symlinks keeps.
	links *value.Dict
}

// prepareTree sends every file below a salt:// folder. The agent reads only those that differ.
func prepareTree(ctx context.Context, j *job) error {
	found, err := j.listTree()
	if err != nil {
		return err
	}
	var modes []string
	for _, relative := range found.files {
		content, mode, err := j.loadMember(ctx, found, relative)
		if err != nil {
			return err
		}
		modes, j.uploads = append(modes, mode), append(j.uploads, content)
	}
	j.args.Set(minion.Tree, value.DictOf("files", found.files, "modes", modes,
		"folders", found.folders, "links", found.links.Copy()))
	return prepareCleaning(ctx, j)
}

// findTree picks the first of the sources that is a folder.
func (j *job) findTree() (tree, error) {
	for _, c := range candidates(j.args.Get("source")) {
		if !isSaltURL(c.source) {
			return tree{}, fmt.Errorf("Invalid source '%s' (must be a salt:// URI)", c.source)
		}
		dir, env := render.SplitURL(c.source, j.Env)
		dir = strings.Trim(dir, "/")
		if slices.Contains(j.renderer.List(j.Minion.Files(), env).Folders, dir) {
			return tree{env: env, prefix: dir + "/"}, nil
		}
	}
	return tree{}, fmt.Errorf("Recurse failed: none of the specified sources were found in saltenv '%s'", j.Env)
}

func (j *job) listTree() (tree, error) {
	found, err := j.findTree()
	if err != nil {
		return found, err
	}
	listing := j.renderer.List(j.Minion.Files(), found.env)
	if found.files, err = j.wantedBelow(found.prefix, listing.Files); err != nil {
		return found, err
	}
	if value.Truthy(j.args.Get("include_empty")) {
		if found.folders, err = j.wantedBelow(found.prefix, listing.Folders); err != nil {
			return found, err
		}
	}
	if value.Truthy(j.args.Get("keep_symlinks")) {
		if err := j.separateLinks(&found, listing.Links); err != nil {
			return found, err
		}
	}
	for _, relative := range slices.Concat(found.files, found.links.Names()) {
		for dir := filepath.Dir(relative); dir != "."; dir = filepath.Dir(dir) {
			found.folders = append(found.folders, dir)
		}
	}
	slices.Sort(found.folders)
	found.folders = slices.Compact(found.folders)
	return found, nil
}

// separateLinks moves the links, and all that is reached through them, out of a tree's files and folders.
func (j *job) separateLinks(found *tree, targets map[string]string) error {
	links, err := j.wantedBelow(found.prefix, slices.Sorted(maps.Keys(targets)))
	found.links = &value.Dict{}
	isBehindLink := func(path string) bool {
		return slices.ContainsFunc(found.links.Names(), func(link string) bool { return strings.HasPrefix(path+"/", link+"/") })
	}
	for _, link := range links {
		if !isBehindLink(link) {
			found.links.Set(link, targets[found.prefix+link])
		}
	}
	found.files, found.folders = slices.DeleteFunc(found.files, isBehindLink), slices.DeleteFunc(found.folders, isBehindLink)
	return err
}

func (j *job) wantedBelow(prefix string, paths []string) (wanted []string, _ error) {
	for _, path := range paths {
		relative, isBelow := strings.CutPrefix(path, prefix)
		if !isBelow {
			continue
		}
		isWanted, err := j.wants(relative)
		if err != nil {
			return nil, err
		}
		if isWanted {
			wanted = append(wanted, relative)
		}
	}
	return wanted, nil
}

func (j *job) loadMember(ctx context.Context, from tree, relative string) (_ wire.File, mode string, _ error) {
	file := from.prefix + relative
	path, err := render.Find(j.Minion.Files(), from.env, file)
	if err != nil {
		return wire.File{}, "", err
	}
	info, err := files.Stat(path)
	if err != nil {
		return wire.File{}, "", err
	}
	member := *j
	moved := *j.Chunk
	moved.Env = from.env // a template imports from its own environment
	member.Chunk, member.args = &moved, j.args.Copy()
	member.args.Update(value.DictOf("name", filepath.Join(value.Str(j.Name), relative), "source", "salt://"+file))
	content, err := member.load(ctx, path)
	return content, fmt.Sprintf("%04o", info.Permissions()), err
}

func (j *job) wants(relative string) (bool, error) {
	matches := func(arg string) (bool, error) {
		var patterns []string
		for _, pattern := range minion.AsList(j.args.Get(arg)) {
			patterns = append(patterns, value.Str(pattern))
		}
		return minion.MatchesAny(patterns, relative)
	}
	if given := j.args.Get("maxdepth"); given != nil {
		depth, isInt := value.AsIndex(given)
		if !isInt {
			return false, fmt.Errorf("'maxdepth' must be an integer, not %s", value.Repr(given))
		}
		if strings.Count(relative, "/") > depth {
			return false, nil
		}
	}
	included, err := matches("include_pat")
	excluded, fault := matches("exclude_pat")
	return (included || !value.Truthy(j.args.Get("include_pat"))) && !excluded, cmp.Or(err, fault)
}

// prepareText attaches the source of an edit, which is a template unless the state says otherwise.
func prepareText(ctx context.Context, j *job) error {
	if !j.args.Has("template") {
		j.args.Set("template", "jinja")
	}
	return requireSource(ctx, j)
}
