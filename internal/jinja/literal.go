package jinja

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/slipway-project/slipway/internal/value"
)

const decimalDigits = "0123456789"

func isNameStart(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.Is(unicode.Nl, r) }

func isNamePart(r rune) bool {
	return isNameStart(r) || unicode.IsDigit(r) || r > unicode.MaxASCII && unicode.In(r, unicode.Mn, unicode.Mc, unicode.Pc)
}

// skipDigits returns the end of the digits at from, which single underscores may separate.
func (l *lexer) skipDigits(from int, digits string) int {
	end := from
	for next := from; next < len(l.source); next++ {
		if strings.IndexByte(digits, l.source[next]) >= 0 {
			end = next + 1
		} else if l.source[next] != '_' || next != end || next == from {
			break
		}
	}
	return end
}

// skipAfter returns the end of one of markers followed by digits, or from if that is not there.
func (l *lexer) skipAfter(from int, digits string, markers ...string) int {
	for _, marker := range markers {
		start := from + len(marker)
		if start < len(l.source) && strings.EqualFold(l.source[from:start], marker) {
			if end := l.skipDigits(start, digits); end > start {
				return end
			}
		}
	}
	return from
}

func (l *lexer) lexNumber() error {
	from := l.pos
	whole := l.skipDigits(from, decimalDigits)
	l.pos = l.skipAfter(l.skipAfter(whole, decimalDigits, "."), decimalDigits, "e", "e+", "e-")
	var number value.Value
	var err error
	// After a dot, as in a.0.1, digits are an index.
	if l.pos > whole && (from == 0 || l.source[from-1] != '.') {
		number, err = value.ParseFloat(l.source[from:l.pos])
	} else if l.syntax.LeadingZeros && whole > from+1 {
		l.pos = whole
		number, err = value.ParseInt(l.source[from:l.pos], 10)
	} else {
		if l.pos = whole; l.source[from] == '0' {
			l.pos = max(l.skipDigits(from, "0"), l.skipAfter(from, "01", "0b", "0b_"),
				l.skipAfter(from, "01234567", "0o", "0o_"), l.skipAfter(from, "0123456789abcdefABCDEF", "0x", "0x_"))
		}
		number, err = value.ParseInt(l.source[from:l.pos], 0)
	}
	if err != nil {
		return l.template.syntaxError(At(from), "", "the number is too long")
	}
	l.tokens = append(l.tokens, token{kind: tokenNumber, at: At(from), text: l.source[from:l.pos], literal: number})
	return nil
}

func (l *lexer) lexString(literalBackslashes bool) error {
	from := l.pos
	quote := l.source[from : from+1]
	for l.pos++; !l.take(quote); l.pos++ {
		if l.take(`\`); l.pos >= len(l.source) {
			return l.template.syntaxError(At(from), quote, "unexpected char %s at %d", value.Repr(quote), from).
				WithHint("this string is never closed")
		}
	}
	text := strings.ReplaceAll(l.source[from+1:l.pos-1], "\n", l.syntax.NewlineSequence)
	if !literalBackslashes {
		var err error
		if text, err = Unescape(text); err != nil {
			return l.template.syntaxError(At(from), l.source[from:l.pos], "%s", err).WithHint(`write a backslash as \\`)
		}
	}
	l.tokens = append(l.tokens, token{kind: tokenString, at: At(from), text: l.source[from:l.pos], literal: text})
	return nil
}

// Unescape resolves the backslash escapes of a Python string literal. Unknown ones stay as they are.
func Unescape(s string) (string, error) {
	if !strings.Contains(s, `\`) {
		return s, nil
	}
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(s, `\`)
		out.WriteString(before)
		if !found {
			return out.String(), nil
		}
		if rest == "" {
			return "", value.Errorf("UnicodeDecodeError", `\ at end of string`)
		}
		c := rest[0]
		s = rest[1:]
		if i := strings.IndexByte(`\'"abfnrtv`, c); i >= 0 {
			out.WriteByte("\\'\"\a\b\f\n\r\t\v"[i])
		} else if i := strings.IndexByte("xuU", c); i >= 0 {
			size := 2 << i
			code, err := strconv.ParseUint(s[:min(size, len(s))], 16, 32)
			if err != nil || len(s) < size || code > utf8.MaxRune {
				return "", value.Errorf("UnicodeDecodeError", `truncated \%c%s escape`, c, strings.Repeat("X", size))
			}
			out.WriteRune(rune(code))
			s = s[size:]
		} else if size := min(3, len(rest)-len(strings.TrimLeft(rest, "01234567"))); size > 0 {
			code, _ := strconv.ParseUint(rest[:size], 8, 32)
			out.WriteRune(rune(code))
			s = rest[size:]
		} else if c == 'N' {
			return "", value.Errorf("UnicodeDecodeError", `\N{...} escapes are not supported`)
		} else if c != '\n' {
			out.WriteByte('\\')
			s = rest
		}
	}
}
