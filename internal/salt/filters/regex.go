package filters

import (
	"slices"

	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/pylib/pyre"
	"github.com/slipway-project/slipway/internal/value"
)

// regexps are the filters that share compiled patterns.
type regexps struct{ compiled *pyre.Cache }

func (r regexps) filters() table {
	return table{
		"regex_search": r.find((*pyre.Regexp).Search, groups), "regex_match": r.find((*pyre.Regexp).Match, groups),
		"regex_replace": r.replace, "check_whitelist_blacklist": r.allowed,
		"regex_escape": unary(func(s string) (value.Value, error) { return pyre.Escape(s), nil }),
	}
}

func (r regexps) compile(pattern string, ignoreCase, multiline bool) (*pyre.Regexp, error) {
	var flags pyre.Flags
	if ignoreCase {
		flags |= pyre.IgnoreCase
	}
	if multiline {
		flags |= pyre.Multiline
	}
	return r.compiled.Compile(pattern, flags)
}

func (r regexps) find(search func(*pyre.Regexp, string) (*pyre.Match, error), result func(*pyre.Match) value.Value) jinja.Func {
	return func(c *jinja.Call) (value.Value, error) {
		var text, pattern string
		var ignoreCase, multiline bool
		if err := c.Unpack("txt rgx ignorecase? multiline?", &text, &pattern, &ignoreCase, &multiline); err != nil {
			return nil, err
		}
		re, err := r.compile(pattern, ignoreCase, multiline)
		if err != nil {
			return nil, err
		}
		match, err := search(re, text)
		return result(match), err
	}
}

func groups(match *pyre.Match) value.Value {
	if match == nil {
		return nil
	}
	all := make(value.Tuple, match.Regexp().NumGroups())
	for i := range all {
		if text, matched := match.Group(i + 1); matched {
			all[i] = text
		}
	}
	return all
}

func (r regexps) replace(c *jinja.Call) (value.Value, error) {
	var text, pattern, replacement string
	var ignoreCase, multiline bool
	if err := c.Unpack("txt rgx val ignorecase? multiline?", &text, &pattern, &replacement, &ignoreCase, &multiline); err != nil {
		return nil, err
	}
	re, err := r.compile(pattern, ignoreCase, multiline)
	if err != nil {
		return nil, err
	}
	text, _, err = re.Sub(replacement, text, 0)
	return text, err
}

// allowed tries each item of the lists both as a glob and as a regular expression.
func (r regexps) allowed(c *jinja.Call) (value.Value, error) {
	var text string
	var wanted, unwanted value.Value
	err := c.Unpack("value whitelist? blacklist?", &text, &wanted, &unwanted)
	isIn := func(list value.Value) bool {
		return value.Truthy(list) && slices.ContainsFunc(oneOrMany(list), func(pattern value.Value) bool {
			if re, invalid := r.compiled.Compile(`\A`+value.Str(pattern)+`\Z`, 0); invalid == nil {
				match, failed := re.Match(text)
				if failed != nil {
					err = failed
				} else if match != nil {
					return true
				}
			}
			return pyre.Glob(value.Str(pattern), text)
		})
	}
	verdict := !isIn(unwanted) && (!value.Truthy(wanted) || isIn(wanted))
	return verdict, err
}

func oneOrMany(v value.Value) []value.Value {
	if items, isList := value.AsSlice(v); isList {
		return items
	}
	return []value.Value{v}
}
