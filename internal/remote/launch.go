package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"time"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/remote/transport"
	"github.com/slipway-project/slipway/internal/wire"
)

const (
	// uploadPatience allows for the slowest links. Keep-alives notice a dead one much sooner.
	uploadPatience = 15 * time.Minute
	// maxAgentStderr is room for the start of a crash report.
	maxAgentStderr = 16 << 10
)

// brokenAgentError means that an agent which was already in place did not start.
type brokenAgentError struct{ error }

// startPatience is how long a shell, its profile, and sudo or su get for each step.
func (h *host) startPatience() time.Duration { return 3*h.target.timeout() + 5*time.Second }

// launch starts an agent. It tries again with a terminal if sudo or su insist on one, and with a
// new copy if the one in place is damaged, as it can be after a power cut.
func (h *host) launch(b Become) (*runningAgent, error) {
	if h.programs.err != nil {
		return nil, h.programs.err
	}
	script := startScript{tempDir: h.target.TempDir, sparesHome: b.active() && b.User != "root", terminal: b.needsTerminal()}
	if h.target.Local {
		script.self = h.programs.self
	} else if h.target.Connector != nil {
		conn, err := h.connect(h.open)
		if err != nil {
			return nil, err
		}
		script.self = conn.(relayedConn).program
	}
	for {
		script.mark = newMark()
		agent, err := h.launchOnce(b, script)
		_, needsTerminal := errors.AsType[needsTerminalError](err)
		_, isBroken := errors.AsType[brokenAgentError](err)
		switch {
		case needsTerminal && !script.terminal:
			script.terminal = true
		case isBroken && !script.replace:
			script.replace = true
		default:
			return agent, ownFailure(err)
		}
	}
}

func (h *host) launchOnce(b Become, script startScript) (*runningAgent, error) {
	// The local agent is nearly always this program, and then no digest is worth its time.
	if script.self == "" || script.replace || b.active() {
		var err error
		if script.files, err = h.programs.names(h.needsWhole()); err != nil {
			return nil, err
		}
	}
	e, err := b.escalate(h.open, script.String(), script.mark)
	if err != nil {
		return nil, err
	}
	if b.active() && script.terminal {
		e.line = rawTerminal + e.line
	}
	conn, process, err := h.start(h.open, transport.Command{Line: inShell(e.line), Terminal: script.terminal})
	if err != nil {
		return nil, err
	}
	s := newSession(process, script.mark, e, maxAgentStderr)
	err = s.awaitBecome(h.open, h.startPatience())
	agent := &runningAgent{conn: conn, session: s, isGuest: h.isGuest(b), ended: make(chan struct{})}
	if err == nil {
		err = h.awaitGreeting(agent, script)
	}
	if err != nil {
		s.abandon()
		return nil, err
	}
	agent.Client = wire.NewClient(s.stdout, process.Stdin)
	return agent, nil
}

// launchProgress is how far a start script got.
type launchProgress struct {
	payload io.Reader // the agent, once the host has said that it lacks one
	sending bool
	// borrowing is set once the script has been told to copy another user's agent.
	borrowing bool
	starting  string // the agent's path
}

// awaitGreeting follows the start script, and uploads the agent if it is missing.
func (h *host) awaitGreeting(agent *runningAgent, script startScript) error {
	var progress launchProgress
	s, patience := agent.session, h.startPatience()
	loan, endLoan := context.WithCancel(h.open)
	defer endLoan()
	for {
		word, rest, err := s.expect(h.open, patience)
		switch {
		case errors.Is(err, errEnded):
			return progress.explain(s)
		case err != nil:
			return fmt.Errorf("cannot start the agent: %w", err)
		case word == wordGreeted:
			h.notePlaced(s.become.Become, progress.starting)
			agent.locker, agent.program = rest, path.Base(progress.starting)
			return nil
		case word == wordMissing && script.files == nil:
			return brokenAgentError{errors.New("this program is no longer where it was started from")}
		case word == wordMissing && !progress.borrowing && !script.replace && h.offerLoan(loan, s):
			progress.borrowing = true
		case word == wordMissing && progress.payload == nil:
			if progress.payload, err = h.offerAgent(s, readShortage(rest)); err != nil {
				return err
			}
		case word == wordSend && progress.payload != nil && !progress.sending:
			progress.sending, patience = true, uploadPatience
			go io.Copy(s.process.Stdin, progress.payload) //nolint:errcheck // the script checks what arrives
		case word == wordStarting && progress.starting == "":
			progress.starting, patience = rest, h.startPatience()
		default:
			return fmt.Errorf("cannot start the agent: the host said %.40q out of turn", word)
		}
	}
}

// explain says why the script ended where it did.
func (p launchProgress) explain(s *session) error {
	exitCode, err := s.wait()
	said := s.lastWords()
	switch {
	case err != nil:
		return connectionError{fmt.Errorf("%w while the agent was starting%s", err, said)}
	case p.starting != "" && !p.sending:
		return brokenAgentError{fmt.Errorf("the agent %s does not run (exit code %d)%s", p.starting, exitCode, said)}
	case p.starting != "":
		return diag.Errorf(diag.Pos{}, "the agent %s does not run (exit code %d)%s", p.starting, exitCode, said).
			WithHint("a build made with 'make' has static agents, which need no libraries on the host")
	case p.sending:
		return diag.Errorf(diag.Pos{}, "cannot copy the agent to the host%s", said).WithHint("is its disk full?")
	case p.borrowing && exitCode != exitNoFolder:
		return brokenAgentError{fmt.Errorf("cannot copy another user's agent%s", said)}
	case exitCode == exitNoFolder:
		return diag.Errorf(diag.Pos{}, "no folder can hold the agent: the home folder, /var/tmp, /tmp, /run and /dev/shm "+
			"are all missing, full, read-only or mounted noexec").
			WithHint("set the host's temporary folder to one where this user can write and run a program")
	}
	return diag.Errorf(diag.Pos{}, "the host's shell ended with exit code %d instead of starting the agent%s", exitCode, said).
		WithHint("the account needs a working login shell, /bin/sh, and no forced command")
}
