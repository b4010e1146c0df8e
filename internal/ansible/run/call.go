package run

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/slipway-project/slipway/internal/ansible/control"
	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/keyword"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/ansible/reach"
	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/ansible/vars"
	"github.com/slipway-project/slipway/internal/ansible/vault"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/pylib/shellwords"
	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// call is one try of an attempt, as its action sees it. It is a control.Task, and changes nothing in the attempt.
type call struct {
	attempt  *attempt
	x        *execution
	scope    *templar.Scope
	keywords *keyword.Reader
	module   *playbook.Module
	// args are the action's own to change.
	args *value.Dict

	effects control.Effects
	// connection is set once the action has asked for the way to its host. hasConnected also counts the earlier tries.
	connection   *connection
	hasConnected bool
}

func (a *attempt) newCall() *call {
	return &call{attempt: a, x: a.x, scope: a.scope, keywords: a.keywords, module: a.module, args: a.args.Copy(), hasConnected: a.hasConnected}
}

// newQuietCall is for a call whose request will not be sent, and so is not to be announced.
func (a *attempt) newQuietCall() *call {
	c := a.newCall()
	c.hasConnected = true
	return c
}

func (c *call) Defaults(module string) (*value.Dict, error) { return c.attempt.defaultsOf(module) }

func (c *call) Args() *value.Dict              { return c.args }
func (c *call) Check() bool                    { return c.attempt.check }
func (c *call) Diff() bool                     { return c.attempt.diff }
func (c *call) Verbosity() int                 { return c.x.verbosity() }
func (c *call) HostName() string               { return c.x.host.name }
func (c *call) Warn(message string)            { c.x.Warn(message) }
func (c *call) BaseDir() string                { return c.x.task.Play.Dir }
func (c *call) Definition() *playbook.Task     { return c.x.task }
func (c *call) Scope() *templar.Scope          { return c.scope }
func (c *call) Files() *datafile.Reader        { return c.x.Files }
func (c *call) Terminal() control.Terminal     { return c.x.Terminal }
func (c *call) IsTainted(argument string) bool { return c.attempt.tainted[argument] }
func (c *call) Effects() *control.Effects      { return &c.effects }

func (c *call) Var(name string) (value.Value, bool, error) { return c.scope.Var(name) }

func (c *call) FindFile(kind, name string) (string, error) { return c.scope.FindFile(kind, name) }

func (c *call) Measurements() *wire.Measurements { return &c.x.Measurements }

func (c *call) Open(path string, decrypt bool) (io.ReadCloser, error) {
	file, err := c.x.Files.Open(path, decrypt)
	if errors.Is(err, vault.ErrNoSecret) {
		err = diag.Errorf(diag.Pos{}, "A vault password or secret must be specified to decrypt %s", path).WithHint("%s", diag.Locate(err).Hint)
	}
	return file, err
}

func (c *call) RenderFile(path string, syntax, extra *value.Dict) (string, error) {
	final := value.NewDict(extra.Len())
	for name, v := range extra.All() {
		final.Set(name, templar.Untrusted{Value: v})
	}
	text, err := c.scope.RenderFile(path, syntax, final)
	if jinja.IsUndefined(err) && !c.x.follows(rules.NewWording) {
		err = fmt.Errorf("AnsibleUndefinedVariable: %w", err)
	}
	return text, err
}

func (c *call) Becomes() bool {
	way, err := c.connect()
	return err == nil && way.Become != remote.Become{}
}

func (c *call) Call(ctx context.Context, request *wire.Request) (*value.Dict, error) {
	if request.Op == "setup" && c.module.Name == "gather_facts" {
		return c.gatherFacts(ctx, request)
	}
	return c.callNative(ctx, request)
}

func (c *call) callNative(ctx context.Context, request *wire.Request) (*value.Dict, error) {
	way, err := c.connect()
	if err != nil {
		return nil, err
	}
	request.Check, request.Diff, request.Env, request.Dir = c.attempt.check, c.attempt.diff, way.env, way.dir
	c.fitRequest(request, way)
	limit := c.keywords.Number("async", 0)
	if request.Op == "setup" && c.module.Name == "package" {
		limit = 0 // it only asks which module is to be the job
	}
	if limit > 0 && c.x.Journal.Plan() != nil { // the shadow must know which request lacks what
		result, err := c.send(ctx, request)
		return vars.Merger(false).Merge(result, value.DictOf("finished", true)), err
	}
	if limit > 0 || request.Op == "async_status" {
		dir := reach.Vars{Host: way.scope, Reader: c.keywords}.First(c.x.Config.String("ASYNC_DIR"), "ansible_async_dir")
		if limit > 0 {
			return c.inBackground(ctx, request, limit, dir)
		}
		request.Args.Set("_async_dir", dir)
	}
	return c.send(ctx, request)
}

func (c *call) send(ctx context.Context, request *wire.Request) (*value.Dict, error) {
	if c.keywords.Err != nil {
		return nil, &connectionError{c.keywords.Err}
	}
	hosts := c.x.Reach.Hosts
	if request.Sink != nil {
		if err := hosts.CheckConfinement("this task would write a file on the controller"); err != nil {
			return nil, &connectionError{err}
		}
	}
	return hostsAnswer(hosts.Call(ctx, c.connection.Route, request))
}

// hostsAnswer is what an action gets to see of the engine's answer.
func hostsAnswer(result *value.Dict, err error) (*value.Dict, error) {
	if err != nil {
		return nil, &connectionError{err}
	}
	return withoutInternalKeys(result), nil
}

func (c *call) Raw(ctx context.Context, command, executable string) (exitCode int, stdout, stderr string, err error) {
	way, err := c.connect()
	if err != nil {
		return 0, "", "", err
	}
	if executable != "" {
		command = executable + " -c " + shellwords.Quote(command)
	}
	if way.dir != "" {
		command = "cd " + shellwords.Quote(way.dir) + " || exit\n" + command
	}
	if exitCode, stdout, stderr, err = c.x.Reach.Hosts.Raw(ctx, way.Route, command); err != nil {
		err = &connectionError{err}
	}
	return exitCode, stdout, stderr, err
}
