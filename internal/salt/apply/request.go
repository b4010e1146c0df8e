package apply

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/compile"
	"github.com/slipway-project/slipway/internal/salt/params"
	"github.com/slipway-project/slipway/internal/value"
)

// request is one call of a state.* function.
type request struct {
	*runtime
	compile.Request
	minion salt.Minion
	// args are all the arguments by name, but for the stateArgs of state.single.
	args, stateArgs *value.Dict
	hasNoTop        bool
}

// sharedKeywords are those that every function takes. Those after "whitelist" have nothing to do here.
const sharedKeywords = "test mock exclude queue pillar saltenv pillarenv concurrent terse whitelist state_events sync_mods"

func newRequest(rt *runtime, minion salt.Minion, call salt.Call, signature string) (*request, error) {
	r := &request{runtime: rt, minion: minion, args: &value.Dict{}}
	names := strings.Fields(signature)
	given, targets := make([]value.Value, len(names)), []any{}
	for i := range given {
		targets = append(targets, &given[i])
	}
	if err := params.Bind(call.Function, call.Args, call.Keywords, signature+" **", append(targets, &r.stateArgs)...); err != nil {
		return nil, err
	}
	shared, isSingle := strings.Fields(sharedKeywords), call.Function == "state.single"
	for _, key := range r.stateArgs.Names() {
		if slices.Contains(shared, key) && (!isSingle || key != "exclude" && key != "mock") {
			v, _ := r.stateArgs.Delete(key)
			r.args.Set(key, v)
		} else if !isSingle || slices.Contains([]string{"localconfig", "mock", "pillar_enc"}, key) {
			// Salt passes over a keyword that it does not know, so that a misspelt test=True changes the host.
			return nil, diag.Errorf(diag.Pos{}, "%s does not support %s=", call.Function, key).Suggesting(key, shared)
		}
	}
	for i, name := range names {
		if given[i] != nil || !strings.HasSuffix(name, "?") {
			r.args.Set(strings.TrimSuffix(name, "?"), given[i])
		}
	}
	return r, r.interpret(call.Function)
}

func (r *request) interpret(function string) error {
	invalid := func(format string, args ...any) error { return value.Errorf("SaltInvocationError", format, args...) }
	if mods, given := r.args.Find("mods"); value.Truthy(mods) {
		r.SLS = words(mods)
	} else if given && function != "state.apply" && function != "state.test" {
		return invalid("%s needs the name of an sls", function)
	}
	if top, given := r.args.Find("topfn"); given {
		if r.Top = strings.TrimPrefix(value.Str(top), "salt://"); !filepath.IsLocal(r.Top) {
			return invalid("the top file '%s' must be within the roots", r.Top)
		}
	}
	if data, given := r.args.Find("data"); given {
		if r.Data, _ = data.(*value.Dict); r.Data == nil {
			return invalid("High data must be formatted as a dictionary")
		}
	}
	if exclude := r.args.Get("exclude"); value.Truthy(exclude) {
		var isList bool
		if r.Exclude, isList = value.AsSlice(exclude); !isList {
			r.Exclude = value.StringList(words(exclude)).Items
		}
	}
	if env := r.option("saltenv", "saltenv"); env != nil {
		r.Env = value.Str(env)
	}
	if env := r.args.Get("pillarenv"); env != nil && value.Str(env) != r.minion.Options().GetString("pillarenv") {
		r.minion = r.minion.(salt.Adjustable).WithOptions(value.DictOf("pillarenv", value.Str(env)))
	}
	if more, isDict := r.args.Get("pillar").(*value.Dict); isDict {
		r.minion = r.minion.WithPillar(more)
	} else if r.args.Get("pillar") != nil {
		return invalid("Pillar data must be formatted as a dictionary, unless pillar_enc is specified.")
	}
	r.show(r.option("test", "test"))
	return nil
}

// show lets templates and functions see in opts what the call has chosen.
func (r *request) show(test value.Value) {
	chosen := value.DictOf("test", value.Truthy(test))
	if r.Env != "" {
		chosen.Set("saltenv", r.Env)
	} else if r.SLS != nil {
		chosen.Set("saltenv", salt.BaseEnv)
	}
	r.minion = r.minion.(salt.Adjustable).WithOptions(chosen)
}

// option returns an argument, or else a setting of the minion.
func (r *request) option(argument, setting string) value.Value {
	if given := r.args.Get(argument); given != nil {
		return given
	}
	return r.minion.Options().Get(setting)
}

// words reads a list, or text with commas.
func words(v value.Value) (all []string) {
	if items, isList := value.AsSlice(v); isList {
		for _, item := range items {
			all = append(all, value.Str(item))
		}
	} else if v != nil {
		for word := range strings.SplitSeq(value.Str(v), ",") {
			all = append(all, strings.TrimSpace(word))
		}
	}
	return all
}

// refuseHostSettings refuses the unsupported settings that Salt also takes from a host's grains and pillar.
func refuseHostSettings(sources ...*value.Dict) error {
	for _, source := range sources {
		for _, key := range []string{"cmd_blacklist_glob", "cmd_whitelist_glob", "hosts.file"} {
			if v := source.Get(key); value.Truthy(v) && v != "/etc/hosts" {
				return fmt.Errorf("the setting '%s', in the host's grains or pillar, is not supported", key)
			}
		}
	}
	return nil
}

// runOptions heeds the host's own wishes too: "test: True" among its grains or pillar, and state.disable.
func (r *request) runOptions(ctx context.Context) (options Options, err error) {
	grains, err := r.minion.Grains(ctx)
	if err != nil {
		return options, err
	}
	pillar, err := r.minion.Pillar(ctx)
	if err != nil {
		return options, err
	}
	wish, found := grains.Find("test")
	if !found {
		wish = pillar.Get("test")
	}
	options.Test = value.Truthy(r.option("test", "test")) || (r.args.Get("test") == nil && wish == true)
	options.Mock = value.Truthy(r.args.Get("mock"))
	options.FailHard = value.Truthy(r.minion.Options().Get("failhard"))
	options.Custom = r.renderer.Custom(r.minion.Files())
	if err := refuseHostSettings(grains, pillar); err != nil {
		return options, notCompiled(err)
	}
	options.Disabled = words(grains.Get("state_runs_disabled"))
	r.show(options.Test)
	names := r.SLS
	if names == nil && r.Data == nil && !r.args.Has("fun") {
		names = []string{"highstate"}
	}
	for _, name := range names {
		if slices.ContainsFunc(options.Disabled, func(entry string) bool {
			prefix, isFamily := strings.CutSuffix(entry, ".*")
			return entry == name || (isFamily && strings.HasPrefix(name, prefix+"."))
		}) {
			return options, notCompiled(fmt.Errorf(`The state file "%s" is currently disabled by the grain state_runs_disabled.`, name))
		}
	}
	return options, nil
}
