package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/ansible/explain"
	"github.com/slipway-project/slipway/internal/inventory"
	"github.com/slipway-project/slipway/internal/inventory/changes"
	"github.com/slipway-project/slipway/internal/origin"
	"github.com/slipway-project/slipway/internal/reclass"
)

// isDiff tells "inventory diff OLD NEW" from the graph of a group that is called diff.
func (a *app) isDiff(args []string) bool { return a.tool == "" && len(args) == 3 && args[0] == "diff" }

func (a *app) inventoryDiff(ctx context.Context, settings *config.Config, f *inventoryFlags, before, after string) error {
	unnamed := false
	if len(f.sources) == 0 && (isRevision(before) || isRevision(after)) && !reclass.IsModel(".") {
		f.sources, unnamed = configuredHere(settings), true
	}
	var sides [2][]changes.Host
	for i, name := range []string{before, after} {
		var err error
		if sides[i], err = a.inventoryAt(ctx, settings, f, name, unnamed); err != nil {
			return fmt.Errorf("in %s: %w", name, err)
		}
	}
	text, differs := changes.Report(sides[0], sides[1])
	if a.Say(text); differs && f.exitCode {
		return exit{code: exitDiffers}
	}
	return nil
}

func isRevision(name string) bool {
	_, err := os.Stat(name)
	return err != nil
}

// configuredHere returns the inventory that the settings name, if all of it is within the working folder.
func configuredHere(settings *config.Config) (sources []string) {
	for _, source := range settings.List("DEFAULT_HOST_LIST") {
		if source = shortPath(source); !filepath.IsLocal(source) {
			return nil
		}
		sources = append(sources, source)
	}
	return sources
}

// inventoryAt reads a folder or a file, or else a git revision. Each -i is a path within that.
// unnamed says that the user has not pointed at any inventory.
func (a *app) inventoryAt(ctx context.Context, settings *config.Config, f *inventoryFlags, version string, unnamed bool) (hosts []changes.Host, err error) {
	root := version
	if isRevision(version) {
		scratch, err := os.MkdirTemp("", "slipway-diff-")
		if err != nil {
			return nil, err
		}
		defer os.RemoveAll(scratch)
		if root, err = changes.CheckOut(ctx, version, scratch); err != nil {
			return nil, err
		}
	}
	side := f.projectFlags
	side.sources, side.ledger = nil, origin.NewLedger()
	for _, source := range f.sources {
		if source, err = changes.Inside(root, source); err != nil {
			return nil, err
		}
		side.sources = append(side.sources, source)
	}
	if side.sources == nil {
		side.sources = []string{filepath.Clean(root)}
		if unnamed && !reclass.IsModel(root) {
			if err := changes.RefusePrograms(root); err != nil {
				return nil, err
			}
		}
	}
	p, err := a.openProject(ctx, settings, &side)
	if err != nil {
		return nil, err
	}
	names, err := p.Select([]string{inventory.All})
	for _, name := range names {
		e, host := &explain.Explainer{Project: p}, changes.Host{Name: name}
		p.Vars.WithInventory(false, func(inv *inventory.Inventory) {
			e.Host = inv.Host(name)
			for _, group := range e.Host.Groups() {
				host.Groups = append(host.Groups, group.Name)
			}
		})
		if host.Vars, host.Secret, err = e.Written(f.showSecrets); err != nil {
			return nil, err
		}
		slices.SortFunc(host.Groups, strings.Compare)
		hosts = append(hosts, host)
	}
	return hosts, err
}
