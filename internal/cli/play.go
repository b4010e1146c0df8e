package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/ansible/output"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/ansible/run"
	"github.com/slipway-project/slipway/internal/atomicfile"
	"github.com/slipway-project/slipway/internal/record"
	"github.com/slipway-project/slipway/internal/ui"
)

type playFlags struct {
	runFlags
	syntaxCheck, listTasks, listTags, step bool
	startAtTask                            string
}

func newPlayCommand(a *app) *cobra.Command {
	var f playFlags
	command := &cobra.Command{
		Use:     "play PLAYBOOK...",
		Short:   "Run Ansible playbooks",
		Example: "  slipway play -i hosts.ini site.yml --check --diff",
		Args:    checked(cobra.MinimumNArgs(1)),
	}
	flags := command.Flags()
	f.register(flags)
	flags.StringArrayVarP(&f.onlyTags, "tags", "t", nil, "run only what has one of these tags")
	flags.StringArrayVar(&f.skipTags, "skip-tags", nil, "leave out what has one of these tags")
	flags.BoolVar(&f.syntaxCheck, "syntax-check", false, "load the playbooks, and run nothing")
	flags.BoolVar(&f.listTasks, "list-tasks", false, "list the tasks, and run nothing")
	flags.BoolVar(&f.listTags, "list-tags", false, "list the tags, and run nothing")
	flags.BoolVar(&f.step, "step", false, "ask before each task")
	flags.StringVar(&f.startAtTask, "start-at-task", "", "skip the tasks before the one of this name")
	flags.Bool("force-handlers", false, "run handlers even on hosts that have failed")
	bind(flags, "force-handlers", "DEFAULT_FORCE_HANDLERS")
	a.ansibleCommand(command, func(ctx context.Context, settings *config.Config, args []string) error {
		return a.play(ctx, settings, &f, args)
	})
	a.addRecordFlags(flags)
	return command
}

func (a *app) play(ctx context.Context, settings *config.Config, f *playFlags, names []string) error {
	if f.listTags && len(f.onlyTags)+len(settings.List("TAGS_RUN")) == 0 {
		f.onlyTags = []string{"never", "all"}
	}
	load := func() (*run.Runner, []*playbook.Playbook, error) {
		return a.loadPlaybooks(ctx, settings, &f.runFlags, names)
	}
	r, books, err := load()
	if err != nil {
		return err
	}
	if f.syntaxCheck || f.listHosts || f.listTasks || f.listTags {
		return a.list(r, f, books)
	}
	r.Step, r.StartAtTask = f.step, f.startAtTask
	a.announceRules(settings)
	a.warnOfMistakes(ctx, r.Project, names)
	start, began := record.Start{Title: f.title("play", names...), IsAdHoc: f.check}, time.Now()
	wanted := callbacks{
		purpose: output.ForPlaybook, stdout: settings.String("DEFAULT_STDOUT_CALLBACK"), enabled: settings.List("CALLBACKS_ENABLED"), loadsOwn: true,
	}
	err = a.withCallbacks(ctx, r.Project, wanted, func(ctx context.Context, events event.Sink) error {
		return a.runRecorded(ctx, playbookJob{start: start, runner: r, flags: &f.runFlags, events: events, books: books, load: load})
	})
	a.notePace(r.PaceDelay(), time.Since(began))
	if err == nil && r.StartAtTask != "" {
		a.PrintError(ui.Red, fmt.Sprintf(` [ERROR]: No matching task "%s" found. Note: --start-at-task can only follow static includes.`, f.startAtTask))
	}
	return err
}

// notePace says so if the default number of forks has cost real time: some seconds, and a tenth of the run.
func (a *app) notePace(delay, whole time.Duration) {
	if a.tool == "" && delay >= 3*time.Second && delay >= whole/10 {
		a.PrintError(ui.Plain, fmt.Sprintf("Hosts waited for %s of this run, because commands, packages and services go five hosts at a time, "+
			"as in Ansible. If more may be disturbed at once, raise --forks.", roughly(delay)))
	}
}

func (a *app) loadPlaybooks(ctx context.Context, settings *config.Config, f *runFlags, names []string) (*run.Runner, []*playbook.Playbook, error) {
	f.playbooks = names
	r, err := a.newRunner(ctx, settings, f)
	if err != nil {
		return nil, nil, err
	}
	if err := r.CheckTargets("all"); err != nil {
		return nil, nil, err
	}
	books := make([]*playbook.Playbook, len(names))
	for i, name := range names {
		if books[i], err = r.Loader.Load(name); err != nil {
			return nil, nil, unloadable(err)
		}
	}
	return r, books, nil
}

func (a *app) writeRetryFile(settings *config.Config, book *playbook.Playbook, hosts []string) {
	if len(hosts) == 0 || book.Path == "" || !settings.Bool("RETRY_FILES_ENABLED") {
		return
	}
	path := config.ExpandPath(strings.TrimSuffix(book.Path, filepath.Ext(book.Path))+".retry", "")
	if dir := settings.String("RETRY_FILES_SAVE_PATH"); dir != "" {
		path = filepath.Join(dir, filepath.Base(path))
	}
	slices.Sort(hosts)
	if err := atomicfile.Write(path, []byte(strings.Join(hosts, "\n")+"\n"), 0o644); err != nil {
		a.Warn(fmt.Sprintf("Could not create retry file '%s': %v", path, err))
		return
	}
	a.Say("\tto retry, use: --limit @" + path)
}
