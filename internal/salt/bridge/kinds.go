package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/custom"
	"github.com/slipway-project/slipway/internal/salt/render"
	"github.com/slipway-project/slipway/internal/value"
)

// Loads reports whether a function's module loads at a site, which its __virtual__ decides.
func (b *Bridge) Loads(ctx context.Context, site Site, function string) (bool, error) {
	answer, err := b.newCall(ctx, site).perform("probe", function)
	return answer == true, err
}

// Call runs an execution function.
func (b *Bridge) Call(ctx context.Context, site Site, wanted salt.Call) (salt.Return, error) {
	answer, err := b.newCall(ctx, site).perform("function", wanted.Function, value.NewList(wanted.Args...), wanted.Keywords.Copy())
	pair, _ := value.AsSlice(answer)
	if err != nil || len(pair) != 2 {
		return salt.Return{}, cmp.Or(err, errors.New("the answer of Python is not understood"))
	}
	code, _ := value.AsIndex(pair[1])
	return salt.Return{Value: pair[0], Code: code}, nil
}

// State returns a state that Python answers for. It has no traits. siteOf gives the site of a task's minion.
func (b *Bridge) State(name string, siteOf func(salt.Minion) Site) *salt.State {
	module, _, _ := strings.Cut(name, ".")
	run := func(function string) func(context.Context, salt.Task) (salt.Result, error) {
		return func(ctx context.Context, task salt.Task) (salt.Result, error) {
			return b.applyState(ctx, siteOf(task.Minion), function, task)
		}
	}
	state := &salt.State{Apply: run(name)}
	if reacts, _ := b.Runs(States, module+".mod_watch"); reacts { // most modules have none
		state.React = run(module + ".mod_watch")
	}
	return state
}

func (b *Bridge) applyState(ctx context.Context, site Site, function string, task salt.Task) (salt.Result, error) {
	own := task.Own.Copy()
	if own.Set("name", task.Name); strings.HasSuffix(function, ".mod_watch") {
		own.Set("sfun", task.Function)
	}
	low := task.Args.Copy()
	low.Update(own)
	low.Update(value.DictOf("state", task.State, "fun", task.Function, "__id__", task.ID, "__sls__", task.SLS, "__env__", task.Env))
	c := b.newCall(ctx, site)
	c.task, c.variables = &task, value.DictOf("__env__", task.Env)
	answer, err := c.perform("state", function, own, low)
	if errors.Is(err, ErrNotLoaded) {
		return salt.Result{}, fmt.Errorf("State '%s' was not found in SLS '%s'\nReason: %w", function, task.SLS, err)
	} else if err != nil {
		return salt.Result{}, fmt.Errorf("An exception occurred in this state: %w", err)
	}
	return resultOf(answer)
}

func resultOf(answer value.Value) (salt.Result, error) {
	returned, _ := answer.(*value.Dict)
	for _, key := range []string{"name", "result", "changes", "comment"} {
		if !returned.Has(key) {
			return salt.Result{}, fmt.Errorf("The following keys were not present in the state return: %s.", key)
		}
	}
	if returned.GetDict("changes") == nil {
		return salt.Result{}, errors.New("'Changes' should be a dictionary.")
	}
	if value.Truthy(returned.Get("sub_state_run")) {
		return salt.Result{Changes: returned.GetDict("changes")}, errors.New("a state's 'sub_state_run' is not supported")
	}
	result := salt.Result{Changes: returned.GetDict("changes"), Comment: strings.Join(lines(returned.Get("comment")), "\n")}
	if result.Warnings = lines(returned.Get("warnings")); returned.Get("result") == nil {
		result.Outcome = salt.Pending
	} else if !value.Truthy(returned.Get("result")) {
		result.Outcome = salt.Failed
	}
	return result, nil
}

func lines(v value.Value) (texts []string) {
	items, isList := value.AsSlice(v)
	if !isList && v != nil {
		items = []value.Value{v}
	}
	for _, item := range items {
		texts = append(texts, value.Str(item))
	}
	return texts
}

// Grains runs the tree's _grains, and adds what they find to known. It returns the files that could not be run as
// Salt would run them, and why. As in Salt, a function that raises an exception gives only a warning.
func (b *Bridge) Grains(ctx context.Context, site Site, known *value.Dict) (unrun map[*custom.File]error, _ error) {
	unrun = map[*custom.File]error{}
	for _, file := range b.tree().Library("grains").Files {
		c := b.newCall(ctx, site)
		c.variables = value.DictOf("__grains__", known, "__pillar__", &value.Dict{})
		c.Vet = func(wanted salt.Call) error {
			return fmt.Errorf("%s cannot be called while grains are found", wanted.Function)
		}
		answer, err := c.perform("grains", c.offer(file))
		failures := []error{err}
		results, _ := value.AsSlice(answer)
		for _, item := range results {
			result, _ := item.(*value.Dict)
			if known.Update(result.GetDict("grains")); result.Has("failure") {
				failures = append(failures, c.exception(result.GetDict("failure")))
			}
		}
		for _, failure := range failures {
			if errors.Is(failure, errRaised) {
				site.Minion.Warn(fmt.Sprintf("%s: %v", diag.Locate(failure).Pos, failure))
			} else if failure != nil {
				unrun[file] = failure
			}
		}
	}
	return unrun, context.Cause(ctx)
}

// Render runs a file whose renderer is py, and returns what its run() does.
func (b *Bridge) Render(ctx context.Context, site Site, t render.Template, text string) (value.Value, error) {
	c, env := b.newCall(ctx, site), cmp.Or(t.Env, salt.BaseEnv)
	file := &custom.File{Path: t.Path, Shown: "_" + filepath.Base(t.Path), Text: text}
	c.offer(file)
	names := value.DictOf("__env__", env, "saltenv", env, "__sls__", t.SLS, "sls", t.SLS)
	names.Update(t.Context)
	return c.perform("render", c.describe(file), names)
}

// ExternalPillar calls the ext_pillar of a file, with its settings and the pillar so far.
func (b *Bridge) ExternalPillar(
	ctx context.Context, site Site, file *custom.File, settings value.Value, pillar *value.Dict,
) (*value.Dict, error) {
	c := b.newCall(ctx, site)
	c.variables = value.DictOf("__pillar__", pillar.Copy())
	answer, err := c.perform("external_pillar", c.offer(file), settings)
	more, isDict := answer.(*value.Dict)
	if err == nil && !isDict && value.Truthy(answer) {
		err = fmt.Errorf("it returned a %s, and not a dictionary", value.TypeName(answer))
	}
	if err != nil {
		return nil, fmt.Errorf("Failed to load ext_pillar %s: %w", file.Name, err)
	}
	return more, nil
}
