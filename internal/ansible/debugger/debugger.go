// Package debugger is the prompt at which an operator looks at a task's result, changes the task, and has it run again.
package debugger

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/control"
	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

const help = `p EXPRESSION               print it: task, task.args, task_vars, host and result._result can be read
task.args['KEY'] = VALUE   change an argument; del(task.args['KEY']) removes it
task_vars['KEY'] = VALUE   change a variable, for this task
u, update_task             accepted, and not needed: variables are read again at each redo
r, redo                    run the task again
c, continue                go on with this result
q, quit                    end the run
Expressions are Jinja's, in which Python's literals, attributes and indexes mean the same.`

// Session is one stop at a task on one host.
type Session struct {
	Terminal    control.Terminal
	Host, Label string
	Action      value.Value
	// Scope has the task's variables.
	Scope  *templar.Scope
	Result *value.Dict
	// Args, as they are written, and Vars, which hide all others, are changed by what the operator types.
	Args, Vars *value.Dict
}

// Run takes commands until one ends the stop, and reports whether the task is to run again.
// To quit, it returns context.Canceled.
func (s *Session) Run(ctx context.Context) (redo bool, err error) {
	for {
		line, err := s.Terminal.Ask(ctx, fmt.Sprintf("[%s] TASK: %s (debug)> ", s.Host, s.Label), true)
		if errors.Is(err, io.EOF) {
			return false, context.Canceled
		} else if err != nil {
			return false, err
		}
		switch line = strings.TrimSpace(line); line {
		case "r", "redo":
			return true, nil
		case "c", "continue":
			return false, nil
		case "q", "quit":
			return false, context.Canceled
		case "h", "help", "?":
			s.Terminal.Say(help)
		case "", "u", "update_task":
		default:
			if err := s.execute(line); err != nil {
				s.Terminal.Say("***" + err.Error())
			}
		}
	}
}

var (
	printing   = regexp.MustCompile(`^(?:p|pprint|print)[ (]`)
	assignment = regexp.MustCompile(`^(task\.args|task_vars)\[(.+?)\]\s*=([^=].*)$`)
	deletion   = regexp.MustCompile(`^del[ (]\s*task\.args\[(.+)\]\s*\)?$`)
)

func (s *Session) execute(line string) error {
	if parts := assignment.FindStringSubmatch(line); parts != nil {
		return s.assign(parts[1], parts[2], parts[3])
	}
	if parts := deletion.FindStringSubmatch(line); parts != nil {
		key, _, err := s.evaluate(parts[1])
		if err == nil && !s.Args.Has(value.Str(key)) {
			return fmt.Errorf("KeyError: %s", value.Repr(key))
		}
		s.Args.Delete(value.Str(key))
		return err
	}
	if command := printing.FindString(line); command != "" {
		line = line[len(command)-1:]
	}
	v, _, err := s.evaluate(line)
	if err != nil {
		return err
	}
	if task, isDict := v.(*value.Dict); isDict && strings.Trim(line, " ()") == "task" {
		s.Terminal.Say("TASK: " + task.GetString("name"))
	} else {
		s.Terminal.Say(value.Repr(v))
	}
	return nil
}

func (s *Session) assign(target, keyText, valueText string) error {
	key, _, err := s.evaluate(keyText)
	if err != nil {
		return err
	}
	v, tainted, err := s.evaluate(valueText)
	if err != nil {
		return err
	}
	if tainted {
		v = templar.Untrusted{Value: v}
	} else {
		v = datafile.MarkAll(v, diag.Pos{}) // what the operator types may be a template
	}
	if target == "task_vars" {
		s.Vars.Set(key, v)
	} else {
		s.Args.Set(key, v)
	}
	return nil
}

func (s *Session) evaluate(expression string) (v value.Value, tainted bool, err error) {
	written, _ := templar.MapLeaves(s.Args, func(leaf value.Value) (value.Value, error) {
		if t, isTemplate := leaf.(*value.Template); isTemplate {
			return t.Source, nil
		}
		return templar.Unwrap(leaf), nil
	})
	all, _, _ := s.Scope.With(s.Vars).Lookup("vars") // it is always defined
	scope := s.Scope.Only(value.DictOf(
		"task", templar.Untrusted{Value: value.DictOf("name", s.Label, "action", value.Str(s.Action), "args", written)},
		"task_vars", templar.Untrusted{Value: all},
		"host", templar.Untrusted{Value: s.Host},
		"result", templar.Untrusted{Value: value.DictOf("_result", s.Result, "result", s.Result)},
	))
	// In a list, the value keeps its type under every release's rules.
	tainted, err = scope.Traced(func() (err error) {
		v, err = scope.Evaluate("["+expression+"]", diag.Pos{})
		return err
	})
	if items, _ := value.AsSlice(v); len(items) == 1 {
		v = items[0]
	}
	return v, tainted, err
}
