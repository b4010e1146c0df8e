package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/slipway-project/slipway/internal/ansible/control"
	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/ansible/vault"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/pylib/shellwords"
	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// This file makes an attempt a control.Task.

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
