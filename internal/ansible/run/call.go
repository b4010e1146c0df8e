package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/slipway-project/slipway/internal/ansible/control"
	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/ansible/vault"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/shellwords"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// This file makes an attempt a control.Task.

// connection is where, as whom and in what environment an attempt's requests run.
type connection struct {
	target remote.Target
	become remote.Become
	env    []string
	dir    string
	// scope has the variables of the host that does the work.
	scope *templar.Scope
}

func (c *connection) describe() string {
	text := fmt.Sprintf("<%s> over SSH to %s as user %s", c.target.Name, c.target.Address, cmp.Or(c.target.User, "(default)"))
	if c.target.Local {
		text = fmt.Sprintf("<%s> on the controller", c.target.Name)
	}
	if c.become != (remote.Become{}) {
		text += ", through " + c.become.CommandLine()
	}
	return text
}

// connectionError is a failure to run the module at all, which failed_when cannot overrule.
type connectionError struct{ error }

func (e *connectionError) Unwrap() error { return e.error }

func (a *attempt) Args() *value.Dict              { return a.callArgs }
func (a *attempt) Check() bool                    { return a.check }
func (a *attempt) Diff() bool                     { return a.diff }
func (a *attempt) Verbosity() int                 { return a.x.Config.Int("DEFAULT_VERBOSITY") }
func (a *attempt) HostName() string               { return a.x.host.name }
func (a *attempt) Warn(message string)            { a.x.Warn(message) }
func (a *attempt) BaseDir() string                { return a.x.task.Play.Dir }
func (a *attempt) Definition() *playbook.Task     { return a.x.task }
func (a *attempt) Scope() *templar.Scope          { return a.scope }
func (a *attempt) Files() *datafile.Reader        { return a.x.Files }
func (a *attempt) Terminal() control.Terminal     { return a.x.Terminal }
func (a *attempt) IsTainted(argument string) bool { return a.tainted[argument] }
func (a *attempt) Effects() *control.Effects      { return &a.effects }

func (a *attempt) Var(name string) (value.Value, bool, error) { return a.scope.Var(name) }

func (a *attempt) FindFile(kind, name string) (string, error) { return a.scope.FindFile(kind, name) }

func (a *attempt) Open(path string, decrypt bool) (io.ReadCloser, error) {
	file, err := a.x.Files.Open(path, decrypt)
	if errors.Is(err, vault.ErrNoSecret) {
		err = diag.Errorf(diag.Pos{}, "A vault password or secret must be specified to decrypt %s", path).WithHint("%s", diag.Locate(err).Hint)
	}
	return file, err
}

func (a *attempt) RenderFile(path string, syntax, extra *value.Dict) (string, error) {
	final := value.NewDict(extra.Len())
	for name, v := range extra.All() {
		final.Set(name, templar.Untrusted{Value: v})
	}
	text, err := a.scope.RenderFile(path, syntax, final)
	if jinja.IsUndefined(err) {
		err = fmt.Errorf("AnsibleUndefinedVariable: %w", err)
	}
	return text, err
}

func (a *attempt) Becomes() bool {
	c, err := a.connect()
	return err == nil && c.become != remote.Become{}
}

// workerScope returns the name and the variables of the host that does the work.
func (a *attempt) workerScope() (string, *templar.Scope, error) {
	x := a.x
	if a.delegateTo == "" {
		return x.host.name, x.Engine.Scope(x.varsWith(x.view, a.loopVars)).Watched(x.lookahead), nil
	}
	name := x.CanonicalName(a.delegateTo)
	view, err := x.playVars.TaskView(name, x.task)
	if err != nil {
		return "", nil, err
	}
	all := templar.Overlay(templar.Overlay(view, a.loopVars), value.DictOf("inventory_hostname", x.host.name))
	return name, x.Engine.Scope(all).Watched(x.lookahead), nil
}

// introduceDelegate names the delegate for the output, and gives the task its variables.
func (a *attempt) introduceDelegate() {
	x, address := a.x, a.delegateTo
	extra := &value.Dict{}
	if _, scope, err := a.workerScope(); err == nil {
		for _, pair := range synonyms() {
			text := connectionVars{scope, &keywords{}}.first("", pair[1], pair[0])
			if pair[0] == "ansible_host" {
				address = cmp.Or(text, address)
				text = address
			}
			for _, name := range pair {
				if _, hasOwn, _ := x.view.Raw(name); !hasOwn && text != "" {
					extra.Set(name, text)
				}
			}
		}
	}
	if a.delegateTo != x.host.name {
		if a.delegate = a.delegateTo; address != a.delegateTo {
			a.delegate += "(" + address + ")"
		}
	}
	extra.Set("ansible_delegated_vars", x.playVars.Delegated(a.delegateTo, x.CanonicalName(a.delegateTo), address))
	a.scope = a.scope.With(extra)
}

func (a *attempt) connect() (*connection, error) {
	if a.connection != nil {
		return a.connection, nil
	}
	c, err := a.findRoute()
	if err != nil {
		return nil, err
	}
	if a.connection = c; a.Verbosity() >= 3 {
		a.x.emit(event.Note{Verbosity: 3, Text: c.describe()})
	}
	return c, nil
}

func (a *attempt) findRoute() (*connection, error) {
	if a.route != nil {
		return a.route, nil
	}
	c := &connection{}
	name, scope, err := a.workerScope()
	if err == nil {
		c.scope = scope
		c.target, c.become, err = a.x.route(name, scope, a.keywords)
	}
	if err == nil {
		c.env, err = a.environment()
	}
	if err != nil {
		return nil, &connectionError{err}
	}
	if c.target.Local {
		c.dir = a.BaseDir()
	}
	if a.route = c; a.x.Journal != nil && c.target.Password+c.become.Password != "" {
		a.x.Journal.Conceal(value.Tuple{c.target.Password, c.become.Password})
	}
	return c, nil
}

func (a *attempt) environment() ([]string, error) {
	merged := &value.Dict{}
	for _, node := range a.x.task.Environment {
		rendered, err := a.renderEnvironment(node.Value)
		if err != nil {
			return nil, fmt.Errorf("The field 'environment' has an invalid value. The error was: %w", err)
		}
		parts, isList := value.AsSlice(rendered)
		if !isList {
			parts = []value.Value{rendered}
		}
		for _, part := range parts {
			if variables, isDict := part.(*value.Dict); isDict {
				merged.Update(variables)
			} else if value.Truthy(part) && !isOmit(a.scope, part) {
				a.Warn(fmt.Sprintf("could not parse environment value, skipping: it is a %s, not a dictionary (%s)", value.TypeName(part), node.Pos))
			}
		}
	}
	var env []string
	for name, v := range merged.All() {
		if !isOmit(a.scope, v) {
			env = append(env, value.Str(name)+"="+value.Str(v))
		}
	}
	return env, nil
}

// renderEnvironment leaves out, while facts are gathered, the entries that are built on those facts.
func (a *attempt) renderEnvironment(raw value.Value) (value.Value, error) {
	rendered, err := a.scope.Render(raw)
	if !jinja.IsUndefined(err) || (!a.x.task.Is("gather_facts") && !a.x.task.Is("setup")) {
		return rendered, err
	}
	entries, _ := raw.(*value.Dict)
	kept := &value.Dict{}
	for name, entry := range entries.All() {
		if v, err := a.scope.Render(entry); err == nil {
			kept.Set(name, v)
		}
	}
	return kept, nil
}

func (a *attempt) Call(ctx context.Context, request *wire.Request) (*value.Dict, error) {
	if own := a.ownSetup(request); own != nil {
		result, err := a.runExternal(ctx, own, request.Args)
		if result != nil {
			result.Delete("invocation")
		}
		return result, err
	}
	c, err := a.connect()
	if err != nil {
		return nil, err
	}
	request.Check, request.Diff, request.Env, request.Dir = a.check, a.diff, c.env, c.dir
	limit := a.keywords.number("async", 0)
	if request.Op == "setup" && a.module.Name == "package" {
		limit = 0 // it only asks which module is to be the job
	}
	if limit > 0 || request.Op == "async_status" {
		dir := connectionVars{c.scope, a.keywords}.first(a.x.Config.String("ASYNC_DIR"), "ansible_async_dir")
		if limit > 0 {
			return a.inBackground(ctx, request, limit, dir)
		}
		request.Args.Set("_async_dir", dir)
	}
	return a.send(ctx, request)
}

func (a *attempt) send(ctx context.Context, request *wire.Request) (*value.Dict, error) {
	if a.keywords.err != nil {
		return nil, &connectionError{a.keywords.err}
	}
	if a.ticket != nil {
		a.ticket.request = request
		return nil, errBoarded
	}
	if err := a.parcel.Inspect(request); err != nil {
		return nil, &connectionError{err}
	}
	a.x.releaseAccount(a.connection, request)
	result, err := a.x.Hosts.Call(ctx, a.connection.target, a.connection.become, request)
	if err != nil {
		return nil, &connectionError{err}
	}
	return withoutInternalKeys(result), nil
}

// account is a user on a host.
type account struct {
	target remote.Target
	user   string
}

// releaseAccount stops the agent that runs as a user before the user module changes that user,
// since userdel and usermod refuse an account that has a process.
func (r *Runner) releaseAccount(c *connection, request *wire.Request) {
	if request.Op == "user" {
		name := cmp.Or(request.Args.GetString("name"), request.Args.GetString("user"))
		if _, inUse := r.accounts.LoadAndDelete(account{c.target, name}); inUse {
			r.Hosts.Reset(c.target)
		}
	}
	if c.become.User != "" && c.become.User != "root" {
		r.accounts.Store(account{c.target, c.become.User}, true)
	}
}

// inBackground starts the request as a job on the host and, unless poll is 0, waits for it.
func (a *attempt) inBackground(ctx context.Context, request *wire.Request, limit float64, dir string) (*value.Dict, error) {
	if a.check && !a.x.task.Is("setup") && !a.x.task.Is("gather_facts") {
		return nil, diag.Errorf(a.x.task.Setting("async").Pos, "check mode and async cannot be used on same task.").
			WithHint("add 'check_mode: false', or skip the task with 'when: not ansible_check_mode'")
	}
	start := *request
	start.Op, start.Args = "async_start", value.DictOf("module", request.Op, "args", request.Args, "timeout", int(limit), "dir", dir)
	started, err := a.send(ctx, &start)
	interval := a.keywords.number("poll", float64(a.x.Config.Int("DEFAULT_POLL_INTERVAL")))
	if err != nil || interval <= 0 || value.Truthy(started.Get("failed")) {
		return started, err
	}
	job := started.GetString("ansible_job_id")
	ask := func(mode string) (*value.Dict, error) {
		return a.send(ctx, &wire.Request{Op: "async_status", Env: request.Env, Args: value.DictOf("jid", job, "mode", mode, "_async_dir", dir)})
	}
	var status *value.Dict
	for left := limit; left > 0; left -= interval {
		if err := control.Sleep(ctx, time.Duration(interval*float64(time.Second))); err != nil {
			return nil, err
		}
		var unreachable *remote.UnreachableError
		if status, err = ask("status"); errors.As(err, &unreachable) {
			continue // the job may be restarting the network
		} else if err != nil {
			return nil, err
		}
		failed := value.Truthy(status.Get("failed"))
		finished := failed || value.Truthy(status.Get("finished"))
		if a.x.emit(event.AsyncPolled{Host: a.HostName(), Job: job, Finished: finished, Failed: failed}); finished {
			_, err = ask("cleanup")
			return status, err
		}
	}
	if err != nil {
		return nil, err
	}
	a.x.emit(event.AsyncPolled{Host: a.HostName(), Job: job, Finished: true, Failed: true})
	return value.DictOf("failed", true, "async_result", status,
		"msg", fmt.Sprintf("async task did not complete within the requested time - %ds", int(limit))), nil
}

func (a *attempt) Raw(ctx context.Context, command, executable string) (exitCode int, stdout, stderr string, err error) {
	c, err := a.connect()
	if err = cmp.Or(err, a.parcel.Inspect(&wire.Request{})); err != nil {
		return 0, "", "", err
	}
	if executable != "" {
		command = executable + " -c " + shellwords.Quote(command)
	}
	if c.dir != "" {
		command = "cd " + shellwords.Quote(c.dir) + " || exit\n" + command
	}
	if exitCode, stdout, stderr, err = a.x.Hosts.Run(ctx, c.target, c.become, command); err != nil {
		err = &connectionError{err}
	}
	return exitCode, stdout, stderr, err
}
