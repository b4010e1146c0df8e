package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/slipway-project/slipway/internal/host/facts"
	"github.com/slipway-project/slipway/internal/salt/master"
)

// openConfigured returns a master for the hosts that Salt's own files describe.
func (c *saltCommand) openConfigured(ctx context.Context) (*master.Master, error) {
	configured, err := c.readConfig()
	if err = cmp.Or(err, c.refuseInventoryFlags()); err != nil {
		return nil, err
	} else if err := c.roots.applyTo(&configured.Settings); err != nil {
		return nil, err
	}
	c.reach.needsWholeAgent = true
	if err := c.startEngine(&c.reach); err != nil {
		return nil, err
	}
	var hosts []master.Host
	if c.program == master.SaltCall {
		if c.id = cmp.Or(c.id, configured.ID); c.id == "" {
			c.id = facts.Host{}.FQDN(ctx, facts.Uname().Node)
		}
		hosts = configured.LocalHost(c.id)
	} else {
		c.roster.Hosts = c.reach.hosts
		c.roster.AsRoot = c.program == master.Salt
		configured.Forks = max(0, cmp.Or(c.roster.Forks, configured.Forks))
		hosts, err = configured.Roster(c.roster)
	}
	if err != nil {
		return nil, err
	}
	return master.New(hosts, c.reach.hosts, configured.Settings), nil
}

func (c *saltCommand) refuseInventoryFlags() (err error) {
	if c.program != master.Salt {
		return nil
	}
	ofInventories := pflag.NewFlagSet("", pflag.ContinueOnError)
	new(runFlags).registerReach(ofInventories)
	c.Flags().Visit(func(flag *pflag.Flag) {
		if name := flag.Name; name == "connect-timeout" || (ofInventories.Lookup(name) != nil && !strings.HasPrefix(name, "lab") && name != "timeout") {
			err = usageError{fmt.Errorf("--%s applies to an inventory (-i), not to a roster", name)}
		}
	})
	return err
}
