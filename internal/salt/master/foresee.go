package master

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/pflag"

	"github.com/slipway-project/slipway/internal/inventory/target"
	"github.com/slipway-project/slipway/internal/salt"
)

// Forecast is what a command line would do.
type Forecast struct {
	Calls []salt.Call
	// Target is as it was written, and Hosts are those that it is sure to pick.
	Target string
	Hosts  []salt.Minion
	// IsUndecided is set if it may pick more, depending on what only they can tell.
	IsUndecided bool
}

func (m *Master) silentSession(program string) *session {
	return &session{Master: m, Invocation: Invocation{Program: program, Stdout: io.Discard, Stderr: io.Discard}, flags: &Flags{}, logged: map[string]bool{}}
}

// Minions returns the hosts that a command may target, as templates and functions see them.
func (m *Master) Minions() (minions []salt.Minion) {
	s := m.silentSession(Salt)
	for _, h := range m.hosts {
		if !h.IsExcluded {
			minions = append(minions, minion{session: s, host: h})
		}
	}
	return minions
}

// Foresee reads a command line that a step gives on a node, and runs nothing.
func (m *Master) Foresee(ctx context.Context, program string, args []string, node string) (f Forecast, err error) {
	s, set := m.silentSession(program), pflag.NewFlagSet(program, pflag.ContinueOnError)
	set.SetOutput(io.Discard)
	s.flags = NewFlags(program, set)
	s.flags.Abbreviate()
	if err := set.Parse(args); errors.Is(err, pflag.ErrHelp) {
		return f, nil
	} else if err != nil {
		return f, FlagError(err)
	}
	switch args = set.Args(); {
	case s.flags.version || s.flags.doc || s.flags.preview || s.flags.showGrains:
		return f, nil
	case program == SaltCall && len(args) > 0:
		if f.Calls = []salt.Call{ParseCall(args[0], args[1:], s.flags.verbatim)}; m.host(node) != nil {
			f.Hosts = []salt.Minion{minion{session: s, host: m.host(node)}}
		}
		return f, nil
	case len(args) < 2:
		return f, errors.New(program + " is given no function")
	}
	if f.Calls, err = parseCalls(args[1], args[2:], s.flags.separator, s.flags.verbatim); err != nil {
		return f, err
	}
	f.Target = args[0]
	expression, err := m.parseTarget(f.Target, append(s.flags.kinds, "glob")[0], s.flags.delimiter)
	if err != nil {
		return f, err
	}
	for _, h := range m.hosts {
		candidate := minion{session: s, host: h}
		if verdict, doubt := expression.Match(subject{ctx: ctx, minion: candidate}); doubt != nil || verdict == target.Undecided || h.IsExcluded {
			f.IsUndecided = true
		} else if verdict == target.Yes {
			f.Hosts = append(f.Hosts, candidate)
		}
	}
	return f, nil
}
