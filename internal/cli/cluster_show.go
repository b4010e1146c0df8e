package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/slipway-project/slipway/internal/cluster"
	"github.com/slipway-project/slipway/internal/ui"
)

// showing is onHosts for a command that prints some of the status, as JSON or as text.
func (c *clusterCommand) showing(part func(*cluster.Status) (data any, isWell bool), show func(*cluster.Status)) *cobra.Command {
	asJSON := c.Flags().Bool("json", false, "print JSON")
	return c.onHosts(func(ctx context.Context, session *cluster.Session, _ []string) error {
		status, err := session.Status(ctx)
		if err != nil {
			return err
		}
		data, isWell := part(status)
		if *asJSON {
			text, err := json.MarshalIndent(data, "", "  ")
			if err != nil {
				return err
			}
			c.Say(string(text))
		} else {
			show(status)
		}
		if !isWell {
			return exit{code: exitDiffers}
		}
		return nil
	})
}

func clusterStatus(a *app) *cobra.Command {
	c := newClusterSubcommand(a, "status", "Show the nodes and etcd; exit 2 if anything is wrong", "  slipway cluster status --json",
		cobra.NoArgs)
	return c.showing(func(status *cluster.Status) (any, bool) { return status, status.Healthy }, func(status *cluster.Status) {
		heading := status.Name + " at " + status.Endpoint
		if status.Holder != "" {
			heading += ", held by " + status.Holder
		}
		c.Say(heading + "\n")
		rows := [][]string{{"NODE", "ROLE", "ADDRESS", "VERSION", "STATE", "ETCD"}}
		for _, node := range status.Nodes {
			if node.Cordoned {
				node.State += ",Cordoned"
			}
			if node.Pool != "" {
				node.Role = "pool " + node.Pool
			}
			rows = append(rows, []string{node.Name, node.Role, cmp.Or(node.Address, "-"), cmp.Or(node.Version, "-"), node.State,
				cmp.Or(node.Etcd, "-")})
		}
		c.Table(rows)
		if c.Say(""); status.Healthy {
			c.Console.Print(ui.Green, "The cluster is healthy.")
		}
		for _, problem := range status.Problems {
			c.Console.Print(ui.Red, "problem: "+problem)
		}
	})
}

func clusterCerts(a *app) *cobra.Command {
	c := newClusterSubcommand(a, "certs", "Show when certificates expire; exit 2 if any does within 30 days",
		"  slipway cluster certs\n  slipway cluster certs renew", cobra.NoArgs)
	renew := newClusterSubcommand(a, "renew", "Renew the control planes' certificates, and restart them in turn",
		"  slipway cluster certs renew", cobra.NoArgs)
	c.AddCommand(renew.changing(func(ctx context.Context, session *cluster.Session, _ []string) error { return session.Renew(ctx) }))
	return c.showing(func(status *cluster.Status) (any, bool) {
		for _, node := range status.Nodes {
			isOwn := func(c cluster.Certificate) bool { return c.Host == node.Name }
			if node.Role != "unlisted" && !slices.ContainsFunc(status.Certificates, isOwn) {
				c.Warn("No certificate could be read on " + node.Name)
			}
		}
		return status.Certificates, !slices.ContainsFunc(status.Certificates, cluster.Certificate.EndsSoon)
	}, func(status *cluster.Status) {
		rows := [][]string{{"HOST", "FILE", "EXPIRES", "DAYS LEFT"}}
		for _, certificate := range status.Certificates {
			days := int(time.Until(certificate.Expires).Hours() / 24)
			rows = append(rows, []string{certificate.Host, certificate.File, certificate.Expires.Format(time.DateOnly), fmt.Sprint(days)})
		}
		c.Table(rows)
	})
}
