package cli

import (
	"context"
	"fmt"
	"io"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/slipway-project/slipway/internal/cluster"
	"github.com/slipway-project/slipway/internal/diag"
)

func clusterScale(a *app) *cobra.Command {
	c := newClusterSubcommand(a, "scale POOL N", "Set how many nodes a pool has, and wait for them", "  slipway cluster scale compute 4",
		cobra.ExactArgs(2))
	return c.changing(func(ctx context.Context, session *cluster.Session, args []string) error {
		count, err := strconv.Atoi(args[1])
		if err != nil {
			return usageError{fmt.Errorf("%q is not a number of nodes", args[1])}
		}
		return session.Scale(ctx, args[0], count)
	})
}

func clusterUserData(a *app) *cobra.Command {
	c := newClusterSubcommand(a, "user-data POOL", "Print the cloud-config that joins a machine to a pool; it holds the pool's token",
		"  (umask 077; slipway cluster user-data compute >user-data)", cobra.ExactArgs(1))
	return c.onHosts(func(ctx context.Context, session *cluster.Session, args []string) error {
		text, err := session.UserData(ctx, args[0])
		if err == nil {
			_, err = io.WriteString(c.Out, diag.Printable(text)) // not by way of Say, which also writes to the log file
		}
		return err
	})
}
