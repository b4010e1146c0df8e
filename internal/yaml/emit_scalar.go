package yaml

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

func isBreak(r rune) bool { return r == '\n' || r == '\r' || r == 0x85 || r == 0x2028 || r == 0x2029 }

// isBlank also holds for 0, which stands for either end of the text.
func isBlank(r rune) bool { return r == ' ' || r == '\t' || r == 0 || isBreak(r) }

// needsEscape holds for all beyond the basic plane, as it does in libyaml.
func (e *emitter) needsEscape(r rune) bool {
	if r < utf8.RuneSelf {
		return r != '\n' && (r < ' ' || r == 0x7f)
	}
	return e.EscapeUnicode || r < 0xa0 || r == 0xfeff || r > 0xfffd
}

// characters is a scalar's text.
type characters []rune

func (c characters) at(i int) rune {
	if i < 0 || i >= len(c) {
		return 0
	}
	return c[i]
}

// styleLimits says in which styles a text would not be read back as it is.
type styleLimits struct{ notPlain, notSingleQuoted, notBlock bool }

func (e *emitter) limits(text characters) (l styleLimits) {
	if len(text) == 0 {
		return styleLimits{notBlock: true, notPlain: e.flowDepth > 0}
	}
	first, last, start := text[0], text[len(text)-1], string(text[:min(3, len(text))])
	l.notPlain = start == "---" || start == "..." || last == ' ' || strings.ContainsRune("#,[]{}&*!|>'\"%@` ", first) ||
		(first == '-' || first == '?') && isBlank(text.at(1))
	l.notBlock = last == ' '
	for i, r := range text {
		before, after := text.at(i-1), text.at(i+1)
		switch {
		case e.needsEscape(r) || isBreak(r) && before == ' ':
			return styleLimits{true, true, true}
		case r == ' ' && isBreak(before):
			l.notSingleQuoted = true
		case isBreak(r), r == ':' && isBlank(after), r == '#' && isBlank(before),
			e.flowDepth > 0 && strings.ContainsRune(",?:[]{}", r):
			l.notPlain = true
		}
	}
	return l
}

func (e *emitter) chooseStyle(s Scalar, text characters, isKey, tagged bool) byte {
	limits := e.limits(text)
	switch {
	case e.Canonical:
	case s.Style == '|' || s.Style == '>':
		if !limits.notBlock && e.flowDepth == 0 && !isKey {
			return s.Style
		}
	case s.Style == '"':
	case s.Style != '\'' && !limits.notPlain && (len(text) > 0 || !isKey) && (tagged || s.Tag == ImplicitTag(s.Text)):
		return 0
	case !limits.notSingleQuoted:
		return '\''
	}
	return '"'
}

func (e *emitter) scalar(s Scalar, isKey bool) {
	text, tagged := characters(s.Text), e.showsTag(&outNode{Scalar: s})
	style := e.chooseStyle(s, text, isKey, tagged)
	if tagged {
		e.word(s.Tag)
	} else if style != 0 && s.Tag != "!!str" {
		e.word("!") // keeps a quoted number from being a string
	}
	switch style {
	case 0:
		if len(text) > 0 {
			e.word("")
		}
		e.flowing(text, !isKey, false)
	case '\'':
		e.word("'")
		e.flowing(text, !isKey, true)
		e.attach("'")
	case '"':
		e.doubleQuoted(text, !isKey)
	default:
		e.blockScalar(text, style)
	}
}

func (e *emitter) char(r rune) {
	if r == '\n' {
		e.lineBreak()
		return
	}
	e.out.WriteRune(r)
	e.column, e.inMargin, e.afterSpace = e.column+1, false, false
	if isBreak(r) {
		e.column, e.inMargin, e.afterSpace = 0, true, true
	}
}

// foldsAt reports whether the space at i ends a line that is full.
func (e *emitter) foldsAt(text characters, i int) bool {
	return text[i] == ' ' && e.column > e.Width && i > 0 && i < len(text)-1 && text[i-1] != ' '
}

// flowing writes the inside of a plain or single-quoted scalar.
func (e *emitter) flowing(text characters, mayFold, quoted bool) {
	for i, r := range text {
		if mayFold && e.foldsAt(text, i) && text[i+1] != ' ' {
			e.newLine()
			continue
		}
		if r == '\n' && !isBreak(text.at(i-1)) {
			e.lineBreak() // a single one would be read as a space
		} else if r == '\'' && quoted {
			e.char(r)
		}
		if e.char(r); isBreak(r) && !isBreak(text.at(i+1)) {
			e.newLine()
		}
	}
}

func (e *emitter) doubleQuoted(text characters, mayFold bool) {
	e.word(`"`)
	for i, r := range text {
		switch {
		case e.needsEscape(r) || isBreak(r) || r == '"' || r == '\\':
			e.attach(escapeOf(r))
		case mayFold && e.foldsAt(text, i):
			if e.newLine(); text[i+1] == ' ' {
				e.attach(`\`)
			}
		default:
			e.char(r)
		}
	}
	e.attach(`"`)
}

func escapeOf(r rune) string {
	const letters = `0abtnvfre"\N_LP`
	for i, named := range []rune("\x00\a\b\t\n\v\f\r\x1b\"\\\u0085\u00a0\u2028\u2029") {
		if named == r {
			return `\` + letters[i:i+1]
		}
	}
	switch {
	case r <= 0xff:
		return fmt.Sprintf(`\x%02X`, r)
	case r <= 0xffff:
		return fmt.Sprintf(`\u%04X`, r)
	}
	return fmt.Sprintf(`\U%08X`, r)
}

func (e *emitter) blockScalar(text characters, style byte) {
	e.word(string(style))
	if text[0] == ' ' || isBreak(text[0]) {
		e.attach(strconv.Itoa(e.Indent))
	}
	last := len(text) - 1
	if e.keptBreaks = isBreak(text[last]) && (last == 0 || isBreak(text[last-1])); e.keptBreaks {
		e.attach("+")
	} else if !isBreak(text[last]) {
		e.attach("-")
	}
	e.lineBreak()
	indented := true // the line starts with a space, so its end is not folded when read
	for i, r := range text {
		lineStart := i == 0 || isBreak(text[i-1])
		switch {
		case isBreak(r):
			next := i
			for !lineStart && isBreak(text.at(next)) {
				next++
			}
			if style == '>' && r == '\n' && !indented && !isBlank(text.at(next)) {
				e.lineBreak()
			}
		case lineStart:
			e.newLine()
			indented = r == ' '
		case style == '>' && r == ' ' && text.at(i+1) != ' ' && e.column > e.Width:
			e.newLine()
			continue
		}
		e.char(r)
	}
}
