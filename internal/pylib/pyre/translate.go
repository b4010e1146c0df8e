package pyre

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

const maxNesting = 500

// Error is a mistake in a pattern or a replacement string.
type Error struct {
	Message  string
	Position int // in characters
}

func (e *Error) Error() string { return fmt.Sprintf("%s at position %d", e.Message, e.Position) }

// translator parses Python's syntax and writes the engine's. It spells out every construct, so
// that nothing depends on the two dialects agreeing. The first error ends the input.
type translator struct {
	in    []rune
	pos   int
	flags Flags
	names []string
	open  []int // the capturing groups that pos is inside
	depth int
	err   error
}

func translate(pattern []rune, flags Flags) (source string, t *translator) {
	t = &translator{in: pattern, flags: flags, names: []string{""}}
	source = strings.Join(t.branches(), "|")
	if !t.done() {
		t.fail(t.pos, "unbalanced parenthesis")
	}
	return source, t
}

func (t *translator) fail(at int, format string, args ...any) string {
	if t.err == nil {
		t.err = &Error{fmt.Sprintf(format, args...), at}
	}
	t.pos = len(t.in)
	return ""
}

func (t *translator) done() bool { return t.pos >= len(t.in) }

func (t *translator) peek() rune {
	if t.done() {
		return -1
	}
	return t.in[t.pos]
}

func (t *translator) next() rune {
	r := t.peek()
	t.pos = min(t.pos+1, len(t.in))
	return r
}

func (t *translator) accept(r rune) bool {
	found := t.peek() == r
	if found {
		t.pos++
	}
	return found
}

// run takes up to limit characters out of set.
func (t *translator) run(set string, limit int) string {
	start := t.pos
	for t.pos-start < limit && !t.done() && strings.ContainsRune(set, t.peek()) {
		t.pos++
	}
	return string(t.in[start:t.pos])
}

func (t *translator) branches() []string {
	branches := []string{t.sequence(t.depth == 0)}
	for t.accept('|') {
		branches = append(branches, t.sequence(false))
	}
	return branches
}

func (t *translator) sequence(startsPattern bool) string {
	var items []string
	cannotRepeat := "nothing to repeat"
	for !t.done() && t.peek() != '|' && t.peek() != ')' {
		if t.skipIgnored() {
			continue
		}
		start := t.pos
		if quantifier, ok := t.quantifier(); ok {
			if cannotRepeat != "" {
				return t.fail(start, "%s", cannotRepeat)
			}
			last := &items[len(items)-1]
			if *last += quantifier; t.accept('?') {
				*last += "?"
			} else if t.accept('+') {
				*last = "(?>" + *last + ")"
			}
			cannotRepeat = "multiple repeat"
		} else if anchor, ok := t.anchor(); ok {
			items, cannotRepeat = append(items, anchor), "nothing to repeat"
		} else if atom := t.atom(startsPattern && len(items) == 0); atom != "" {
			items, cannotRepeat = append(items, atom), ""
		}
	}
	return strings.Join(items, "")
}

func (t *translator) skipIgnored() bool {
	if t.flags&Verbose == 0 {
		return false
	}
	if t.accept('#') {
		for !t.done() && !t.accept('\n') {
			t.pos++
		}
		return true
	}
	return t.run(" \t\n\r\v\f", 1) != ""
}

func (t *translator) quantifier() (string, bool) {
	if symbol := t.run("*+?", 1); symbol != "" {
		return symbol, true
	}
	start := t.pos
	if !t.accept('{') {
		return "", false
	}
	low := t.run(digits, len(t.in))
	high, hasComma := low, t.accept(',')
	if hasComma {
		high = t.run(digits, len(t.in))
	}
	if (low == "" && !hasComma) || !t.accept('}') {
		t.pos = start
		return "", false
	}
	least, errLow := strconv.ParseInt("0"+low, 10, 32)
	most, errHigh := strconv.ParseInt("0"+high, 10, 32)
	switch {
	case errLow != nil || errHigh != nil:
		t.fail(start, "the repetition number is too large")
	case high != "" && most < least:
		t.fail(start+1, "min repeat greater than max repeat")
	}
	return fmt.Sprintf("{%d,%s}", least, high), true
}

func (t *translator) anchor() (string, bool) {
	if symbol := t.run("^$", 1); symbol != "" {
		if t.flags&Multiline != 0 {
			return "(?m:" + symbol + ")", true
		}
		return symbol, true
	}
	if t.peek() != '\\' || t.pos+1 == len(t.in) || !strings.ContainsRune("AZzbB", t.in[t.pos+1]) {
		return "", false
	}
	t.pos++
	word := "[" + t.category('w') + "]"
	switch t.next() {
	case 'A':
		return `\A`, true
	case 'b':
		return fmt.Sprintf("(?:(?<=%[1]s)(?!%[1]s)|(?<!%[1]s)(?=%[1]s))", word), true
	case 'B':
		return fmt.Sprintf("(?:(?<=%[1]s)(?=%[1]s)|(?<!%[1]s)(?!%[1]s))", word), true
	}
	return `\z`, true
}

// atom returns something that a quantifier may follow, or "" for flags and comments.
func (t *translator) atom(startsPattern bool) string {
	switch r := t.next(); r {
	case '(':
		return t.group(startsPattern)
	case '[':
		return t.class()
	case '.':
		if t.flags&DotAll != 0 {
			return "(?s:.)"
		}
		return "."
	case '\\':
		return t.escape()
	default:
		return t.literal(r)
	}
}

func (t *translator) escape() string {
	start := t.pos - 1
	if letter := t.run("dswDSW", 1); letter != "" {
		var set characterSet
		t.addCategory(&set, rune(letter[0]))
		return set.source(false)
	}
	if t.peek() != '0' && isDigit(t.peek()) {
		isOctal := len(t.run(octalDigits, 3)) == 3
		if t.pos = start + 1; !isOctal {
			group, _ := strconv.Atoi(t.run(digits, 2))
			return t.backReference(group, start+1)
		}
	}
	return t.literal(t.escapedCharacter())
}

func (t *translator) backReference(group, at int) string {
	switch {
	case group >= len(t.names):
		return t.fail(at, "invalid group reference %d", group)
	case slices.Contains(t.open, group):
		return t.fail(at-1, "cannot refer to an open group")
	case t.flags&IgnoreCase != 0:
		return fmt.Sprintf(`(?i:\k<%d>)`, group)
	}
	return fmt.Sprintf(`\k<%d>`, group)
}

func (t *translator) group(startsPattern bool) string {
	start := t.pos - 1
	if !t.accept('?') {
		return t.capture("", start)
	}
	switch kind := t.next(); {
	case kind == -1:
		return t.fail(t.pos, "unexpected end of pattern")
	case strings.ContainsRune(":=!>", kind):
		return "(?" + string(kind) + strings.Join(t.body(start), "|") + ")"
	case kind == '<' && (t.peek() == '=' || t.peek() == '!'):
		return "(?<" + string(t.next()) + strings.Join(t.body(start), "|") + ")"
	case kind == '#':
		end := slices.Index(t.in[t.pos:], ')')
		if end < 0 {
			return t.fail(start, "missing ), unterminated comment")
		}
		t.pos += end + 1
		return ""
	case kind == 'P' && t.accept('<'):
		at := t.pos
		name := t.name('>')
		if !isIdentifier(name) {
			return t.fail(at, "bad character in group name '%s'", name)
		}
		if earlier := slices.Index(t.names, name); earlier >= 0 {
			return t.fail(at, "redefinition of group name '%s' as group %d; was group %d", name, len(t.names), earlier)
		}
		return t.capture(name, start)
	case kind == 'P' && t.accept('='):
		at := t.pos
		name := t.name(')')
		return t.backReference(t.groupNamed(name, at), at)
	case kind == '(':
		return t.conditional(start)
	case strings.ContainsRune("aimsxu-", kind):
		t.pos--
		return t.flagGroup(start, startsPattern)
	case kind == 'P' || kind == '<':
		t.next()
	}
	return t.fail(start+1, "unknown extension %s", string(t.in[start+1:t.pos]))
}

// body parses up to the parenthesis that closes the one at start.
func (t *translator) body(start int) []string {
	if t.depth++; t.depth > maxNesting {
		t.fail(start, "groups nested more than %d deep", maxNesting)
	}
	branches := t.branches()
	if t.depth--; !t.accept(')') {
		t.fail(start, "missing ), unterminated subpattern")
	}
	return branches
}

// capture leaves every group unnamed, because the engine numbers named groups last.
func (t *translator) capture(name string, start int) string {
	t.open, t.names = append(t.open, len(t.names)), append(t.names, name)
	branches := t.body(start)
	t.open = t.open[:len(t.open)-1]
	return "(" + strings.Join(branches, "|") + ")"
}

func (t *translator) name(terminator rune) string {
	length := slices.Index(t.in[t.pos:], terminator)
	switch {
	case length == 0 || t.done():
		return t.fail(t.pos, "missing group name")
	case length < 0:
		return t.fail(t.pos, "missing %c, unterminated name", terminator)
	}
	t.pos += length + 1
	return string(t.in[t.pos-length-1 : t.pos-1])
}

func (t *translator) groupNamed(name string, at int) int {
	group := slices.Index(t.names, name)
	if group <= 0 {
		t.fail(at, "unknown group name '%s'", name)
	}
	return group
}

func (t *translator) conditional(start int) string {
	at := t.pos
	name := t.name(')')
	group, err := strconv.Atoi(name)
	if err != nil {
		group = t.groupNamed(name, at)
	}
	branches := t.body(start)
	switch {
	case group <= 0 || group >= len(t.names):
		return t.fail(at, "invalid group reference %d", group)
	case len(branches) > 2:
		return t.fail(start, "conditional backref with more than two branches")
	}
	return fmt.Sprintf("(?(%d)%s|%s)", group, branches[0], strings.Join(branches[1:], ""))
}

func (t *translator) flagGroup(start int, startsPattern bool) string {
	outer := t.flags
	letters := t.run("aimsxu", len(t.in))
	if t.flags |= flagsOf(letters); strings.Contains(letters, "u") {
		t.flags &^= ASCII
	}
	if t.accept(')') {
		if !startsPattern {
			t.fail(start, "global flags not at the start of the expression")
		}
		return ""
	}
	if t.accept('-') {
		t.flags &^= flagsOf(t.run("imsx", len(t.in)))
	}
	if !t.accept(':') {
		return t.fail(t.pos, "missing -, : or )")
	}
	branches := t.body(start)
	t.flags = outer
	return "(?:" + strings.Join(branches, "|") + ")"
}

func flagsOf(letters string) (flags Flags) {
	for _, letter := range letters {
		flags |= map[rune]Flags{'a': ASCII, 'i': IgnoreCase, 'm': Multiline, 's': DotAll, 'x': Verbose}[letter]
	}
	return flags
}

func isIdentifier(s string) bool {
	for i, r := range s {
		if r != '_' && !unicode.IsLetter(r) && (i == 0 || !unicode.IsDigit(r)) {
			return false
		}
	}
	return s != ""
}
