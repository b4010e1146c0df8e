// Package pillar compiles a host's pillar from a tree of sls files.
package pillar

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/data"
	"github.com/slipway-project/slipway/internal/salt/render"
	"github.com/slipway-project/slipway/internal/salt/topfile"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// Merge merges dicts at every depth; any other value of over replaces that of under. It changes neither.
func Merge(under, over *value.Dict) *value.Dict { return data.Merge(under, over, false) }

// Load compiles the pillar that the top files below roots give a host. The files see minion's Pillar, and
// so do the functions that they call: it must be what is known beforehand, and must not call Load.
func Load(ctx context.Context, renderer *render.Renderer, minion salt.Minion, roots salt.Roots) (*value.Dict, error) {
	l := &loader{ctx: render.BeginRun(ctx), renderer: renderer, minion: owner{minion}, roots: roots, options: minion.Options()}
	rules, err := l.matchingRules()
	if err != nil {
		return nil, err
	}
	pillar := &value.Dict{}
	for len(rules) > 0 {
		l.env, l.rendered = rules[0].Env, map[string]*value.Dict{}
		var done []string
		for _, rule := range rules {
			if rule.Env != l.env {
				continue
			}
			optional, _ := rule.Option("ignore_missing")
			for _, item := range rule.Items {
				if pattern, isText := value.AsString(item); isText && !slices.Contains(done, pattern) {
					done = append(done, pattern)
					for _, sls := range renderer.Expand(roots, l.env, pattern) {
						pillar = l.merge(pillar, l.load(sls, nil, rule.Pos, value.Truthy(optional)))
					}
				}
			}
		}
		rules = slices.DeleteFunc(rules, func(rule topfile.Rule) bool { return rule.Env == l.env })
	}
	if l.mistakes != nil {
		return nil, l.mistakes
	}
	if l.options.GetString("file_client") == "local" {
		return pillar, nil // it has not come from a master, so its dicts keep their order
	}
	return data.Unordered(pillar).(*value.Dict), nil
}

// owner is the host whose pillar is being compiled.
type owner struct{ salt.Minion }

func (o owner) Knows(function string) error {
	if strings.HasPrefix(function, "mine.") {
		return fmt.Errorf("%s cannot be called from a pillar file, since pillar defines the mine", function)
	}
	return o.Minion.Knows(function)
}

// Unwrap lets the renderer find what else the minion can do.
func (o owner) Unwrap() salt.Minion { return o.Minion }

type loader struct {
	ctx      context.Context
	renderer *render.Renderer
	minion   salt.Minion
	roots    salt.Roots
	options  *value.Dict
	env      string
	// rendered holds each sls of env without what it includes, which is all that a second include gets.
	rendered map[string]*value.Dict
	mistakes diag.List
}

func (l *loader) matchingRules() (matching []topfile.Rule, _ error) {
	envs, only := render.Environments(l.roots), l.options.GetString("pillarenv")
	if only != "" {
		envs = []string{only}
	}
	var rules []topfile.Rule
	for _, env := range envs {
		more, err := topfile.Read(l.ctx, l.renderer, l.minion, l.roots, env, "top.sls")
		if err != nil {
			return nil, err
		}
		for _, rule := range more {
			rules = topfile.Put(rules, rule)
		}
	}
	for _, rule := range rules {
		if only != "" && rule.Env != only {
			continue
		}
		if picked, err := rule.Matches(l.ctx, l.minion); err != nil {
			return nil, err
		} else if picked {
			matching = append(matching, rule)
		}
	}
	envIndex := func(rule topfile.Rule) int {
		return slices.IndexFunc(rules, func(first topfile.Rule) bool { return first.Env == rule.Env })
	}
	slices.SortStableFunc(matching, func(a, b topfile.Rule) int {
		return cmp.Or(cmp.Compare(envIndex(a), envIndex(b)), cmp.Compare(orderOf(a), orderOf(b)))
	})
	return matching, nil
}

func orderOf(rule topfile.Rule) int {
	written, _ := rule.Option("order")
	number, _ := value.ToInt(written) // what is no number counts as 0
	order, _ := value.AsIndex(number)
	return order
}

func (l *loader) merge(under, over *value.Dict) *value.Dict {
	strategy := cmp.Or(l.options.GetString("pillar_source_merging_strategy"), "smart")
	merged, err := data.MergeBy(strategy, under, over, value.Truthy(l.options.Get("pillar_merge_lists")))
	if err != nil {
		l.mistakes = diag.List{err}
	}
	return merged
}

// load returns an sls with all that it includes. from is where it is named.
func (l *loader) load(sls string, defaults *value.Dict, from diag.Pos, optional bool) *value.Dict {
	file, isInit, found := render.FindSLS(l.roots, l.env, sls)
	if !found {
		if _, hasEnv := l.roots.Folders[l.env]; !optional || !hasEnv {
			l.mistakes = append(l.mistakes, diag.Errorf(from, "Specified SLS '%s' in environment '%s' is not available on the salt master", sls, l.env).
				Suggesting(sls, l.renderer.List(l.roots, l.env).States))
		}
		return nil
	}
	l.rendered[sls] = nil
	document, err := l.renderer.Document(l.ctx, l.minion, render.Template{Path: file, Env: l.env, SLS: sls, Roots: l.roots, Context: defaults})
	if err != nil {
		l.mistakes = append(l.mistakes, &diag.Error{Message: fmt.Sprintf("Rendering SLS '%s' failed: %v", sls, err), Cause: err})
		return nil
	}
	own, isDict := document.Root.Value.(*value.Dict)
	if !isDict {
		l.mistakes = append(l.mistakes, diag.Errorf(document.Pos(document.Root), "SLS '%s' does not render to a dictionary", sls))
		return nil
	}
	own.Delete("include")
	l.rendered[sls] = own
	includes := document.Root.Get("include")
	if includes == nil {
		return own
	} else if !includes.IsList() {
		l.mistakes = append(l.mistakes, diag.Errorf(document.Pos(includes), "Include Declaration in SLS '%s' is not formed as a list", sls))
	}
	folder := sls
	if !isInit {
		folder = sls[:max(0, strings.LastIndexByte(sls, '.'))]
	}
	var parts []*value.Dict
	for _, item := range includes.Items {
		var more []*value.Dict
		more, defaults = l.include(item, document.Pos(item), folder, defaults)
		parts = append(parts, more...)
	}
	if value.Truthy(l.options.Get("pillar_includes_override_sls")) {
		parts = slices.Insert(parts, 0, own)
	} else {
		parts = append(parts, own)
	}
	merged := parts[0]
	for _, part := range parts[1:] {
		merged = l.merge(merged, part)
	}
	return merged
}

// include returns what one item of "include" brings, and its defaults, which in Salt last for the items after it.
func (l *loader) include(item *yaml.Node, pos diag.Pos, folder string, defaults *value.Dict) (parts []*value.Dict, _ *value.Dict) {
	pattern, key := value.Str(item.Value), ""
	if len(item.Entries) > 0 {
		options, _ := item.Entries[0].Value.Value.(*value.Dict)
		pattern, key, defaults = item.Entries[0].Name(), options.GetString("key"), options.GetDict("defaults")
	}
	for _, sls := range l.includedNames(pattern, folder) {
		part, known := l.rendered[sls]
		if !known {
			part = l.load(sls, defaults, pos, false)
		}
		if part.Len() == 0 {
			continue
		}
		if key != "" {
			for _, name := range slices.Backward(strings.Split(key, ":")) {
				part = value.DictOf(name, part)
			}
		}
		parts = append(parts, part)
	}
	return parts, defaults
}

// includedNames follows Salt in trying a name both from the top and, if it starts with a dot, from its folder.
func (l *loader) includedNames(pattern, folder string) (names []string) {
	fromTop := strings.ReplaceAll(strings.TrimLeft(pattern, "."), "/", ".")
	if strings.HasPrefix(pattern, ".") {
		pattern = strings.TrimPrefix(folder+pattern, ".")
	}
	for _, sls := range slices.Concat(l.renderer.Expand(l.roots, l.env, fromTop), l.renderer.Expand(l.roots, l.env, pattern)) {
		if _, _, found := render.FindSLS(l.roots, l.env, sls); found && !strings.Contains(sls, "/") {
			names = append(names, sls)
		}
	}
	if names == nil {
		return []string{pattern}
	}
	return names
}
