package pyre

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/slipway-project/slipway/internal/value"
)

// replacement is a parsed replacement string.
type replacement []replacementPart

// replacementPart is literal text followed by a group, if group is not negative.
type replacementPart struct {
	text  string
	group int
}

func (r replacement) write(out *strings.Builder, m *Match) error {
	for _, part := range r {
		text, _ := m.Group(part.group)
		if err := cmp.Or(value.WriteText(out, part.text), value.WriteText(out, text)); err != nil {
			return err
		}
	}
	return nil
}

// Expand fills the groups of m into a replacement string such as `\1-\g<name>`.
func (m *Match) Expand(template string) (string, error) {
	parsed, err := m.re.parseReplacement(template)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	err = parsed.write(&out, m)
	return out.String(), err
}

func (re *Regexp) parseReplacement(s string) (replacement, error) {
	var parts replacement
	for rest := s; ; {
		text, escape, found := strings.Cut(rest, `\`)
		parts = append(parts, replacementPart{text, -1})
		if !found {
			return parts, nil
		}
		part, size, err := re.parseReplacementEscape(escape)
		if err != nil {
			err.Position += utf8.RuneCountInString(s[:len(s)-len(escape)])
			return nil, err
		}
		parts, rest = append(parts, part), escape[size:]
	}
}

// parseReplacementEscape reads what follows a backslash. An error's position is relative to s.
func (re *Regexp) parseReplacementEscape(s string) (part replacementPart, size int, err *Error) {
	if s == "" {
		return part, 0, &Error{"bad escape (end of pattern)", -1}
	}
	octal := min(3, len(s)-len(strings.TrimLeft(s, "01234567")))
	switch c := rune(s[0]); {
	case c == 'g':
		return re.parseGroupReference(s)
	case c == '0' || octal == 3:
		code, _ := strconv.ParseInt(s[:octal], 8, 32)
		if code > 0xff {
			return part, 0, &Error{fmt.Sprintf(`octal escape value \%s outside of range 0-0o377`, s[:octal]), -1}
		}
		if re.bytes {
			return replacementPart{string([]byte{byte(code)}), -1}, octal, nil
		}
		return replacementPart{string(rune(code)), -1}, octal, nil
	case isDigit(c):
		size = min(2, len(s)-len(strings.TrimLeft(s, "0123456789")))
		group, _ := strconv.Atoi(s[:size])
		if group > re.NumGroups() {
			return part, 0, &Error{fmt.Sprintf("invalid group reference %d", group), 0}
		}
		return replacementPart{group: group}, size, nil
	default:
		if control, ok := controlEscape(c); ok {
			return replacementPart{string(control), -1}, 1, nil
		}
		if isASCIILetter(c) {
			return part, 0, &Error{`bad escape \` + s[:1], -1}
		}
	}
	return replacementPart{`\` + s[:1], -1}, 1, nil
}

func (re *Regexp) parseGroupReference(s string) (part replacementPart, size int, err *Error) {
	rest, opened := strings.CutPrefix(s, "g<")
	name, _, closed := strings.Cut(rest, ">")
	number, notNumber := strconv.ParseUint(name, 10, 31)
	group := re.GroupIndex(name)
	switch {
	case !opened:
		return part, 0, &Error{"missing <", 1}
	case name == "":
		return part, 0, &Error{"missing group name", 2}
	case !closed:
		return part, 0, &Error{"missing >, unterminated name", 2}
	case notNumber == nil && int(number) > re.NumGroups():
		return part, 0, &Error{fmt.Sprintf("invalid group reference %d", number), 2}
	case notNumber == nil:
		group = int(number)
	case !isIdentifier(name):
		return part, 0, &Error{fmt.Sprintf("bad character in group name '%s'", name), 2}
	case group < 0:
		return part, 0, &Error{fmt.Sprintf("unknown group name '%s'", name), 2}
	}
	return replacementPart{group: group}, len("g<>") + len(name), nil
}
