package modules

import (
	"errors"
	"fmt"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/pylib/pyre"
	"github.com/slipway-project/slipway/internal/value"
)

func replaceModule() *module.Module {
	return define(module.Spec{
		Name: "replace", Summary: "Replace every match of a regular expression in a file.", CheckMode: true,
		Traits: trait.Gentle | trait.PlainFileWork,
		Options: FileOptions([]module.Option{
			editedPathOption(),
			{Name: "regexp", Required: true, Doc: "What to look for; `^` and `$` match at each line."},
			{Name: "replace", Default: "", Doc: "What to put in its place; `\\1` and `\\g<name>` stand for groups."},
			{Name: "after", Doc: "Replace only after the first match of this expression."},
			{Name: "before", Doc: "Replace only before a match of this expression."},
			asTextOption(), encodingOption(0), backupOption(), validateOption(),
		}...),
	}, editText(runReplace))
}

func runReplace(f *textFile) (*value.Dict, error) {
	if !f.exists {
		return nil, f.missing("Path")
	}
	before := f.contents
	start, end, err := f.section(before)
	if err != nil {
		return nil, err
	} else if start < 0 {
		return value.DictOf("rc", 0, "changed", false, "msg", "Pattern for before/after params did not match the given file: "+f.sectionPattern()), nil
	}
	re, err := f.regexp("regexp", pyre.Multiline)
	if err != nil {
		return nil, err
	}
	section, count, err := re.Sub(f.Str("replace"), before[start:end], 0)
	if err != nil {
		return nil, fmt.Errorf("Unable to process replace due to error: %w", err)
	}
	result, after := value.DictOf("rc", 0), before[:start]+section+before[end:]
	var message string
	if after != before {

		if message = fmt.Sprintf("%d replacements made", count); f.Diff {
			result.Set("diff", value.DictOf("before_header", f.path, "before", before, "after_header", f.path, "after", after))
		}
	}
	done, err := f.save(after, message)
	if err != nil {
		return nil, err
	}
	if done.backup != "" {
		result.Set("backup_file", done.backup)
	}
	result.Update(value.DictOf("msg", done.message, "changed", done.changed))
	return result, nil
}

func (f *textFile) sectionPattern() string {
	span := ".*"
	if f.Str("after") != "" && f.Str("before") != "" {
		span = ".*?"
	}
	return f.Str("after") + "(?P<subsection>" + span + ")" + f.Str("before")
}

// section returns the bytes of text that after and before leave open, or -1 if they do not match.
func (f *textFile) section(text string) (start, end int, err error) {
	if f.Str("after") == "" && f.Str("before") == "" {
		return 0, len(text), nil
	}
	re, err := pyre.Compile(f.sectionPattern(), pyre.DotAll)
	if err != nil {
		return 0, 0, fmt.Errorf("Invalid regular expression in after or before: %w", err)
	}
	find := re.Search
	if f.Str("after") == "" && !strings.Contains(f.Str("before"), "|") {
		find = re.Match // the same answer, without a quadratic search when there is none
	}
	match, err := find(text)
	if match == nil {
		return -1, -1, err
	}
	if start, end = match.ByteSpan(re.GroupIndex("subsection")); start < 0 {
		return 0, 0, errors.New("a | in after or before must be inside parentheses")
	}
	return start, end, nil
}
