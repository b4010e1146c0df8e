package master

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/pflag"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/engine"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/output"
	"github.com/slipway-project/slipway/internal/ui"
	"github.com/slipway-project/slipway/internal/value"
)

// Salt's exit codes.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitNoHosts     = 2
	exitSSHFailed   = 20
	exitBadCompound = 42
	exitInterrupted = 130
	exitNoFunction  = 255
)

// Invocation is one command line.
type Invocation struct {
	// Program is Salt, SaltSSH or SaltCall.
	Program string
	Args    []string
	// Host is whom salt-call runs as.
	Host string
	// Restricted marks a command that came from a host. It cannot name a file on the controller.
	Restricted bool
	// IsRunner makes the command salt-run, with the flags of salt.
	IsRunner       bool
	Stdout, Stderr io.Writer
	Color          bool
	// Journal, if set, records the command, and answers for what a resumed one has done.
	Journal *engine.Journal
	// View, if set, shows the hosts' answers, in place of an outputter.
	View *ui.View
}

// session is one command while it runs.
type session struct {
	*Master
	Invocation
	flags *Flags
	style output.Style
	jid   string
	// task is the job as the view knows it.
	task ui.Task
	// options are each host's opts, and losses the last failure of its connection.
	options, losses sync.Map
	// boots has the boot of each host that an orchestration will wait for, by its name.
	boots sync.Map

	writing sync.Mutex
	logged  map[string]bool
}

// Run parses a command line, does what it says, and returns the exit code. The options that choose
// a configuration, roots or a log are the business of whoever made the master, and are refused here.
func (m *Master) Run(ctx context.Context, inv Invocation) int {
	s := &session{Invocation: inv}
	if !slices.Contains([]string{Salt, SaltSSH, SaltCall}, inv.Program) {
		return s.usage(errors.New("Slipway does not stand in for this program"))
	}
	set := pflag.NewFlagSet(inv.Program, pflag.ContinueOnError)
	set.SetOutput(io.Discard)
	flags := NewFlags(inv.Program, set)
	flags.Abbreviate()
	if err := set.Parse(inv.Args); errors.Is(err, pflag.ErrHelp) {
		s.say(s.usageLine() + "\n\nOptions:\n" + strings.TrimSuffix(set.FlagUsages(), "\n"))
		return 0
	} else if err != nil {
		return s.usage(FlagError(err))
	}
	inv.Args = set.Args()
	return m.RunParsed(ctx, inv, flags)
}

// RunParsed is Run for a command line whose flags have been parsed, and taken out of its Args.
func (m *Master) RunParsed(ctx context.Context, inv Invocation, flags *Flags) int {
	s := &session{Master: m, Invocation: inv, flags: flags, logged: map[string]bool{}}
	s.jid = strings.Replace(time.Now().UTC().Format("20060102150405.000000"), ".", "", 1)
	var err error
	s.style, err = flags.style(m.settings.Style, inv.Color)
	if err = cmp.Or(err, flags.check()); err != nil {
		return s.usage(err)
	}
	for secret := range m.secrets.Range {
		if inv.Journal != nil {
			inv.Journal.Conceal(secret)
		}
	}
	var code int
	switch {
	case flags.version:
		s.say(inv.Program + " " + salt.Version + " (Sulfur)")
	case inv.IsRunner:
		code = s.orchestrate(ctx)
	case inv.Program == SaltCall:
		code = s.callLocally(ctx)
	default:
		code = s.publish(ctx)
	}
	if ctx.Err() != nil {
		s.settle()
		s.complain("\nExiting gracefully on Ctrl-c")
		return exitInterrupted
	}
	return code
}

func (s *session) usageLine() string {
	if s.IsRunner {
		return "Usage: salt-run [options] state.orchestrate <sls> [arguments]"
	}
	if s.Program == SaltCall {
		return "Usage: salt-call [options] <function> [arguments]"
	}
	return "Usage: " + s.Program + " [options] '<target>' <function> [arguments]"
}

func (s *session) usage(err error) int {
	program := s.Program
	if s.IsRunner {
		program = SaltRun
	}
	s.complain(fmt.Sprintf("%s\n\n%s: error: %s", s.usageLine(), program, describe(err)))
	return exitUsage
}

func describe(err error) string { return strings.TrimSpace(err.Error() + "\n" + diag.Context(err)) }

func (s *session) write(to io.Writer, text string) {
	s.writing.Lock()
	defer s.writing.Unlock()
	_, _ = io.WriteString(to, text) // a reader that has gone, such as head, must not stop a job half way
}

func (s *session) say(line string)      { s.write(s.Stdout, diag.Printable(line)+"\n") }
func (s *session) complain(line string) { s.write(s.Stderr, diag.Printable(line)+"\n") }

// show writes data with the outputter that the user, or else the function, asks for.
func (s *session) show(data value.Value, outputter string, failed bool) (shown bool) {
	text, err := s.style.Format(data, outputter, failed)
	if err != nil {
		s.complain("ERROR: the result cannot be shown: " + describe(err))
		return false
	}
	s.write(s.Stdout, text)
	return true
}

// The levels of Salt's log that are used here, as it labels them.
const (
	levelWarning  = "WARNING"
	levelError    = "ERROR"
	levelCritical = "CRITICAL"
)

// log writes a message once, unless --log-level hides it.
func (s *session) log(level, message string) {
	levels := []string{levelWarning, levelError, levelCritical, "QUIET"}
	s.writing.Lock()
	isRepeat := s.logged[message]
	s.logged[message] = true
	s.writing.Unlock()
	if !isRepeat && slices.Index(levels, level) >= slices.Index(levels, strings.ToUpper(s.flags.logLevel)) {
		s.complain(fmt.Sprintf("[%-8s] %s", level, message))
	}
}
