package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/ansible/project"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/inventory"
)

func newHostsCommand(a *app) *cobra.Command {
	var f runFlags
	command := &cobra.Command{
		Use:   "hosts TARGET",
		Short: "List the hosts that a target picks",
		Example: "  slipway hosts -i model 'I@etcd:server and not ctl01*'\n" +
			"  slipway hosts -i hosts.ini 'G@os_family:Debian and N@web'",
		Args: checked(cobra.ExactArgs(1)),
	}
	f.registerReach(command.Flags())
	return a.ansibleCommand(command, func(ctx context.Context, settings *config.Config, args []string) error {
		p, err := a.openRunProject(ctx, settings, &f)
		if err != nil {
			return err
		}
		names, err := hostsOf(p, args[0])
		if err != nil {
			return err
		}
		if len(names) == 0 {
			return noHostMatches(p, args[0])
		}
		a.Say(strings.Join(names, "\n"))
		return nil
	})
}

// hostsOf reads text as Salt does and, if that picks nothing and has no operator, as Ansible does.
func hostsOf(p *project.Project, text string) ([]string, error) {
	expression, err := p.ParseTarget(text)
	if err != nil && !p.IsCompound(text) && (strings.Contains(text, ",") || strings.HasPrefix(text, "~")) {
		return p.Select([]string{text})
	} else if err != nil {
		return nil, err
	}
	picked, err := p.Pick(expression)
	if err != nil || (picked == nil && p.IsCompound(text)) {
		return nil, err
	} else if picked == nil {
		return p.Select([]string{text})
	}
	return p.WithinLimit(picked)
}

func noHostMatches(p *project.Project, text string) error {
	err := diag.Errorf(diag.Pos{}, "no host matches '%s'", text)
	compound := p.IsCompound(text)
	p.Vars.WithInventory(false, func(inv *inventory.Inventory) {
		if !compound {
			err = err.Suggesting(text, append(inventory.Names(inv.Hosts), inv.GroupNames()...))
		}
		for _, host := range inv.Hosts {
			if strings.HasPrefix(host.Name, text+".") {
				err = err.WithHint("a glob must cover the whole name, as '%s*' does", text)
			}
		}
	})
	if len(text) > 2 && text[1] == '@' && strings.Contains("IJGP", text[:1]) && !strings.Contains(text, ":") {
		err = err.WithHint("a key needs a value or another key after it, as in '%s:*'", text)
	}
	return err
}
