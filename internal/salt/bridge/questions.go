package bridge

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/bounded"
	"github.com/slipway-project/slipway/internal/python"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/params"
	"github.com/slipway-project/slipway/internal/salt/render"
	"github.com/slipway-project/slipway/internal/value"
)

// answer answers what Python asks. The questions may come from a host, so none can name a path on the controller.
func (c *call) answer(question string, args []value.Value) (value.Value, error) {
	var folder, name string
	var positional []value.Value
	var keywords *value.Dict
	bind := func(signature string, targets ...any) error {
		return params.Bind(question, args, nil, signature, targets...)
	}
	switch {
	case question == "import" && bind("name", &name) == nil:
		return c.importable(name), nil
	case question == "file" && bind("path", &name) == nil && c.offered[name] != nil:
		return c.describe(c.offered[name]), nil
	case question == "find" && bind("folder name", &folder, &name) == nil:
		return c.whereIs(folder, name), nil
	case question == "run" && bind("folder name args keywords", &folder, &name, &positional, &keywords) == nil:
		returned, err := c.runNative(folder, salt.Call{Function: name, Args: positional, Keywords: keywords})
		if err == nil {
			return value.DictOf("value", returned), nil
		}
		kind := "CommandExecutionError"
		if raised, isRaised := errors.AsType[*value.Error](err); isRaised {
			kind = raised.Kind
		}
		return value.DictOf("error", err.Error(), "kind", kind), nil
	}
	return nil, fmt.Errorf("the question '%s' is not understood", question)
}

func (c *call) whereIs(folder, name string) *value.Dict {
	found, err := c.find(folder, name)
	refusal, paths := "", []string{}
	if err != nil {
		refusal = strings.TrimSpace(err.Error() + " " + c.Advice(folder, name))
	}
	for _, f := range found.files {
		paths = append(paths, c.offer(f))
	}
	return value.DictOf("is_native", found.isNative, "files", paths, "refusal", refusal)
}

func (c *call) runNative(folder string, wanted salt.Call) (value.Value, error) {
	mayRender := wanted.Keywords.Has("template") || strings.HasPrefix(wanted.Function, "state.")
	if mayRender && c.Send != nil && render.HoldsTags(value.Tuple{value.Tuple(wanted.Args), wanted.Keywords.Copy()}) {
		return nil, fmt.Errorf("%s is given Jinja's tags by a host's Python, and text from a host is not rendered", wanted.Function)
	}
	if err := c.Vet(wanted); err != nil {
		return nil, err
	}
	if folder == States {
		return c.runState(wanted)
	}
	returned, err := c.Minion.Call(c.ctx, wanted)
	return returned.Value, err
}

// runState is __states__ for one of Slipway's own states.
func (c *call) runState(wanted salt.Call) (value.Value, error) {
	state, own := c.states[wanted.Function], wanted.Keywords.Copy()
	name, _ := own.Delete("name")
	if state == nil || c.task == nil || len(wanted.Args) > 1 {
		return nil, fmt.Errorf("%s can be called only from a state, and takes all but its name as keywords", wanted.Function)
	} else if len(wanted.Args) == 1 {
		name = wanted.Args[0]
	}
	chunk := &salt.Chunk{ID: c.task.ID, SLS: c.task.SLS, Env: cmp.Or(own.GetString("saltenv"), c.task.Env), Name: name, Args: own}
	chunk.State, chunk.Function, _ = strings.Cut(wanted.Function, ".")
	if err := c.tree().CheckState(wanted.Function); err != nil {
		return nil, err
	}
	task := salt.Task{Minion: c.Minion, Chunk: chunk, Own: own, Test: c.task.Test, Run: c.task.Run}
	if state.Check != nil {
		if err := state.Check(task); err != nil {
			return nil, err
		}
	}
	result, err := state.Apply(c.ctx, task)
	if err != nil {
		result.Outcome, result.Comment = salt.Failed, err.Error()
	}
	outcome := map[salt.Outcome]value.Value{salt.Succeeded: true, salt.Failed: false}[result.Outcome]
	return value.DictOf("name", name, "result", outcome, "comment", result.Comment, "changes", result.Changes.Copy()), nil
}

// saltsNeeds are the libraries that Salt's package cannot be imported without. All work without their compiled parts.
const saltsNeeds = "yaml jinja2 markupsafe msgpack distro looseversion packaging"

// importable returns a module that a host's Python lacks, or None.
func (c *call) importable(name string) value.Value {
	if !regexp.MustCompile(`^\w+(\.\w+)*$`).MatchString(name) {
		return nil
	}
	parts := strings.Split(name, ".")
	stem := c.packageStem(parts[0])
	if stem == "" {
		return nil
	}
	stem = filepath.Join(append([]string{stem}, parts[1:]...)...)
	for _, path := range []string{stem + "/__init__.py", stem + ".py"} {
		if text, err := bounded.ReadFile(path); err == nil {
			return value.DictOf("path", path, "text", value.Bytes(text), "is_package", path != stem+".py")
		}
	}
	return nil
}

// packageStem returns the path of a top-level module without its ".py", or "" if hosts may not have it.
func (c *call) packageStem(name string) string {
	for _, f := range c.tree().Library(utils).Find(name) {
		if f.Name == name {
			return strings.TrimSuffix(strings.TrimSuffix(f.Path, ".py"), "/__init__")
		}
	}
	switch {
	case name == "salt":
		return c.installed().folder
	case slices.Contains(strings.Fields(saltsNeeds), name) && c.installed().folder != "":
		return python.PackageFolder(c.ctx, c.installed().interpreter, name)
	}
	return ""
}
