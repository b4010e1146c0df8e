// Package wire is the protocol between the controller and its agents. It knows no language.
package wire

import (
	"context"
	"io"

	"github.com/slipway-project/slipway/internal/value"
)

// The operations that every agent answers itself.
const (
	// OpCollect waits until the agent that announced "locker" has ended, and gives the "outcomes" that it left.
	OpCollect = "agent.collect"
	// OpDiscard removes the "lockers".
	OpDiscard = "agent.discard"
	// OpTail gives the last "lines" of the program that has been running for a while in the request called "watch".
	OpTail = "agent.tail"
	// OpLend makes a copy of the agent's program that any user can read, and writes its path to the sink as a line.
	// The copy lasts until the request is cancelled.
	OpLend = "agent.lend"
)

// Request asks an agent to run one operation.
type Request struct {
	Op   string
	Args *value.Dict
	// Check asks what would change, without changing it. Diff asks for the states before and after.
	Check, Diff bool
	// OnlyLook has the request fail at the point where it would change something.
	OnlyLook bool
	// Env holds NAME=value pairs laid over the agent's environment for this request alone.
	Env []string
	// Dir is the folder that relative paths start from. Empty means where the agent started.
	Dir string
	// Link says how the request reached the host. Whatever carries the request fills it in.
	Link Link
	// Files are contents that the operation may read. Small ones travel with the request.
	Files []File
	// Sink receives what the operation streams back. The controller chooses it, never the host.
	// In the agent it is always set, and fails if the controller gave none.
	Sink io.Writer
	// Token, if set, has the agent keep the outcome in case the answer is lost. Client.Issue gives one.
	Token Token
	// Shadow, if it has a user, has the request run in the host's shadow.
	Shadow Shadow
	// Undo, if it has a run, has the agent keep what the request replaces.
	Undo Undo
	// Watch, if set, is the name under which OpTail finds the output of the request's programs.
	Watch string
	// Detached is set in the agent, and is closed when the controller has gone.
	Detached <-chan struct{}
}

// Notes is the key under which a result carries what the agent has to tell the engine, rather than the language.
const Notes = "_slipway_notes"

// Shadow says how a request runs in a plan.
type Shadow struct {
	// User does the work, with Path as PATH, and starts in Dir.
	User, Path, Dir string
	// Task is the engine's number for the work that the request is part of.
	Task int
}

// Undo says under which run and task an agent keeps what a request replaces. Key seals that.
type Undo struct{ Run, Key, Task, Name string }

// Link describes the way to a host, for the few operations whose result depends on it.
type Link struct {
	OverSSH bool
	// Terminal says that a command run directly over the link gets one, with TerminalType as its TERM.
	Terminal     bool
	TerminalType string
}

// File is content on the controller. In the agent, Open streams it if it did not come along.
type File struct {
	Size int64
	SHA1 string // in hex
	Open func() (io.ReadCloser, error)
}

// Handler runs a request in the agent. Requests run concurrently. ctx ends when the controller
// cancels the request, but not when it goes away. An error means that the operation could not be run at all.
type Handler func(ctx context.Context, request *Request) (*value.Dict, error)
