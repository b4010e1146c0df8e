package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/ansible/explain"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/ansible/project"
	"github.com/slipway-project/slipway/internal/ansible/run"
	"github.com/slipway-project/slipway/internal/ansible/vars"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/inventory"
	"github.com/slipway-project/slipway/internal/inventory/target"
	"github.com/slipway-project/slipway/internal/origin"
	"github.com/slipway-project/slipway/internal/value"
)

type explainFlags struct {
	projectFlags
	playbook    string
	showSecrets bool
}

func newExplainCommand(a *app) *cobra.Command {
	var f explainFlags
	command := &cobra.Command{
		Use:   "explain HOST KEY [PLAYBOOK]",
		Short: "Show a host's variable, and how it came about",
		Example: "  slipway explain -i model cmp01.example.org kubernetes:pool:kubelet:address\n" +
			"  slipway explain -i hosts.ini node1 kube_version cluster.yml",
		Args: checked(cobra.RangeArgs(2, 3)),
	}
	f.register(command.Flags())
	command.Flags().StringVar(&f.playbook, "playbook", "", "also take in this playbook's plays, roles and tasks, as PLAYBOOK does")
	command.Flags().BoolVar(&f.showSecrets, "show-secrets", false, "show what comes from a vault")
	return a.ansibleCommand(command, func(ctx context.Context, settings *config.Config, args []string) error {
		if len(args) == 3 {
			f.playbook = args[2]
		}
		return a.explain(ctx, settings, &f, args[0], args[1])
	})
}

func (a *app) explain(ctx context.Context, settings *config.Config, f *explainFlags, host, key string) error {
	f.ledger, f.playbooks = origin.NewLedger(), []string{f.playbook}
	p, err := a.openProject(ctx, settings, &f.projectFlags)
	if err != nil {
		return err
	}
	e := &explain.Explainer{Project: p}
	p.Vars.WithInventory(false, func(inv *inventory.Inventory) {
		if e.Host = inv.Host(host); e.Host == nil {
			err = diag.Errorf(diag.Pos{}, "the inventory has no host '%s'", host).Suggesting(host, inventory.Names(inv.Hosts))
		}
	})
	if err != nil {
		return err
	}
	style := origin.Style{ShowSecrets: f.showSecrets, Path: shortPath}
	if f.playbook != "" {
		return a.explainInPlays(e, style, f.playbook, key)
	}
	view, err := p.Vars.HostView(host, settings.String("PLAYBOOK_DIR"))
	if err != nil {
		return err
	}
	trace := e.Trace(view, key)
	if trace.Problem != "" && trace.Steps == nil {
		return notSet(e, view, key)
	}
	if a.Say(strings.TrimSuffix(style.Format(trace), "\n")); trace.Problem != "" {
		return exit{code: exitError}
	}
	return nil
}

func (a *app) explainInPlays(e *explain.Explainer, style origin.Style, path, key string) error {
	book, err := e.Loader.Load(path)
	if err != nil {
		return unloadable(err)
	}
	planner := &run.Runner{Project: e.Project}
	plays := slices.DeleteFunc(slices.Clone(book.Plays), func(play *playbook.Play) bool {
		plan, err := planner.Plan(play)
		// A play whose hosts are not known yet may be this one's.
		return errors.Is(err, project.ErrNoMatch) || (err == nil && !slices.Contains(plan.Hosts, e.Host.Name))
	})
	accounts, later, err := e.InPlays(plays, key)
	if err != nil {
		return err
	} else if accounts == nil {
		return diag.Errorf(diag.Pos{File: path}, "no task of the playbook runs on %s", e.Host.Name).
			WithHint("leave the playbook out to see what the inventory gives it")
	}
	isSet := later != nil
	for _, account := range accounts {
		isSet = isSet || account.Trace.Problem == ""
		a.Say(fmt.Sprintf("In %s:\n%s", account.Where(shortPath), style.Format(account.Trace)))
	}
	if later != nil {
		a.Say(strings.TrimSuffix(style.Format(&origin.Trace{Key: key, Problem: "a task may change it as the play runs", Steps: later}), "\n"))
	}
	if !isSet {
		return exit{code: exitError}
	}
	return nil
}

// notSet names the first part of key that is missing, and the nearest one that is not.
func notSet(e *explain.Explainer, view *vars.View, key string) error {
	path, known := e.Path(view, key), view.Names()
	at, _, _ := e.Engine.Scope(view).Var(path[0]) // it has no steps, so nothing to render
	missing := path[0]
	for _, next := range path[1:] {
		dict, isDict := at.(*value.Dict)
		if !isDict {
			break
		}
		missing, known = next, dict.Names()
		at, _, _ = target.Traverse(dict, []string{next})
	}
	return diag.Errorf(diag.Pos{}, "nothing sets '%s' for %s", key, e.Host.Name).
		WithHint("name a playbook after the key to take in its plays and roles").Suggesting(missing, known)
}

// shortPath spells a path from the working folder, if it is under that.
func shortPath(path string) string {
	here, _ := os.Getwd() // without one, the path stays as it is
	if relative, err := filepath.Rel(here, path); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return path
}
