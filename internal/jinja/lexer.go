package jinja

import (
	"strings"
	"unicode/utf8"

	"github.com/slipway-project/slipway/internal/value"
)

type tokenKind uint8

const (
	tokenEOF tokenKind = iota
	tokenData
	tokenVariableBegin
	tokenVariableEnd
	tokenBlockBegin
	tokenBlockEnd
	tokenLineEnd // only ever a goal of lexCode; the parser sees tokenBlockEnd
	tokenName
	tokenString
	tokenNumber
	tokenOperator
)

type token struct {
	kind    tokenKind
	at      At
	text    string
	literal value.Value
}

type tagKind int

const (
	variableTag tagKind = iota
	blockTag
	commentTag
	lineStatementTag
	lineCommentTag
	tagKinds
)

// tagStart is where a tag begins, with any indentation that belongs to it, and where its opener ends.
type tagStart struct{ begin, end int }

type lexer struct {
	template *Template
	source   string
	syntax   Syntax
	pos      int
	tokens   []token
	// upcoming remembers the next tag of each kind, so that the source is searched once for each.
	upcoming [tagKinds]tagStart
}

func (l *lexer) emit(kind tokenKind, at int, text string) {
	l.tokens = append(l.tokens, token{kind: kind, at: At(at), text: text})
}

func (l *lexer) take(prefix string) bool {
	found := strings.HasPrefix(l.source[l.pos:], prefix)
	if found {
		l.pos += len(prefix)
	}
	return found
}

func (l *lexer) skipSpace() {
	l.pos = len(l.source) - len(strings.TrimLeftFunc(l.source[l.pos:], value.IsSpace))
}

func (l *lexer) openers() [tagKinds]string {
	s := &l.syntax
	return [...]string{s.VariableStart, s.BlockStart, s.CommentStart, s.LineStatementPrefix, s.LineCommentPrefix}
}

func (l *lexer) lexTemplate() error {
	for {
		kind, tag := l.nextTag()
		from := l.pos
		if tag.begin == len(l.source) {
			l.emitData(from, len(l.source), 0, false)
			l.emit(tokenEOF, len(l.source), "")
			return nil
		}
		l.pos = tag.end
		l.emitData(from, tag.begin, l.takeSign(), kind != variableTag)
		if err := l.lexTag(kind, tag); err != nil {
			return err
		}
	}
}

// nextTag returns the first tag from l.pos on; of two at one place, the one with the longer opener.
func (l *lexer) nextTag() (tagKind, tagStart) {
	openers := l.openers()
	best := variableTag
	for kind := range tagKinds {
		if next := l.upcoming[kind]; next.end == 0 || next.begin < l.pos {
			l.upcoming[kind] = l.findTag(kind, openers[kind])
		}
		lead := l.upcoming[best].begin - l.upcoming[kind].begin
		if lead > 0 || lead == 0 && len(openers[kind]) > len(openers[best]) {
			best = kind
		}
	}
	return best, l.upcoming[best]
}

func (l *lexer) findTag(kind tagKind, opener string) tagStart {
	for from := l.pos; opener != ""; {
		i := strings.Index(l.source[from:], opener)
		if i < 0 {
			break
		}
		tag := tagStart{from + i, from + i + len(opener)}
		if kind < lineStatementTag {
			return tag
		}
		tag.begin = l.pos + len(strings.TrimRight(l.source[l.pos:tag.begin], " \t\v"))
		if kind == lineCommentTag || l.startsLine(tag.begin) {
			return tag
		}
		from += i + 1
	}
	return tagStart{len(l.source), len(l.source) + 1}
}

func (l *lexer) startsLine(pos int) bool { return pos == 0 || l.source[pos-1] == '\n' }

func (l *lexer) takeSign() byte {
	if l.take("-") || l.take("+") {
		return l.source[l.pos-1]
	}
	return 0
}

// emitData emits the text before a tag, less the space that the tag's sign or lstrip_blocks removes.
func (l *lexer) emitData(from, to int, sign byte, beforeBlock bool) {
	text := l.source[from:to]
	if sign == '-' {
		text = strings.TrimRightFunc(text, value.IsSpace)
	} else if sign == 0 && beforeBlock && l.syntax.LstripBlocks {
		line := strings.LastIndexByte(text, '\n') + 1
		if l.startsLine(from+line) && strings.TrimFunc(text[line:], value.IsSpace) == "" {
			text = text[:line]
		}
	}
	if text != "" {
		l.emit(tokenData, from, strings.ReplaceAll(text, "\n", l.syntax.NewlineSequence))
	}
}

func (l *lexer) lexTag(kind tagKind, tag tagStart) error {
	opener := l.openers()[kind]
	switch kind {
	case variableTag:
		l.emit(tokenVariableBegin, tag.begin, opener)
		return l.lexCode(tokenVariableEnd)
	case blockTag:
		if l.takeKeywordTag("raw", false) {
			return l.lexRaw(tag)
		}
		l.emit(tokenBlockBegin, tag.begin, opener)
		return l.lexCode(tokenBlockEnd)
	case lineStatementTag:
		l.emit(tokenBlockBegin, tag.begin, opener)
		return l.lexCode(tokenLineEnd)
	case lineCommentTag:
		line, _, _ := strings.Cut(l.source[l.pos:], "\n")
		l.pos += len(line)
		return nil
	}
	i := strings.Index(l.source[l.pos:], l.syntax.CommentEnd)
	if i < 0 {
		return l.template.syntaxError(At(tag.begin), opener, "Missing end of comment tag").
			WithHint("close it with '%s', or wrap the text in a raw block", l.syntax.CommentEnd)
	}
	for l.pos += max(i-1, 0); !l.takeCloser(l.syntax.CommentEnd, true); {
		l.pos++
	}
	return nil
}

// takeCloser reads the end of a tag, with the space after it that its sign or trim_blocks removes.
func (l *lexer) takeCloser(closer string, isBlock bool) bool {
	from := l.pos
	if l.take(closer) {
		_ = isBlock && l.syntax.TrimBlocks && l.take("\n")
		return true
	}
	switch sign := l.takeSign(); {
	case sign == '-' && l.take(closer):
		l.skipSpace()
		return true
	case sign == '+' && isBlock && l.take(closer):
		return true
	}
	l.pos = from
	return false
}

// takeKeywordTag reads the rest of a block tag that holds only the keyword.
func (l *lexer) takeKeywordTag(keyword string, trims bool) bool {
	from := l.pos
	if l.skipSpace(); l.take(keyword) {
		if l.skipSpace(); l.takeCloser(l.syntax.BlockEnd, trims) {
			return true
		}
	}
	l.pos = from
	return false
}

func (l *lexer) lexRaw(tag tagStart) error {
	for from := l.pos; ; {
		i := strings.Index(l.source[l.pos:], l.syntax.BlockStart)
		if i < 0 {
			return l.template.syntaxError(At(tag.begin), "raw", "Missing end of raw directive").
				WithHint("close it with an endraw tag")
		}
		end := l.pos + i
		l.pos = end + len(l.syntax.BlockStart)
		if sign := l.takeSign(); l.takeKeywordTag("endraw", true) {
			l.emitData(from, end, sign, true)
			return nil
		}
		l.pos = end + 1
	}
}

// takeEnd reads and emits the token that ends the current tag, if it comes next.
func (l *lexer) takeEnd(end tokenKind) bool {
	from := l.pos
	switch end {
	case tokenVariableEnd:
		if l.takeCloser(l.syntax.VariableEnd, false) {
			l.emit(end, from, l.syntax.VariableEnd)
			return true
		}
	case tokenBlockEnd:
		if l.takeCloser(l.syntax.BlockEnd, true) {
			l.emit(end, from, l.syntax.BlockEnd)
			return true
		}
	case tokenLineEnd:
		l.skipSpace()
		if line := strings.LastIndexByte(l.source[from:l.pos], '\n'); l.pos < len(l.source) {
			if l.pos = from + line + 1; line < 0 {
				return false
			}
		}
		l.emit(tokenBlockEnd, from, "")
		return true
	}
	return false
}

// lexCode reads the inside of a tag, up to its end. An end inside brackets does not count.
func (l *lexer) lexCode(end tokenKind) error {
	var closers []byte
	for len(closers) > 0 || !l.takeEnd(end) {
		if l.pos == len(l.source) {
			l.emit(tokenEOF, l.pos, "")
			return nil
		}
		from := l.pos
		r, _ := utf8.DecodeRuneInString(l.source[from:])
		var err error
		switch {
		case value.IsSpace(r):
			l.skipSpace()
		case r >= '0' && r <= '9':
			err = l.lexNumber()
		case r == '\'' || r == '"':
			err = l.lexString(end == tokenVariableEnd && l.syntax.LiteralBackslashes)
		case isNameStart(r):
			l.pos = len(l.source) - len(strings.TrimLeftFunc(l.source[from:], isNamePart))
			l.emit(tokenName, from, l.source[from:l.pos])
		default:
			closers, err = l.lexOperator(r, closers)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *lexer) lexOperator(r rune, closers []byte) ([]byte, error) {
	from := l.pos
	if !l.take("//") && !l.take("**") && !l.take("==") && !l.take("!=") && !l.take(">=") && !l.take("<=") {
		if !strings.ContainsRune("+-/*%~[](){}><=.:|,;", r) {
			err := l.template.syntaxError(At(from), string(r), "unexpected char %s at %d", value.Repr(string(r)), from)
			if r == '&' || r == '!' {
				err.Hint = "the logical operators are 'and', 'or' and 'not'"
			}
			return nil, err
		}
		l.pos++
	}
	text := l.source[from:l.pos]
	l.emit(tokenOperator, from, text)
	switch last := len(closers) - 1; {
	case strings.ContainsRune("([{", r):
		return append(closers, ")]}"[strings.IndexRune("([{", r)]), nil
	case !strings.ContainsRune(")]}", r):
		return closers, nil
	case last < 0:
		return nil, l.template.syntaxError(At(from), text, "unexpected '%s'", text).
			WithHint("no bracket is open here; is the tag's end mistyped?")
	case closers[last] != text[0]:
		return nil, l.template.syntaxError(At(from), text, "unexpected '%s', expected '%c'", text, closers[last]).
			WithHint("an earlier bracket is still open")
	default:
		return closers[:last], nil
	}
}
