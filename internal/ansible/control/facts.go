package control

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/action"
	"github.com/slipway-project/slipway/internal/ansible/failure"
	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/ansible/vars"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// checkName refuses what cannot name a variable.
func checkName(task Task, key value.Value) error {
	release, name := task.Scope().Engine().Release, value.Str(key)
	switch _, isText := value.AsString(key); {
	case playbook.IsIdentifier(release, name):
		return nil
	case !release.Has(rules.NewWording):
		return fmt.Errorf("The variable name '%s' is not valid. Variables must start with a letter or underscore character, "+
			"and contain only letters, numbers and underscores.", name)
	case !isText:
		return failure.Explain("", fmt.Errorf("Invalid variable name '%s' of type '%s'.", name, value.TypeName(key)))
	}
	return failure.Explain("", fmt.Errorf("Invalid variable name '%s'.", name))
}

// warnOfReserved names the new variables that hide a keyword or a function.
func warnOfReserved(task Task, set *value.Dict) {
	for _, name := range set.Names() {
		if warning := playbook.ReservedWarning(task.Scope().Engine().Release, name, task.Definition().Pos); warning != "" {
			task.Warn(warning)
		}
	}
}

func setFact() *action.Action {
	return define(module.Spec{
		Name: "set_fact", Summary: "Set variables for the host, one for each argument", AnyOptions: true,
		Traits:  trait.Computation,
		Options: []module.Option{{Name: "cacheable", Type: module.Bool, Default: false, Doc: "Also keep them as facts, and so in the fact cache."}},
	}, func(_ context.Context, task Task, args *value.Dict) (*value.Dict, error) {
		cacheable, _ := args.Delete("cacheable")
		if args.Len() == 0 {
			return nil, errors.New("No key/value pairs provided, at least one is required for this action to succeed")
		}
		engine, set := task.Scope().Engine(), value.NewDict(args.Len())
		for key, v := range args.All() {
			name := value.Str(key)
			if err := checkName(task, key); err != nil {
				return nil, err
			}
			if text, isText := value.AsString(v); isText && !engine.Native && !engine.Modern && len(text) <= len("false") {
				switch strings.ToLower(text) {
				case "true", "yes":
					v = true
				case "false", "no":
					v = false
				}
				args.Set(key, v)
			}
			engine.NotePlain(v)
			set.Set(name, stored(task, name, v))
		}
		warnOfReserved(task, set)
		task.Effects().SetVars = set
		if keep, _ := module.ToBool(cacheable); keep {
			task.Effects().Facts = args
		}
		return value.DictOf("ansible_facts", args), nil
	})
}

func setStats() *action.Action {
	return define(module.Spec{
		Name: "set_stats", Summary: "Add figures to the end of the run",
		Traits: trait.Computation,
		Options: []module.Option{
			{Name: "data", Type: module.Raw, Required: true, Doc: "The figures, by name."},
			{Name: "per_host", Type: module.Raw, Default: false, Doc: "Keep them for each host rather than for the run."},
			{Name: "aggregate", Type: module.Raw, Default: true, Doc: "Add them to earlier values rather than replace those."},
		},
	}, func(_ context.Context, task Task, args *value.Dict) (*value.Dict, error) {
		if args.GetDict("data") == nil {
			return nil, errors.New("The 'data' option needs to be a dictionary/hash")
		}
		for _, name := range []string{"per_host", "aggregate"} {
			enabled, _ := module.ToBool(args.Get(name)) // anything else is false
			args.Set(name, enabled)
		}
		for _, name := range args.GetDict("data").Names() {
			if err := checkName(task, name); err != nil {
				return nil, err
			}
		}
		task.Effects().Stats = &Stats{args.GetDict("data"), args.Get("per_host") == true, args.Get("aggregate") == true}
		return value.DictOf("changed", false, "ansible_stats", args), nil
	})
}

func gatherFacts() *action.Action {
	return define(module.Spec{
		Name: "gather_facts", Summary: "Run setup, or the modules in facts_modules, with the same options, and note that the host's facts are known", AnyOptions: true,
		Traits: trait.Probe, Async: true,
		Options: []module.Option{{Name: "parallel", Type: module.Bool, Doc: "Has no effect: the modules run one after another."}},
	}, func(ctx context.Context, task Task, args *value.Dict) (*value.Dict, error) {
		args.Delete("parallel")
		task.Effects().Quiet = true
		result, err := task.Call(ctx, &wire.Request{Op: "setup", Args: args})
		if facts := result.GetDict("ansible_facts"); facts != nil {
			facts.Set(vars.GatheredMark, true)
		}
		return result, err
	})
}
