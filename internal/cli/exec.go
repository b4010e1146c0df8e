package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/ansible/output"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/ansible/project"
	"github.com/slipway-project/slipway/internal/ansible/run"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/record"
	"github.com/slipway-project/slipway/internal/value"
)

type execFlags struct {
	runFlags
	background int
	oneLine    bool
	tree       string
}

func newExecCommand(a *app) *cobra.Command {
	var f execFlags
	command := &cobra.Command{
		Use:     "exec PATTERN",
		Short:   "Run one module on some hosts",
		Example: "  slipway exec -i hosts.ini workers -a 'uptime'\n  slipway exec -i hosts.ini all -m setup -a 'filter=ansible_kernel'",
		Args:    checked(cobra.ExactArgs(1)),
	}
	flags := command.Flags()
	f.register(flags)
	flags.StringP("module-name", "m", "command", "the module")
	flags.StringP("args", "a", "", "its arguments, as name=value or JSON")
	flags.IntVarP(&f.background, "background", "B", 0, "run it as a job on the host, for at most this many seconds")
	flags.IntP("poll", "P", 15, "seconds between looks at that job; 0 does not wait for it")
	flags.Int("task-timeout", 0, "fail after this many seconds")
	flags.String("playbook-dir", "", "the folder that holds roles, group_vars and files")
	flags.BoolVarP(&f.oneLine, "one-line", "o", false, "print one line for each host")
	flags.StringVarP(&f.tree, "tree", "t", "", "also write each host's result to a file in this folder")
	for name, setting := range map[string]string{
		"module-name": "DEFAULT_MODULE_NAME", "args": "DEFAULT_MODULE_ARGS", "poll": "DEFAULT_POLL_INTERVAL",
		"task-timeout": "TASK_TIMEOUT", "playbook-dir": "PLAYBOOK_DIR",
	} {
		bind(flags, name, setting)
	}
	a.ansibleCommand(command, func(ctx context.Context, settings *config.Config, args []string) error {
		return a.exec(ctx, settings, &f, args[0])
	})
	a.addRecordFlags(flags)
	return command
}

func playbookDir(settings *config.Config) string {
	return config.ExpandPath(cmp.Or(settings.String("PLAYBOOK_DIR"), "."), "")
}

func (a *app) exec(ctx context.Context, settings *config.Config, f *execFlags, pattern string) error {
	r, err := a.newRunner(ctx, settings, &f.runFlags)
	if err != nil {
		return err
	}
	if err := r.CheckTargets(pattern); errors.Is(err, project.ErrNoTargets) && f.limit == "" {
		a.Warn("No hosts matched, nothing to do")
	} else if err != nil {
		return err
	}
	if f.listHosts {
		hosts, err := r.Select([]string{pattern})
		hosts = r.Slice.Of(hosts)
		a.Say(strings.Join(append([]string{fmt.Sprintf("  hosts (%d):", len(hosts))}, hosts...), "\n    "))
		return err
	}
	books, err := adHocBooks(r, f, pattern)
	if err != nil {
		return err
	}
	start := record.Start{Title: f.title("exec", pattern, "-m", settings.String("DEFAULT_MODULE_NAME")), IsAdHoc: true}
	job := playbookJob{start: start, runner: r, flags: &f.runFlags, books: books, printed: output.PrintsOutput}
	job.load = func() (*run.Runner, []*playbook.Playbook, error) {
		other, err := a.newRunner(ctx, settings, &f.runFlags)
		if err != nil {
			return nil, nil, err
		}
		books, err := adHocBooks(other, f, pattern)
		return other, books, err
	}
	return a.withCallbacks(ctx, r.Project, adHocCallbacks(settings, f), func(ctx context.Context, events event.Sink) error {
		if job.events = events; f.tree != "" {
			job.events = output.WithTree(events, a.Console, config.ExpandPath(f.tree, ""))
		}
		return a.runRecorded(ctx, job)
	})
}

func adHocBooks(r *run.Runner, f *execFlags, pattern string) ([]*playbook.Playbook, error) {
	task, err := adHocTask(r.Config, f, pattern)
	if err != nil {
		return nil, exit{exitBadOptions, err}
	}
	play, err := r.Loader.AdHoc(
		value.DictOf("name", "Ansible Ad-Hoc", "hosts", pattern, "gather_facts", false, "tasks", value.NewList(task)), playbookDir(r.Config))
	if err != nil {
		return nil, exit{exitUnparsable, err}
	}
	return []*playbook.Playbook{{Plays: []*playbook.Play{play}}}, nil
}

func adHocTask(settings *config.Config, f *execFlags, pattern string) (*value.Dict, error) {
	name, text := settings.String("DEFAULT_MODULE_NAME"), settings.String("DEFAULT_MODULE_ARGS")
	short := name[strings.LastIndexByte(name, '.')+1:]
	if text == "" && slices.Contains([]string{"command", "shell", "raw", "script"}, short) {
		missing := diag.Errorf(diag.Pos{}, "No argument passed to %s module", name).WithHint("give the command with -a")
		if strings.HasSuffix(pattern, ".yml") {
			missing.Message += " (did you mean to run ansible-playbook?)"
		}
		return nil, missing
	}
	if short == "import_playbook" {
		return nil, fmt.Errorf("'%s' is not a valid action for ad-hoc commands", name)
	}
	var args value.Value = text
	if decoded, err := pyjson.Decode(text); err == nil && strings.HasPrefix(text, "{") {
		args = decoded
	}
	task := value.DictOf(name, datafile.MarkAll(args, diag.Pos{}))
	if f.background > 0 {
		task.Set("async", f.background)
	}
	return task, nil
}

func adHocCallbacks(settings *config.Config, f *execFlags) callbacks {
	wanted := callbacks{purpose: output.ForAdHoc, stdout: "minimal"}
	if settings.Bool("DEFAULT_LOAD_CALLBACK_PLUGINS") {
		wanted.enabled, wanted.loadsOwn = settings.List("CALLBACKS_ENABLED"), true
		if chosen := settings.String("DEFAULT_STDOUT_CALLBACK"); chosen != "default" {
			wanted.stdout = chosen
		}
	}
	if f.oneLine {
		wanted.stdout, wanted.isPlain = "oneline", true
	}
	return wanted
}
