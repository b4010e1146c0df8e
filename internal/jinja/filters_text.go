package jinja

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/slipway-project/slipway/internal/value"
)

func textFilters() map[string]Func {
	return map[string]Func{
		"upper": convertFilter(upper), "lower": convertFilter(lower), "capitalize": convertFilter(capitalize),
		"string": convertFilter(func(s string) string { return s }),
		"title":  titleFilter, "trim": trimFilter, "center": centerFilter, "replace": replaceFilter,
		"format": formatFilter, "indent": indentFilter, "truncate": truncateFilter,
		"wordcount": wordCountFilter, "wordwrap": wordWrapFilter,
	}
}

// subject returns the value that a filter is applied to.
func (c *Call) subject() value.Value {
	if len(c.Args) == 0 {
		return nil
	}
	return c.Args[0]
}

func convertFilter(convert func(string) string) Func {
	return func(c *Call) (value.Value, error) {
		var s Printed
		err := c.Unpack("s", &s)
		return sameKind(c.subject(), convert(string(s))), err
	}
}

func titleFilter(c *Call) (value.Value, error) {
	var s Printed
	err := c.Unpack("s", &s)
	inWord := func(r rune) bool { return !value.IsSpace(r) && !strings.ContainsRune("-({[<", r) }
	return mapRuns(string(s), inWord, func(word string) string {
		first := byteOffset(word, 1)
		return upper(word[:first]) + lower(word[first:])
	}), err
}

func trimFilter(c *Call) (value.Value, error) {
	var s Printed
	var chars value.Value
	if err := c.Unpack("value chars?", &s, &chars); err != nil {
		return nil, err
	} else if chars == nil {
		return sameKind(c.subject(), strings.TrimFunc(string(s), value.IsSpace)), nil
	}
	trimmed, err := stripMethod(c.With("strip", nil, chars), string(s))
	return sameKind(c.subject(), value.Str(trimmed)), err
}

func centerFilter(c *Call) (value.Value, error) {
	var s Printed
	width := 80
	if err := c.Unpack("value width?", &s, &width); err != nil {
		return nil, err
	}
	centered, err := justify("center", string(s), width, " ")
	return sameKind(c.subject(), centered), err
}

func replaceFilter(c *Call) (value.Value, error) {
	var s, old, replacement Printed
	count := -1
	if err := c.Unpack("s old new count??", &s, &old, &replacement, &count); err != nil {
		return nil, err
	}
	if c.frame.autoescape && len(c.Args) > 2 && anyMarkup(nil, c.Args) {
		text, _ := escapedText(c.Args[0])
		inserted, _ := escapedText(c.Args[2])
		replaced, err := replace(text, string(old), inserted, count)
		return Markup(replaced), err
	}
	return replace(string(s), string(old), string(replacement), count)
}

func formatFilter(c *Call) (value.Value, error) {
	var format Printed
	if err := c.Unpack("_ * **", &format); err != nil {
		return nil, err
	}
	var args value.Value = value.Tuple(c.Args[1:])
	if c.Kwargs.Len() > 0 {
		if args = c.Kwargs; len(c.Args) > 1 {
			return nil, argumentError("can't handle positional and keyword arguments at the same time")
		}
	}
	return operate("%", sameKind(c.subject(), string(format)), args)
}

func indentFilter(c *Call) (value.Value, error) {
	var s string
	var width value.Value = int64(4)
	var first, blank bool
	err := c.Unpack("s width? first? blank?", &s, &width, &first, &blank)
	if err == nil && !isString(width) {
		width, err = value.Binary("*", " ", width)
	}
	if err != nil {
		return nil, err
	}
	lines, indent := SplitLines(s+"\n", false), value.Str(width)
	if err := value.CheckTextSize(len(lines), len(indent)); err != nil {
		return nil, err
	}
	for i, line := range lines {
		if i == 0 && first || i > 0 && (blank || line != "") {
			lines[i] = indent + line
		}
	}
	return sameKind(c.subject(), strings.Join(lines, "\n")), nil
}

func truncateFilter(c *Call) (value.Value, error) {
	var v value.Value
	length, killWords, end, leeway := 255, false, "...", 5
	if err := c.Unpack("s length? killwords? end? leeway??", &v, &length, &killWords, &end, &leeway); err != nil {
		return nil, err
	}
	kept := length - utf8.RuneCountInString(end)
	if kept < 0 || leeway < 0 {
		return nil, argumentError("expected length >= %d and leeway >= 0, got %d and %d", length-kept, length, leeway)
	}
	if size, err := value.Len(v); err != nil || size <= length+leeway {
		return v, err
	}
	s, ok := value.AsString(v)
	if !ok {
		return nil, typeError("truncate() needs a str, not %s", value.TypeName(v))
	}
	s = substring(s, 0, kept)
	if space := strings.LastIndexByte(s, ' '); space >= 0 && !killWords {
		s = s[:space]
	}
	return operate("+", sameKind(v, s), end)
}

func isWordChar(r rune) bool { return r == '_' || isAlnum(r) }

func wordCountFilter(c *Call) (value.Value, error) {
	var s Printed
	err := c.Unpack("s", &s)
	return int64(len(strings.FieldsFunc(string(s), func(r rune) bool { return !isWordChar(r) }))), err
}

func wordWrapFilter(c *Call) (value.Value, error) {
	var s string
	w, newline := wrapper{width: 79, breakLongWords: true, breakOnHyphens: true}, "\n"
	err := c.Unpack("s width? break_long_words? wrapstring?? break_on_hyphens?",
		&s, &w.width, &w.breakLongWords, &newline, &w.breakOnHyphens)
	if err != nil {
		return nil, err
	} else if w.width <= 0 && s != "" {
		return nil, valueError("invalid width %d (must be > 0)", w.width)
	}
	lines := SplitLines(s, false)
	for i, line := range lines {
		lines[i] = strings.Join(w.wrap(w.chunks([]rune(line))), newline)
	}
	return strings.Join(lines, newline), nil
}

// Wrap is Python's textwrap.wrap for one line of text.
func Wrap(line string, width int) []string {
	w := wrapper{width: width, breakLongWords: true, breakOnHyphens: true}
	return w.wrap(w.chunks([]rune(line)))
}

// wrapper breaks lines where Python's textwrap does.
type wrapper struct {
	width                          int
	breakLongWords, breakOnHyphens bool
}

// chunks splits a line into the runs of space and the parts of words that are kept together.
func (w wrapper) chunks(line []rune) (chunks [][]rune) {
	at := func(i int) rune {
		if i < 0 || i >= len(line) {
			return 0
		}
		return line[i]
	}
	blank := func(i int) bool { return at(i) == ' ' || at(i) == '\t' }
	letter := func(i int) bool { return isWordChar(at(i)) && !unicode.IsDigit(at(i)) }
	// dashEnd returns the end of a dash such as "--" that starts at i between two words, or 0.
	dashEnd := func(i int) int {
		end := i
		for at(end) == '-' {
			end++
		}
		if end-i >= 2 && isWordChar(at(end)) && (isWordChar(at(i-1)) || strings.ContainsRune(`!"'&.,?`, at(i-1))) {
			return end
		}
		return 0
	}
	afterHyphen := func(i int) bool {
		return at(i-1) == '-' && letter(i-2) && (letter(i-3) || at(i-3) == '-' && letter(i-4)) &&
			letter(i) && (letter(i+1) || at(i+1) == '-' && letter(i+2))
	}
	for start, end := 0, 1; start < len(line); start, end = end, end+1 {
		if w.breakOnHyphens && dashEnd(start) > 0 {
			end = dashEnd(start)
		} else {
			for end < len(line) && blank(end) == blank(start) && (!w.breakOnHyphens || !afterHyphen(end) && dashEnd(end) == 0) {
				end++
			}
		}
		chunks = append(chunks, line[start:end])
	}
	return chunks
}

func (w wrapper) wrap(chunks [][]rune) (lines []string) {
	isBlank := func(chunk []rune) bool { return strings.TrimFunc(string(chunk), value.IsSpace) == "" }
	for len(chunks) > 0 {
		if lines != nil && isBlank(chunks[0]) {
			chunks = chunks[1:]
		}
		var line, last []rune
		for len(chunks) > 0 && len(line)+len(chunks[0]) <= w.width {
			last, chunks = chunks[0], chunks[1:]
			line = append(line, last...)
		}
		if len(chunks) > 0 && len(chunks[0]) > w.width && (w.breakLongWords && len(line) < w.width || len(line) == 0) {
			cut := w.cutPoint(chunks[0], w.width-len(line))
			if last, chunks[0] = chunks[0][:cut], chunks[0][cut:]; len(chunks[0]) == 0 {
				chunks = chunks[1:]
			}
			line = append(line, last...)
		}
		if isBlank(last) {
			line = line[:len(line)-len(last)]
		}
		if len(line) > 0 {
			lines = append(lines, string(line))
		}
	}
	return lines
}

// cutPoint returns how much of a word that no line can hold goes into the room that is left.
func (w wrapper) cutPoint(word []rune, room int) int {
	if !w.breakLongWords {
		return len(word)
	}
	for i := room - 1; w.breakOnHyphens && i > 0; i-- {
		if word[i] == '-' && strings.Trim(string(word[:i]), "-") != "" {
			return i + 1
		}
	}
	return room
}
