package run

import (
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/value"
)

// This file words a task's failures as the release whose rules are followed does, since playbooks match on the text.

const (
	taskFailed   = "Task failed: "
	moduleFailed = taskFailed + "Module failed: "
	actionFailed = taskFailed + "Action failed: "
)

// rewording is a message of some modules that a release has changed. Native modules give the older text.
type rewording struct {
	since         rules.Change
	modules       string
	before, after string
}

func rewordings() []rewording {
	return []rewording{
		{rules.NewWording, "command shell", "no command given", "one of the following is required: _raw_params, cmd, argv"},
		{rules.NewWording, "command shell", "only command or argv can be given, not both", "parameters are mutually exclusive: _raw_params|cmd|argv"},
		{rules.NewWording, "slurp", "file not found", "File not found"},
		{rules.NewWording, "slurp", "file is not readable", "File is not readable"},
		{rules.NewWording, "slurp", "source is a directory", "Source is a directory"},
		{rules.NewWording, "slurp", "unable to slurp", "Unable to slurp"},
		{rules.PlainerWording, "command shell", "non-zero return code", "The command exited with a non-zero return code."},
	}
}

// reword fits the message of a module that has failed.
func (a *attempt) reword() {
	message := a.data.GetString("msg")
	if a.data.Get("failed") != true || !a.x.follows(rules.NewWording) {
		return
	}
	if traceback := strings.TrimSpace(a.data.GetString("exception")); traceback != "" && strings.HasPrefix(message, "MODULE FAILURE") {
		_, raised, _ := strings.Cut(traceback[strings.LastIndexByte(traceback, '\n')+1:], ": ")
		a.data.Update(value.DictOf("msg", moduleFailed+raised, "exception", noTraceback))
		return
	}
	for _, r := range rewordings() {
		rest, matches := strings.CutPrefix(message, r.before)
		if matches && a.x.follows(r.since) && slices.Contains(strings.Fields(r.modules), a.module.Name) {
			a.data.Set("msg", r.after+rest)
		}
	}
}

// argsMistake words a failure to work out the task's arguments.
func (a *attempt) argsMistake(err error) error {
	switch m := a.module; {
	case !a.x.follows(rules.NewWording) && jinja.IsUndefined(err):
		return fmt.Errorf("The task includes an option with an undefined variable.. %w", err)
	case !a.x.follows(rules.NewWording) || m == nil || m.Unsupported != nil:
		return err
	case m.File != "":
		return fmt.Errorf("Finalization of task args for '%s' failed: %w", strings.TrimPrefix(m.Name, "ansible.legacy."), err)
	}
	return fmt.Errorf("Finalization of task args for '%s' failed: %w", a.module.FullName(), err)
}

// argMistake words a failure to render one argument.
func (a *attempt) argMistake(name string, err error) error {
	if !a.x.follows(rules.NewWording) {
		return err
	}
	return diag.Errorf(a.x.task.ArgPos(name), "Error while resolving value for '%s': %w", name, err)
}

// conditionMistake words a failure to evaluate a keyword such as when. err may be nil.
func (r *Runner) conditionMistake(keyword string, err error) error {
	if err == nil || !r.follows(rules.NamedConditions) {
		return err
	}
	if keyword == "until" {
		return fmt.Errorf("An 'until' expression failed: %w", err)
	}
	return fmt.Errorf("A '%s' expression failed: %w", keyword, err)
}

// explainVerdict says why a condition has failed the task, if the module has said nothing.
func (a *attempt) explainVerdict(reason string) {
	if !a.x.follows(rules.NamedConditions) {
		return
	}
	if strings.HasPrefix(a.data.GetString("msg"), moduleFailed) {
		a.data.Set("msg", moduleFailed+reason)
	} else if !value.Truthy(a.data.Get("msg")) {
		a.data.Set("msg", actionFailed+reason)
	}
}
