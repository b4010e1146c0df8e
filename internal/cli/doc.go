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
	"github.com/slipway-project/slipway/internal/ansible/project"
	"github.com/slipway-project/slipway/internal/ansible/reference"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/value"
)

type docFlags struct {
	kind                          string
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
	flags.StringVarP(&f.kind, "type", "t", "module", "what to list: module, lookup, filter or test")
	flags.BoolVarP(&f.list, "list", "l", false, "list the names")
	flags.BoolVarP(&f.json, "json", "j", false, "write JSON")
	flags.BoolVarP(&f.snippet, "snippet", "s", false, "show a task to start from")
	flags.BoolVar(&f.markdown, "markdown", false, "write the reference page of all modules")
	return a.ansibleCommand(command, func(_ context.Context, _ *config.Config, args []string) error {
		switch {
		case f.list:
			return a.listPlugins(&f)
		case f.kind != "module":
			return exit{exitBadOptions, fmt.Errorf("only modules are described; -t %s -l lists the names", f.kind)}
		case f.markdown:
			a.Say(reference.Markdown(moduleSpecs()))
			return nil
		case len(args) == 0:
			return exit{exitBadOptions, errors.New("Missing name(s), incorrect options passed for detailed documentation.")}
		}
		return a.describeModules(&f, args)
	})
}

func moduleSpecs() (specs []*module.Spec) {
	actions := project.Actions()
	for _, name := range slices.Sorted(maps.Keys(actions)) {
		specs = append(specs, &actions[name].Spec)
	}
	return specs
}

func (a *app) listPlugins(f *docFlags) error {
	env := jinja.NewEnv()
	filters.Install(env, filters.Options{})
	summaries := &value.Dict{}
	names, known := map[string][]string{
		"module": nil, "lookup": lookup.Names(), "filter": slices.Sorted(maps.Keys(env.Filters)), "test": slices.Sorted(maps.Keys(env.Tests)),
	}[f.kind]
	if !known {
		return exit{exitBadOptions, fmt.Errorf("--type %s is not supported: it is module, lookup, filter or test", f.kind)}
	}
	for _, name := range names {
		summaries.Set(name, "")
	}
	if f.kind == "module" {
		for _, spec := range moduleSpecs() {
			summaries.Set(spec.FullName(), spec.Summary)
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

func (a *app) describeModules(f *docFlags, names []string) error {
	actions, described := project.Actions(), &value.Dict{}
	for _, name := range names {
		short := module.ShortName(name)
		switch action := actions[short]; {
		case action == nil:
			return diag.Errorf(diag.Pos{}, "the module %s was not found", name).Suggesting(short, slices.Collect(maps.Keys(actions)))
		case f.json:
			described.Set(name, reference.Data(&action.Spec))
		case f.snippet:
			a.Say(reference.Snippet(&action.Spec))
		default:
			a.Say(reference.Text(&action.Spec))
		}
	}
	if f.json {
		a.Say(pyjson.Show(described, 4))
	}
	return nil
}
