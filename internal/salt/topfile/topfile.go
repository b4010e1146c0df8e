// Package topfile reads the top files of states and of pillar.
package topfile

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/matcher"
	"github.com/slipway-project/slipway/internal/salt/render"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// Rule is one target of a top file, with what it gives the hosts that it picks.
type Rule struct {
	// From is the environment that holds the top file, and Env the one that the rule is listed under.
	From, Env string
	Target    string
	// Items are sls names, and dicts of options such as "match".
	Items []value.Value
	Pos   diag.Pos
}

// Option returns the last value that the rule gives an option.
func (r Rule) Option(name string) (v value.Value, found bool) {
	for _, item := range r.Items {
		if options, _ := item.(*value.Dict); options.Has(name) {
			v, found = options.Get(name), true
		}
	}
	return v, found
}

// Matches reports whether the rule picks the minion.
func (r Rule) Matches(ctx context.Context, minion salt.Minion) (bool, error) {
	target := matcher.Target{Expression: r.Target, Kind: "compound"}
	if kind, found := r.Option("match"); found {
		target.Kind = value.Str(kind)
	}
	matches, err := matcher.Matches(ctx, minion, target)
	// Without Salt's own list of node groups, the group may only have been left behind on the master.
	if errors.Is(err, salt.ErrNoNodeGroup) && minion.Options().Has("nodegroups") {
		minion.Warn(fmt.Sprintf("%s: %v, so this entry matches nothing", r.Pos, err))
		return false, nil
	}
	if err != nil {
		return false, diag.At(r.Pos, err)
	}
	return matches, nil
}

// Put adds a rule, in the place of an earlier one with its environment and target.
func Put(rules []Rule, rule Rule) []Rule {
	if i := slices.IndexFunc(rules, func(old Rule) bool { return old.Env == rule.Env && old.Target == rule.Target }); i >= 0 {
		rules[i] = rule
		return rules
	}
	return append(rules, rule)
}

// Read returns the rules of one environment's top file, and of those that it includes. It may be absent.
func Read(ctx context.Context, renderer *render.Renderer, minion salt.Minion, roots salt.Roots, env, name string) ([]Rule, error) {
	first, err := render.Find(roots, env, name)
	if err != nil {
		return nil, nil
	}
	var rules []Rule
	for files, i := []string{first}, 0; i < len(files); i++ {
		document, err := renderer.Document(ctx, minion, render.Template{Path: files[i], Env: env, Roots: roots})
		if err != nil {
			return nil, &diag.Error{Message: fmt.Sprintf("Unable to render top file: %v", err), Cause: err}
		} else if !document.Root.IsDict() {
			return nil, diag.Errorf(document.Pos(document.Root), "Top data was not formed as a dict")
		}
		for _, section := range document.Root.Entries {
			if section.Name() != "include" {
				more, err := rulesOf(document, env, section)
				if err != nil {
					return nil, err
				}
				rules = append(rules, more...)
				continue
			}
			for _, item := range section.Value.Items {
				for _, sls := range renderer.Expand(roots, env, value.Str(item.Value)) {
					if file, _, found := render.FindSLS(roots, env, sls); !found {
						minion.Warn(fmt.Sprintf("%s includes '%s', which does not exist", document.Pos(item), sls))
					} else if !slices.Contains(files, file) {
						files = append(files, file)
					}
				}
			}
		}
	}
	return rules, nil
}

func rulesOf(document *render.Document, from string, section yaml.Entry) (rules []Rule, _ error) {
	if !section.Value.IsDict() {
		return nil, diag.Errorf(document.Pos(section.Key), "The top file matches for saltenv %s are not formatted as a dict", section.Name()).
			WithHint("below an environment come targets such as '*', each with a list of sls names")
	}
	for _, entry := range section.Value.Entries {
		rule := Rule{From: from, Env: section.Name(), Target: entry.Name(), Pos: document.Pos(entry.Key)}
		if !entry.Value.IsList() {
			return nil, diag.Errorf(rule.Pos, "Malformed topfile (state declarations not formed as a list)").
				WithHint("list each sls after a dash")
		}
		for _, item := range entry.Value.Items {
			if text, isText := value.AsString(item.Value); !item.IsDict() && (!isText || text == "") {
				return nil, diag.Errorf(document.Pos(item), "Environment %s contains an sls index that is empty or not text", rule.Env)
			}
			rule.Items = append(rule.Items, item.Value)
		}
		rules = append(rules, rule)
	}
	return rules, nil
}
