package states

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/salt/minion"
	"github.com/slipway-project/slipway/internal/salt/render"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
	"github.com/slipway-project/slipway/internal/yaml"
)

// prepareTree sends every file below a salt:// folder. The agent reads only those that differ.
func prepareTree(ctx context.Context, j *job) error {
	listing, prefix := j.renderer.List(j.Minion.Files(), j.Env), ""
	for _, c := range candidates(j.args.Get("source")) {
		if !isSaltURL(c.source) {
			return fmt.Errorf("Invalid source '%s' (must be a salt:// URI)", c.source)
		}
		if dir := strings.Trim(strings.TrimPrefix(c.source, "salt://"), "/"); prefix == "" && slices.Contains(listing.Folders, dir) {
			prefix = dir + "/"
		}
	}
	if prefix == "" {
		return fmt.Errorf("Recurse failed: none of the specified sources were found in saltenv '%s'", j.Env)
	}
	var names, modes, folders []string
	for _, file := range listing.Files {
		relative, below := strings.CutPrefix(file, prefix)
		if wanted, err := j.wants(relative); err != nil {
			return err
		} else if !below || !wanted {
			continue
		}
		content, mode, err := j.loadMember(ctx, file, relative)
		if err != nil {
			return err
		}
		names, modes, j.uploads = append(names, relative), append(modes, mode), append(j.uploads, content)
		for dir := filepath.Dir(relative); dir != "."; dir = filepath.Dir(dir) {
			folders = append(folders, dir)
		}
	}
	for _, dir := range listing.Folders {
		relative, below := strings.CutPrefix(dir, prefix)
		if wanted, _ := j.wants(relative); below && wanted && value.Truthy(j.args.Get("include_empty")) {
			folders = append(folders, relative)
		}
	}
	slices.Sort(folders)
	j.args.Set(minion.Tree, value.DictOf("files", names, "modes", modes, "folders", slices.Compact(folders)))
	return nil
}

func (j *job) loadMember(ctx context.Context, file, relative string) (_ wire.File, mode string, _ error) {
	path, err := render.Find(j.Minion.Files(), j.Env, file)
	if err != nil {
		return wire.File{}, "", err
	}
	info, err := files.Stat(path)
	if err != nil {
		return wire.File{}, "", err
	}
	member := *j
	member.args = j.args.Copy()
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
	if depth, limited := value.AsIndex(j.args.Get("maxdepth")); limited && strings.Count(relative, "/") > depth {
		return false, nil
	}
	included, err := matches("include_pat")
	excluded, fault := matches("exclude_pat")
	return (included || !value.Truthy(j.args.Get("include_pat"))) && !excluded, cmp.Or(err, fault)
}

func prepareDataset(ctx context.Context, j *job) (err error) {
	dataset, text := j.args.Get("dataset"), ""
	if j.args.Get("dataset_pillar") != nil {
		if dataset, err = j.lookUp(ctx, "dataset_pillar"); err != nil {
			return err
		}
	}
	switch format := strings.ToLower(cmp.Or(j.args.GetString("serializer"), j.args.GetString("formatter"), "yaml")); {
	case dataset == nil:
		return errors.New("Neither 'dataset' nor 'dataset_pillar' was defined")
	case format == "yaml":
		text, err = yaml.Dump(dataset, yaml.DumpOptions{NoAliases: true})
		text = strings.TrimSuffix(strings.TrimSuffix(text, "\n...\n"), "\n")
	case format == "json":
		text, err = pyjson.Encode(dataset, pyjson.Options{Multiline: true, Indent: "  ", SortKeys: true, KeepUnicode: true})
	default:
		return fmt.Errorf("the serializer '%s' is not supported; yaml and json are", format)
	}
	j.args.Delete("dataset")
	j.uploads = []wire.File{wire.TextFile(text + "\n")}
	return err
}

// prepareText attaches the source of an edit, which is a template unless the state says otherwise.
func prepareText(ctx context.Context, j *job) error {
	if !j.args.Has("template") {
		j.args.Set("template", "jinja")
	}
	return requireSource(ctx, j)
}
