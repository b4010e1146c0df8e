package functions

import (
	"github.com/slipway-project/slipway/internal/salt/matcher"
	"github.com/slipway-project/slipway/internal/value"
)

func matchFunctions() table {
	functions := table{"match.filter_by": matchFilterBy, "match.search_by": matchSearchBy, "match.ifelse": matchIfElse}
	for kind, parameter := range map[string]string{
		"compound": "minion_id??", "glob": "minion_id??", "list": "minion_id??", "pcre": "minion_id??", "ipcidr": "minion_id??",
		"grain": "delimiter?", "grain_pcre": "delimiter?", "pillar": "delimiter?", "pillar_pcre": "delimiter?",
	} {
		functions["match."+kind] = func(c *call) (value.Value, error) {
			target := matcher.Target{Kind: kind}
			second := &target.ID
			if parameter == "delimiter?" {
				second = &target.Delimiter
			}
			if err := c.bind("tgt "+parameter, &target.Expression, second); err != nil {
				return nil, err
			}
			return matcher.Matches(c.ctx, c.minion, target)
		}
	}
	return functions
}

// choice is the arguments that match.filter_by and match.ifelse share.
type choice struct {
	target     matcher.Target
	merge      value.Value
	mergeLists bool
}

// first returns the value of the first key that picks the minion, or else otherwise.
func (ch choice) first(c *call, choices *value.Dict, otherwise value.Value) (value.Value, error) {
	for key, v := range choices.All() {
		ch.target.Expression = key
		if picked, err := matcher.Matches(c.ctx, c.minion, ch.target); err != nil {
			return nil, err
		} else if picked {
			return mergeInto(v, ch.merge, ch.mergeLists)
		}
	}
	return otherwise, nil
}

func matchFilterBy(c *call) (value.Value, error) {
	var choices *value.Dict
	ch, usual := choice{target: matcher.Target{Kind: "compound"}}, "default"
	err := c.bind("lookup tgt_type? minion_id?? merge? merge_lists? default?", &choices, &ch.target.Kind, &ch.target.ID, &ch.merge, &ch.mergeLists, &usual)
	if err != nil {
		return nil, err
	}
	return ch.first(c, choices, choices.Get(usual))
}

func matchIfElse(c *call) (value.Value, error) {
	var args []value.Value
	ch := choice{target: matcher.Target{Kind: "compound"}}
	if err := c.bind("* tgt_type? minion_id?? merge? merge_lists?", &args, &ch.target.Kind, &ch.target.ID, &ch.merge, &ch.mergeLists); err != nil {
		return nil, err
	} else if len(args)%2 == 0 {
		return nil, value.Errorf("SaltException", "The ifelse function must have an odd number of arguments!")
	}
	choices := &value.Dict{}
	for ; len(args) > 1; args = args[2:] {
		if holds, isBool := args[0].(bool); holds {
			choices.Set("*", args[1])
		} else if !isBool {
			choices.Set(value.Str(args[0]), args[1])
		}
	}
	return ch.first(c, choices, args[0])
}

func matchSearchBy(c *call) (value.Value, error) {
	var choices *value.Dict
	target := matcher.Target{Kind: "compound"}
	if err := c.bind("lookup tgt_type? minion_id??", &choices, &target.Kind, &target.ID); err != nil {
		return nil, err
	}
	var keys []value.Value
	for key, list := range choices.All() {
		expressions, err := value.Items(list)
		if err != nil {
			return nil, err
		}
		for _, target.Expression = range expressions {
			if picked, err := matcher.Matches(c.ctx, c.minion, target); err != nil {
				return nil, err
			} else if picked {
				keys = append(keys, key)
			}
		}
	}
	if keys == nil {
		return nil, nil
	}
	return value.NewList(keys...), nil
}
