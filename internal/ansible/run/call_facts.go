package run

import (
	"context"
	"fmt"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/vars"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// gatherFacts runs each module that facts_modules names, and merges their facts.
func (c *call) gatherFacts(ctx context.Context, request *wire.Request) (*value.Dict, error) {
	names, err := c.factsModules()
	if err != nil {
		return nil, err
	}
	if len(names) == 1 {
		return c.runFactsModule(ctx, names[0], request)
	}
	merged, failed := &value.Dict{}, &value.Dict{}
	for _, name := range names {
		result, err := c.runFactsModule(ctx, name, request)
		if err != nil {
			return nil, err
		}
		if value.Truthy(result.Get("failed")) {
			failed.Set(name, result)
		} else if !value.Truthy(result.Get("skipped")) {
			merged = vars.Merger(true).Merge(merged, result)
		}
	}
	if failed.Len() > 0 {
		message := fmt.Sprintf("The following modules failed to execute: %s.", strings.Join(failed.Names(), ", "))
		merged = vars.Merger(false).Merge(merged, value.DictOf("failed", true, "failed_modules", failed, "msg", message))
	}
	return merged, nil
}

func (c *call) factsModules() (names []string, err error) {
	chosen, isSet, err := c.scope.Var("ansible_facts_modules")
	if !isSet {
		chosen = c.x.Config.Value("FACTS_MODULES")
	}
	for name := range strings.SplitSeq(strings.Join(patternsIn(chosen), ","), ",") {
		if name = strings.TrimSpace(name); name == "smart" {
			name = "setup"
		}
		names = append(names, name)
	}
	return names, err
}

func (c *call) runFactsModule(ctx context.Context, name string, request *wire.Request) (*value.Dict, error) {
	m, err := c.x.Loader.ResolveModule(name, c.x.task.Collections)
	if err != nil {
		return nil, err
	}
	if m.Unsupported != nil {
		return nil, m.Unsupported
	}
	args := request.Args.Copy()
	if !strings.HasSuffix("."+m.Name, ".setup") {
		if args, err = c.argsBesideSetup(m.Name, args); err != nil {
			return nil, err
		}
	}
	if m.File == "" {
		return c.callNative(ctx, &wire.Request{Op: m.Name, Args: args})
	}
	result, err := c.runExternal(ctx, m, args)
	if result != nil {
		result.Delete("invocation")
	}
	return result, err
}

// argsBesideSetup gives another module its own defaults, and none of the options that only setup has.
func (c *call) argsBesideSetup(module string, args *value.Dict) (*value.Dict, error) {
	for _, name := range []string{"gather_subset", "gather_timeout", "fact_path", "filter"} {
		args.Delete(name)
	}
	defaults, err := c.Defaults(module)
	return vars.Merger(false).Merge(defaults, args), err
}
