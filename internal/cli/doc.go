package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/ansible/filters"
	"github.com/slipway-project/slipway/internal/ansible/lookup"
	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/ansible/plugins"
	"github.com/slipway-project/slipway/internal/ansible/project"
	"github.com/slipway-project/slipway/internal/ansible/reference"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/value"
)

const listableKinds = "module, lookup, filter, test, become, cache, callback, connection or inventory"

type docFlags struct {
	kind, playbookDir             string
	list, json, snippet, markdown bool
}

func newDocCommand(a *app) *cobra.Command {
	var f docFlags
	command := &cobra.Command{
		Use:     "doc [MODULE...]",
		Short:   "Describe modules, and list what else is built in",
		Example: "  slipway doc lineinfile\n  slipway doc -t filter -l",
	}
	flags := command.Flags()
	flags.StringVarP(&f.kind, "type", "t", "module", "what to list: "+listableKinds)
	flags.StringVar(&f.playbookDir, "playbook-dir", "", "also see the modules and collections beside a playbook in this folder")
	flags.BoolVarP(&f.list, "list", "l", false, "list the names")
	flags.BoolVarP(&f.json, "json", "j", false, "write JSON")
	flags.BoolVarP(&f.snippet, "snippet", "s", false, "show a task to start from")
	flags.BoolVar(&f.markdown, "markdown", false, "write the reference page of all modules")
	return a.ansibleCommand(command, func(ctx context.Context, settings *config.Config, args []string) error {
		catalog := a.pythonRuntime(ctx, settings).Catalog
		if f.playbookDir != "" {
			catalog.Note(config.ExpandPath(f.playbookDir, ""))
		}
		switch {
		case f.list:
			return a.listPlugins(&f, catalog)
		case f.kind != "module":
			return exit{exitBadOptions, fmt.Errorf("only modules are described; -t %s -l lists the names", f.kind)}
		case f.markdown:
			a.Say(reference.Markdown(moduleSpecs()))
			return nil
		case len(args) == 0:
			return exit{exitBadOptions, errors.New("Missing name(s), incorrect options passed for detailed documentation.")}
		}
		return a.describeModules(&f, catalog, args)
	})
}

func moduleSpecs() (specs []*module.Spec) {
	actions := project.Actions()
	for _, name := range slices.Sorted(maps.Keys(actions)) {
		specs = append(specs, &actions[name].Spec)
	}
	return specs
}

func (a *app) listPlugins(f *docFlags, catalog *plugins.Catalog) error {
	env := jinja.NewEnv()
	filters.Install(env, filters.Options{})
	summaries := &value.Dict{}
	names, known := map[string][]string{
		"module": nil, "lookup": lookup.Names(), "filter": slices.Sorted(maps.Keys(env.Filters)), "test": slices.Sorted(maps.Keys(env.Tests)),
	}[f.kind]
	if slices.Contains(strings.Fields("become cache callback connection inventory"), f.kind) {
		names = catalog.Available(plugins.Kind(f.kind))
	} else if !known {
		return exit{exitBadOptions, fmt.Errorf("--type %s is not supported: it is %s", f.kind, listableKinds)}
	}
	for _, name := range names {
		summaries.Set(name, "")
	}
	if f.kind == "module" {
		for _, spec := range moduleSpecs() {
			summaries.Set(spec.FullName(), spec.Summary)
		}
		installed := catalog.InstalledModules()
		for _, name := range slices.Sorted(maps.Keys(installed)) {
			if !summaries.Has(name) {
				summaries.Set(name, reference.Summary(installed[name]))
			}
		}
	}
	if f.json {
		a.Say(pyjson.Show(summaries, 4))
		return nil
	}
	for _, name := range summaries.Names() {
		a.Say(strings.TrimSpace(fmt.Sprintf("%-38s %s", name, summaries.GetString(name))))
	}
	return nil
}

// findSpec describes the module that a play would run under that name.
func findSpec(loader *playbook.Loader, name string) (*module.Spec, error) {
	m, err := loader.ResolveModule(name, nil)
	switch {
	case err != nil:
		known := slices.Collect(maps.Keys(loader.Actions))
		return nil, diag.Errorf(diag.Pos{}, "the module %s was not found", name).Suggesting(module.ShortName(name), known)
	case m.File != "":
		return reference.Documented(loader.Plugins, m.Name, m.File)
	}
	return &m.Spec, m.Unsupported
}

func (a *app) describeModules(f *docFlags, catalog *plugins.Catalog, names []string) error {
	loader := &playbook.Loader{Config: catalog.Config, Files: catalog.Files, Actions: project.Actions(), Plugins: catalog, Warn: a.Warn}
	described := &value.Dict{}
	for _, name := range names {
		switch spec, err := findSpec(loader, name); {
		case err != nil:
			return err
		case f.json:
			described.Set(name, reference.Data(spec))
		case f.snippet:
			a.Say(reference.Snippet(spec))
		default:
			a.Say(reference.Text(spec))
		}
	}
	if f.json {
		a.Say(pyjson.Show(described, 4))
	}
	return nil
}
