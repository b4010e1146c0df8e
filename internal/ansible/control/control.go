// Package control holds the actions that steer a run, and so act on the controller.
package control

import (
	"context"
	"slices"
	"time"

	"github.com/slipway-project/slipway/internal/ansible/action"
	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/value"
)

// Task is what the runner gives these actions beyond action.Task.
type Task interface {
	action.Task
	Definition() *playbook.Task
	Scope() *templar.Scope
	Files() *datafile.Reader
	Terminal() Terminal
	// IsTainted reports whether the argument of that name came from untrusted data.
	IsTainted(argument string) bool
	Effects() *Effects
}

// Terminal is the operator's.
type Terminal interface {
	IsInteractive() bool
	Say(text string)
	// Ask reads a line. It gives up when ctx ends.
	Ask(ctx context.Context, prompt string, echo bool) (string, error)
	// Wait is Ask, or with a limit a delay, that Ctrl-C can cut short. It needs a keyboard.
	Wait(ctx context.Context, prompt string, echo bool, limit time.Duration) (string, error)
	HasKeyboard() bool
}

// Effects are what an action asks of the runner. They are kept apart from its result, so that no
// host can ask for them.
type Effects struct {
	SetVars, IncludedVars, Facts *value.Dict
	Membership                   *Membership
	Stats                        *Stats
	// Loud, Quiet and NoLog say how the result is shown.
	Loud, Quiet, NoLog bool
	// Aborted is set if the action gave no result, and so nothing for failed_when or until to judge.
	Aborted bool
}

// Membership puts a host, which may be new, into groups.
type Membership struct {
	Host string
	Vars *value.Dict
	// Each of Groups becomes a child of each of Parents.
	Groups, Parents []string
}

// Stats are figures for the end of the run.
type Stats struct {
	Data               *value.Dict
	PerHost, Aggregate bool
}

// Builtin returns the actions of this package. Those without a Run are the runner's own work.
func Builtin() []*action.Action {
	return append([]*action.Action{
		debug(), assert(), fail(), setFact(), setStats(), includeVars(), pause(), addHost(), groupBy(), gatherFacts(), validateArguments(),
		waitForConnection(),
	}, flowControl()...)
}

// Unrendered reports whether an action takes the argument as written, because it is a condition.
func Unrendered(actionName, argument string) bool {
	return actionName == "assert" && argument == "that"
}

// define makes an action whose arguments are bound to spec before run sees them.
func define(spec module.Spec, run func(ctx context.Context, task Task, args *value.Dict) (*value.Dict, error)) *action.Action {
	spec.CheckMode = true
	return &action.Action{Spec: spec, Run: func(ctx context.Context, task action.Task) (*value.Dict, error) {
		args := task.Args()
		if !spec.AnyOptions {
			var err error
			if args, err = spec.Bind(args); err != nil {
				return nil, err
			}
		}
		result, err := run(ctx, task.(Task), args)
		task.(Task).Effects().Aborted = result == nil && err != nil
		return result, err
	}}
}

// stored returns an argument as it should be kept in a variable.
func stored(task Task, argument string, v value.Value) value.Value {
	return task.Scope().Engine().Store(v, task.IsTainted(argument), task.Definition().ArgPos(argument))
}

// Sleep waits, unless ctx ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

func flowControl() []*action.Action {
	file := module.Option{Name: "file", Doc: "The file of tasks, which may also be given as the only argument."}
	apply := module.Option{Name: "apply", Type: module.Dict, Doc: "Keywords, such as tags or become, for the included tasks."}
	rescuable := module.Option{
		Name: "rescuable", Type: module.Bool, Default: true, Since: rules.RescuableRoles,
		Doc: "Fail the task if the role or its file is missing. Otherwise that stops the run.",
	}
	role := []module.Option{
		{Name: "name", Aliases: []string{"role"}, Required: true, Doc: "The role."},
		{Name: "tasks_from", Default: "main", Doc: "The file to read in the role's tasks folder."},
		{Name: "vars_from", Default: "main", Doc: "The file to read in the role's vars folder."},
		{Name: "defaults_from", Default: "main", Doc: "The file to read in the role's defaults folder."},
		{Name: "handlers_from", Default: "main", Doc: "The file to read in the role's handlers folder."},
		{Name: "allow_duplicates", Type: module.Bool, Default: true, Doc: "Run the role even if it has run with the same parameters."},
		{Name: "public", Type: module.Bool, Doc: "Show the role's variables to the rest of the play. An import does so by default."},
		{Name: "rolespec_validate", Type: module.Bool, Default: true, Doc: "Check the role's arguments against its specification."},
	}
	specs := []module.Spec{
		{Name: "include_tasks", Summary: "Run a file of tasks, chosen while the play runs", FreeForm: true, Options: []module.Option{file, apply}},
		{Name: "import_tasks", Summary: "Insert a file of tasks when the playbook loads", FreeForm: true, Options: []module.Option{file}},
		{Name: "include", Summary: "The old spelling of import_tasks and include_tasks", FreeForm: true, AnyOptions: true},
		{Name: "include_role", Summary: "Run a role, chosen while the play runs", Options: append([]module.Option{apply, rescuable}, role...)},
		{Name: "import_role", Summary: "Insert a role when the playbook loads", Options: role},
		{Name: "meta", FreeForm: true, Summary: "Steer the play: flush_handlers, end_host, end_role, end_batch, end_play, " +
			"clear_facts, clear_host_errors, refresh_inventory, reset_connection or noop"},
	}
	actions := make([]*action.Action, len(specs))
	for i, spec := range specs {
		spec.CheckMode = true
		actions[i] = &action.Action{Spec: spec}
	}
	return actions
}

// SteersFlow reports whether the action of that name is the runner's own work.
func SteersFlow(actionName string) bool {
	return slices.ContainsFunc(flowControl(), func(a *action.Action) bool { return a.Name == actionName })
}
