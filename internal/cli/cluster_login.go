package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/slipway-project/slipway/internal/cluster"
)

func clusterKubeconfig(a *app) *cobra.Command {
	c := newClusterSubcommand(a, "kubeconfig [FILE]", "Write the administrator's login, or a person's, to a private file",
		"  slipway cluster kubeconfig ~/.kube/production\n  slipway cluster kubeconfig --user ada --group developers --ttl 30d",
		cobra.MaximumNArgs(1))
	var who cluster.Person
	flags := c.Flags()
	flags.StringVar(&who.Name, "user", "", "make a login for this `name`, which has only the rights that are bound to it; this needs --ttl")
	flags.StringArrayVar(&who.Groups, "group", nil, "put that user in this group; it may be repeated")
	lifetime := flags.String("ttl", "", "how long that login lasts, such as 8h or 30d")
	c.borrowAs("user", "ssh-user")
	c.PreRunE = func(_ *cobra.Command, args []string) (err error) {
		switch {
		case optional(args) == "-":
			return usageError{errors.New("a kubeconfig holds a key, and is never printed; name a file")}
		case !flags.Changed("user") && !flags.Changed("group") && !flags.Changed("ttl"):
			return nil
		case !flags.Changed("user") || !flags.Changed("ttl"):
			return usageError{errors.New("a person's login needs both --user and --ttl; the user for SSH is -u")}
		}
		if who.Lifetime, err = parseLifetime(*lifetime); err != nil {
			return usageError{err}
		}
		return who.Check()
	}
	return c.onHosts(func(ctx context.Context, session *cluster.Session, args []string) error {
		if who.Name != "" {
			return session.Login(ctx, who, optional(args))
		}
		return session.Kubeconfig(ctx, optional(args))
	})
}

// parseLifetime adds days to Go's units.
func parseLifetime(text string) (time.Duration, error) {
	if days, err := strconv.ParseUint(strings.TrimSuffix(text, "d"), 10, 16); err == nil && strings.HasSuffix(text, "d") {
		return time.Duration(days) * 24 * time.Hour, nil
	}
	lifetime, err := time.ParseDuration(text)
	if err != nil {
		return 0, fmt.Errorf("--ttl takes a time such as 90m, 8h or 30d, not %q", text)
	}
	return lifetime, nil
}
