package modules

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"
)

const iniUnchanged = "OK"

// iniSetting is an option and the values that it should have.
type iniSetting struct {
	name    string
	values  []string
	pattern *regexp.Regexp
}

func newINISetting(name string, values []string) iniSetting {
	quoted := regexp.QuoteMeta(strings.ToValidUTF8(name, "\ufffd"))
	return iniSetting{name, values, regexp.MustCompile(`^[ \t]*([#;]?)[ \t]*` + quoted + `[ \t]*(?:=|$)[ \t]*(.*)`)}
}

// read returns the value that a line gives the option, and whether the line is a comment.
func (s iniSetting) read(line string) (text string, commented, found bool) {
	match := s.pattern.FindStringSubmatch(line)
	if match == nil {
		return "", false, false
	}
	return match[2], match[1] != "", true
}

func (s iniSetting) isAmong(lines []string) bool {
	return slices.ContainsFunc(lines, func(line string) bool {
		text, _, found := s.read(line)
		return found && (s.values == nil || slices.Contains(s.values, text))
	})
}

// iniEdit is one change to an INI file. It works on lines, so all else in the file stays as it is.
type iniEdit struct {
	section    string
	conditions []iniSetting
	setting    iniSetting
	equals     string

	remove, exclusive, allowBare, ignoreSpaces, reuseComments bool
}

// apply returns the new text, and Ansible's words for what changed.
func (e *iniEdit) apply(text string) (after, message string, err error) {
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	start, end, found := e.locate(lines)
	switch message = iniUnchanged; {
	case !found && e.remove:
	case !found && e.section == "":
		return "", "", errors.New("the lines before the first section do not satisfy section_has_values")
	case !found:
		var added []string
		added, message = e.newSection()
		lines = append(lines, added...)
	case e.setting.name != "":
		body := slices.Clone(lines[start:end])
		if e.remove {
			body, message = e.unset(body)
		} else {
			body, message = e.set(body)
		}
		lines = slices.Concat(lines[:start], body, lines[end:])
	case e.remove && e.section != "":
		lines, message = slices.Delete(lines, start-1, end), "section removed"
	case e.remove && end > 0:
		lines, message = lines[end:], "section removed"
	}
	if len(lines) == 0 {
		return "", message, nil
	}
	return strings.Join(lines, "\n") + "\n", message, nil
}

// locate returns the bounds of the section's body, which starts after its heading.
func (e *iniEdit) locate(lines []string) (start, end int, found bool) {
	isWanted := e.section == ""
	for end = 0; end <= len(lines); end++ {
		if end < len(lines) && !strings.HasPrefix(lines[end], "[") {
			continue
		}
		if isWanted && !slices.ContainsFunc(e.conditions, func(c iniSetting) bool { return !c.isAmong(lines[start:end]) }) {
			return start, end, true
		}
		if end < len(lines) {
			rest, named := strings.CutPrefix(strings.TrimSpace(lines[end][1:]), strings.TrimSpace(e.section))
			start, isWanted = end+1, e.section != "" && named && strings.HasPrefix(strings.TrimSpace(rest), "]")
		}
	}
	return 0, 0, false
}

func (e *iniEdit) spell(name string, values []string) (lines []string) {
	if len(values) == 0 && e.allowBare {
		return []string{name}
	}
	for _, text := range values {
		lines = append(lines, name+e.equals+text)
	}
	return lines
}

func (e *iniEdit) newSection() (lines []string, message string) {
	lines = []string{"[" + e.section + "]"}
	values := slices.Clone(e.setting.values)
	for _, condition := range e.conditions {
		if condition.name != e.setting.name {
			lines = append(lines, e.spell(condition.name, condition.values)...)
			continue
		}
		for _, text := range condition.values {
			if !e.exclusive && !slices.Contains(values, text) {
				values = append(values, text)
			}
		}
	}
	if e.setting.name == "" {
		return lines, "only section added"
	}
	return append(lines, e.spell(e.setting.name, values)...), "section and option added"
}

func (e *iniEdit) unset(body []string) ([]string, string) {
	count := len(body)
	body = slices.DeleteFunc(body, func(line string) bool {
		text, commented, found := e.setting.read(line)
		return found && !commented && (e.exclusive || slices.Contains(e.setting.values, text))
	})
	return body, eitherWord(len(body) < count, "option changed", iniUnchanged)
}

// set keeps the lines that have a wanted value, reuses or drops the option's other lines if it is
// exclusive, and adds the values that are left after the section's last setting.
func (e *iniEdit) set(body []string) (_ []string, message string) {
	name, missing := e.setting.name, slices.Clone(e.setting.values)
	rewrite := func(i int, line string) {
		have, commented, _ := e.setting.read(body[i])
		want, _, _ := e.setting.read(line)
		if body[i] != line && (!e.ignoreSpaces || commented || have != want) {
			body[i], message = line, "option changed"
		}
	}
	var spare []int
	hasBare := false
	for i, line := range body {
		text, commented, found := e.setting.read(line)
		if !found || (commented && !e.reuseComments) {
			continue
		}
		if at := slices.Index(missing, text); at >= 0 {
			isBare := text == "" && e.allowBare
			rewrite(i, eitherWord(isBare, name, name+e.equals+text))
			missing, hasBare = slices.Delete(missing, at, at+1), hasBare || isBare
		} else if e.setting.values == nil {
			rewrite(i, name)
			hasBare = true
			break
		} else if e.exclusive && !e.allowBare {
			spare = append(spare, i)
		}
	}
	for ; len(spare) > 0 && len(missing) > 0; spare, missing = spare[1:], missing[1:] {
		rewrite(spare[0], name+e.equals+missing[0])
	}
	for _, i := range slices.Backward(spare) {
		body, message = slices.Delete(body, i, i+1), "option changed"
	}
	if len(missing) > 0 || (e.setting.values == nil && !hasBare) {
		at := len(body)
		for at > 0 && isINIFiller(body[at-1]) {
			at--
		}
		body, message = slices.Insert(body, at, e.spell(name, missing)...), "option added"
	}
	return body, cmp.Or(message, iniUnchanged)
}

func isINIFiller(line string) bool {
	line = strings.TrimLeft(line, " \t")
	return line == "" || line[0] == '#' || line[0] == ';'
}
