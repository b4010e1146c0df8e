package cli

import (
	"context"
	"fmt"
	"os"

	playbooks "github.com/slipway-project/slipway/internal/ansible/analysis"
	"github.com/slipway-project/slipway/internal/ansible/project"
	"github.com/slipway-project/slipway/internal/ansible/reach"
	"github.com/slipway-project/slipway/internal/check"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/inventory"
	states "github.com/slipway-project/slipway/internal/salt/analysis"
	"github.com/slipway-project/slipway/internal/salt/master"
	"github.com/slipway-project/slipway/internal/steps"
)

// checkEach hands each file to its language's check.
func (f *checkFlags) checkEach(ctx context.Context, p *project.Project, byLanguage map[string][]string, report *check.Report) error {
	salt, err := f.statesChecker(p, byLanguage, report)
	if err != nil {
		return err
	}
	if err := f.checkPlans(ctx, p, byLanguage["steps"], salt, report); err != nil {
		return err
	}
	for _, path := range byLanguage["states"] {
		if err := salt.Path(ctx, path); err != nil {
			return err
		}
	}
	if salt != nil {
		salt.Finish()
	}
	if len(byLanguage["playbook"]) == 0 {
		return ctx.Err()
	}
	return playbooks.Playbooks(ctx, p, byLanguage["playbook"], report)
}

// statesChecker returns nil if there are no states.
func (f *checkFlags) statesChecker(p *project.Project, byLanguage map[string][]string, report *check.Report) (*states.Checker, error) {
	roots, hasAllRoots := f.salt, true
	for _, path := range byLanguage["states"] {
		if _, err := os.Stat(path); err != nil {
			return nil, fmt.Errorf("%s does not exist", path)
		} else if _, isKnown := states.Below(roots.states, path); !isKnown {
			root, isSure := states.RootOf(path)
			roots.states, hasAllRoots = append(roots.states, root), hasAllRoots && (isSure || f.salt.states != nil)
		}
	}
	var settings master.Settings
	if err := roots.applyTo(&settings); err != nil || roots.states == nil {
		return nil, err
	}
	hosts, err := master.HostsOf(&reach.Inventory{Project: p})
	return states.New(hosts, settings, hasAllRoots, report), err
}

func (f *checkFlags) checkPlans(ctx context.Context, p *project.Project, paths []string, salt *states.Checker, report *check.Report) (err error) {
	checker := steps.Checker{Report: report}
	if f.config != "" {
		if checker.Config, err = steps.LoadConfig(f.config); err != nil {
			return err
		}
	}
	p.Vars.WithInventory(false, func(inv *inventory.Inventory) {
		for _, host := range inv.Hosts {
			checker.Nodes = append(checker.Nodes, host.Name)
		}
	})
	if f.salt.states != nil {
		checker.Salt = func(argv []string, node string, pos diag.Pos, isCertain bool) {
			salt.Command(ctx, argv, node, pos, isCertain)
		}
	}
	for _, path := range paths {
		checker.Plan(path)
	}
	return nil
}
