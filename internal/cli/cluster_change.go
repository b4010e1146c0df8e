package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/slipway-project/slipway/internal/cluster"
	"github.com/slipway-project/slipway/internal/ui"
)

const workersUsage = "work only on the control planes, and on the workers that this `pattern` picks"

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
	c.takesYes()
	c.takesLimit(workersUsage)
	return c.changing(func(ctx context.Context, session *cluster.Session, _ []string) error { return session.Up(ctx) })
}

func clusterUpgrade(a *app) *cobra.Command {
	c := newClusterSubcommand(a, "upgrade", "Move the cluster to the version in its file", "  slipway cluster upgrade", cobra.NoArgs)
	c.takesBundle()
	c.borrowFlags("check")
	c.takesYes()
	c.takesLimit(workersUsage)
	backup := c.Flags().String("backup", "", "where to save the backup that comes first (default: in ~/.local/share/slipway/backups)")
	return c.changing(func(ctx context.Context, session *cluster.Session, _ []string) error {
		return session.Upgrade(ctx, *backup)
	})
}

func clusterPatch(a *app) *cobra.Command {
	c := newClusterSubcommand(a, "patch", "Drain each host in turn, update its system, and reboot it if need be",
		"  slipway cluster patch --check\n  slipway cluster patch --limit 'w*'", cobra.NoArgs)
	c.takesBundle()
	c.borrowFlags("check")
	c.takesLimit("patch only the hosts that this `pattern` picks")
	reboots := c.Flags().Bool("reboot", false, "reboot each host even if nothing asks for that")
	return c.changing(func(ctx context.Context, session *cluster.Session, _ []string) error {
		return session.Patch(ctx, *reboots)
	})
}

func clusterSecrets(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "secrets COMMAND", Short: "Look after the key that Secrets are encrypted with", Example: "  slipway cluster secrets rotate",
		Args: checked(cobra.NoArgs), RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	c := newClusterSubcommand(a, "rotate", "Run 'up', and encrypt every Secret with a new key", "  slipway cluster secrets rotate",
		cobra.NoArgs)
	c.takesBundle()
	c.takesYes()
	c.takesLimit(workersUsage)
	command.AddCommand(c.changing(func(ctx context.Context, session *cluster.Session, _ []string) error { return session.RotateKeys(ctx) }))
	return command
}

func clusterBackup(a *app) *cobra.Command {
	c := newClusterSubcommand(a, "backup [FILE]", "Save etcd's data and the cluster's keys to an encrypted file",
		"  slipway cluster backup monday.backup", cobra.MaximumNArgs(1))
	return c.onHosts(func(ctx context.Context, session *cluster.Session, args []string) error {
		return session.Backup(ctx, optional(args))
	})
}

func clusterRestore(a *app) *cobra.Command {
	c := newClusterSubcommand(a, "restore FILE", "Build the cluster again from a backup", "  slipway cluster restore monday.backup",
		cobra.ExactArgs(1))
	c.takesBundle()
	key := c.Flags().String("key", "", "the `file` of the age key that opens the backup (default: those in ~/.config/slipway/backup-keys)")
	mayDestroy := c.takesDestroyData()
	return c.changing(func(ctx context.Context, session *cluster.Session, args []string) error {
		return session.Restore(ctx, args[0], *key, *mayDestroy)
	})
}

func clusterReset(a *app) *cobra.Command {
	c := newClusterSubcommand(a, "reset [HOST...]", "Destroy the cluster, or clear some hosts so that they can join anew",
		"  slipway cluster reset --destroy-data\n  slipway cluster reset node2 --destroy-data", cobra.ArbitraryArgs)
	c.takesLimit("destroy the cluster without the hosts that this `pattern` leaves out, which must be down")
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
