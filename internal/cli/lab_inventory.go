package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/slipway-project/slipway/internal/lab"
	"github.com/slipway-project/slipway/internal/pylib/shellwords"
	"github.com/slipway-project/slipway/internal/value"
)

func (c *labCommands) inventory() *cobra.Command {
	return &cobra.Command{
		Use:     "inventory",
		Short:   "Print an INI inventory of a lab's hosts, which Ansible can use too",
		Example: "  slipway lab inventory >lab.ini",
		Args:    checked(cobra.NoArgs),
		RunE: func(*cobra.Command, []string) error {
			l, err := c.store.Open(c.name)
			if err == nil {
				c.Say(labInventory(l))
			}
			return err
		},
	}
}

func labInventory(l *lab.Lab) string {
	var text strings.Builder
	members := map[string][]string{}
	for _, host := range l.Hosts {
		fmt.Fprintf(&text, "%s ansible_host=%s\n", shellwords.Quote(host.Name), l.Address(host))
		for _, group := range host.Groups {
			members[group] = append(members[group], shellwords.Quote(host.Name))
		}
	}
	for _, group := range slices.Sorted(maps.Keys(members)) {
		fmt.Fprintf(&text, "\n[%s]\n%s\n", group, strings.Join(members[group], "\n"))
	}
	fmt.Fprintf(&text, "\n[all:vars]\nansible_user=%s\nansible_ssh_common_args=%s", lab.User, value.Repr(shellwords.Join(l.SSHOptions())))
	return text.String()
}
