package compile

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/render"
	"github.com/slipway-project/slipway/internal/salt/topfile"
	"github.com/slipway-project/slipway/internal/value"
)

// Top returns the sls names that the top files give a host, by environment, as state.show_top does.
func Top(ctx context.Context, renderer *render.Renderer, minion salt.Minion) (*value.Dict, error) {
	return TopOf(ctx, renderer, minion, Request{})
}

// TopOf is Top for a request's Env and Top.
func TopOf(ctx context.Context, renderer *render.Renderer, minion salt.Minion, request Request) (*value.Dict, error) {
	options, roots := minion.Options(), minion.Files()
	if strategy := options.GetString("top_file_merging_strategy"); strategy != "" && strategy != "merge" {
		return nil, fmt.Errorf("top_file_merging_strategy '%s' is not supported", strategy)
	}
	only := cmp.Or(request.Env, options.GetString("saltenv"))
	envs := render.Environments(roots)
	if holder := cmp.Or(only, options.GetString("state_top_saltenv")); holder != "" {
		envs = []string{holder}
	}
	var rules []topfile.Rule
	for _, env := range envs {
		more, err := topfile.Read(ctx, renderer, minion, roots, env, cmp.Or(request.Top, options.GetString("state_top"), "top.sls"))
		if err != nil {
			return nil, err
		}
		// The top file of base speaks for any environment. Another speaks for its own, if base did not.
		spokenFor := slices.ContainsFunc(rules, func(r topfile.Rule) bool { return r.Env == env })
		for _, rule := range more {
			if (env == salt.BaseEnv || rule.Env == env && !spokenFor) && (only == "" || rule.Env == only) {
				rules = topfile.Put(rules, rule)
			}
		}
	}
	matches := &value.Dict{}
	for _, rule := range rules {
		if err := collect(ctx, minion, rule, matches); err != nil {
			return nil, err
		}
	}
	return matches, nil
}

// collect adds to matches what a rule gives the minion.
func collect(ctx context.Context, minion salt.Minion, rule topfile.Rule, matches *value.Dict) error {
	if picked, err := rule.Matches(ctx, minion); !picked {
		return err
	}
	listOf := func(env string) *value.List {
		if !matches.Has(env) {
			matches.Set(env, value.NewList())
		}
		return matches.Get(env).(*value.List)
	}
	own := listOf(rule.Env)
	for _, item := range rule.Items {
		key, v, isOption := argumentOf(item)
		if !isOption {
			own.Append(item)
		} else if _, isEnv := minion.Files().Folders[key]; isEnv {
			listOf(key).Append(v)
		} else if narrower, isDict := v.(*value.Dict); isDict && key == "subfilter" {
			for target, items := range narrower.All() {
				inner, isList := rule, false
				if inner.Items, isList = value.AsSlice(items); !isList {
					inner.Items = []value.Value{items}
				}
				inner.Target = value.Str(target)
				if err := collect(ctx, minion, inner, matches); err != nil {
					return err
				}
			}
		} else if key != "match" {
			minion.Warn(fmt.Sprintf("%s: '%s' is neither an option nor an environment, so it has no effect", rule.Pos, key))
		}
	}
	return nil
}
