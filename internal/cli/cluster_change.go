package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/slipway-project/slipway/internal/cluster"
	"github.com/slipway-project/slipway/internal/ui"
)

// changing is onHosts for a command that changes them. It ends with a summary.
func (c *clusterCommand) changing(work func(context.Context, *cluster.Session, []string) error) *cobra.Command {
	return c.onHosts(func(ctx context.Context, session *cluster.Session, args []string) error {
		err := work(ctx, session, args)
		if failure, hasCode := errors.AsType[exit](err); hasCode && failure.err == nil && !c.check {
			c.PrintError(ui.Plain, "Run the same command again to go on from here.")
		}
		if err != nil || c.progress == nil {
			return err
		}
		changes, noun := c.progress.Changes+session.Changes, "changes"
		if changes == 1 {
			noun = "change"
		}
		switch {
		case changes == 0:
			c.Say(fmt.Sprintf("Nothing to change (%s).", c.progress.Elapsed()))
		case c.check:
			c.Say(fmt.Sprintf("Would make %d %s.", changes, noun))
		default:
			c.Say(fmt.Sprintf("Made %d %s in %s.", changes, noun, c.progress.Elapsed()))
		}
		return nil
	})
}

func (c *clusterCommand) takesDestroyData() *bool {
	return c.Flags().Bool("destroy-data", false, "agree to lose what the cluster holds now")
}

func clusterUp(a *app) *cobra.Command {
	c := newClusterSubcommand(a, "up", "Bring the hosts to what the cluster's file says",
		"  slipway cluster up --check --diff\n  slipway cluster up\n  sudo slipway cluster up --lab", cobra.NoArgs)
	c.takesBundle()
	c.borrowFlags("check", "diff")
	c.Flags().BoolVarP(&c.yes, "yes", "y", false, "remove the hosts that the file no longer lists, without asking")
	return c.changing(func(ctx context.Context, session *cluster.Session, _ []string) error { return session.Up(ctx) })
}

func clusterUpgrade(a *app) *cobra.Command {
	c := newClusterSubcommand(a, "upgrade", "Move the cluster to the version in its file", "  slipway cluster upgrade", cobra.NoArgs)
	c.takesBundle()
	c.borrowFlags("check")
	c.Flags().BoolVarP(&c.yes, "yes", "y", false, "remove the pools that the file no longer lists, without asking")
	backup := c.Flags().String("backup", "", "where to save the backup that comes first (default: beside the cluster's file)")
	return c.changing(func(ctx context.Context, session *cluster.Session, _ []string) error {
		return session.Upgrade(ctx, *backup)
	})
}

func clusterBackup(a *app) *cobra.Command {
	c := newClusterSubcommand(a, "backup [FILE]", "Save etcd's data and the certificate authorities", "  slipway cluster backup monday.backup", cobra.MaximumNArgs(1))
	return c.onHosts(func(ctx context.Context, session *cluster.Session, args []string) error {
		return session.Backup(ctx, optional(args))
	})
}

func clusterRestore(a *app) *cobra.Command {
	c := newClusterSubcommand(a, "restore FILE", "Build the cluster again from a backup", "  slipway cluster restore monday.backup", cobra.ExactArgs(1))
	c.takesBundle()
	mayDestroy := c.takesDestroyData()
	return c.changing(func(ctx context.Context, session *cluster.Session, args []string) error {
		return session.Restore(ctx, args[0], *mayDestroy)
	})
}

func clusterReset(a *app) *cobra.Command {
	c := newClusterSubcommand(a, "reset [HOST...]", "Destroy the cluster, or clear some hosts so that they can join anew",
		"  slipway cluster reset --destroy-data\n  slipway cluster reset node2 --destroy-data", cobra.ArbitraryArgs)
	mayDestroy := c.takesDestroyData()
	return c.changing(func(ctx context.Context, session *cluster.Session, hosts []string) error {
		return session.Reset(ctx, hosts, *mayDestroy)
	})
}

// optional returns the only argument, or "".
func optional(args []string) string {
	if len(args) == 0 {
		return ""
	}
	return args[0]
}
