package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/ansible/control"
	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/inventory"
	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/value"
)

type pullFlags struct {
	url, version, dir, module, limit                    string
	onlyIfChanged, force, purge                         bool
	full, clean, acceptsHostKey, tracksSubs, isVerified bool
	sleep                                               int
	// forPlay are the flags that go to ansible-playbook as they are.
	forPlay *pflag.FlagSet
}

func newPullCommand(a *app) *cobra.Command {
	var f pullFlags
	command := &cobra.Command{
		Use:     "pull -U REPOSITORY [PLAYBOOK...]",
		Short:   "Check out a git repository, and run its playbook on this machine",
		Example: "  slipway pull -U https://git.example.com/hosts.git --only-if-changed local.yml",
	}
	f.register(command.Flags())
	return a.ansibleCommand(command, func(ctx context.Context, settings *config.Config, args []string) error {
		if f.url == "" {
			return exit{exitBadOptions, errors.New("URL for repository not specified, use -h for help")}
		}
		if f.module != "git" && f.module != "ansible.builtin.git" {
			return exit{exitBadOptions, fmt.Errorf("the module '%s' is not supported: only git repositories can be pulled", f.module)}
		}
		passed := f.passedOn()
		if settings.IsSet("COMPAT") {
			passed = append(passed, "--compat="+settings.Release())
		}
		for range settings.Int("DEFAULT_VERBOSITY") {
			passed = append(passed, "-v")
		}
		return a.pull(ctx, &f, passed, args)
	})
}

func (f *pullFlags) register(flags *pflag.FlagSet) {
	flags.StringVarP(&f.url, "url", "U", "", "the repository")
	flags.StringVarP(&f.version, "checkout", "C", "HEAD", "the branch, tag or commit")
	flags.StringVarP(&f.dir, "directory", "d", "", "where to keep the checkout (default: ~/.ansible/pull/HOSTNAME)")
	flags.StringVarP(&f.module, "module-name", "m", "git", "the kind of repository, which must be git")
	flags.StringVarP(&f.limit, "limit", "l", "", "use only these hosts (default: this machine's names)")
	flags.BoolVarP(&f.onlyIfChanged, "only-if-changed", "o", false, "run the playbook only if the repository has changed")
	flags.BoolVarP(&f.force, "force", "f", false, "run the playbook even if the checkout fails")
	flags.BoolVar(&f.purge, "purge", false, "remove the checkout afterwards")
	flags.BoolVar(&f.full, "full", false, "clone the whole history")
	flags.BoolVar(&f.clean, "clean", false, "discard changes to the checkout")
	flags.BoolVar(&f.acceptsHostKey, "accept-host-key", false, "accept the SSH key of the repository's host")
	flags.BoolVar(&f.tracksSubs, "track-subs", false, "follow the latest commits of submodules")
	flags.BoolVar(&f.isVerified, "verify-commit", false, "check the commit's GPG signature")
	flags.IntVarP(&f.sleep, "sleep", "s", 0, "first wait a random time, up to this many seconds")
	f.forPlay = pflag.NewFlagSet("", pflag.ContinueOnError)
	for _, flag := range [][2]string{
		{"inventory", "i"}, {"extra-vars", "e"}, {"tags", "t"}, {"skip-tags"}, {"vault-id"}, {"vault-password-file"},
		{"become-password-file"}, {"private-key"}, {"module-path", "M"},
	} {
		f.forPlay.StringArrayP(flag[0], flag[1], nil, "as for play")
	}
	for _, flag := range [][2]string{{"check"}, {"diff"}, {"flush-cache"}, {"ask-become-pass", "K"}, {"ask-vault-password", "J"}} {
		f.forPlay.BoolP(flag[0], flag[1], false, "as for play")
	}
	flags.AddFlagSet(f.forPlay)
}

func (f *pullFlags) passedOn() (words []string) {
	f.forPlay.VisitAll(func(flag *pflag.Flag) {
		if list, isList := flag.Value.(pflag.SliceValue); isList {
			for _, item := range list.GetSlice() {
				words = append(words, "--"+flag.Name+"="+item)
			}
		} else if flag.Value.String() == "true" {
			words = append(words, "--"+flag.Name)
		}
	})
	return words
}

func (a *app) pull(ctx context.Context, f *pullFlags, passed, playbooks []string) error {
	names, err := ownNames(ctx)
	if err != nil {
		return err
	}
	dir := config.ExpandPath(cmp.Or(f.dir, "~/.ansible/pull/"+names[0]), "")
	if f.sleep > 0 {
		if err := control.Sleep(ctx, rand.N(time.Duration(f.sleep)*time.Second)); err != nil {
			return err
		}
	}
	a.Say("Starting Ansible Pull at " + time.Now().Format(time.DateTime))
	hasChanged, err := a.checkOut(ctx, f, dir)
	switch {
	case err != nil && (!f.force || ctx.Err() != nil):
		return err
	case err != nil:
		a.Warn("Unable to update repository. Continuing with (forced) run of playbook.")
	case f.onlyIfChanged && !hasChanged:
		a.Say("Repository has not changed, quitting.")
		return nil
	}
	if len(playbooks) == 0 {
		if playbooks, err = ownPlaybook(dir, names); err != nil {
			return exit{exitBadOptions, err}
		}
	}
	limit := cmp.Or(f.limit, strings.Join(append(names, "localhost", "127.0.0.1"), ","))
	passed = append(append(passed, "--connection=local", "--limit="+limit, "--"), playbooks...)
	err = runAs(ctx, "ansible-playbook", dir, a.Out, passed)
	if f.purge {
		err = errors.Join(err, os.RemoveAll(dir))
	}
	return err
}

// ownNames returns this machine's full name first, and then the others by which an inventory may know it.
func ownNames(ctx context.Context) ([]string, error) {
	name, err := os.Hostname()
	full, _ := exec.CommandContext(ctx, "hostname", "-f").Output() // without it, the plain name serves
	return []string{cmp.Or(strings.TrimSpace(string(full)), name), name, inventory.ShortName(name)}, err
}

func ownPlaybook(dir string, names []string) ([]string, error) {
	for _, name := range []string{names[0], inventory.ShortName(names[0]), "local"} {
		if datafile.IsFile(filepath.Join(dir, name+".yml")) {
			return []string{name + ".yml"}, nil
		}
	}
	return nil, diag.Errorf(diag.Pos{}, "Could not find a playbook to run.").WithHint("name one, or add %s.yml or local.yml", names[0])
}

func (a *app) checkOut(ctx context.Context, f *pullFlags, dir string) (hasChanged bool, err error) {
	args := value.DictOf("repo", f.url, "dest", dir, "version", f.version, "force", f.clean,
		"accept_hostkey", f.acceptsHostKey, "track_submodules", f.tracksSubs, "verify_commit", f.isVerified)
	if !f.full {
		args.Set("depth", 1)
	}
	if keys, _ := f.forPlay.GetStringArray("private-key"); len(keys) > 0 {
		args.Set("key_file", config.ExpandPath(keys[len(keys)-1], ""))
	}
	var said bytes.Buffer
	err = runAs(ctx, "ansible", "", io.MultiWriter(a.Out, &said), []string{
		"localhost", "--inventory=localhost,", "--connection=local", "--one-line", "--module-name=git", "--args=" + pyjson.Show(args, 0),
	})
	return strings.Contains(said.String(), `"changed": true`), err
}

// runAs runs this program as one of the tools that it replaces. Only a new process reads the checkout's own ansible.cfg.
func runAs(ctx context.Context, tool, dir string, out io.Writer, args []string) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	command := exec.CommandContext(ctx, program, args...)
	command.Args[0], command.Dir = tool, dir
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, out, os.Stderr
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	err = command.Run()
	if failure, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit{code: max(failure.ExitCode(), exitError)}
	}
	return err
}
