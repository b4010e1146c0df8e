package states

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/minion"
	"github.com/slipway-project/slipway/internal/salt/render"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

func isSaltURL(source string) bool { return strings.HasPrefix(source, "salt://") }

// candidate is one entry of "source", which in a list may come with its hash.
type candidate struct {
	source string
	hash   value.Value
}

func candidates(given value.Value) (all []candidate) {
	for _, item := range minion.AsList(given) {
		if pair, ok := item.(*value.Dict); ok && pair.Len() == 1 {
			all = append(all, candidate{pair.Names()[0], pair.Get(pair.Names()[0])})
		} else {
			all = append(all, candidate{source: value.Str(item)})
		}
	}
	return all
}

func checkSources(task salt.Task) error {
	engine := task.Own.Get("template")
	templated := value.Truthy(engine)
	if templated && engine != "jinja" {
		return fmt.Errorf("the template engine %s is not supported; only jinja is", value.Repr(engine))
	}
	if templated && task.Own.Get("contents_grains") != nil {
		return errors.New("contents_grains cannot be a template: text from a host is never rendered")
	}
	all := candidates(task.Own.Get("source"))
	for i, c := range all {
		_, isLocal := minion.LocalPath(c.source)
		scheme, _, hasScheme := strings.Cut(c.source, "://")
		switch isWeb := minion.IsWebAddress(c.source); {
		case isSaltURL(c.source):
		case hasScheme && !isWeb && !isLocal:
			return fmt.Errorf("%s:// sources are not supported", scheme)
		case templated:
			return errors.New("only a salt:// source can be a template: text from a host is never rendered")
		case isWeb && i < len(all)-1:
			return errors.New("a web address is supported only as the last of a list of sources")
		}
	}
	return nil
}

// checkTemplate looks through the first of a state's sources that exists, if that is a template.
func checkTemplate(task salt.Task, renderer *render.Renderer) error {
	if !value.Truthy(task.Own.Get("template")) {
		return nil
	}
	for _, c := range candidates(task.Own.Get("source")) {
		if path, err := render.Find(task.Minion.Files(), cmp.Or(task.Own.GetString("saltenv"), task.Env), c.source); err == nil {
			return renderer.CheckCalls(task.Minion, path)
		}
	}
	return nil
}

// chooseSource narrows a list to the first source that exists, and returns its path if it is on the controller.
func (j *job) chooseSource(ctx context.Context, given value.Value) (path, missing string, err error) {
	env := cmp.Or(j.args.GetString("saltenv"), j.Env)
	_, isList := value.AsSlice(given)
	for _, c := range candidates(given) {
		if j.args.Set("source", c.source); c.hash != nil {
			j.args.Set("source_hash", c.hash)
		}
		if isSaltURL(c.source) {
			if path, err = render.Find(j.Minion.Files(), env, c.source); !errors.Is(err, fs.ErrNotExist) {
				return path, "", err
			}
			missing = fmt.Sprintf("Source file %s not found in saltenv '%s'", c.source, env)
		} else if local, isLocal := minion.LocalPath(c.source); !isList || !isLocal {
			return "", "", nil
		} else if exists, err := ask(ctx, j.Minion, "file.file_exists", local); exists == true || err != nil {
			return "", "", err
		}
	}
	if isList {
		missing = "Unable to manage file: none of the specified sources were found"
	}
	return "", missing, nil
}

// variables are what a template sees besides Salt's own.
func (j *job) variables() (*value.Dict, error) {
	vars := &value.Dict{}
	for _, arg := range append([]string{"name", "source", "user", "group", "mode"}, j.ignored...) {
		vars.Set(arg, j.args.Get(arg))
	}
	for _, arg := range []string{"defaults", "context"} {
		more, ok := j.args.Get(arg).(*value.Dict)
		if !ok && value.Truthy(j.args.Get(arg)) {
			return nil, fmt.Errorf("%s must be formed as a dict", strings.ToUpper(arg[:1])+arg[1:])
		}
		vars.Update(more)
	}
	return value.DeepCopy(vars).(*value.Dict), nil
}

func (j *job) templated() bool { return value.Truthy(j.args.Get("template")) }

func (j *job) render(ctx context.Context, template render.Template) (_ string, err error) {
	if template.Context, err = j.variables(); err != nil {
		return "", err
	}
	template.Env = j.Env
	return j.renderer.Text(ctx, j.Minion, template)
}

// load returns a file on the controller, rendered if it is a template.
func (j *job) load(ctx context.Context, path string) (wire.File, error) {
	if !j.templated() {
		return wire.DiskFile(path)
	}
	text, err := j.render(ctx, render.Template{Path: path})
	return wire.TextFile(text), err
}

// attachSource sends the source along if it is on the controller.
func attachSource(ctx context.Context, j *job) error {
	if !value.Truthy(j.args.Get("source")) {
		j.args.Delete("source")
		return nil
	}
	path, missing, err := j.chooseSource(ctx, j.args.Get("source"))
	if err != nil {
		return err
	}
	if missing != "" {
		j.args.Set(minion.Unavailable, missing)
		return nil
	}
	if list := j.args.GetString("source_hash"); isSaltURL(list) && path == "" {
		listPath, err := render.Find(j.Minion.Files(), j.Env, list)
		if err != nil {
			return fmt.Errorf("Source hash file %s not found", list)
		}
		text, err := j.renderer.Read(listPath)
		j.args.Set("_hash_list", text)
		return err
	}
	if path == "" {
		return nil
	}
	if info, err := files.Stat(path); err == nil && strings.EqualFold(j.args.GetString("mode"), "keep") {
		j.args.Set("mode", files.FormatMode(info.Permissions()))
	}
	content, err := j.load(ctx, path)
	if err != nil {
		j.args.Set(minion.Unavailable, "Unable to manage file: "+diag.Render(err))
		return nil
	}
	j.uploads = append(j.uploads, content)
	return nil
}

// requireSource is attachSource for a state that always needs its source.
func requireSource(ctx context.Context, j *job) error {
	if err := attachSource(ctx, j); err != nil || !j.args.Has(minion.Unavailable) {
		return err
	}
	return errors.New(j.args.GetString(minion.Unavailable))
}

func prepareScript(ctx context.Context, j *job) error {
	if j.args.Get("source") == nil {
		j.args.Set("source", j.Name)
	}
	if err := checkSources(salt.Task{Chunk: j.Chunk, Own: j.args}); err != nil {
		return err
	}
	return requireSource(ctx, j)
}
