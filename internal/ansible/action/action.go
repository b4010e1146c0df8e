// Package action holds the controller's side of each module: what happens before, or instead of,
// a request to the host.
package action

import (
	"context"
	"io"
	"time"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// Action is something that a task can name.
type Action struct {
	module.Spec
	// Run returns the task's result. An error becomes a failed (or unreachable) result.
	// A nil Run sends the arguments to the host's module of the same name.
	Run func(ctx context.Context, task Task) (*value.Dict, error)
	// CallsAPI is set if Run does its work from the controller, with no request to a host.
	CallsAPI bool
}

// Task is one attempt of a task on one host, as an action sees it.
type Task interface {
	// Args are the rendered arguments, the action's own to change. Their names have been checked
	// against the Spec; aliases, types and defaults have not been applied.
	Args() *value.Dict
	Check() bool
	Diff() bool
	Verbosity() int
	// HostName is inventory_hostname.
	HostName() string
	// Var returns a variable's rendered value.
	Var(name string) (v value.Value, found bool, err error)
	Warn(message string)
	// Defaults returns the rendered module_defaults of another module, for an action that hands over to it.
	Defaults(module string) (*value.Dict, error)

	// Call runs the host module request.Op, filling in Check, Diff, Env and Dir.
	Call(ctx context.Context, request *wire.Request) (*value.Dict, error)
	// Raw runs a command line in the login shell (or executable), with become but with no agent.
	Raw(ctx context.Context, command, executable string) (exitCode int, stdout, stderr string, err error)
	// Becomes reports whether the task runs as another user.
	Becomes() bool
	// Route is the way to where the task runs, which is the delegate if there is one.
	Route() (Route, error)
	// HostRoute is the way to the inventory host itself.
	HostRoute() (Route, error)
	// CallOnController is Call for a module that runs on the controller, as the user who started the run.
	CallOnController(ctx context.Context, request *wire.Request) (*value.Dict, error)
	// Disconnect makes the next request connect anew, within timeout unless that is 0.
	Disconnect(timeout time.Duration)

	// Follows reports whether the release whose rules hold has the change.
	Follows(change rules.Change) bool

	// BaseDir is the playbook's folder.
	BaseDir() string
	// FindFile searches the role's and the play's folders, first in their subfolder kind
	// ("files", "templates"). A trailing slash on name is kept. The error lists the places tried.
	FindFile(kind, name string) (string, error)
	// Open opens a file on the controller, decrypting it if it is a vault and decrypt is set.
	Open(path string, decrypt bool) (io.ReadCloser, error)
	// Measurements are those of the whole run.
	Measurements() *wire.Measurements
	// RenderFile renders a template file with the task's variables, those that describe the
	// template (ansible_managed, template_path and so on) and extra. Each key of syntax is an
	// option of the template module, such as trim_blocks or variable_start_string.
	RenderFile(path string, syntax, extra *value.Dict) (string, error)
}

// Route says how a host is reached, and as whom the task works there.
type Route struct {
	remote.Target
	Become remote.Become
	// Rehearsed is set if Target is a lab's stand-in for the real host.
	Rehearsed bool
	// Env is the task's environment, as NAME=value.
	Env []string
}
