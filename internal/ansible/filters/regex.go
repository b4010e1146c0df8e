package filters

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/pylib/pyre"
	"github.com/slipway-project/slipway/internal/value"
)

func (p *plugins) regexFilters() table {
	return table{
		"regex_replace": p.regexReplace, "regex_findall": p.regexFindAll, "regex_search": p.regexSearch,
		"regex_escape": regexEscape,
	}
}

// search is what every regex filter and test is given.
type search struct {
	subject               value.Value
	pattern               string
	ignoreCase, multiline bool
}

func (p *plugins) prepare(s search) (re *pyre.Regexp, subject string, err error) {
	var flags pyre.Flags
	if s.ignoreCase {
		flags |= pyre.IgnoreCase
	}
	if s.multiline {
		flags |= pyre.Multiline
	}
	if re, err = p.patterns.Compile(s.pattern, flags); err != nil {
		return nil, "", fmt.Errorf("invalid regular expression %s: %w", value.Repr(s.pattern), err)
	}
	subject, err = text(s.subject)
	return re, subject, err
}

func (p *plugins) regexReplace(c *jinja.Call) (value.Value, error) {
	var s search
	var replacement string
	var count, mandatoryCount int
	if err := c.Unpack("value pattern? replacement? ignorecase? multiline? count? mandatory_count??",
		&s.subject, &s.pattern, &replacement, &s.ignoreCase, &s.multiline, &count, &mandatoryCount); err != nil {
		return nil, err
	}
	re, subject, err := p.prepare(s)
	if err != nil {
		return nil, err
	}
	result, replaced := subject, 0
	if count >= 0 {
		result, replaced, err = re.Sub(replacement, subject, count)
	}
	if err == nil && mandatoryCount != 0 && mandatoryCount != replaced {
		err = filterError("'%s' should match %d times, but matches %d times in '%s'", s.pattern, mandatoryCount, replaced, subject)
	}
	return result, err
}

func (p *plugins) regexFindAll(c *jinja.Call) (value.Value, error) {
	var s search
	if err := c.Unpack("value regex multiline? ignorecase?", &s.subject, &s.pattern, &s.multiline, &s.ignoreCase); err != nil {
		return nil, err
	}
	re, subject, err := p.prepare(s)
	if err != nil {
		return nil, err
	}
	matches, err := re.FindAll(subject)
	found := &value.List{}
	for _, match := range matches {
		if re.NumGroups() <= 1 {
			group, _ := match.Group(re.NumGroups())
			found.Append(group)
			continue
		}
		groups := make(value.Tuple, re.NumGroups())
		for i := range groups {
			groups[i], _ = match.Group(i + 1)
		}
		found.Append(groups)
	}
	return found, err
}

func (p *plugins) regexSearch(c *jinja.Call) (value.Value, error) {
	var s search
	if err := c.Unpack("value regex * **", &s.subject, &s.pattern); err != nil {
		return nil, err
	}
	s.ignoreCase, s.multiline = value.Truthy(c.Kwargs.Get("ignorecase")), value.Truthy(c.Kwargs.Get("multiline"))
	re, subject, err := p.prepare(s)
	if err != nil {
		return nil, err
	}
	var wanted []int
	for _, reference := range c.Args[min(2, len(c.Args)):] {
		group, err := groupNumber(re, reference)
		if err != nil {
			return nil, err
		}
		wanted = append(wanted, group)
	}
	match, err := re.Search(subject)
	if match == nil {
		return nil, err
	} else if wanted == nil {
		return match.String(), nil
	}
	groups := make([]value.Value, len(wanted))
	for i, group := range wanted {
		if group < 0 || group > re.NumGroups() {
			return nil, value.Errorf("IndexError", "no such group")
		} else if part, matched := match.Group(group); matched {
			groups[i] = part
		}
	}
	return value.NewList(groups...), nil
}

// groupNumber reads \1 or \g<name>. An unknown name gives -1.
func groupNumber(re *pyre.Regexp, reference value.Value) (int, error) {
	spelling, _ := value.AsString(reference)
	if name, ok := strings.CutPrefix(spelling, `\g<`); ok && strings.LastIndexByte(name, '>') > 0 {
		return re.GroupIndex(name[:strings.LastIndexByte(name, '>')]), nil
	}
	digits, ok := strings.CutPrefix(spelling, `\`)
	group, err := strconv.Atoi(digits[:len(digits)-len(strings.TrimLeft(digits, "0123456789"))])
	if !ok || err != nil {
		return 0, filterError("Unknown argument")
	}
	return group, nil
}

func regexEscape(c *jinja.Call) (value.Value, error) {
	var v value.Value
	dialect := "python"
	if err := c.Unpack("string re_type?", &v, &dialect); err != nil {
		return nil, err
	}
	s, err := text(v)
	switch dialect {
	case "python":
		return pyre.Escape(s), err
	case "posix_basic":
		for _, special := range strings.Split(`\].[^$*`, "") {
			s = strings.ReplaceAll(s, special, `\`+special)
		}
		return s, err
	case "posix_extended":
		return nil, filterError("Regex type (%s) not yet implemented", dialect)
	}
	return nil, filterError("Invalid regex type (%s)", dialect)
}

// regexTest makes the test match or search; without a method, the test regex, which is told one.
func (p *plugins) regexTest(fixedMethod string) jinja.Func {
	return func(c *jinja.Call) (value.Value, error) {
		var s search
		var err error
		method := fixedMethod
		if method == "" {
			method = "search"
			err = c.Unpack("value pattern? ignorecase? multiline? match_type?", &s.subject, &s.pattern, &s.ignoreCase, &s.multiline, &method)
		} else {
			err = c.Unpack("value pattern? ignorecase? multiline?", &s.subject, &s.pattern, &s.ignoreCase, &s.multiline)
		}
		if err != nil {
			return nil, err
		}
		re, subject, err := p.prepare(s)
		if err != nil {
			return nil, err
		}
		var match *pyre.Match
		switch method {
		case "search", "findall":
			match, err = re.Search(subject)
		case "match":
			match, err = re.Match(subject)
		case "fullmatch":
			match, err = re.FullMatch(subject)
		default:
			err = filterError("Invalid match_type specified. Expected one of: search, match, fullmatch.")
		}
		return match != nil, err
	}
}
