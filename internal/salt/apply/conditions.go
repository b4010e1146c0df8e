package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/inventory/target"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/value"
)

func listOf(v value.Value) []value.Value {
	if items, isList := value.AsSlice(v); isList {
		return items
	}
	return []value.Value{v}
}

func (r *run) checkConditions(n *node) {
	for _, key := range []string{"onlyif", "unless"} {
		given, found := n.Args.Find(key)
		if !found {
			continue
		} else if len(listOf(given)) == 0 {
			n.refuse("'%s' is an empty list", key)
		}
		for _, entry := range listOf(given) {
			call, isCall := entry.(*value.Dict)
			if _, isCommand := value.AsString(entry); isCommand && n.commandOptions().Has("root") {
				n.refuse("'root' is not supported for the command of %s\nhint: 'cmd_opts_exclude: [root]' runs it outside that root", key)
			} else if !isCommand && !isCall {
				r.minion.Warn(fmt.Sprintf("'%s: %s' in state '%s' is not a command, so the state runs regardless, as on Salt", key, value.Repr(entry), n.ID))
			} else if isCall && !call.Has("fun") {
				n.refuse("no `fun` argument in %s: %s\nhint: a command that holds ': ' needs quotes", key, value.Repr(call))
			} else if isCall {
				if err := r.minion.Knows(value.Str(call.Get("fun"))); err != nil {
					n.refuse("%s: %s", key, describe(err))
				}
			}
		}
	}
	if given, found := n.Args.Find("check_cmd"); found && !n.handles("check_cmd") {
		if commands, _ := value.AsSlice(given); len(commands) == 0 {
			n.refuse("'check_cmd' must be a list of commands, not %s", value.Repr(given))
		}
	}
}

// isExcused tries onlyif, unless and creates. Each is tried even if another has excused the state.
func (r *run) isExcused(ctx context.Context, n *node) (excused bool, comment string, err error) {
	var comments []string
	for _, key := range []string{"onlyif", "unless", "creates"} {
		given, found := n.Args.Find(key)
		if !found {
			continue
		}
		var excuses bool
		if key == "creates" {
			excuses, comment, err = r.creates(ctx, given)
		} else {
			excuses, comment, err = r.condition(ctx, n, key, listOf(given))
		}
		if err != nil {
			return false, "", fmt.Errorf("%s could not be checked: %w", key, err)
		}
		excused, comments = excused || excuses, append(comments, comment)
	}
	return excused, strings.Join(comments, "\n"), nil
}

// condition holds if all its entries do. An onlyif that does not hold excuses the state, as does an unless that holds.
func (r *run) condition(ctx context.Context, n *node, key string, entries []value.Value) (excuses bool, comment string, err error) {
	isUnless, holds := key == "unless", true
	for _, entry := range entries {
		if call, isCall := entry.(*value.Dict); isCall {
			holds, err = r.functionHolds(ctx, call)
		} else if command, isCommand := value.AsString(entry); isCommand {
			holds, err = r.succeeds(ctx, command, n.commandOptions())
			// Salt skips the state if the command cannot be started, as when its cwd is missing.
			if raised, ok := errors.AsType[*value.Error](err); ok && raised.Kind == "CommandExecutionError" {
				r.minion.Warn(fmt.Sprintf("%s of state '%s' could not be run, so the state is skipped, as on Salt: %v", key, n.ID, err))
				holds, err = isUnless, nil
			}
		} else if isUnless {
			return false, "unless condition is false, bad type passed", nil
		} else {
			return false, "onlyif execution failed, bad type passed", nil
		}
		if !holds || err != nil {
			break
		}
	}
	return holds == isUnless, fmt.Sprintf("%s condition is %t", key, holds), err
}

// commandOptions are the arguments of a state that also apply to the commands of its conditions.
func (n *node) commandOptions() *value.Dict {
	options, excluded := &value.Dict{}, listOf(n.Args.Get("cmd_opts_exclude"))
	for _, key := range []string{"cwd", "root", "runas", "env", "prepend_path", "timeout", "success_retcodes", "shell"} {
		if v := n.Args.Get(key); v != nil && !slices.ContainsFunc(excluded, func(item value.Value) bool { return value.Str(item) == key }) {
			options.Set(key, v)
		}
	}
	if options.GetString("shell") == "/sbin/nologin" {
		options.Delete("shell")
	}
	return options
}

func (r *run) succeeds(ctx context.Context, command string, options *value.Dict) (bool, error) {
	keywords := value.DictOf("python_shell", true, "ignore_retcode", true)
	keywords.Update(options)
	answer, err := r.minion.Call(ctx, salt.Call{Function: "cmd.retcode", Args: []value.Value{command}, Keywords: keywords})
	return value.Equal(answer.Value, int64(0)), err
}

func (r *run) functionHolds(ctx context.Context, entry *value.Dict) (bool, error) {
	keywords := entry.Copy()
	function, _ := keywords.Delete("fun")
	path, _ := keywords.Delete("get_return")
	call := salt.Call{Function: value.Str(function), Keywords: keywords}
	if args, given := keywords.Delete("args"); given {
		call.Args = listOf(args)
	}
	answer, err := r.minion.Call(ctx, call)
	if err == nil && value.Truthy(path) {
		answer.Value, _, err = target.Traverse(answer.Value, strings.Split(value.Str(path), ":"))
	}
	return answer.Code == 0 && value.Truthy(answer.Value), err
}

func (r *run) creates(ctx context.Context, given value.Value) (exists bool, comment string, err error) {
	paths, isList := value.AsSlice(given)
	comment = "All files in creates exist"
	if path, isText := value.AsString(given); isText {
		paths, comment = []value.Value{path}, path+" exists"
	} else if !isList {
		return false, "Creates files not found", nil
	}
	for _, path := range paths {
		answer, err := r.minion.Call(ctx, salt.Call{
			Function: "cmd.retcode", Args: []value.Value{value.NewList("test", "-e", value.Str(path))},
			Keywords: value.DictOf("python_shell", false, "ignore_retcode", true),
		})
		if err != nil || !value.Equal(answer.Value, int64(0)) {
			return false, "Creates files not found", err
		}
	}
	return true, comment, nil
}

// verify lets check_cmd decide the outcome, whatever the state itself has said.
func (r *run) verify(ctx context.Context, n *node, result *salt.Result) error {
	for _, command := range listOf(n.Args.Get("check_cmd")) {
		if succeeded, err := r.succeeds(ctx, value.Str(command), nil); err != nil || !succeeded {
			result.Outcome, result.Comment = salt.Failed, "check_cmd determined the state failed"
			return err
		}
	}
	result.Outcome, result.Comment = salt.Succeeded, "check_cmd determined the state succeeded"
	return nil
}
