package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/ansible/output"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/engine"
	"github.com/slipway-project/slipway/internal/record"
	"github.com/slipway-project/slipway/internal/salt/master"
	"github.com/slipway-project/slipway/internal/steps"
	"github.com/slipway-project/slipway/internal/ui"
)

// subject is what drift and plan both look at: playbooks, a step plan or states.
type subject struct {
	*app
	stepsFlags

	config *config.Config
	view   *ui.View
	start  record.Start
	// isCutShort is set if a failure kept even the other hosts from some of their tasks.
	isCutShort bool
}

const subjectUsage = " (PLAYBOOK... | PLAN | --states DIR [SLS...] [KEY=VALUE...])"

// The languages, each by the command that runs it.
const (
	inPlaybooks = "play"
	inSteps     = "steps"
	inStates    = "salt"
)

func (s *subject) registerSubject(flags *pflag.FlagSet) {
	s.registerReach(flags)
	s.salt.register(flags)
	flags.StringArrayVarP(&s.onlyTags, "tags", "t", nil, "of a playbook, check only what has one of these tags")
	flags.StringArrayVar(&s.skipTags, "skip-tags", nil, "of a playbook, leave out what has one of these tags")
	flags.StringVar(&s.stepsFlags.config, "plan-config", "", "a YAML file that a plan's templates see as config")
	flags.BoolP("diff", "D", false, "")
	flags.StringP("module-path", "M", "", "folders that hold the project's own modules")
	bind(flags, "diff", "DIFF_ALWAYS")
	bind(flags, "module-path", "DEFAULT_MODULE_PATH")
}

// language tells what the arguments are.
func (s *subject) language(args []string) (string, error) {
	isFile := func(name string) bool {
		return slices.Contains([]string{".yml", ".yaml", ".json"}, filepath.Ext(name)) || (s.salt.states == nil && !isStatesArgument(name))
	}
	files := slices.DeleteFunc(slices.Clone(args), func(name string) bool { return isStatesArgument(name) || !isFile(name) })
	switch hasPlan := slices.ContainsFunc(files, steps.IsPlan); {
	case len(files) == 0 && s.salt.states == nil:
		return "", usageError{errors.New("give playbooks, a step plan, or --states")}
	case len(files) > 0 && len(files) < len(args), hasPlan && len(files) > 1:
		return "", usageError{errors.New("give either playbooks, one step plan, or the names of states")}
	case !hasPlan && len(files) > 0 && s.salt.states == nil && s.salt.pillar == nil:
		return inPlaybooks, nil
	case !hasPlan && len(files) > 0:
		if _, err := os.Stat(files[0]); err != nil {
			return "", err
		}
		return "", usageError{errors.New("--states and --pillar are not for playbooks")}
	case s.onlyTags != nil || s.skipTags != nil:
		return "", usageError{errors.New("--tags and --skip-tags are only for playbooks")}
	case hasPlan:
		return inSteps, nil
	}
	return inStates, nil
}

var keywordArgument = regexp.MustCompile(`^\w+=`)

func isStatesArgument(arg string) bool { return keywordArgument.MatchString(arg) }

// titleOf leaves out the arguments that may hold a secret.
func (s *subject) titleOf(command string, args []string) string {
	return s.title(command, slices.DeleteFunc(slices.Clone(args), isStatesArgument)...)
}

// statesCall returns the arguments of the salt command that calls a function for the states in args.
func statesCall(function string, args []string) []string {
	argv := []string{"--", "*", function}
	if names := slices.DeleteFunc(slices.Clone(args), isStatesArgument); len(names) > 0 {
		argv = append(argv, strings.Join(names, ","))
	}
	return append(argv, slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return !isStatesArgument(arg) })...)
}

func (s *subject) playbooks(ctx context.Context, names []string) error {
	if err := s.config.Override("RETRY_FILES_ENABLED", "false"); err != nil {
		return err
	}
	r, books, err := s.loadPlaybooks(ctx, s.config, &s.runFlags, names)
	if err != nil {
		return err
	}
	events := &coverage{Sink: output.ToView(s.view, output.ForPart, s.Console, s.config, nil), started: map[*playbook.Play]bool{}}
	err = s.runRecorded(ctx, playbookJob{start: s.start, runner: r, flags: &s.runFlags, events: events, books: books})
	s.isCutShort = events.isStopped || slices.ContainsFunc(books, func(book *playbook.Playbook) bool {
		return slices.ContainsFunc(book.Plays, func(play *playbook.Play) bool { return !events.started[play] })
	})
	return err
}

// coverage notes how far a playbook gets.
type coverage struct {
	event.Sink
	started   map[*playbook.Play]bool
	isStopped bool
}

func (c *coverage) Emit(e event.Event) {
	switch e := e.(type) {
	case event.PlayStarted:
		c.started[e.Play] = true
	case event.NoHostsLeft:
		c.isStopped = true
	}
	c.Sink.Emit(e)
}

func (s *subject) callStates(ctx context.Context, function string, args []string) error {
	inv, err := s.openInventory(ctx, s.config, &s.runFlags)
	if err != nil {
		return err
	}
	m, err := openMaster(inv, &s.salt, master.Settings{})
	if err != nil {
		return err
	}
	argv := statesCall(function, args)
	return s.dryRun(ctx, inv.Hosts, func(journal *engine.Journal) bool { return s.runStates(ctx, m, argv, journal) })
}

// dryRun records a walk that reports whether it went well.
func (s *subject) dryRun(ctx context.Context, hosts *engine.Engine, walk func(*engine.Journal) bool) error {
	return s.recorded(ctx, hosts, engine.Job{Start: s.start, Walk: func(journal *engine.Journal) error {
		if !walk(journal) {
			return exit{code: exitError}
		}
		return nil
	}})
}

func (s *subject) runStates(ctx context.Context, m *master.Master, argv []string, journal *engine.Journal) (wentWell bool) {
	inv := master.Invocation{Program: master.Salt, Args: argv, Stdout: io.Discard, Stderr: s.Above(s.Err), Journal: journal, View: s.view}
	return m.Run(ctx, inv) == 0
}
