package pyre

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	digits      = "0123456789"
	octalDigits = "01234567"
	hexDigits   = "0123456789abcdefABCDEF"
	// lastCased is past every character that has another case.
	lastCased = 0x1ffff
)

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

func isASCIILetter(r rune) bool { return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' }

func controlEscape(letter rune) (rune, bool) {
	if i := strings.IndexRune(`abfnrtv\`, letter); i >= 0 {
		return rune("\a\b\f\n\r\t\v\\"[i]), true
	}
	return 0, false
}

// spell writes r so that it means itself, inside a class or outside.
func spell(r rune) string {
	if isDigit(r) || isASCIILetter(r) || r > 0xffff {
		return string(r)
	}
	return fmt.Sprintf(`\u%04x`, r)
}

// escapedCharacter reads what follows a backslash, where it stands for one character.
func (t *translator) escapedCharacter() rune {
	start := t.pos - 1
	if octal := t.run(octalDigits, 3); octal != "" {
		code, _ := strconv.ParseInt(octal, 8, 32)
		if code > 0xff {
			t.fail(start, `octal escape value \%s outside of range 0-0o377`, octal)
		}
		return t.codePoint(code)
	}
	r := t.next()
	if control, ok := controlEscape(r); ok {
		return control
	}
	switch width := map[rune]int{'x': 2, 'u': 4, 'U': 8}[r]; {
	case r == -1:
		t.fail(start, "bad escape (end of pattern)")
	case width == 2 || (width > 0 && t.flags&Bytes == 0):
		hex := t.run(hexDigits, width)
		code, _ := strconv.ParseInt(hex, 16, 64)
		if len(hex) < width {
			t.fail(start, `incomplete escape \%c%s`, r, hex)
		} else if code > unicode.MaxRune {
			t.fail(start, `bad escape \%c%s`, r, hex)
		}
		return t.codePoint(min(code, unicode.MaxRune))
	case r == 'N':
		t.fail(start, `\N{NAME} is not supported; write the character or its \u code`)
	case isASCIILetter(r) || isDigit(r):
		t.fail(start, `bad escape \%c`, r)
	}
	return max(r, 0)
}

func (t *translator) codePoint(code int64) rune {
	if t.flags&Bytes != 0 && code >= utf8.RuneSelf {
		return escapedByte + rune(code)
	}
	return rune(code)
}

// category returns the members of \d, \s or \w, for use inside a class.
func (t *translator) category(letter rune) string {
	ascii, all := `a-zA-Z0-9_`, `\p{L}\p{N}_`
	switch letter {
	case 'd':
		ascii, all = `0-9`, `\p{Nd}`
	case 's':
		ascii, all = `\t-\r\x20`, `\t-\r\x1c-\x20\x85\p{Z}`
	}
	if t.flags&ASCII != 0 {
		return ascii
	}
	return all
}

// characterSet is the union of members and of the complement of each of excluded.
type characterSet struct {
	members  string
	excluded []string
}

func (t *translator) addCategory(set *characterSet, letter rune) {
	if unicode.IsUpper(letter) {
		set.excluded = append(set.excluded, t.category(unicode.ToLower(letter)))
	} else {
		set.members += t.category(letter)
	}
}

// addRange adds the other cases itself, since the engine cannot limit folding to ASCII.
func (t *translator) addRange(set *characterSet, low, high rune) {
	if set.members += spell(low); high != low {
		set.members += "-" + spell(high)
	}
	if t.flags&IgnoreCase == 0 {
		return
	}
	limit := rune(lastCased)
	if t.flags&ASCII != 0 {
		limit = unicode.MaxASCII
	}
	for r := low; r <= min(high, limit); r++ {
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			if other <= limit && (other < low || other > high) {
				set.members += spell(other)
			}
		}
	}
}

func (set characterSet) source(negated bool) string {
	if len(set.excluded) == 0 && negated {
		return "[^" + set.members + "]"
	}
	var choices []string
	if set.members != "" {
		choices = append(choices, "["+set.members+"]")
	}
	for _, members := range set.excluded {
		choices = append(choices, "[^"+members+"]")
	}
	switch {
	case negated:
		return "(?:(?!" + strings.Join(choices, "|") + ")(?s:.))"
	case len(choices) == 1:
		return choices[0]
	}
	return "(?>" + strings.Join(choices, "|") + ")"
}

func (t *translator) literal(r rune) string {
	if t.flags&IgnoreCase == 0 {
		return spell(r)
	}
	var set characterSet
	t.addRange(&set, r, r)
	return set.source(false)
}

func (t *translator) class() string {
	start, negated := t.pos-1, t.accept('^')
	var set characterSet
	for first := true; first || !t.accept(']'); first = false {
		if t.done() {
			return t.fail(start, "unterminated character set")
		}
		at := t.pos
		low, isCharacter := t.classMember(&set)
		high := low
		if t.peek() == '-' && t.pos+1 < len(t.in) && t.in[t.pos+1] != ']' {
			t.pos++
			var endsInCharacter bool
			if high, endsInCharacter = t.classMember(&set); !isCharacter || !endsInCharacter || high < low {
				return t.fail(at, "bad character range %s", string(t.in[at:t.pos]))
			}
		}
		if isCharacter {
			t.addRange(&set, low, high)
		}
	}
	return set.source(negated)
}

// classMember returns the next character, or else adds the next category to set.
func (t *translator) classMember(set *characterSet) (r rune, isCharacter bool) {
	if !t.accept('\\') {
		return t.next(), true
	}
	if letter := t.run("dswDSW", 1); letter != "" {
		t.addCategory(set, rune(letter[0]))
		return 0, false
	}
	return t.escapedCharacter(), true
}
