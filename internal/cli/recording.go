package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/vault"
	"github.com/slipway-project/slipway/internal/engine"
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
	// rules names the release of Ansible that the project follows, once it is open.
	rules string
	// resumed is set by 'slipway resume' for the command that it runs again.
	resumed *engine.Resumption
	// keepsNoUndo is set by a command whose work is not to be undone piece by piece.
	keepsNoUndo bool
	// afterWalk, if set, may add to the record once the work is done.
	afterWalk func(*engine.Engine, *engine.Journal)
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

// keepRules holds a resumed run to the rules that it started with, whatever has been installed since.
// A record that names none is from when the classic rules held unless a setting said otherwise.
func (a *app) keepRules(settings *config.Config) error {
	if a.resumed == nil || settings.IsSet("COMPAT") {
		return nil
	}
	return settings.KeepRelease(cmp.Or(a.resumed.Rules(), config.Classic))
}

// scope is a run's Scope, given the flags that choose its hosts and tasks.
func scope(choices ...string) string {
	if strings.Join(choices, "") == "" {
		return ""
	}
	return engine.Digest(value.StringList(choices))
}

// recorded carries out a job, and keeps what the flags ask for.
func (a *app) recorded(ctx context.Context, hosts *engine.Engine, job engine.Job) error {
	isWanted := !a.noRecord && os.Getenv("SLIPWAY_NO_RECORD") == ""
	recording := engine.Recording{IsWanted: isWanted, Resumption: a.resumed, Secrets: &a.secrets, Warn: a.Warn}
	// A shim's output is the real tool's, which has nothing to say of records.
	isShim := a.tool != "" && a.resumed == nil
	if isShim {
		recording.Warn = func(string) {}
	}
	recording.KeepsUndo = !isShim && !a.keepsNoUndo && os.Getenv("SLIPWAY_NO_UNDO") == ""
	if walk := job.Walk; a.afterWalk != nil {
		job.Walk = func(journal *engine.Journal) error {
			defer a.afterWalk(hosts, journal)
			return walk(journal)
		}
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
		recording.Events = a.Watch("the events", file)
	}
	job.Start.Args, job.Start.Env, job.Start.Rules = a.args, keptEnvironment(), a.rules
	ending, err := hosts.Run(ctx, recording, job)
	if ending.ResumableID != "" && !isShim {
		advice := "To go on from there: slipway resume " + ending.ResumableID
		if a.resumed != nil && ending.Status == record.Failed {
			advice += "\nWhat had finished keeps its recorded result. To do it again from an earlier task, add --from TASK."
		}
		a.atLast = func() { a.PrintError(ui.Plain, advice) }
	}
	return err
}
