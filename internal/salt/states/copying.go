package states

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/minion"
	"github.com/slipway-project/slipway/internal/salt/render"
	"github.com/slipway-project/slipway/internal/value"
)

// transfer is a call that copies a salt:// file to a host.
type transfer struct {
	on           salt.Minion
	source, dest string
	env          string
	makesFolders bool
	// variables, if set, make the file a template.
	variables *value.Dict
}

func copyingFunctions(renderer *render.Renderer) salt.Functions {
	return salt.Functions{
		"cp.get_file": func(ctx context.Context, on salt.Minion, call salt.Call) (salt.Return, error) {
			t := transfer{on: on}
			if err := bind(call, "path dest saltenv?? makedirs?", &t.source, &t.dest, &t.env, &t.makesFolders); err != nil {
				return salt.Return{}, err
			}
			if strings.HasSuffix(t.dest, "/") {
				name, _ := render.SplitURL(t.source, "")
				t.dest += filepath.Base(name)
			}
			return t.send(ctx, renderer)
		},
		"cp.get_template": func(ctx context.Context, on salt.Minion, call salt.Call) (salt.Return, error) {
			t, engine := transfer{on: on}, "jinja"
			err := bind(call, "path dest template? saltenv?? makedirs? **",
				&t.source, &t.dest, &engine, &t.env, &t.makesFolders, &t.variables)
			if err != nil || engine != "jinja" {
				return salt.Return{}, cmp.Or(err, fmt.Errorf("the template engine '%s' is not supported", engine))
			}
			return t.send(ctx, renderer)
		},
		"cp.get_dir": func(ctx context.Context, on salt.Minion, call salt.Call) (salt.Return, error) {
			t := transfer{on: on, makesFolders: true}
			if err := bind(call, "path dest saltenv??", &t.source, &t.dest, &t.env); err != nil {
				return salt.Return{}, err
			}
			return t.sendFolder(ctx, renderer, path.Base)
		},
		"cp.cache_dir": func(ctx context.Context, on salt.Minion, call salt.Call) (salt.Return, error) {
			t := transfer{on: on, makesFolders: true}
			if err := bind(call, "path saltenv??", &t.source, &t.env); err != nil {
				return salt.Return{}, err
			}
			t.dest = t.cache()
			return t.sendFolder(ctx, renderer, path.Clean)
		},
		"cp.is_cached": func(ctx context.Context, on salt.Minion, call salt.Call) (salt.Return, error) {
			t := transfer{on: on}
			if err := bind(call, "path saltenv??", &t.source, &t.env); err != nil {
				return salt.Return{}, err
			} else if !isSaltURL(t.source) {
				return salt.Return{}, t.errNotServed()
			}
			name, _ := t.split()
			cached := filepath.Join(t.cache(), name)
			if exists, err := ask(ctx, on, "file.file_exists", cached); exists != true {
				return salt.Return{Value: ""}, err
			}
			return salt.Return{Value: cached}, nil
		},
		"cp.cache_file": func(ctx context.Context, on salt.Minion, call salt.Call) (salt.Return, error) {
			t := transfer{on: on, makesFolders: true}
			if err := bind(call, "path saltenv??", &t.source, &t.env); err != nil {
				return salt.Return{}, err
			}
			name, _ := t.split()
			t.dest = filepath.Join(t.cache(), name)
			returned, err := t.send(ctx, renderer)
			if returned.Value == "" {
				returned.Value = false
			}
			return returned, err
		},
	}
}

func (t transfer) split() (name, env string) {
	return render.SplitURL(t.source, cmp.Or(t.env, t.on.Options().GetString("saltenv")))
}

// cache is the folder on the host for copies from the source's environment.
func (t transfer) cache() string {
	_, env := t.split()
	return filepath.Join(cmp.Or(t.on.Options().GetString("cachedir"), salt.CacheDir), "files", env)
}

func (t transfer) errNotServed() error {
	return fmt.Errorf("only a salt:// source is supported here, not '%s'", t.source)
}

// sendFolder copies the files of a folder, and lists their paths. rename gives the folder's name below dest.
func (t transfer) sendFolder(ctx context.Context, renderer *render.Renderer, rename func(string) string) (salt.Return, error) {
	if !isSaltURL(t.source) {
		return salt.Return{}, t.errNotServed()
	}
	folder, env := t.split()
	folder = strings.Trim(folder, "/")
	copies := value.NewList()
	for _, file := range renderer.List(t.on.Files(), env).Files {
		below, isInside := strings.CutPrefix(file, folder+"/")
		if !isInside && folder != "" {
			continue
		}
		member := t
		member.source, member.env, member.dest = "salt://"+file, env, filepath.Join(t.dest, rename(folder), below)
		copied, err := member.send(ctx, renderer)
		if err != nil {
			return salt.Return{}, err
		}
		copies.Append(copied.Value)
	}
	return salt.Return{Value: copies}, nil
}

// send gives the path on the host, or "" if there is no such source.
func (t transfer) send(ctx context.Context, renderer *render.Renderer) (salt.Return, error) {
	if !isSaltURL(t.source) {
		return salt.Return{}, t.errNotServed()
	}
	_, env := t.split()
	file, err := render.Find(t.on.Files(), env, t.source)
	if err != nil {
		return salt.Return{Value: ""}, nil
	}
	j := &job{Task: salt.Task{Minion: t.on, Chunk: &salt.Chunk{Env: env, Name: t.dest}}, renderer: renderer}
	if j.args = value.DictOf("source", t.source); t.variables != nil {
		j.args.Update(value.DictOf("template", "jinja", "context", t.variables))
	}
	content, err := j.load(ctx, file)
	if err != nil {
		return salt.Return{}, err
	}
	isPrivate := t.variables != nil // as in Salt, since a template may hold the pillar's secrets
	return callAgent(ctx, t.on, minion.SaveUpload, salt.Call{Args: []value.Value{t.dest, t.makesFolders, isPrivate}}, content)
}
