package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/slipway-project/slipway/internal/ansible/reach"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/engine"
	"github.com/slipway-project/slipway/internal/planfile"
	"github.com/slipway-project/slipway/internal/record"
	"github.com/slipway-project/slipway/internal/ui"
	"github.com/slipway-project/slipway/internal/value"
)

// This file keeps a plan, and carries one out.

func (p *planCommand) noteInventory(_ context.Context, inv *reach.Inventory) (err error) {
	p.variables, err = variablesOf(inv)
	read := slices.Concat(p.salt.states, p.salt.pillar, []string{p.config.File, p.stepsFlags.config}, p.arguments)
	for _, dir := range p.pluginDirs(p.config) {
		for _, part := range []string{"group_vars", "host_vars", "library", "module_utils", "filter_plugins", "test_plugins", "lookup_plugins"} {
			read = append(read, filepath.Join(dir, part))
		}
	}
	for _, path := range read {
		if path != "" && !isStatesArgument(path) {
			p.basis.NoteFile(path)
		}
	}
	return err
}

// variablesOf returns a fingerprint of each host's groups and variables, wherever the inventory has them from.
func variablesOf(inv *reach.Inventory) (map[string]string, error) {
	digests := map[string]string{}
	for _, host := range inv.AllHosts() {
		variables, err := inv.Vars.InventoryVars(host.Name, inv.PlayDir)
		if err != nil {
			return nil, err
		}
		groups, _, err := inv.Var(host.Name, "group_names")
		if err != nil {
			return nil, err
		}
		digests[host.Name] = engine.Digest(value.Repr(variables), groups, value.Repr(inv.Vars.Extra))
	}
	return digests, nil
}

func (p *planCommand) save(language string, flags *pflag.FlagSet, args []string) error {
	store, err := record.UserStore()
	if err != nil {
		return err
	}
	run, _, _ := Commands().Find([]string{language}) // each language has its command
	plan := &planfile.Plan{Env: keptEnvironment(), Sources: p.basis.Sources(), Variables: p.variables}
	plan.Args = slices.Concat([]string{"slipway", language}, p.flagsFor(run.Flags(), flags))
	if language == inStates {
		plan.Args = append(plan.Args, statesCall("state.apply", args)...)
	} else {
		plan.Args = slices.Concat(plan.Args, []string{"--"}, args)
	}
	plan.Dir, _ = os.Getwd() // without one, applying says that the folder is gone
	for _, f := range p.forecasts {
		if f.Reads != nil {
			plan.Hosts = append(plan.Hosts, planfile.Host{Name: f.Host, Route: f.Route, Reads: f.Reads})
		}
	}
	if err := plan.Write(store, p.output); err != nil {
		return err
	}
	p.PrintError(ui.Plain, "To carry it out: slipway apply "+p.output)
	return nil
}

// flagsFor returns those of the given flags that the real run takes too.
func (p *planCommand) flagsFor(run, given *pflag.FlagSet) (words []string) {
	given.Visit(func(flag *pflag.Flag) {
		name := flag.Name
		if name == "timeout" && run.Lookup("connect-timeout") != nil {
			name = "connect-timeout"
		}
		isOwn := slices.Contains([]string{"diff", "verbose", "events", "no-record", "output"}, name)
		if same := run.Lookup(name); isOwn || same == nil || same.Name != name {
			return
		}
		texts := textsOf(flag)
		if name == "lab" {
			texts = []string{p.lab}
		}
		for _, text := range texts {
			words = append(words, "--"+name+"="+text)
		}
	})
	return words
}

func textsOf(flag *pflag.Flag) []string {
	if list, isList := flag.Value.(pflag.SliceValue); isList {
		return list.GetSlice()
	}
	return []string{flag.Value.String()}
}

func newApplyCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "apply FILE",
		Short: "Carry out a plan, unless something that it rested on has changed",
		Long: "Carry out what 'slipway plan -o FILE' has planned. It is an ordinary run, which can be resumed and undone.\n" +
			"Nothing is run if the files, the variables or what the plan read on a host have changed since.",
		Example: "  slipway plan -i hosts.ini site.yml -o site.plan\n  slipway apply site.plan",
		Args:    checked(cobra.ExactArgs(1)),
		RunE:    func(command *cobra.Command, args []string) error { return a.apply(command.Context(), args[0]) },
	}
	command.Flags().StringVar(&a.eventsFile, "events", "", "write what happens to this `FILE`, as JSON Lines")
	return command
}

func (a *app) apply(ctx context.Context, path string) error {
	store, err := record.UserStore()
	if err != nil {
		return err
	}
	plan, err := planfile.Read(store, path)
	if err != nil {
		return err
	}
	events := a.eventsFile
	if events != "" {
		events, _ = filepath.Abs(events) // without a current folder, opening it reports that
	}
	// A setting that the plan did not have would make another run of it.
	for _, pair := range keptEnvironment() {
		name, _, _ := strings.Cut(pair, "=")
		isHarmless := slices.Contains([]string{"SLIPWAY_PLAIN", "SLIPWAY_NO_UNDO", "ANSIBLE_NOCOLOR", "ANSIBLE_FORCE_COLOR"}, name)
		if !isHarmless && !slices.Contains(plan.Env, pair) {
			return outdated([]string{"the environment variable " + name})
		}
	}
	if err := (record.Start{Dir: plan.Dir, Env: plan.Env}).Enter(); err != nil {
		return err
	}
	if changed := plan.ChangedSources(); len(changed) > 0 {
		return outdated(changed)
	}
	a.args = plan.Args
	a.onReach = func(ctx context.Context, inv *reach.Inventory) error { return stillHolds(ctx, plan, *inv) }
	return a.runAgain(ctx, func() { a.eventsFile = events })
}

func stillHolds(ctx context.Context, plan *planfile.Plan, inv reach.Inventory) error {
	now, err := variablesOf(&inv)
	if err != nil {
		return err
	}
	var changed []string
	all := maps.Clone(now)
	maps.Copy(all, plan.Variables)
	for _, host := range slices.SortedFunc(maps.Keys(all), ui.CompareHosts) {
		if now[host] != plan.Variables[host] {
			changed = append(changed, "the variables or groups of "+host)
		}
	}
	if changed != nil {
		return outdated(changed)
	}
	inv.WantsRoot = true
	failures, differences := make([]error, len(plan.Hosts)), make([][]string, len(plan.Hosts))
	var asking sync.WaitGroup
	slots := make(chan struct{}, inv.Forks())
	for i, host := range plan.Hosts {
		slots <- struct{}{}
		asking.Go(func() {
			defer func() { <-slots }()
			root, err := engine.Restore(host.Route, inv.RouteTo)
			if err == nil {
				differences[i], err = inv.Hosts.ChangedSince(ctx, root, host.Reads)
			}
			failures[i] = err
		})
	}
	asking.Wait()
	for i, names := range differences {
		for _, name := range names {
			changed = append(changed, plan.Hosts[i].Name+": "+oneLine(name))
		}
	}
	if changed != nil {
		return outdated(changed)
	}
	if err := errors.Join(failures...); err != nil {
		return exit{exitUnreachable, fmt.Errorf("cannot tell whether the plan still holds, and nothing was run: %w", err)}
	}
	return nil
}

func outdated(changed []string) error {
	const named = 10
	if more := len(changed) - named; more > 0 {
		changed = append(changed[:named], fmt.Sprint("and ", more, " more"))
	}
	return diag.Errorf(diag.Pos{}, "the plan no longer holds, and nothing was run. These have changed since:\n  %s", strings.Join(changed, "\n  ")).
		WithHint("make the plan again")
}
