// Package remote reaches hosts: it connects, becomes another user, places the agent and talks to it.
// It knows no language.
package remote

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/slipway-project/slipway/internal/remote/agentbin"
	"github.com/slipway-project/slipway/internal/remote/transport"
)

// Target says how to reach a host. Equal targets share a connection, as do all local ones.
type Target struct {
	Local bool
	// Name is the inventory's name for the host. It appears in messages, and keeps hosts apart.
	Name string
	// Address, Port and User come from the SSH configuration, or the defaults, when they are zero.
	Address string
	Port    int
	User    string

	Password, KeyFile string
	// SSHArgs are options of the ssh command. As ssh takes the first value it meets, LeadingSSHArgs
	// win over the fields of the target, and those win over SSHArgs.
	LeadingSSHArgs, SSHArgs string
	// SSHProgram, if set, is the ssh to use instead of the built-in client.
	SSHProgram       string
	SkipHostKeyCheck bool
	// Timeout bounds each attempt to connect. Retries is how often a failed one is repeated.
	Timeout time.Duration
	Retries int
	// TempDir is the first choice for the agent's folder. It may start with ~ or $HOME.
	TempDir string
	// NoTerminal makes Run do without the terminal that it otherwise asks an SSH server for.
	NoTerminal bool
	// IsImageBuild is set for a host that is about to become an image, so no agent may stay in it.
	// The builder's proxy may run only one command at a time, so no agent waits between tasks either.
	IsImageBuild bool

	// Connection names the way to a host that is neither local nor reached over SSH. That way is Exec or Connector.
	Connection string
	Exec       transport.Exec
	Connector  Connector
}

// IsOverSSH reports whether the host is reached by Slipway's own use of SSH.
func (t Target) IsOverSSH() bool { return !t.Local && t.Connection == "" }

const defaultTimeout = 10 * time.Second

func (t Target) timeout() time.Duration { return cmp.Or(t.Timeout, defaultTimeout) }

func (t Target) label() string { return cmp.Or(t.Name, t.Address, "localhost") }

// String names the target, and leaves out its password.
func (t Target) String() string { return t.label() }

// Become says which user to work as. The zero value stays the user who logged in.
type Become struct {
	// Method is "sudo", the default, "su", "doas" or the name of Plugin. User defaults to root.
	Method, User, Password string
	// Program and Flags are shell text that replaces the method's own command and default flags.
	Program, Flags string
	// Prompts, if set, are the words with which su or doas asks for the password, one a line.
	Prompts string
	// Patience, if set, is how long the method may take to start the work or to ask for the password.
	// IsSilenceUnreachable makes the host unreachable if it takes longer.
	Patience             time.Duration
	IsSilenceUnreachable bool
	Plugin               BecomePlugin
}

// AgentSource lists the agents that can be placed on hosts, one for each platform.
type AgentSource []agentbin.Binary

// Options are a Pool's settings.
type Options struct {
	// Agents defaults to the embedded ones, and to this program wherever none of those fits.
	// By default, this program is also the local agent. An agent is started as "PROGRAM agent".
	Agents AgentSource
	// SkipsCoreAgent is for a run that is sure to need the whole agent, which hosts then get at once.
	SkipsCoreAgent bool
	// Warn is told of what a user should know but that stops nothing. It must be safe for concurrent use.
	Warn func(message string)
	// Ask puts a question to the user, such as a key's passphrase. It defaults to asking on the terminal.
	Ask func(ctx context.Context, question string, secret bool) (string, error)
}

// UnreachableError means that a host could not be connected to or logged in to, or that the
// connection was lost. A hint, if there is one, is a *diag.Error in its chain.
type UnreachableError struct {
	Host  string
	Cause error
}

func (e *UnreachableError) Error() string { return "cannot reach " + e.Host + ": " + e.Cause.Error() }

func (e *UnreachableError) Unwrap() error { return e.Cause }

// ErrInDoubt ends the message of an error that ended a request which the host may have carried out.
var ErrInDoubt = errors.New("which may or may not have run")

// IsInDoubt reports whether err ended a request that the host may have carried out.
func IsInDoubt(err error) bool { return errors.Is(err, ErrInDoubt) }

// IsUnreachable reports whether err is, or wraps, an *UnreachableError.
func IsUnreachable(err error) bool {
	_, is := errors.AsType[*UnreachableError](err)
	return is
}

func (t Target) givesTerminal() bool { return t.IsOverSSH() && !t.NoTerminal }
