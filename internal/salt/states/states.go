// Package states is the controller's side of Salt's state functions, and of the execution functions
// that run on a host. Most only pass their arguments to the agent.
package states

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/minion"
	"github.com/slipway-project/slipway/internal/salt/render"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// job is a state's request to the agent, while the controller prepares it.
type job struct {
	salt.Task
	renderer *render.Renderer
	args     *value.Dict
	uploads  []wire.File
	// ignored are the arguments that mean nothing to the function itself.
	ignored []string
}

// preparation is what only the controller can do for a state.
type preparation func(context.Context, *job) error

func preparations() map[string]preparation {
	return map[string]preparation{
		"file.managed": prepareManaged, "cmd.script": prepareScript, "cmd.wait_script": prepareScript,
		"x509.certificate_managed": prepareCertificate, "archive.extracted": requireSource,
		"file.directory": prepareCleaning, "file.recurse": prepareTree, "file.serialize": prepareDataset,
		"file.append": prepareText, "file.prepend": prepareText, "file.blockreplace": prepareBlock,
	}
}

// All returns every state function.
func All(renderer *render.Renderer) salt.States {
	all, prepare := testStates(), preparations()
	maps.Copy(all, moduleStates())
	all["file.accumulated"] = accumulatorState()
	for name, declared := range minion.States() {
		send := func(op string) func(context.Context, salt.Task) (salt.Result, error) {
			return func(ctx context.Context, task salt.Task) (salt.Result, error) {
				j := &job{Task: task, renderer: renderer, args: task.Own.Copy()}
				j.args.Set("name", task.Name)
				var err error
				if j.ignored, err = declared.Vet(name, task.Own); err == nil && prepare[name] != nil {
					err = prepare[name](ctx, j)
				}
				if err != nil {
					return salt.Result{}, err
				}
				if err := j.passSettings(ctx, declared); err != nil {
					return salt.Result{}, err
				}
				return j.send(ctx, op+name)
			}
		}
		state := &salt.State{Check: check(name, declared, renderer), Apply: send(minion.ApplyOp), Traits: declared.Traits}
		if declared.Reacts() {
			state.React = send(minion.ReactOp)
		}
		for _, key := range []string{"check_cmd", "runas", "umask"} {
			if slices.Contains(strings.Fields(declared.Takes), key) {
				state.Handles = append(state.Handles, key)
			}
		}
		all[name] = state
	}
	return all
}

func check(name string, declared *minion.State, renderer *render.Renderer) func(salt.Task) error {
	return func(task salt.Task) error {
		ignored, err := declared.Vet(name, task.Own)
		if err != nil {
			return err
		}
		if !value.Truthy(task.Own.Get("template")) { // a template gets them as variables
			for _, arg := range ignored {
				task.Minion.Warn(fmt.Sprintf("%s in %s: %s has no argument '%s', which is ignored, as in Salt", task.ID, task.SLS, name, arg))
			}
		}
		if task.State == "file" || task.State == "archive" || strings.HasSuffix(name, "script") {
			if err := checkSources(task); err != nil {
				return err
			}
			return checkTemplate(task, renderer)
		}
		return nil
	}
}

func (j *job) send(ctx context.Context, op string) (salt.Result, error) {
	for _, arg := range append(j.ignored, "context", "defaults") {
		j.args.Delete(arg)
	}
	reply, err := j.Minion.Request(ctx, &wire.Request{Op: op, Args: j.args, Check: j.Test, Files: j.uploads})
	if err != nil {
		return salt.Result{}, err
	}
	result := salt.Result{Outcome: salt.Failed, Comment: reply.GetString("comment"), Changes: reply.GetDict("changes")}
	if outcome, given := reply.Find("result"); outcome == true {
		result.Outcome = salt.Succeeded
	} else if given && outcome == nil {
		result.Outcome = salt.Pending
	}
	for _, warning := range minion.AsList(reply.Get("warnings")) {
		result.Warnings = append(result.Warnings, value.Str(warning))
	}
	const refresh = "saltutil.refresh_grains"
	if j.State == "network" && result.Changes.Has("status") && j.Minion.Knows(refresh) == nil {
		_, err = ask(ctx, j.Minion, refresh)
	}
	return result, err
}

// ask runs an execution function for a state.
func ask(ctx context.Context, on salt.Minion, function string, args ...value.Value) (value.Value, error) {
	returned, err := on.Call(ctx, salt.Call{Function: function, Args: args})
	return returned.Value, err
}
