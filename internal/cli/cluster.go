package cli

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/ansible/output"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/cluster"
	"github.com/slipway-project/slipway/internal/cluster/spec"
	"github.com/slipway-project/slipway/internal/cluster/supply"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/engine"
	"github.com/slipway-project/slipway/internal/lab"
	"github.com/slipway-project/slipway/internal/pylib/shellwords"
	"github.com/slipway-project/slipway/internal/ui"
)

const defaultClusterFile = "cluster.yml"

// clusterCommand is one of the commands under "cluster", with the flags that they share.
type clusterCommand struct {
	*app
	*cobra.Command
	runFlags
	file, bundle string
	// only is --limit. That of runFlags would hide hosts from the inventory.
	only string
	yes  bool
	// progress is nil if the run is shown as Ansible would show it.
	progress *cluster.Progress
}

func newClusterCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:     "cluster COMMAND",
		Short:   "Build and look after a highly available Kubernetes cluster",
		Example: "  slipway cluster init\n  slipway cluster up\n  slipway cluster status",
		Args:    checked(cobra.NoArgs),
		RunE:    func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	for _, sub := range []func(*app) *cobra.Command{
		clusterInit, clusterUp, clusterStatus, clusterKubeconfig, clusterUpgrade, clusterPatch, clusterBackup, clusterRestore,
		clusterCerts, clusterSecrets, clusterScale, clusterUserData, clusterReset, clusterBundle, clusterEject,
	} {
		command.AddCommand(sub(a))
	}
	return command
}

func newClusterSubcommand(a *app, use, short, example string, args cobra.PositionalArgs) *clusterCommand {
	return &clusterCommand{app: a, Command: &cobra.Command{Use: use, Short: short, Example: example, Args: checked(args)}}
}

func (c *clusterCommand) takesFile() {
	c.Flags().StringVarP(&c.file, "file", "f", defaultClusterFile, "the cluster's file")
}

func (c *clusterCommand) takesBundle() {
	c.Flags().StringVar(&c.bundle, "bundle", "", "take programs and images from this bundle")
}

func (c *clusterCommand) takesLimit(usage string) {
	c.Flags().StringVarP(&c.only, "limit", "l", "", usage)
}

func (c *clusterCommand) takesYes() {
	c.Flags().BoolVarP(&c.yes, "yes", "y", false, "agree to remove what the file no longer lists, and to what may cut traffic")
}

// borrowFlags takes some of the flags of the commands that run playbooks.
func (c *clusterCommand) borrowFlags(names ...string) {
	for _, name := range names {
		c.borrowAs(name, name)
	}
}

// borrowAs takes one of them under a name of this command's.
func (c *clusterCommand) borrowAs(name, own string) {
	all := pflag.NewFlagSet("", pflag.ContinueOnError)
	c.register(all)
	all.Lookup("forks").Shorthand = ""
	flag := all.Lookup(name)
	flag.Name = own
	c.Flags().AddFlag(flag)
}

// onHosts finishes a command that works on the cluster's hosts.
func (c *clusterCommand) onHosts(work func(context.Context, *cluster.Session, []string) error) *cobra.Command {
	c.takesFile()
	c.borrowFlags("lab", "inventory", "extra-vars", "forks", "timeout", "private-key", "ssh-common-args", "ask-pass", "ask-become-pass",
		"become-method", "become-password-file", "connection-password-file", "vault-id", "ask-vault-password", "vault-password-file")
	if c.Flags().Lookup("user") == nil {
		c.borrowFlags("user")
	}
	c.Flags().CountP("verbose", "v", "show every task, as 'slipway play' does; repeat it for yet more")
	bind(c.Flags(), "verbose", "DEFAULT_VERBOSITY")
	c.RunE = func(command *cobra.Command, args []string) error {
		if command.Flags().Changed("limit") && c.only == "" { // as from a variable that is not set
			return usageError{errors.New("--limit is empty")}
		}
		session, err := c.open(command.Context())
		if err != nil {
			return err
		}
		err = work(command.Context(), session, args)
		if session.KubeconfigFile != "" {
			c.Say("To use the cluster: export KUBECONFIG=" + shellwords.Join([]string{session.KubeconfigFile}))
		}
		return err
	}
	return c.Command
}

func (c *clusterCommand) labStore() lab.Store {
	store := lab.DefaultStore()
	store.Progress = func(line string) { c.PrintError(ui.Plain, line) }
	return store
}

// openLab returns nil without --lab.
func (c *clusterCommand) openLab() (*cluster.Lab, error) {
	if c.lab == "" {
		return nil, nil
	}
	l, err := c.labStore().Open(c.lab)
	return &cluster.Lab{Lab: l, Store: c.labStore()}, err
}

func (c *clusterCommand) cache() (supply.Cache, error) {
	dir, err := os.UserCacheDir()
	return supply.Cache{Dir: filepath.Join(dir, "slipway", "cluster"), Progress: c.labStore().Progress}, err
}

// loadSpec reads the file. A lab needs none: it gets what "init" would write.
func (c *clusterCommand) loadSpec(l *cluster.Lab) (*spec.Spec, error) {
	s, err := spec.Load(c.file)
	if errors.Is(err, fs.ErrNotExist) && s == nil && l != nil && !c.Flags().Changed("file") {
		s, err = spec.Parse([]byte(l.Starter("lab")), "")
	}
	if err != nil {
		return nil, exit{exitUnparsable, err}
	}
	if c.bundle != "" {
		s.Source.Bundle = c.bundle
	}
	if len(c.sources) == 0 {
		// A comma is an empty list of hosts: an inventory that the file does not name has no say.
		c.sources = []string{cmp.Or(s.Inventory, ",")}
	}
	return s, nil
}

// clusterSettings takes the ways of reaching hosts from ansible.cfg, but nothing that would change what the blueprint does.
func (c *clusterCommand) clusterSettings(login spec.Login) (*config.Config, error) {
	settings, err := c.settings(c.Flags())
	if err != nil {
		return nil, exit{exitBadOptions, err}
	}
	fixed := map[string]string{
		"DEFAULT_STRATEGY": "linear", "TAGS_RUN": "all", "TAGS_SKIP": "", "CACHE_PLUGIN": "memory", "RETRY_FILES_ENABLED": "false",
		"DEFAULT_JINJA2_NATIVE": "false", "COMPAT": config.Classic, "DEFAULT_BECOME_USER": "root", "DEFAULT_NO_LOG": "false", "TASK_TIMEOUT": "0",
		"DEFAULT_PRIVATE_ROLE_VARS": "false", "HOST_PATTERN_MISMATCH": "ignore", "INVENTORY_UNPARSED_WARNING": "false",
		"LOCALHOST_WARNING":     "false",
		"DISPLAY_SKIPPED_HOSTS": "false", "DISPLAY_OK_HOSTS": strconv.FormatBool(settings.Int("DEFAULT_VERBOSITY") > 0),
	}
	// The blueprint sets its own pace, where a step could disturb the cluster.
	if !settings.IsSet("DEFAULT_FORKS") {
		fixed["DEFAULT_FORKS"] = strconv.Itoa(engine.Widest)
	}
	if login.User != "" && !c.Flags().ShorthandLookup("u").Changed {
		fixed["DEFAULT_REMOTE_USER"] = login.User
	}
	if login.Key != "" && !c.Flags().Changed("private-key") {
		fixed["DEFAULT_PRIVATE_KEY_FILE"] = login.Key
	}
	if login.Port != 0 {
		fixed["DEFAULT_REMOTE_PORT"] = strconv.Itoa(login.Port)
	}
	for name, text := range fixed {
		err = errors.Join(err, settings.Override(name, text))
	}
	return settings, err
}

func (c *clusterCommand) open(ctx context.Context) (*cluster.Session, error) {
	l, err := c.openLab()
	if err != nil {
		return nil, err
	}
	s, err := c.loadSpec(l)
	if err != nil {
		return nil, err
	}
	settings, err := c.clusterSettings(s.Login)
	if err != nil {
		return nil, err
	}
	c.allowsLocal = true     // the blueprint is made for labs too
	c.needsWholeAgent = true // its program becomes the steward
	r, err := c.newRunner(ctx, settings, &c.runFlags)
	if err != nil {
		return nil, err
	}
	session := &cluster.Session{
		Spec: s, Project: r.Project, Console: c.Console, Lab: l, Confirm: c.confirm, Limit: c.only,
		Play: func(ctx context.Context, book *playbook.Playbook, events event.Sink) error {
			return c.runBooks(ctx, r, &c.runFlags, events, []*playbook.Playbook{book})
		},
	}
	if settings.Bool("DIFF_ALWAYS") || settings.Int("DEFAULT_VERBOSITY") > 0 {
		session.Progress, err = output.New(c.Console, settings, "default", nil)
	} else {
		c.progress = cluster.NewProgress(c.Console)
		if session.Progress = c.progress; c.mayShowView() && c.Log == nil {
			view := c.newView()
			view.HideOK, view.HideSkipped, view.Adjust = true, true, onlyChangesAndFailures
			c.progress.View = output.ToView(view, output.ForPart, c.Console, settings, nil)
		}
	}
	if err != nil {
		return nil, err
	}
	if session.Cache, err = c.cache(); err != nil {
		return nil, err
	}
	if err := session.Open(); err != nil {
		return nil, unloadable(err)
	}
	return session, nil
}

func (c *clusterCommand) confirm(ctx context.Context, question string) error {
	if c.yes {
		return nil
	} else if !c.IsInteractive() {
		return diag.Errorf(diag.Pos{}, "this needs your agreement, and there is no terminal to ask on").WithHint("add --yes")
	}
	answer, err := c.Ask(ctx, question+" [y/N] ", true)
	if answer = strings.ToLower(strings.TrimSpace(answer)); err == nil && answer != "y" && answer != "yes" {
		return errors.New("nothing was changed")
	}
	return err
}
