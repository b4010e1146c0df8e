package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/ansible/output"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/ansible/run"
	"github.com/slipway-project/slipway/internal/ansible/vault"
	"github.com/slipway-project/slipway/internal/record"
	"github.com/slipway-project/slipway/internal/ui"
	"github.com/slipway-project/slipway/internal/value"
)

// recording is what the commands that keep a record share.
type recording struct {
	// args are the command line, from the program's name on.
	args       []string
	noRecord   bool
	eventsFile string
	secrets    record.Secrets
	// resumed is set by 'slipway resume' for the command that it runs again.
	resumed *resumption
}

// addRecordFlags comes after abbreviate, so that --e and --no still mean what they mean to Ansible and Salt.
func (a *app) addRecordFlags(flags *pflag.FlagSet) {
	if a.tool == "" {
		flags.BoolVar(&a.noRecord, "no-record", false, "keep no record, so that the run cannot be shown or resumed later")
		flags.StringVar(&a.eventsFile, "events", "", "write what happens to this `FILE`, as JSON Lines")
	}
}

// title is a command line without the flags that may hold a secret.
func (f *runFlags) title(command string, args ...string) string {
	words := append([]string{command}, args...)
	for _, source := range f.sources {
		words = append(words, "-i", source)
	}
	if f.limit != "" {
		words = append(words, "--limit", f.limit)
	}
	if f.lab != "" {
		words = append(words, "--lab="+f.lab)
	}
	if f.check {
		words = append(words, "--check")
	}
	return strings.Join(words, " ")
}

// concealVault makes secrets of a vault's values or, if it is not a file of variables, of its lines.
func (a *app) concealVault(plain []byte) {
	reader := datafile.Reader{Keyring: &vault.Keyring{}}
	if node, err := reader.Parse(plain, ""); err == nil && (node.IsDict() || node.IsList()) {
		a.secrets.Add(node.Value)
		if strings.Contains(strings.TrimSpace(string(plain)), "\n") {
			return
		}
	}
	a.secrets.Add(string(plain))
}

// keptEnvironment returns the variables that steer a run, but for those that may hold a password.
func keptEnvironment() []string {
	return slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		has := func(word string) bool { return strings.Contains(name, word) }
		starts := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
		isSecret := slices.ContainsFunc([]string{"PASS", "TOKEN", "SECRET"}, has) && !has("_FILE") && !has("_ASK_")
		return isSecret || !slices.ContainsFunc([]string{"ANSIBLE_", "SLIPWAY_", "SALT_", "RECLASS_"}, starts)
	})
}

// recorded calls do with the run's journal, which is nil if nothing is to be kept. A resumed run
// first calls rehearse, and goes on only if the user can live with what that finds.
func (a *app) recorded(ctx context.Context, start record.Start, rehearse, do func(*record.Journal) error) error {
	// A shim's output is the real tool's, which has nothing to say of records.
	recorder := &record.Recorder{Secrets: &a.secrets, Warn: func(string) {}}
	if a.tool == "" || a.resumed != nil {
		recorder.Warn = a.Warn
	}
	if a.eventsFile != "" {
		mode := os.O_TRUNC
		if a.resumed != nil {
			mode = os.O_APPEND
		}
		file, err := os.OpenFile(a.eventsFile, os.O_WRONLY|os.O_CREATE|mode, 0o600)
		if err != nil {
			return exit{exitBadOptions, fmt.Errorf("--events: %w", err)}
		}
		defer file.Close()
		recorder.Events = a.Watch("the events", file)
	}
	switch isWanted := !a.noRecord && os.Getenv("SLIPWAY_NO_RECORD") == ""; {
	case a.resumed != nil:
		if err := a.resumed.begin(ctx, recorder, rehearse); err != nil {
			return err
		}
	case isWanted:
		store, err := record.UserStore()
		if err == nil {
			err = recorder.Create(store)
		}
		if err != nil {
			recorder.Warn("This run is not recorded: " + err.Error())
		}
	case recorder.Events == nil:
		return do(nil)
	}
	start.Args, start.Env = a.args, keptEnvironment()
	start.Dir, _ = os.Getwd() // without one, resuming says that the folder is gone
	journal := recorder.Start(start)
	err := do(journal)
	status := record.OK
	if ctx.Err() != nil {
		status = record.Interrupted
	} else if err != nil && !errors.Is(err, errOnlyInRecord) {
		status = record.Failed
	} else if err != nil {
		status, err = record.Failed, nil
	}
	recorder.Close(status)
	if id := recorder.ID(); id != "" && status != record.OK && !start.IsAdHoc && start.Obstacle == "" && (a.tool == "" || a.resumed != nil) {
		a.atLast = func() { a.PrintError(ui.Plain, "To go on from there: slipway resume "+id) }
	}
	return err
}

// errOnlyInRecord ends a run that has failed although its exit code does not say so.
var errOnlyInRecord = errors.New("some hosts failed")

// loadBooks returns a runner that has run nothing, and what it is to run.
type loadBooks func() (*run.Runner, []*playbook.Playbook, error)

// runRecorded is runBooks with a record. load must give the likes of r and books again, for a rehearsal.
func (a *app) runRecorded(ctx context.Context, start record.Start, r *run.Runner, f *runFlags, events event.Sink, books []*playbook.Playbook, load loadBooks) error {
	if r.Step {
		start.Obstacle = "the answers to --step are not recorded"
	}
	rehearse := func(journal *record.Journal) error {
		other, books, err := load()
		if err != nil {
			return err
		} else if err := a.reach(ctx, r, f); err != nil {
			return err
		}
		r.Answers = map[string]value.Value{}
		other.Options, other.Hosts, other.Journal, other.Events = r.Options, r.Hosts, journal, silence{}
		for _, book := range books {
			if err := other.Preflight(book); err != nil {
				return exit{exitUnparsable, err}
			}
		}
		for _, book := range books {
			if err := other.Playbook(ctx, book); errors.As(err, &run.LoadError{}) {
				return unloadable(err)
			} else if err != nil {
				return err
			}
		}
		return nil
	}
	return a.recorded(ctx, start, rehearse, func(journal *record.Journal) error {
		if r.Journal = journal; journal != nil {
			events = output.WithRecord(events, journal)
		}
		return a.runBooks(ctx, r, f, events, books)
	})
}

type silence struct{}

func (silence) Emit(event.Event) {}
