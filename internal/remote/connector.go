package remote

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/pylib/shellwords"
	"github.com/slipway-project/slipway/internal/relay"
	"github.com/slipway-project/slipway/internal/remote/transport"
)

// Connector is a way to a host that can only run a command to its end, and copy a file. It must be comparable.
// Its errors wrap ErrConnector where the fault is the connection's.
type Connector interface {
	// Run runs a command as it is given, as b. TakesInput reports whether input may be given.
	Run(ctx context.Context, b Become, command string, input []byte) (exitCode int, stdout, stderr string, err error)
	TakesInput() bool
	Put(ctx context.Context, content []byte, path string) error
	// Close ends the connection. The next use makes a new one.
	Close(ctx context.Context)
}

// ErrConnector marks the errors of a Connector that make its host unreachable.
var ErrConnector = errors.New("the connection has failed")

// connectorFailure gives a Connector's error its mark.
func connectorFailure(err error) error {
	if errors.Is(err, ErrConnector) {
		return connectionError{err}
	}
	return ownFailure(err)
}

// relayLink is a relay on a host. See package relay.
type relayLink struct {
	Connector
	dir string
}

// relayedConn is a connection through a relay, whose program can also serve as the agent.
type relayedConn struct {
	transport.Conn
	program string
}

// dialRelay places the agent's program in a new folder on the host, and starts it as a relay.
func (h *host) dialRelay(ctx context.Context) (transport.Conn, error) {
	if h.programs.err != nil {
		return nil, h.programs.err
	}
	link, mark := &relayLink{Connector: h.target.Connector}, newMark()
	report, err := link.script(ctx, relayFolderScript(mark, h.target.TempDir), mark)
	if err != nil {
		return nil, err
	}
	fields := strings.SplitN(report, ",", 3)
	if len(fields) < 3 || !path.IsAbs(fields[2]) {
		return nil, fmt.Errorf("cannot start the agent: the host said %.80q", report)
	}
	link.dir = fields[2]
	if err := link.start(ctx, h.programs, fields[0], fields[1] != ""); err != nil {
		_, _ = link.script(ctx, "rm -rf "+shellwords.Quote(link.dir), "") // the first error says more
		return nil, err
	}
	return relayedConn{transport.Relayed(link.exchange), path.Join(link.dir, relay.ProgramFile)}, nil
}

// relayFolderScript makes a private folder that can run a program. It prints the platform, gzip's path and the folder's.
func relayFolderScript(mark, tempDir string) string {
	return strings.ReplaceAll(oneLine(`umask 077;
		sw_make() {
			sw_t="${1}-MARK";
			mkdir -p "${sw_t%/*}" 2>/dev/null && mkdir "${sw_t}" 2>/dev/null || return;
			(echo exit >"${sw_t}/try" && chmod 700 "${sw_t}/try" && "${sw_t}/try") 2>/dev/null || { rm -rf "${sw_t}"; return; };
			echo MARK "$(uname -sm),$(command -v gzip),$(cd "${sw_t}" && pwd)"; exit 0;
		};`), "MARK", mark) + " " + startScript{tempDir: tempDir}.foldersFor("sw_make") + "echo no folder can hold the agent >&2; exit 1"
}

func (l *relayLink) start(ctx context.Context, programs *agentPrograms, uname string, hasGzip bool) error {
	binary, err := programs.forHost(uname)
	if err != nil {
		return err
	}
	content, unpack := []byte(binary.Gzipped), "gzip -dc"
	if !hasGzip || binary.Gzipped == "" {
		unpack = "cat"
		if content, err = binary.Content(); err != nil {
			return fmt.Errorf("cannot read the agent for %s: %w", uname, err)
		}
	}
	part, program := path.Join(l.dir, "part"), shellwords.Quote(path.Join(l.dir, relay.ProgramFile))
	if err := l.Put(ctx, content, part); err != nil {
		return err
	}
	// The copy may belong to another user than the one that commands run as.
	part = shellwords.Quote(part)
	_, err = l.script(ctx, fmt.Sprintf("%s <%s >%s && rm -f %[2]s && chmod 700 %[3]s && %s", unpack, part, program, l.command("start")), "")
	return err
}

func (l *relayLink) command(verb string) string {
	return shellwords.Join([]string{path.Join(l.dir, relay.ProgramFile), "agent", "relay", l.dir, verb})
}

// script runs a script that must succeed, and returns what it prints after mark, up to the end of that line.
func (l *relayLink) script(ctx context.Context, script, mark string, input ...byte) (string, error) {
	exitCode, stdout, stderr, err := l.Run(ctx, Become{}, "/bin/sh -c "+shellwords.Quote(script), input)
	if err != nil {
		return "", err
	}
	_, rest, isMarked := strings.Cut(stdout, mark)
	if exitCode != 0 || !isMarked {
		said := strings.TrimSpace(stderr + stdout)
		return "", fmt.Errorf("%w: a command ended with exit code %d: %s", ErrConnector, exitCode, said[:min(len(said), maxLastWords)])
	}
	line, _, _ := strings.Cut(rest, "\n")
	return strings.TrimSpace(line), nil
}

func (l *relayLink) exchange(ctx context.Context, request relay.Request) (outputs []relay.Output, err error) {
	input, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	// The relay takes the controller for gone by then.
	ctx, cancel := context.WithTimeout(ctx, relay.Abandonment+time.Minute)
	defer cancel()
	script := "exec " + l.command("stdin")
	switch {
	case l.TakesInput():
	case request.Inputs == nil: // so it holds no secret
		script, input = "echo "+shellwords.Quote(string(input))+" | "+l.command("stdin"), nil
	default:
		if err := l.Put(ctx, input, path.Join(l.dir, relay.RequestFile)); err != nil {
			return nil, err
		}
		script, input = "exec "+l.command("file"), nil
	}
	reply, err := l.script(ctx, script, relay.ReplyMark, input...)
	if err != nil || request.IsLast {
		return nil, err
	}
	return outputs, json.NewDecoder(bytes.NewBufferString(reply)).Decode(&outputs)
}
