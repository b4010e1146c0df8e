package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/ansible/dump"
	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/atomicfile"
	"github.com/slipway-project/slipway/internal/inventory"
	"github.com/slipway-project/slipway/internal/value"
)

type inventoryFlags struct {
	projectFlags
	list, graph, yaml, toml, vars bool
	showSecrets, exitCode         bool
	host, output                  string
}

func newInventoryCommand(a *app) *cobra.Command {
	var f inventoryFlags
	command := &cobra.Command{
		Use:     "inventory [GROUP]",
		Short:   "Show an inventory as Slipway reads it",
		Example: "  slipway inventory -i hosts.ini --graph\n  slipway inventory -i hosts.ini --host node1",
		Args: checked(func(command *cobra.Command, args []string) error {
			if a.isDiff(args) {
				return nil
			}
			return cobra.MaximumNArgs(1)(command, args)
		}),
	}
	flags := command.Flags()
	if a.tool == "" {
		command.Use, command.Short = "inventory [GROUP | diff OLD NEW]", command.Short+", or how two folders or git revisions of it differ"
		command.Example += "\n  slipway inventory diff HEAD . -i model"
		flags.BoolVar(&f.showSecrets, "show-secrets", false, "with diff: show what comes from a vault")
		flags.BoolVar(&f.exitCode, "fail-on-change", false, "with diff: exit with 2 if a host is affected")
	}
	f.register(flags)
	flags.BoolVar(&f.list, "list", false, "show every group and host")
	flags.BoolVar(&f.graph, "graph", false, "draw the tree under GROUP")
	flags.StringVar(&f.host, "host", "", "show this host's variables")
	flags.BoolVarP(&f.yaml, "yaml", "y", false, "write YAML instead of JSON")
	flags.BoolVar(&f.toml, "toml", false, "not supported")
	flags.BoolVar(&f.vars, "vars", false, "add variables to the graph")
	flags.StringVar(&f.output, "output", "", "write to this file")
	flags.Bool("export", false, "keep variables on their groups, for use as a source")
	flags.String("playbook-dir", "", "a folder whose group_vars and host_vars also count")
	bind(flags, "export", "INVENTORY_EXPORT")
	bind(flags, "playbook-dir", "PLAYBOOK_DIR")
	return a.ansibleCommand(command, func(ctx context.Context, settings *config.Config, args []string) error {
		if a.isDiff(args) {
			return a.inventoryDiff(ctx, settings, &f, args[1], args[2])
		}
		return a.inventory(ctx, settings, &f, append(args, inventory.All)[0])
	})
}

func (f *inventoryFlags) validate() error {
	switch hasHost := f.host != ""; {
	case !f.list && !f.graph && !hasHost:
		return errors.New("No action selected, at least one of --host, --graph or --list needs to be specified.")
	case (f.list && f.graph) || (hasHost && (f.list || f.graph)):
		return errors.New("Conflicting options used, only one of --host, --graph or --list can be used at the same time.")
	case f.toml:
		return errors.New("--toml is not supported: use --yaml")
	}
	return nil
}

func (a *app) inventory(ctx context.Context, settings *config.Config, f *inventoryFlags, group string) error {
	if err := f.validate(); err != nil {
		return exit{exitBadOptions, err}
	}
	p, err := a.openProject(ctx, settings, &f.projectFlags)
	if err != nil {
		return err
	}
	pattern := inventory.All
	if f.host != "" {
		pattern = f.host
	}
	names, err := p.Select([]string{pattern})
	if err != nil {
		return err
	}
	d := &dump.Dumper{
		NamesProfile: p.Config.Follows().Has(rules.InventoryProfile),
		Project:      p, PlaybookDir: settings.String("PLAYBOOK_DIR"), Export: settings.Bool("INVENTORY_EXPORT"),
		Selected: map[string]bool{},
	}
	p.Vars.WithInventory(false, func(inv *inventory.Inventory) { d.Inventory = inv })
	for _, name := range names {
		d.Selected[name] = true
	}
	text, err := f.render(d, names, group)
	switch err = errors.Join(err, d.Err); {
	case err != nil:
		return err
	case f.output == "":
		a.Say(text)
		return nil
	}
	if err := atomicfile.Write(f.output, []byte(text), 0o644); err != nil {
		return fmt.Errorf("Unable to write to destination file (%s): %w", f.output, err)
	}
	return nil
}

func (f *inventoryFlags) render(d *dump.Dumper, hosts []string, group string) (string, error) {
	var data value.Value
	switch {
	case f.graph && d.Inventory.Group(group) == nil:
		return "", exit{exitBadOptions, errors.New("Pattern must be valid group name when using --graph")}
	case f.graph:
		return d.Graph(d.Inventory.Group(group), f.vars), nil
	case f.host != "" && len(hosts) != 1:
		return "", exit{exitBadOptions, errors.New("You must pass a single valid host to --host parameter")}
	case f.host != "":
		data = d.HostVars(d.Inventory.Host(hosts[0]))
	case f.yaml:
		data = d.Tree()
	default:
		data = d.List()
	}
	if f.yaml {
		return dump.YAML(data)
	}
	return dump.JSON(data), nil
}
