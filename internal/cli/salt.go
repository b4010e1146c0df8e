package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/slipway-project/slipway/internal/engine"
	"github.com/slipway-project/slipway/internal/record"
	"github.com/slipway-project/slipway/internal/salt/config"
	"github.com/slipway-project/slipway/internal/salt/master"
)

// saltCommand is one of Salt's programs. Its own flags are those that touch the controller.
type saltCommand struct {
	*app
	*cobra.Command
	program string
	// isRunner makes the program salt-run, which finds its hosts as salt does.
	isRunner bool
	common   *master.Flags
	roots    saltFlags
	reach    runFlags

	configDir, saltfile, id string
	roster                  config.RosterOptions
}

func newSaltCommand(a *app) *cobra.Command {
	c := &saltCommand{app: a, program: master.Salt, Command: &cobra.Command{
		Use:   "salt TARGET FUNCTION [ARGS]",
		Short: "Run Salt's functions and states on hosts, with no master and no minions",
		Example: "  slipway salt -i hosts.ini '*' test.ping\n" +
			"  slipway salt -i model --states formulas -C 'I@etcd:server' -b 1 state.sls etcd.server",
	}}
	if a.tool == "" {
		c.roots.register(c.Flags())
	}
	return c.finish()
}

func newSaltRunCommand(a *app) *cobra.Command {
	c := &saltCommand{app: a, program: master.Salt, isRunner: true, Command: &cobra.Command{
		Use:     "salt-run state.orchestrate SLS [ARGS]",
		Short:   "Run an orchestration of Salt's states and functions",
		Example: "  slipway salt-run -i hosts.ini --states states state.orchestrate upgrade",
	}}
	if a.tool == "" {
		c.roots.register(c.Flags())
	}
	return c.finish()
}

func newSaltSSHCommand(a *app) *cobra.Command {
	c := &saltCommand{app: a, program: master.SaltSSH, Command: &cobra.Command{
		Use:     "salt-ssh TARGET FUNCTION [ARGS]",
		Short:   "Run Salt's functions and states on the hosts of a roster",
		Example: "  slipway salt-ssh -c etc/salt 'web*' state.apply",
	}}
	flags := c.Flags()
	flags.BoolVarP(&c.roster.SkipHostKeyCheck, "ignore-host-keys", "i", false, "do not check the hosts' keys")
	flags.BoolVar(&c.roster.SkipHostKeyCheck, "no-host-keys", false, "the same as --ignore-host-keys")
	flags.StringVar(&c.roster.User, "user", "", "log in as this user where the roster names none (default: root)")
	flags.StringVar(&c.roster.KeyFile, "priv", "", "log in with this key where the roster names none")
	flags.Func("roster", "the kind of roster: flat", func(kind string) error {
		if kind != "flat" {
			return errors.New("only the flat roster is supported")
		}
		return nil
	})
	flags.BoolVar(&c.roster.Sudo, "sudo", false, "become root with sudo")
	flags.IntVar(&c.roster.Forks, "max-procs", 0, "how many hosts work at once (default: all, up to 256)")
	return c.finish()
}

func newSaltCallCommand(a *app) *cobra.Command {
	c := &saltCommand{app: a, program: master.SaltCall, Command: &cobra.Command{
		Use:     "salt-call FUNCTION [ARGS]",
		Short:   "Run a Salt function or states on this machine",
		Example: "  slipway salt-call --local --file-root states state.sls web test=True",
	}}
	flags := c.Flags()
	flags.StringVar(&c.id, "id", "", "the minion's ID (default: the configured one, or this machine's full name)")
	flags.StringArrayVar(&c.roots.states, "file-root", nil, "a folder of state files")
	flags.StringArrayVar(&c.roots.pillar, "pillar-root", nil, "a pillar tree")
	return c.finish()
}

func (c *saltCommand) finish() *cobra.Command {
	flags := c.Flags()
	flags.StringVarP(&c.configDir, "config-dir", "c", "", "the folder of Salt's configuration (default: $SALT_CONFIG_DIR or /etc/salt)")
	flags.StringVar(&c.saltfile, "saltfile", "", "a file of default options (default: ./Saltfile or ~/.salt/Saltfile)")
	if c.program != master.SaltCall {
		flags.StringVar(&c.roster.File, "roster-file", "", "the roster (default: the one beside the configuration)")
	}
	if c.isRunner {
		c.common = master.NewFlags(master.SaltRun, flags)
	} else {
		c.common = master.NewFlags(c.program, flags)
	}
	if c.program == master.Salt {
		c.addReachFlags(flags)
	}
	c.InitDefaultHelpFlag()
	c.common.Abbreviate()
	c.addRecordFlags(flags)
	c.Args = cobra.ArbitraryArgs
	c.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return usageError{master.FlagError(err)} })
	c.RunE = func(command *cobra.Command, args []string) error { return c.run(command.Context(), args) }
	return c.Command
}

// addReachFlags adds the flags of inventories and connections. Salt keeps the names that it also has.
func (c *saltCommand) addReachFlags(flags *pflag.FlagSet) {
	all := pflag.NewFlagSet("", pflag.ContinueOnError)
	c.reach.registerReach(all)
	// To salt-run too, -b must not come to mean --become.
	ofSalt := pflag.NewFlagSet("", pflag.ContinueOnError)
	master.NewFlags(master.Salt, ofSalt)
	all.VisitAll(func(flag *pflag.Flag) {
		if flag.Name == "timeout" {
			flag.Name = "connect-timeout"
		}
		if flags.ShorthandLookup(flag.Shorthand) != nil || ofSalt.ShorthandLookup(flag.Shorthand) != nil {
			flag.Shorthand = ""
		}
		flags.AddFlag(flag)
	})
}

func (c *saltCommand) run(ctx context.Context, args []string) error {
	var m *master.Master
	var err error
	if c.usesInventory() {
		m, err = c.masterOfInventory(ctx)
	} else {
		m, err = c.openConfigured(ctx)
	}
	if err != nil {
		return err
	}
	inv := master.Invocation{Program: c.program, Args: args, Host: c.id, Stdout: c.Out, Stderr: c.Err, Color: c.UseColor}
	if inv.IsRunner = c.isRunner; !c.isRunner && c.mayShowView() && !m.ChoosesOutput(c.common, args) {
		c.UseColor = c.UseColor && !c.common.WantsNoColor()
		inv.View, inv.Stdout, inv.Stderr = c.newView(), c.Above(c.Out), c.Above(c.Err)
	}
	job := engine.Job{Start: c.start(args), FailsQuietly: true, Routes: []engine.RouteTo{m.RouteTo}}
	job.Review = func(journal *engine.Journal) error {
		quiet := inv
		quiet.Journal, quiet.View, quiet.Stdout, quiet.Stderr = journal, nil, io.Discard, io.Discard
		m.RunParsed(ctx, quiet, c.common)
		return nil
	}
	job.Walk = func(journal *engine.Journal) error {
		inv.Journal = journal
		code := m.RunParsed(ctx, inv, c.common)
		if inv.View != nil && c.appliesStates(args) {
			inv.View.Recap()
		}
		if code != 0 {
			return exit{code: code}
		}
		return nil
	}
	return c.recorded(ctx, c.reach.hosts, job)
}

// leadingArgs counts the arguments up to the function's name.
func (c *saltCommand) leadingArgs() int {
	if c.program == master.SaltCall || c.isRunner {
		return 1
	}
	return 2
}

func (c *saltCommand) appliesStates(args []string) bool {
	return len(args) >= c.leadingArgs() && master.AppliesStates(args[c.leadingArgs()-1])
}

// start describes the run for its record. Of the arguments, only the names of states are safe to show.
func (c *saltCommand) start(args []string) record.Start {
	shown, isStates := c.leadingArgs(), c.appliesStates(args)
	words := slices.Clone(args[:min(shown, len(args))])
	if isStates && args[shown-1] != "state.single" && args[shown-1] != "state.high" {
		words = append(words, slices.DeleteFunc(slices.Clone(args[shown:]), func(arg string) bool {
			return strings.ContainsAny(arg, "={") && !strings.HasPrefix(arg, "test=")
		})...)
	}
	isDry := slices.ContainsFunc(args, func(arg string) bool {
		return strings.EqualFold(arg, "test=true") || strings.EqualFold(arg, "mock=true") || arg == "state.test"
	})
	chosen := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return strings.HasPrefix(arg, "pillar=") })
	return record.Start{
		Title: c.reach.title(c.program, words...), Scope: scope(append(chosen, c.reach.limit, c.common.Obstacle())...),
		IsAdHoc: !isStates || isDry, Obstacle: c.common.Obstacle(),
	}
}

// usesInventory reports whether the hosts are those of an inventory rather than those of Salt's own files.
func (c *saltCommand) usesInventory() bool {
	return c.reach.sources != nil || (c.program == master.Salt && c.tool == "" && c.configDir == "" && c.roster.File == "")
}

func (c *saltCommand) masterOfInventory(ctx context.Context) (*master.Master, error) {
	if c.roster.File != "" {
		return nil, usageError{errors.New("give either --inventory or --roster-file")}
	}
	configured := &config.Config{}
	if c.tool != "" || c.configDir != "" {
		var err error
		if configured, err = c.readConfig(); err != nil {
			return nil, err
		} else if configured.Reclass != nil {
			return nil, usageError{errors.New("the configuration takes the pillar from reclass; leave out --inventory, or give it the model and leave out the configuration")}
		}
	}
	useColor := c.UseColor
	settings, err := c.settings(c.Flags())
	if c.UseColor = useColor; err != nil {
		return nil, exit{exitBadOptions, err}
	}
	inv, err := c.openInventory(ctx, settings, &c.reach)
	if err != nil {
		return nil, err
	}
	return openMaster(inv, &c.roots, configured.Settings)
}

func (c *saltCommand) readConfig() (*config.Config, error) {
	if err := config.ApplySaltfile(c.saltfile, c.program, c.Flags()); err != nil {
		return nil, err
	}
	dir := cmp.Or(c.configDir, os.Getenv("SALT_CONFIG_DIR"))
	if c.program == master.SaltCall {
		return config.ReadMinion(dir, c.common.Local || c.roots.states != nil || c.roots.pillar != nil, c.Warn)
	}
	return config.ReadMaster(dir, c.Warn)
}
