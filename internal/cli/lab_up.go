package cli

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/slipway-project/slipway/internal/ansible/project"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/lab"
	"github.com/slipway-project/slipway/internal/value"
)

// maxLabHosts refuses a slip of the finger before a list of that many is made.
const maxLabHosts = 1000

type labUpFlags struct {
	projectFlags
	lab.Settings
	count  int
	shares []string
	subnet string
}

func (c *labCommands) up() *cobra.Command {
	var f labUpFlags
	command := &cobra.Command{
		Use:   "up [--hosts N | -i INVENTORY | HOST...]",
		Short: "Make a lab, or add hosts to one, and wait until they answer SSH",
		Example: "  slipway lab up --hosts 5\n  slipway lab up web db --packages nginx,postgresql\n" +
			"  slipway lab up -i hosts.ini --name staging",
	}
	flags := command.Flags()
	f.register(flags)
	flags.IntVar(&f.count, "hosts", 0, "this many hosts, called node1, node2 and so on")
	flags.IntVar(&f.Debian, "debian", 0, "the hosts' release of Debian: 12 or 13 (default 12)")
	flags.BoolVar(&f.Python, "python", false, "give the hosts Python, as Ansible itself needs")
	flags.StringSliceVar(&f.Packages, "packages", nil, "Debian packages that the hosts can install with no network")
	flags.StringArrayVar(&f.shares, "share", nil, "show a folder to the hosts, read-only: DIR, or DIR:PATH to show it elsewhere")
	flags.BoolVar(&f.Online, "online", false, "give the hosts a route out of the lab, and the machine's Debian mirror")
	flags.StringVar(&f.subnet, "subnet", "", "the lab's addresses, such as 10.213.0.0/24 (default: a free range)")
	command.RunE = func(command *cobra.Command, names []string) error {
		settings, err := f.settings()
		if err != nil {
			return usageError{err}
		}
		hosts, err := c.wantedHosts(command.Context(), flags, &f, names)
		if err != nil {
			return err
		}
		l, err := c.store.Up(command.Context(), c.name, settings, hosts)
		if err == nil {
			c.showHosts(l)
		}
		return err
	}
	return command
}

func (f *labUpFlags) settings() (settings lab.Settings, err error) {
	settings = f.Settings
	for _, text := range f.shares {
		share := lab.Share{Source: text}
		if i := strings.LastIndex(text, ":/"); i >= 0 {
			share = lab.Share{Source: text[:i], Target: text[i+1:]}
		}
		if share.Source == "" {
			return settings, errors.New("--share needs a folder")
		}
		settings.Shares = append(settings.Shares, share)
	}
	if f.subnet != "" {
		if settings.Subnet, err = netip.ParsePrefix(f.subnet); err != nil {
			return settings, fmt.Errorf("--subnet takes a range such as 10.213.0.0/24, not %q", f.subnet)
		}
	}
	return settings, nil
}

func (c *labCommands) wantedHosts(ctx context.Context, flags *pflag.FlagSet, f *labUpFlags, names []string) ([]lab.Host, error) {
	byCount, byInventory := flags.Changed("hosts"), len(f.sources) > 0
	switch {
	case byCount && (byInventory || len(names) > 0), byInventory && len(names) > 0:
		return nil, usageError{errors.New("give only one of --hosts, -i and hosts' names")}
	case !byInventory && (f.limit != "" || len(f.extraVars) > 0):
		return nil, usageError{errors.New("--limit and --extra-vars need an inventory, given with -i")}
	case byCount && (f.count < 1 || f.count > maxLabHosts):
		return nil, usageError{fmt.Errorf("--hosts takes a number from 1 to %d", maxLabHosts)}
	case byCount:
		return lab.NumberedHosts(f.count), nil
	case byInventory:
		settings, err := c.settings(flags)
		if err != nil {
			return nil, err
		}
		p, err := c.openProject(ctx, settings, &f.projectFlags)
		if err != nil {
			return nil, err
		}
		return standIns(p)
	}
	hosts := make([]lab.Host, len(names))
	for i, name := range names {
		hosts[i].Name = name
	}
	return hosts, nil
}

// standIns describes one lab host for each of the inventory's that is reached over the network.
func standIns(p *project.Project) ([]lab.Host, error) {
	names, err := p.Select([]string{"all"})
	if err != nil {
		return nil, err
	}
	var hosts []lab.Host
	for _, name := range names {
		view, err := p.Vars.HostView(name, "")
		if err != nil {
			return nil, err
		}
		// A variable that only a play can render tells nothing yet, and a run finds the host by its name.
		first := func(fallback value.Value, variables ...string) value.Value {
			for _, variable := range variables {
				if v, found, err := p.Engine.Scope(view).Var(variable); found && err == nil && v != nil {
					return v
				}
			}
			return fallback
		}
		if kind := value.Str(first("", "ansible_connection")); kind == "local" || strings.HasSuffix(kind, ".local") {
			continue
		}
		host := lab.Host{Name: name, StandsFor: value.Str(first(name, "ansible_ssh_host", "ansible_host"))}
		groups, _ := value.AsSlice(first(nil, "group_names"))
		for _, group := range groups {
			if group := value.Str(group); group != "ungrouped" {
				host.Groups = append(host.Groups, group)
			}
		}
		hosts = append(hosts, host)
	}
	if len(hosts) == 0 {
		return nil, diag.Errorf(diag.Pos{}, "the inventory has no host for a lab to stand in for").
			WithHint("check -i and --limit; hosts with a local connection need no lab")
	}
	return hosts, nil
}
