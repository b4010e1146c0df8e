// Package salt holds what the parts of Salt's language share. The controller does a minion's thinking:
// it renders, compiles and orders states, and asks the host's agent only for what must happen there.
package salt

import (
	"context"
	"errors"

	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// Version is the release of Salt whose behaviour Slipway follows.
const Version = "3006.0"

// BaseEnv is the environment that files and states come from by default.
const BaseEnv = "base"

// CacheDir is the default of the setting "cachedir".
const CacheDir = "/var/cache/salt/minion"

// ErrNoNodeGroup is the cause of the error for a target that names a node group which is not defined.
var ErrNoNodeGroup = errors.New("no such node group")

// Minion is one host, as functions, states and templates see it. It is safe for concurrent use.
// The dicts that it returns are shared: copy before changing.
type Minion interface {
	ID() string
	// Grains asks the host the first time.
	Grains(ctx context.Context) (*value.Dict, error)
	Pillar(ctx context.Context) (*value.Dict, error)
	// Options are what Salt calls opts.
	Options() *value.Dict
	// Files are the roots of salt:// URLs and of states.
	Files() Roots
	// WithPillar returns the same host with more merged over its pillar, as pillar= does.
	WithPillar(more *value.Dict) Minion

	// Knows returns an error that names an execution function which cannot be run.
	Knows(function string) error
	// Call runs any execution function, wherever it lives.
	Call(ctx context.Context, call Call) (Return, error)
	// Request sends one request to the host's agent.
	Request(ctx context.Context, request *wire.Request) (*value.Dict, error)
	// Peers returns the hosts that a target picks, this one included. kind is a tgt_type, such as "compound".
	Peers(ctx context.Context, target value.Value, kind string) ([]Minion, error)
	Warn(message string)
}

// Setting returns a setting that Salt seeks in a host's options, then its grains and then its pillar. It is nil if none has it.
func Setting(ctx context.Context, minion Minion, key string) (value.Value, error) {
	if v, found := minion.Options().Find(key); found {
		return v, nil
	}
	grains, err := minion.Grains(ctx)
	if v, found := grains.Find(key); found || err != nil {
		return v, err
	}
	pillar, err := minion.Pillar(ctx)
	return pillar.Get(key), err
}

// Adjustable is a Minion that the state.* functions can be called on.
type Adjustable interface {
	Minion
	// WithOptions returns the same host with more laid over its Options.
	WithOptions(more *value.Dict) Minion
}

// Configurable is a Minion whose host may have a configuration of its own.
type Configurable interface {
	// WithOwnSettings asks the host the first time, and returns it with those settings among its Options.
	WithOwnSettings(ctx context.Context) (Minion, error)
}

// Extensible is a Minion that also has functions and states which are written in Python.
type Extensible interface {
	// Loads reports whether the host can run a function that the minion Knows. A module decides that for itself.
	Loads(ctx context.Context, function string) (bool, error)
	// State returns any state function, or an error that names it.
	State(name string) (*State, error)
}

// Exclusive is a Minion whose host can be kept from the runs of states of other processes.
type Exclusive interface {
	// TakeTurn holds the host until release is called. If another run has it, release is nil, and other is that run's description.
	TakeTurn(ctx context.Context, description string) (release func(), other string, err error)
}

// AnotherRun stands in for a description that a run has not yet left on its host.
const AnotherRun = "Another run of states is in progress"

// As returns the minion as an optional interface, such as Extensible. It looks through minions that wrap another.
func As[T any](minion Minion) (T, bool) {
	found, is := minion.(T)
	if wrapper, wraps := minion.(interface{ Unwrap() Minion }); wraps && !is {
		return As[T](wrapper.Unwrap())
	}
	return found, is
}

// Call is one call of an execution function, such as "cmd.run".
type Call struct {
	Function string
	Args     []value.Value
	Keywords *value.Dict
	// Published says that the call comes from a command line, where cmd.* use a shell by default.
	Published bool
}

// Return is what an execution function gives.
type Return struct {
	Value value.Value
	// Code is Salt's retcode, which is not 0 if the function reports a failure in its Value.
	Code int
	// Outputter names the way to show Value, if that is not "nested".
	Outputter string
}

// Function is an execution function. Its error is what Salt would raise.
type Function func(ctx context.Context, minion Minion, call Call) (Return, error)

// Functions are execution functions by name.
type Functions map[string]Function
