package modules

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/pylib/pyre"
	"github.com/slipway-project/slipway/internal/value"
)

func lineInFileModule() *module.Module {
	return define(module.Spec{
		Name: "lineinfile", Summary: "Add, replace or remove one line of a text file.", CheckMode: true,
		Traits: trait.Rule(lineInFileTraits),
		Options: FileOptions([]module.Option{
			editedPathOption(),
			{Name: "state", Default: "present", Choices: []string{"absent", "present"}, Doc: "Whether the line should be there."},
			{Name: "line", Aliases: []string{"value"}, Doc: "The line to put in or take out."},
			{Name: "regexp", Aliases: []string{"regex"}, Doc: "Picks the last line that matches to be replaced, or all that match to be removed."},
			{Name: "search_string", Doc: "Like `regexp`, but plain text."},
			{Name: "backrefs", Type: module.Bool, Default: false, Doc: "Fill groups of `regexp` into `line`, and change nothing if it matches no line."},
			{Name: "insertafter", Doc: "A new line follows the last line that matches this; `EOF`, the default, is the end of the file."},
			{Name: "insertbefore", Doc: "A new line precedes the last line that matches this; `BOF` is the start of the file."},
			{Name: "firstmatch", Type: module.Bool, Default: false, Doc: "Use the first line that matches, not the last."},
			{Name: "create", Type: module.Bool, Default: false, Doc: "Create the file if it is missing."},
			asTextOption(), encodingOption(rules.NewFileOptions), backupOption(), validateOption(),
		}...),
		MutuallyExclusive: [][]string{{"insertbefore", "insertafter"}, {"regexp", "search_string"}, {"backrefs", "search_string"}},
	}, editText(runLineInFile))
}

func runLineInFile(f *textFile) (*value.Dict, error) {
	selector, err := f.lineSelector()
	if err != nil {
		return nil, err
	}
	lines, result := slices.Collect(strings.Lines(f.contents)), value.DictOf("changed", false)
	var message string
	switch present := f.Str("state") == "present"; {
	case present && f.Bool("backrefs") && !f.Has("regexp"):
		return nil, errors.New("regexp is required with backrefs=true")
	case present && !f.Has("line"):
		return nil, errors.New("line is required with state=present")
	case present && !f.exists && !f.Bool("create"):
		return nil, f.missing("Destination")
	case present:
		lines, message, err = f.putLine(lines, selector)
	case selector == nil && !f.Has("line"):
		return nil, errors.New("one of line, search_string, or regexp is required with state=absent")
	case !f.exists:
		return value.DictOf("changed", false, "msg", "file not present"), nil
	default:
		count := len(lines)
		lines, err = f.dropLines(lines, selector)
		if result.Set("found", count-len(lines)); len(lines) < count {
			message = fmt.Sprintf("%d line(s) removed", count-len(lines))
		}
	}
	if err != nil {
		return nil, err
	}
	contents := strings.Join(lines, "")
	done, err := f.save(contents, message)
	if err != nil {
		return nil, err
	}
	result.Update(value.DictOf("changed", done.changed, "msg", done.message, "backup", done.backup, "diff", f.diffs(contents, done.changes)))
	return result, nil
}

// lineSelector compiles regexp or search_string, or returns nil if there is neither.
func (f *textFile) lineSelector() (*pyre.Regexp, error) {
	const warning = "The %s is an empty string, which will match every line in the file. This may have unintended " +
		"consequences, such as replacing the last line in the file rather than appending.%s"
	if f.Has("search_string") {
		if f.Str("search_string") == "" {
			f.Warn(warning, "search string", "")
		}
		return pyre.Compile(pyre.Escape(f.Str("search_string")), pyre.Bytes)
	}
	if f.Args.Get("regexp") == "" {
		f.Warn(warning, "regular expression", " If this is desired, use '^' to match every line in the file and avoid this warning.")
	}
	return f.regexp("regexp", pyre.Bytes)
}

func (f *textFile) isWantedLine(line string) bool {
	return strings.TrimRight(line, "\r\n") == f.Str("line")
}

func (f *textFile) dropLines(lines []string, selector *pyre.Regexp) (kept []string, err error) {
	if selector == nil {
		return slices.DeleteFunc(lines, f.isWantedLine), nil
	}
	for _, line := range lines {
		if match, err := selector.Search(line); err != nil {
			return nil, err
		} else if match == nil {
			kept = append(kept, line)
		}
	}
	return kept, nil
}

// putLine prefers the selected line, then one that is already right, then a new one.
func (f *textFile) putLine(lines []string, selector *pyre.Regexp) (edited []string, message string, err error) {
	wanted, at := f.Str("line"), -1
	if selector != nil {
		var match *pyre.Match
		if at, match, err = findLine(lines, selector, f.Bool("firstmatch")); match != nil && f.Bool("backrefs") {
			wanted, err = match.Expand(wanted)
		}
		if err != nil {
			return nil, "", err
		}
	}
	if at < 0 {
		var insertAt int
		if at, insertAt, err = f.placeLine(lines); err != nil || (at < 0 && f.Bool("backrefs")) {
			return lines, "", err
		}
		if at < 0 {
			if insertAt == len(lines) && insertAt > 0 && !strings.HasSuffix(lines[insertAt-1], "\r") {
				lines[insertAt-1] = withNewline(lines[insertAt-1])
			}
			if insertAt < len(lines) && f.isWantedLine(lines[insertAt]) {
				return lines, "", nil
			}
			return slices.Insert(lines, insertAt, wanted+"\n"), "line added", nil
		}
	}
	if wanted = withNewline(wanted); lines[at] == wanted {
		return lines, "", nil
	}
	lines[at] = wanted
	return lines, "line replaced", nil
}

// placeLine returns where the wanted line already is, or -1, and where a new one would go. With
// firstmatch, lines past the first anchor are not looked at.
func (f *textFile) placeLine(lines []string) (existing, insertAt int, err error) {
	option, offset := "insertafter", 1
	if f.Has("insertbefore") {
		option, offset = "insertbefore", 0
	}
	insertAt, searched := len(lines), lines
	if pattern := f.Str(option); pattern == "BOF" {
		insertAt = 0
	} else if pattern != "" && (pattern != "EOF" || option == "insertbefore") {
		re, err := f.regexp(option, pyre.Bytes)
		if err != nil {
			return 0, 0, err
		}
		anchor, _, err := findLine(lines, re, f.Bool("firstmatch"))
		if err != nil {
			return 0, 0, err
		}
		if anchor >= 0 {
			if insertAt = anchor + offset; f.Bool("firstmatch") {
				searched = lines[:anchor+1]
			}
		}
	}
	for i, line := range slices.Backward(searched) {
		if f.isWantedLine(line) {
			return i, insertAt, nil
		}
	}
	return -1, insertAt, nil
}

// lineInFileTraits calls the edit repeatable only if a second run would find the line that the first one wrote.
// Otherwise it would replace the next line that matches.
func lineInFileTraits(args *value.Dict) trait.Set {
	const always = trait.Gentle | trait.PlainFileWork
	pattern := args.GetString("regexp")
	if args.Get("search_string") != nil {
		pattern = pyre.Escape(args.GetString("search_string"))
	}
	if args.GetString("state") == "absent" {
		return always | trait.Repeatable
	}
	selector, err := pyre.Compile(pattern, pyre.Bytes)
	if err != nil || value.Truthy(args.Get("backrefs")) {
		return always
	}
	if match, _ := selector.Search(args.GetString("line")); match == nil {
		return always
	}
	return always | trait.Repeatable
}
