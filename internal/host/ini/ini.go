// Package ini edits the text of INI files. It works on lines, so all else in a file stays as it is.
package ini

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"
)

// Outcome says what an Edit did.
type Outcome string

// The outcomes, in the words of Ansible's ini_file.
const (
	Unchanged             Outcome = "OK"
	OptionAdded           Outcome = "option added"
	OptionChanged         Outcome = "option changed"
	SectionAdded          Outcome = "only section added"
	SectionAndOptionAdded Outcome = "section and option added"
	SectionRemoved        Outcome = "section removed"
)

// Setting is an option and the values that it should have.
type Setting struct {
	name    string
	values  []string
	pattern *regexp.Regexp
}

// NewSetting returns a Setting. Nil values stand for an option without a value.
func NewSetting(name string, values []string) Setting {
	quoted := regexp.QuoteMeta(strings.ToValidUTF8(name, "\ufffd"))
	return Setting{name, values, regexp.MustCompile(`^[ \t]*([#;]?)[ \t]*` + quoted + `[ \t]*(?:=|$)[ \t]*(.*)`)}
}

// read returns the value that a line gives the option, and whether the line is a comment.
func (s Setting) read(line string) (text string, commented, found bool) {
	match := s.pattern.FindStringSubmatch(line)
	if match == nil {
		return "", false, false
	}
	return match[2], match[1] != "", true
}

func (s Setting) isAmong(lines []string) bool {
	return slices.ContainsFunc(lines, func(line string) bool {
		text, _, found := s.read(line)
		return found && (s.values == nil || slices.Contains(s.values, text))
	})
}

// Edit is one change to an INI file.
type Edit struct {
	// Section is empty for the lines before the first heading.
	Section string
	// Conditions pick one among several sections of the same name.
	Conditions []Setting
	// Setting has no name if the edit is about the whole section.
	Setting Setting
	// Equals goes between a name and its value, as in " = ".
	Equals string
	// Remove takes the setting or the section out. Exclusive also covers the option's other values.
	Remove, Exclusive bool
	// AllowBare allows an option without a value.
	AllowBare bool
	// IgnoreSpaces keeps a line that differs only in the spaces around the equals sign.
	IgnoreSpaces bool
	// ReuseComments rewrites a line that has the option as a comment.
	ReuseComments bool
}

// Apply returns the new text, and what changed.
func (e *Edit) Apply(text string) (after string, outcome Outcome, err error) {
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	start, end, found := e.locate(lines)
	outcome = Unchanged
	switch {
	case !found && e.Remove:
	case !found && e.Section == "":
		return "", "", errors.New("the lines before the first section do not satisfy section_has_values")
	case !found:
		var added []string
		added, outcome = e.newSection()
		lines = append(lines, added...)
	case e.Setting.name != "":
		body := slices.Clone(lines[start:end])
		if e.Remove {
			body, outcome = e.unset(body)
		} else {
			body, outcome = e.set(body)
		}
		lines = slices.Concat(lines[:start], body, lines[end:])
	case e.Remove && e.Section != "":
		lines, outcome = slices.Delete(lines, start-1, end), SectionRemoved
	case e.Remove && end > 0:
		lines, outcome = lines[end:], SectionRemoved
	}
	if len(lines) == 0 {
		return "", outcome, nil
	}
	return strings.Join(lines, "\n") + "\n", outcome, nil
}

// locate returns the bounds of the section's body, which starts after its heading.
func (e *Edit) locate(lines []string) (start, end int, found bool) {
	isWanted := e.Section == ""
	for end = 0; end <= len(lines); end++ {
		if end < len(lines) && !strings.HasPrefix(lines[end], "[") {
			continue
		}
		if isWanted && !slices.ContainsFunc(e.Conditions, func(c Setting) bool { return !c.isAmong(lines[start:end]) }) {
			return start, end, true
		}
		if end < len(lines) {
			rest, named := strings.CutPrefix(strings.TrimSpace(lines[end][1:]), strings.TrimSpace(e.Section))
			start, isWanted = end+1, e.Section != "" && named && strings.HasPrefix(strings.TrimSpace(rest), "]")
		}
	}
	return 0, 0, false
}

func (e *Edit) spell(name string, values []string) (lines []string) {
	if len(values) == 0 && e.AllowBare {
		return []string{name}
	}
	for _, text := range values {
		lines = append(lines, name+e.Equals+text)
	}
	return lines
}

func (e *Edit) newSection() (lines []string, outcome Outcome) {
	lines = []string{"[" + e.Section + "]"}
	values := slices.Clone(e.Setting.values)
	for _, condition := range e.Conditions {
		if condition.name != e.Setting.name {
			lines = append(lines, e.spell(condition.name, condition.values)...)
			continue
		}
		for _, text := range condition.values {
			if !e.Exclusive && !slices.Contains(values, text) {
				values = append(values, text)
			}
		}
	}
	if e.Setting.name == "" {
		return lines, SectionAdded
	}
	return append(lines, e.spell(e.Setting.name, values)...), SectionAndOptionAdded
}

func (e *Edit) unset(body []string) ([]string, Outcome) {
	count := len(body)
	body = slices.DeleteFunc(body, func(line string) bool {
		text, commented, found := e.Setting.read(line)
		return found && !commented && (e.Exclusive || slices.Contains(e.Setting.values, text))
	})
	if len(body) < count {
		return body, OptionChanged
	}
	return body, Unchanged
}

// set keeps the lines that have a wanted value, reuses or drops the option's other lines if it is
// exclusive, and adds the values that are left after the section's last setting.
func (e *Edit) set(body []string) (_ []string, outcome Outcome) {
	name, missing := e.Setting.name, slices.Clone(e.Setting.values)
	rewrite := func(i int, line string) {
		have, commented, _ := e.Setting.read(body[i])
		want, _, _ := e.Setting.read(line)
		if body[i] != line && (!e.IgnoreSpaces || commented || have != want) {
			body[i], outcome = line, OptionChanged
		}
	}
	var spare []int
	hasBare := false
	for i, line := range body {
		text, commented, found := e.Setting.read(line)
		if !found || (commented && !e.ReuseComments) {
			continue
		}
		if at := slices.Index(missing, text); at >= 0 {
			isBare := text == "" && e.AllowBare
			if isBare {
				rewrite(i, name)
			} else {
				rewrite(i, name+e.Equals+text)
			}
			missing, hasBare = slices.Delete(missing, at, at+1), hasBare || isBare
		} else if e.Setting.values == nil {
			rewrite(i, name)
			hasBare = true
			break
		} else if e.Exclusive && !e.AllowBare {
			spare = append(spare, i)
		}
	}
	for ; len(spare) > 0 && len(missing) > 0; spare, missing = spare[1:], missing[1:] {
		rewrite(spare[0], name+e.Equals+missing[0])
	}
	for _, i := range slices.Backward(spare) {
		body, outcome = slices.Delete(body, i, i+1), OptionChanged
	}
	if len(missing) > 0 || (e.Setting.values == nil && !hasBare) {
		at := len(body)
		for at > 0 && isBlankOrComment(body[at-1]) {
			at--
		}
		body, outcome = slices.Insert(body, at, e.spell(name, missing)...), OptionAdded
	}
	return body, cmp.Or(outcome, Unchanged)
}

func isBlankOrComment(line string) bool {
	line = strings.TrimLeft(line, " \t")
	return line == "" || line[0] == '#' || line[0] == ';'
}
