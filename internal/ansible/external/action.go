package external

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/failure"
	"github.com/slipway-project/slipway/internal/ansible/plugins"
	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/python"
	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/value"
)

// Action is an action plugin that can be run here.
type Action struct {
	file *pluginFile
	name string
}

// Errand is a piece of work that an action plugin asks for.
type Errand struct {
	// Name is that of a native action or, with AsModule, of a module.
	Name     string
	Args     *value.Dict
	AsModule bool

	Check, Diff                     bool
	AsLoginUser, WithoutEnvironment bool
	// Interpreters are laid over the variables of the host that does the work, and Variables over the task's.
	Interpreters, Variables *value.Dict
}

// ActionHost serves an action plugin during one task on one host.
type ActionHost interface {
	// Run returns an error only if the work gave no result at all.
	Run(ctx context.Context, errand Errand) (*value.Dict, error)
	// Find reports whether there is an action or module of that name. plugin is set if it is an action plugin.
	Find(name string, asModule bool) (plugin *Action, exists bool, err error)
	// Route describes the way to the host, with the keys connection, become and remote_tmp.
	Route() (*value.Dict, error)
	// Target says how the host is reached.
	Target() (remote.Target, error)
}

// Action returns the action plugin with that qualified name, or why it cannot be run here.
func (r *Runtime) Action(name, file string) (*Action, error) {
	if r.RefuseAction != nil {
		return nil, r.RefuseAction(strings.TrimPrefix(name, "ansible.legacy."))
	}
	collection, _ := plugins.Split(name)
	if collection == "ansible.legacy" {
		collection = ""
	}
	f := r.file(plugins.Action, file, collection)
	return &Action{file: f, name: name}, f.obstacle()
}

func (a *Action) source() *value.Dict {
	return value.DictOf("kind", string(plugins.Action), "file", a.file.origin, "module", a.file.name, "name", a.name)
}

// Run runs the plugin. task and playContext hold the attributes of the objects that it knows by those names.
// isFinal is set if the plugin has ended with an exception, which leaves nothing for failed_when or until to judge.
func (a *Action) Run(ctx context.Context, scope *templar.Scope, host ActionHost, task, playContext *value.Dict) (
	result *value.Dict, isFinal bool, err error,
) {
	s := &actionSession{codec: a.file.runtime.newCodec(scope), ctx: ctx, host: host}
	s.Lazy = []value.Mapping{variables{scope, true}}
	args, err := s.Encode(value.NewList(task, playContext))
	if err != nil {
		return nil, true, err
	}
	request := a.source()
	request.Update(value.DictOf("base", scope.BaseDir(), "args", args))
	reply, err := a.file.runtime.actionWorker.Call(ctx, request, s.Answerer(s.answer))
	if err != nil {
		return nil, true, a.failure(err, s.lost, s.scope.Engine().Release)
	}
	decoded, err := s.Decode(reply.Get("value"))
	if err != nil {
		return nil, true, err
	}
	outcome := decoded.(*value.Dict)
	result, isDict := outcome.Get("result").(*value.Dict)
	if !isDict {
		return nil, true, fmt.Errorf("the action plugin %s returned a %s, not a dict", a.file.origin, value.TypeName(outcome.Get("result")))
	}
	return result, outcome.Has("is_final"), nil
}

// failure words what a plugin has raised. lost is the error that made its host unreachable, if any did.
func (a *Action) failure(err, lost error, release rules.Release) error {
	e, isException := errors.AsType[*python.Exception](err)
	if !isException {
		return diag.Errorf(diag.Pos{}, "%w", err).WithHint("it was running %s", a.file.origin)
	}
	if lost != nil && slices.Contains(e.Families, "AnsibleConnectionFailure") {
		return lost
	}
	message := e.Message
	hint := fmt.Sprintf("%s raised %s", diag.Pos{File: a.file.origin, Line: e.Line}, e.Families[0])
	if release.Has(rules.NewWording) && !slices.Contains(e.Families, "AnsibleAction") {
		return failure.Explain("", &diag.Error{Message: message, Hint: hint})
	}
	if !slices.Contains(e.Families, "AnsibleError") {
		message = "Unexpected failure during module execution: " + message
	}
	return &diag.Error{Message: message, Hint: hint}
}

// actionSession answers the questions of one run of an action plugin.
type actionSession struct {
	*codec
	ctx  context.Context
	host ActionHost
	lost error
}

func (s *actionSession) answer(question string, args []value.Value) (value.Value, error) {
	switch question {
	case "run":
		return s.run(value.Str(args[0]), args[1].(*value.Dict), args[2].(*value.Dict))
	case "route":
		return s.host.Route()
	case "connection_option":
		target, err := s.host.Target()
		if err != nil {
			return nil, err
		}
		return connectionOption(s.ctx, target, value.Str(args[0]))
	case "find_file":
		return s.scope.FindFile(value.Str(args[0]), value.Str(args[1]))
	case "find":
		plugin, exists, err := s.host.Find(value.Str(args[0]), args[1] == true)
		if err != nil || !exists {
			return nil, err
		}
		if plugin == nil {
			return &value.Dict{}, nil
		}
		return plugin.source(), nil
	}
	return s.codec.answer(question, args)
}

func (s *actionSession) run(name string, args, manner *value.Dict) (value.Value, error) {
	variables, err := s.mark(manner.GetDict("variables").Copy())
	if err != nil {
		return nil, err
	}
	result, err := s.host.Run(s.ctx, Errand{
		Name: name, Args: args, AsModule: manner.Has("as_module"),
		Check: manner.Get("check") == true, Diff: manner.Get("diff") == true,
		AsLoginUser: manner.Get("as_login_user") == true, WithoutEnvironment: manner.Has("without_environment"),
		Interpreters: manner.GetDict("interpreters"), Variables: variables.(*value.Dict),
	})
	if remote.IsUnreachable(err) {
		s.lost = err
		return value.DictOf("lost", err.Error()), nil
	}
	return value.DictOf("result", result), err
}
