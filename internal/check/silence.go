package check

import (
	"regexp"
	"slices"
	"strings"
)

var silencer = regexp.MustCompile(`#-?\s*slipway:\s*ignore\b(?:\[([^\]]*)\])?`)

// isSilenced reports whether a comment covers the finding. One covers its own line or, if it stands
// alone, the next; and with that line, all that is indented below it.
func isSilenced(f Finding, lines []string) bool {
	if f.Pos.Line < 1 || f.Pos.Line > len(lines) {
		return false
	}
	depth := len(lines[f.Pos.Line-1]) + 1
	for n := f.Pos.Line - 1; n >= 0 && depth > 0; n-- {
		text := strings.TrimLeft(lines[n], " \t")
		indent := len(lines[n]) - len(text)
		if n < f.Pos.Line-1 && (indent >= depth || strings.TrimSpace(text) == "" || isComment(text)) {
			continue
		}
		if depth = indent; silences(lines[n], f) {
			return true
		}
		for above := n - 1; above >= 0 && isComment(lines[above]); above-- {
			if silences(lines[above], f) {
				return true
			}
		}
	}
	return false
}

func isComment(line string) bool {
	line = strings.TrimSpace(line)
	return strings.HasPrefix(line, "#") || (strings.HasPrefix(line, "{#") && strings.HasSuffix(line, "#}"))
}

func silences(line string, f Finding) bool {
	match := silencer.FindStringSubmatch(line)
	if match == nil {
		return false
	}
	names := func(name string) bool {
		name = strings.TrimSpace(name)
		return name == string(f.Rule) || name == f.Token
	}
	return match[1] == "" || slices.ContainsFunc(strings.Split(match[1], ","), names)
}
