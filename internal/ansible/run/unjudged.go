package run

import (
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/value"
)

// isUnjudged reports whether check mode has left open what a real run would do.
func (a *attempt) isUnjudged() bool {
	status := a.status()
	switch {
	case status == event.Skipped && a.x.Check && strings.Contains(a.data.GetString("false_condition"), "ansible_check_mode"):
		return true
	case !a.check:
		return false
	case status == event.Skipped:
		return !a.hadNothingToDo()
	}
	// The command would run, and changed_when has gone by an output that it never gave.
	return status == event.OK && a.claimedChange && !value.Truthy(a.data.Get("changed")) &&
		slices.Contains([]string{"command", "shell", "script"}, a.module.Name)
}

// hadNothingToDo reports whether a module that skipped itself would also have done so outside check mode.
func (a *attempt) hadNothingToDo() bool {
	return a.module.Name == "debug" || (a.isGuarded() && strings.Contains(a.data.GetString("msg"), " exist"))
}

// isGuarded reports whether creates or removes names a path. An empty one guards nothing.
func (a *attempt) isGuarded() bool {
	return value.Truthy(a.args.Get("creates")) || value.Truthy(a.args.Get("removes"))
}
