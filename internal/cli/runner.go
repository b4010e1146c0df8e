package cli

import (
	"context"
	"errors"

	"github.com/spf13/pflag"

	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/ansible/project"
	"github.com/slipway-project/slipway/internal/ansible/run"
	"github.com/slipway-project/slipway/internal/engine"
)

// runFlags are those of every command that runs tasks on hosts.
type runFlags struct {
	projectFlags
	listHosts bool
	slice     run.Slice

	// hosts and passwords are set once the command needs them.
	hosts     *engine.Engine
	passwords *passwords
	// plan is set by the command that makes one.
	plan *engine.Plan
	// needsWholeAgent is set by the commands for which the core agent will not do.
	needsWholeAgent bool
}

func (f *runFlags) register(flags *pflag.FlagSet) {
	f.registerReach(flags)
	flags.BoolVarP(&f.check, "check", "C", false, "change nothing, but say what would change")
	flags.BoolVar(&f.listHosts, "list-hosts", false, "list the hosts, and run nothing")
	flags.BoolVar(&f.flushCache, "flush-cache", false, "forget the cached facts of every host first")
	flags.Func("slice", "use only the share `I/N` of the hosts, for one of N controllers", func(text string) (err error) {
		f.slice, err = run.ParseSlice(text)
		return err
	})
	flags.BoolP("diff", "D", false, "show how files change")
	flags.StringP("module-path", "M", "", "folders that hold the project's own modules")
	bind(flags, "diff", "DIFF_ALWAYS")
	bind(flags, "module-path", "DEFAULT_MODULE_PATH")
}

// registerReach adds the flags that say which hosts there are, and how to reach them.
func (f *runFlags) registerReach(flags *pflag.FlagSet) {
	f.projectFlags.register(flags)
	flags.Func("lab", "rehearse on the hosts of a lab (--lab=`NAME`) instead of the real ones", func(name string) error {
		if f.lab = name; name == "" {
			return errors.New("the name is empty; --lab by itself means the default lab")
		}
		return nil
	})
	flags.Lookup("lab").NoOptDefVal = defaultLab
	flags.BoolVar(&f.allowsLocal, "lab-allow-local", false, "let a rehearsal act on this machine, and on what it can reach")
	flags.String("sftp-extra-args", "", "has no effect: files travel over the connection that is already open")
	flags.String("scp-extra-args", "", "has no effect, as for --sftp-extra-args")
	for _, flag := range []struct{ kind, name, short, setting, usage string }{
		{"int", "forks", "f", "DEFAULT_FORKS", "how many hosts work at once (default: 5 for what can disturb a service, and else up to 256)"},
		{"text", "user", "u", "DEFAULT_REMOTE_USER", "log in as this user"},
		{"text", "connection", "c", "DEFAULT_TRANSPORT", "connect by ssh, local, docker, podman, kubectl, chroot or a plugin"},
		{"int", "timeout", "T", "DEFAULT_TIMEOUT", "seconds to wait for a connection"},
		{"text", "private-key", "", "DEFAULT_PRIVATE_KEY_FILE", "log in with this key"},
		{"text", "ssh-common-args", "", "SSH_COMMON_ARGS", "options as for ssh, such as -J"},
		{"text", "ssh-extra-args", "", "SSH_EXTRA_ARGS", "more options as for ssh"},
		{"bool", "ask-pass", "k", "DEFAULT_ASK_PASS", "ask for the login password"},
		{"text", "connection-password-file", "", "CONNECTION_PASSWORD_FILE", "a file or program that gives the login password"},
		{"bool", "become", "b", "DEFAULT_BECOME", "run tasks as another user"},
		{"text", "become-method", "", "DEFAULT_BECOME_METHOD", "sudo (the default), su, doas or a plugin"},
		{"text", "become-user", "", "DEFAULT_BECOME_USER", "the user to become (default: root)"},
		{"bool", "ask-become-pass", "K", "DEFAULT_BECOME_ASK_PASS", "ask for the password of --become"},
		{"text", "become-password-file", "", "BECOME_PASSWORD_FILE", "a file or program that gives the password of --become"},
	} {
		switch flag.kind {
		case "bool":
			flags.BoolP(flag.name, flag.short, false, flag.usage)
		case "int":
			flags.IntP(flag.name, flag.short, 0, flag.usage)
		default:
			flags.StringP(flag.name, flag.short, "", flag.usage)
		}
		bind(flags, flag.name, flag.setting)
	}
}

// newRunner returns a runner that can plan and list. runBooks readies it to reach hosts.
func (a *app) newRunner(ctx context.Context, settings *config.Config, f *runFlags) (*run.Runner, error) {
	p, err := a.openRunProject(ctx, settings, f)
	if err != nil {
		return nil, err
	}
	return &run.Runner{Project: p, Options: run.Options{Check: f.check, Slice: f.slice}, Terminal: a.Console}, nil
}

// runBooks runs the playbooks until one has a failure, and returns the program's outcome.
func (a *app) runBooks(ctx context.Context, r *run.Runner, f *runFlags, events event.Sink, books []*playbook.Playbook) error {
	for _, book := range books {
		if err := r.Preflight(book); err != nil {
			return exit{exitUnparsable, err}
		}
	}
	var err error
	if r.Reach, err = a.reach(ctx, r.Project, f); err != nil {
		return err
	}
	if f.flushCache {
		if err := flushFacts(r.Project); err != nil {
			return err
		}
	}
	r.Events = events
	for _, book := range books {
		if err := r.Playbook(ctx, book); errors.As(err, &run.LoadError{}) {
			return unloadable(err)
		} else if err != nil {
			return err
		}
		failed, unreachable := r.Outcome()
		if a.writeRetryFile(r.Config, book, append(failed, unreachable...)); len(unreachable) > 0 {
			return exit{code: exitUnreachable}
		} else if len(failed) > 0 {
			return exit{code: exitHostsFailed}
		}
	}
	return nil
}

func flushFacts(p *project.Project) error {
	hosts, err := p.Select([]string{"all", "localhost"})
	for _, host := range hosts {
		err = errors.Join(err, p.Vars.ClearFacts(host))
	}
	return err
}
