package diag

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// tokenSearchLines bounds the search for a token that its file spells differently.
	tokenSearchLines = 200
	// excerptWidth is how many characters of a long line are shown on each side of the mistake.
	excerptWidth = 100
)

// Render formats err for a terminal: message, position, source line and hint.
func Render(err error) string {
	if list, isList := errors.AsType[List](err); isList {
		shown := make([]string, len(list))
		for i, item := range list {
			shown[i] = Render(item)
		}
		return strings.Join(shown, "\n")
	}
	return "error: " + Printable(err.Error()) + "\n" + Context(err)
}

// Context returns the lines that follow err's message, or "" if it has no position or hint.
func Context(err error) string {
	e := Locate(err)
	var out strings.Builder
	if e.Pos.IsKnown() {
		writeExcerpt(&out, e.Pos, e.Token, e.IsSecret)
	}
	if e.Hint != "" {
		fmt.Fprintf(&out, "  hint: %s\n", e.Hint)
	}
	return Printable(out.String())
}

func writeExcerpt(out *strings.Builder, pos Pos, token string, isSecret bool) {
	lines := SourceLines(pos.File)
	if pos.Line < 1 || pos.Line > len(lines) {
		fmt.Fprintf(out, "  --> %s\n", pos)
		return
	}
	pos, width := FindToken(lines, pos, token)
	if isSecret || IsUnderNoLog(lines, pos.Line) {
		fmt.Fprintf(out, "  --> %s\n", pos)
		return
	}
	line, column := excerpt(lines, pos, width)
	number := strconv.Itoa(pos.Line)
	gutter := strings.Repeat(" ", len(number))
	fmt.Fprintf(out, "%s--> %s\n%s |\n%s | %s\n", gutter, pos, gutter, number, line)
	if pos.Column > 0 {
		fmt.Fprintf(out, "%s | %s%s\n", gutter, strings.Repeat(" ", column), strings.Repeat("^", width))
	}
}

// excerpt returns the part of a line around a mistake of that width, and how many of its characters come before the mistake.
func excerpt(lines []string, pos Pos, width int) (text string, before int) {
	line := []rune(strings.ReplaceAll(strings.TrimRight(lines[pos.Line-1], "\r"), "\t", " "))
	column := min(max(pos.Column-1, 0), len(line))
	from := max(0, column-excerptWidth)
	return string(line[from:min(len(line), column+width+excerptWidth)]), column - from
}

// maxQuotedFile keeps the report that a file is too large from reading that file.
const maxQuotedFile = 64 << 20

// SourceLines reads the file as it is on disk, so an encrypted file never shows its secrets.
func SourceLines(file string) []string {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() > maxQuotedFile {
		return nil
	}
	data, err := os.ReadFile(file)
	if err != nil || strings.HasPrefix(string(data), "$ANSIBLE_VAULT") {
		return nil
	}
	return strings.Split(strings.TrimPrefix(string(data), "\ufeff"), "\n")
}

// FindToken moves pos forward to the first whole use of token, and returns its width.
func FindToken(lines []string, pos Pos, token string) (Pos, int) {
	if token == "" {
		return pos, 1
	}
	skip := max(pos.Column-1, 0)
	for n := pos.Line; n <= min(len(lines), pos.Line+tokenSearchLines); n++ {
		line := []rune(lines[n-1])
		rest := string(line[min(skip, len(line)):])
		if i := indexWord(rest, token); i >= 0 {
			column := min(skip, len(line)) + utf8.RuneCountInString(rest[:i]) + 1
			return Pos{File: pos.File, Line: n, Column: column}, utf8.RuneCountInString(token)
		}
		skip = 0
	}
	return pos, 1
}

// indexWord finds token in s where it is not part of a longer name.
func indexWord(s, token string) int {
	inName := func(r rune, _ int) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }
	for from := 0; ; {
		i := strings.Index(s[from:], token)
		if i < 0 {
			return -1
		}
		i += from
		joinedBefore := inName(utf8.DecodeLastRuneInString(s[:i])) && inName(utf8.DecodeRuneInString(token))
		joinedAfter := inName(utf8.DecodeRuneInString(s[i+len(token):])) && inName(utf8.DecodeLastRuneInString(token))
		if !joinedBefore && !joinedAfter {
			return i
		}
		from = i + 1
	}
}

// Printable spells out control characters other than newline and tab, so that text from a file
// or a host cannot drive the terminal.
func Printable(s string) string {
	unsafe := func(r rune) bool { return r != '\n' && r != '\t' && unicode.IsControl(r) }
	if !strings.ContainsFunc(s, unsafe) && utf8.ValidString(s) {
		return s
	}
	var out strings.Builder
	for _, r := range strings.ReplaceAll(s, "\r\n", "\n") {
		if unsafe(r) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
