package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/slipway-project/slipway/internal/lab"
	"github.com/slipway-project/slipway/internal/ui"
)

// labCommands is what the subcommands of "slipway lab" share.
type labCommands struct {
	*app
	store lab.Store
	name  string
}

func newLabCommand(a *app) *cobra.Command {
	c := &labCommands{app: a, store: lab.DefaultStore()}
	c.store.Progress = func(line string) { a.PrintError(ui.Plain, line) }
	command := &cobra.Command{
		Use:   "lab COMMAND",
		Short: "Make throw-away hosts on this machine, to rehearse on",
		Example: "  sudo slipway lab up -i hosts.ini\n  slipway play -i hosts.ini site.yml --lab\n" +
			"  slipway lab ssh web1\n  sudo slipway lab down",
		Args: checked(cobra.NoArgs),
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.PersistentFlags().StringVarP(&c.name, "name", "n", lab.DefaultName, "the lab, where there are several")
	command.AddCommand(c.up(), c.list(), c.ssh(), c.inventory(), c.down(),
		c.power("stop", "Cut the power of some hosts, or all; their disks stay", c.store.Stop),
		c.power("start", "Boot the hosts that are stopped", c.store.Start),
		c.power("reset", "Boot some hosts, or all, from clean disks", c.store.Reset))
	return command
}

func (c *labCommands) power(verb, summary string, work func(ctx context.Context, lab string, hosts ...string) error) *cobra.Command {
	return &cobra.Command{
		Use:     verb + " [HOST...]",
		Short:   summary,
		Example: "  slipway lab " + verb + " node2",
		RunE:    func(command *cobra.Command, hosts []string) error { return work(command.Context(), c.name, hosts...) },
	}
}

func (c *labCommands) down() *cobra.Command {
	var all bool
	command := &cobra.Command{
		Use:     "down",
		Short:   "Remove a lab with its hosts and their disks, even after a crash",
		Example: "  sudo slipway lab down --all",
		Args:    checked(cobra.NoArgs),
		RunE: func(command *cobra.Command, _ []string) error {
			names, err := c.store.Names()
			if err == nil && !all {
				if !slices.Contains(names, c.name) {
					c.Warn(fmt.Sprintf("There is no lab '%s' to remove", c.name))
				}
				names = []string{c.name}
			}
			for _, name := range names {
				if failure := c.store.Down(command.Context(), name); failure != nil && err == nil {
					err = failure
				} else if failure != nil {
					c.Warn(failure.Error())
				}
			}
			return err
		},
	}
	command.Flags().BoolVar(&all, "all", false, "remove every lab")
	return command
}

func (c *labCommands) list() *cobra.Command {
	return &cobra.Command{
		Use:     "ls",
		Aliases: []string{"list"},
		Short:   "List the hosts of every lab",
		Example: "  slipway lab ls",
		Args:    checked(cobra.NoArgs),
		RunE: func(command *cobra.Command, _ []string) error {
			if command.Flags().Changed("name") {
				l, err := c.store.Open(c.name)
				if err == nil {
					c.showHosts(l)
				}
				return err
			}
			names, err := c.store.Names()
			var labs []*lab.Lab
			for _, name := range names {
				if l, err := c.store.Open(name); err == nil {
					labs = append(labs, l)
				} else if errors.Is(err, lab.ErrNoSuchLab) {
					c.Warn(fmt.Sprintf("The lab '%s' is still being made, or was never finished", name))
				} else {
					c.Warn(err.Error())
				}
			}
			if err == nil {
				c.showHosts(labs...)
			}
			return err
		},
	}
}

func (c *labCommands) showHosts(labs ...*lab.Lab) {
	rows := [][]string{{"LAB", "HOST", "ADDRESS", "STATE"}}
	for _, l := range labs {
		for _, host := range l.Hosts {
			state := "stopped"
			if l.Running(host) {
				state = "running"
			}
			rows = append(rows, []string{l.Name, host.Name, l.Address(host).String(), state})
		}
	}
	c.Table(rows)
}
