package diag

import (
	"errors"
	"regexp"
	"strings"
)

// Conceal marks err as a mistake in secret text. Its source line is not quoted, and if its message quotes
// the text, Redacted takes its place.
func Conceal(err error) error {
	if err == nil {
		return nil
	}
	concealed := &Error{Message: err.Error(), Cause: err, IsSecret: true}
	for link := err; link != nil; link = errors.Unwrap(link) {
		if e, ok := link.(*Error); ok && e.Redacted != "" { //nolint:errorlint // this loop walks the chain itself
			concealed.Message = e.Redacted + " (the text is hidden by no_log)"
			break
		}
	}
	return concealed
}

// WithRedacted sets what to say in place of a message that quotes the user's text, and returns e.
func (e *Error) WithRedacted(message string) *Error {
	e.Redacted = message
	return e
}

var (
	noLogKey = regexp.MustCompile(`(?:^|[\s{,])["']?no_log["']?\s*:\s*([^\s,}#]*)`)
	isOff    = regexp.MustCompile(`(?i)^(?:false|no|off)$`)
)

// IsUnderNoLog reports whether line n of a YAML file belongs to a task, block or play that has no_log.
// It goes by indentation, so that it also works on a file that cannot be parsed. In doubt it says yes.
func IsUnderNoLog(lines []string, n int) bool {
	if n < 1 || n > len(lines) {
		return false
	}
	if hasNoLog(lines[n-1]) {
		return true
	}
	// Each list item that holds the line is less indented than the one before. A line that is out of place
	// may belong to the item above it, unless it starts one itself.
	limit := indentOf(lines[n-1]) + 1
	for at := n - 1; at >= 0; at-- {
		indent := indentOf(lines[at])
		if indent >= limit || !startsItem(lines[at]) {
			continue
		}
		if itemHasNoLog(lines[at:]) {
			return true
		}
		limit = indent
	}
	return false
}

// itemHasNoLog looks at the keys of the list item that lines start with, but not at those of the items inside it.
func itemHasNoLog(lines []string) bool {
	if hasNoLog(lines[0]) {
		return true
	}
	own, inner := indentOf(lines[0]), -1
	keys := len(lines[0]) - len(strings.TrimLeft(lines[0], " \t-"))
	for _, line := range lines[1:] {
		indent, text := indentOf(line), strings.TrimSpace(line)
		switch {
		case text == "" || text[0] == '#':
		case indent <= own && startsItem(line):
			return false
		case inner >= 0 && indent > max(inner, keys):
		case startsItem(line):
			inner = indent
		case hasNoLog(line):
			return true
		default:
			inner = -1
		}
	}
	return false
}

func hasNoLog(line string) bool {
	if !strings.Contains(line, "no_log") || strings.HasPrefix(strings.TrimSpace(line), "#") {
		return false
	}
	for _, match := range noLogKey.FindAllStringSubmatch(line, -1) {
		if !isOff.MatchString(match[1]) {
			return true
		}
	}
	return false
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }

func startsItem(line string) bool {
	line = strings.TrimSpace(line)
	return line == "-" || strings.HasPrefix(line, "- ")
}
