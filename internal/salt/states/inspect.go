package states

import (
	"cmp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/minion"
	"github.com/slipway-project/slipway/internal/salt/render"
	"github.com/slipway-project/slipway/internal/value"
)

// Source is what a state would read on the controller.
type Source struct {
	// Missing is the first of its salt:// URLs, if none of its sources can exist.
	Missing string
	// Template is set if it renders a file.
	Template *render.Template
}

// SourceOf finds a state's source without asking its host.
func SourceOf(task salt.Task, declared *minion.State, renderer *render.Renderer) (source Source, err error) {
	name := task.State + "." + task.Function
	j := &job{Task: task, args: task.Own.Copy()}
	given := j.args.Get("source")
	if given == nil && strings.HasSuffix(name, "script") {
		given = task.Name
	}
	all, env := candidates(given), cmp.Or(j.args.GetString("saltenv"), task.Env)
	if preparations()[name] == nil || name == "file.directory" || !value.Truthy(given) {
		return source, nil
	}
	for _, c := range all {
		path, notFound := render.Find(task.Minion.Files(), env, c.source)
		switch {
		case !isSaltURL(c.source):
			return source, nil
		case name == "file.recurse":
			dir, dirEnv := render.SplitURL(c.source, env)
			if slices.Contains(renderer.List(task.Minion.Files(), dirEnv).Folders, strings.Trim(dir, "/")) {
				return source, nil
			}
		case notFound == nil && j.templated():
			j.args.Set("name", task.Name)
			j.ignored, _ = declared.Vet(name, task.Own) // its Check has passed
			source.Template = &render.Template{Path: path, Env: task.Env}
			source.Template.Context, err = j.variables()
			return source, err
		case notFound == nil:
			return source, nil
		}
	}
	return Source{Missing: all[0].source}, nil
}
