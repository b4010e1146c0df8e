package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/slipway-project/slipway/internal/atomicfile"
	"github.com/slipway-project/slipway/internal/cluster"
	"github.com/slipway-project/slipway/internal/cluster/blueprint"
	"github.com/slipway-project/slipway/internal/cluster/spec"
	"github.com/slipway-project/slipway/internal/cluster/supply"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/lab"
)

func clusterInit(a *app) *cobra.Command {
	c := newClusterSubcommand(a, "init [NAME]", "Write a cluster's file to fill in, and its schema for editors",
		"  slipway cluster init production\n  slipway cluster init --lab", cobra.MaximumNArgs(1))
	c.takesFile()
	c.borrowFlags("lab")
	c.Flags().Lookup("lab").Usage = "fill in the hosts of a lab (--lab=`NAME`)"
	c.RunE = func(_ *cobra.Command, args []string) error {
		l, err := c.openLab()
		if err != nil {
			return err
		}
		apiAddress, machines := spec.SampleMachines()
		text := spec.Starter(cmp.Or(optional(args), "kubernetes"), apiAddress, machines)
		if l != nil {
			text = l.Starter(cmp.Or(optional(args), "lab"))
		}
		if _, err := spec.Parse([]byte(text), ""); err != nil {
			return err
		}
		if _, err := os.Lstat(c.file); err == nil {
			return diag.Errorf(diag.Pos{}, "%s: %w", c.file, fs.ErrExist).WithHint("edit it, or name another with --file")
		}
		if err := atomicfile.Write(filepath.Join(filepath.Dir(c.file), spec.SchemaFile), []byte(spec.Schema), 0o644); err != nil {
			return err
		}
		if err := atomicfile.Write(c.file, []byte(text), 0o644); err != nil {
			return err
		}
		c.Say(fmt.Sprintf("Wrote %s. Check its hosts and the API's address, then run 'slipway cluster up'.", c.file))
		return nil
	}
	return c.Command
}

func clusterEject(a *app) *cobra.Command {
	c := newClusterSubcommand(a, "eject [DIR]", "Write out the blueprint's playbooks, to read or change",
		"  slipway cluster eject blueprint", cobra.MaximumNArgs(1))
	c.RunE = func(_ *cobra.Command, args []string) error {
		dir := cmp.Or(optional(args), "blueprint")
		if err := blueprint.Eject(filepath.Clean(dir)); err != nil {
			return err
		}
		c.Say(fmt.Sprintf("Wrote %s. To run it instead of the built-in one, add this to the cluster's file:\nblueprint: %[1]s", dir))
		return nil
	}
	return c.Command
}

func clusterBundle(a *app) *cobra.Command {
	c := newClusterSubcommand(a, "bundle [FILE]", "Pack the cluster's programs and images for a site with no network",
		"  slipway cluster bundle\n  sudo slipway cluster bundle site.tar --debian-packages", cobra.MaximumNArgs(1))
	c.takesFile()
	var order supply.Order
	c.Flags().StringVar(&order.Architecture, "arch", runtime.GOARCH, "the hosts' architecture: amd64 or arm64")
	c.Flags().StringVar(&order.Packages, "packages", "", "add this `folder` of .deb files and their Packages index")
	wantsDebian := c.Flags().Bool("debian-packages", false, "add the packages for Debian; this needs what a lab needs")
	release := c.Flags().Int("debian", lab.DefaultDebian, "the release that --debian-packages is for: 12 or 13")
	c.RunE = func(command *cobra.Command, args []string) error {
		switch {
		case order.Architecture != "amd64" && order.Architecture != "arm64":
			return usageError{errors.New("--arch takes amd64 or arm64")}
		case *wantsDebian && (order.Packages != "" || order.Architecture != runtime.GOARCH):
			return usageError{errors.New("--debian-packages goes with neither --packages nor another machine's --arch")}
		}
		cache, err := c.cache()
		if err != nil {
			return err
		}
		if order.Spec, err = c.loadSpec(nil); err != nil {
			return err
		}
		if *wantsDebian {
			if order.Packages, err = cluster.DebianPackages(command.Context(), c.labStore(), *release); err != nil {
				return err
			}
		}
		path := cmp.Or(optional(args), order.Spec.Source.Bundle, fmt.Sprintf("kubernetes-%s-%s.tar", order.Spec.Version, order.Architecture))
		if err := cache.Pack(command.Context(), order, path); err != nil {
			return err
		}
		c.Say(fmt.Sprintf("Wrote %s. Use it with --bundle, or as 'source: {bundle: ...}'.", path))
		return nil
	}
	return c.Command
}
