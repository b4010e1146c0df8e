// Package keyvalue parses Ansible's one-line arguments: name=value words among free text.
package keyvalue

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

var escapePattern = regexp.MustCompile(`\\(U[0-9a-fA-F]{8}|u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|[\\'"abfnrtv])`)

// Parse returns the arguments in text, as plain strings. For a command line (freeForm), only the
// few names that steer the command are arguments, and the rest keeps its spacing.
func Parse(text string, freeForm bool) (*value.Dict, error) {
	words, err := split(text)
	if err != nil {
		return nil, err
	}
	commandOptions := []string{"creates", "removes", "chdir", "executable", "warn", "stdin", "stdin_add_newline", "strip_empty_ends"}
	args := &value.Dict{}
	var free []string
	for _, word := range words {
		decoded := decodeEscapes(word)
		at := indexOfAssignment(decoded)
		switch {
		case at < 0 && strings.Contains(decoded, "="):
			free = append(free, strings.ReplaceAll(decoded, `\=`, "="))
		case at < 0 || (freeForm && !slices.Contains(commandOptions, decoded[:at])):
			free = append(free, word)
		default:
			args.Set(strings.TrimSpace(decoded[:at]), Unquote(strings.TrimSpace(decoded[at+1:])))
		}
	}
	if len(free) > 0 {
		args.Set(module.RawParams, join(free))
	}
	return args, nil
}

// Unquote removes one pair of matching quotes from around s.
func Unquote(s string) string {
	if n := len(s); n > 1 && s[0] == s[n-1] && (s[0] == '"' || s[0] == '\'') && s[n-2] != '\\' {
		return s[1 : n-1]
	}
	return s
}

func indexOfAssignment(word string) int {
	for i := 1; i < len(word); i++ {
		if word[i] == '=' && word[i-1] != '\\' {
			return i
		}
	}
	return -1
}

func decodeEscapes(word string) string {
	if !strings.Contains(word, `\`) {
		return word
	}
	return escapePattern.ReplaceAllStringFunc(word, func(escape string) string {
		if escape[1] == '\'' || escape[1] == '"' {
			return escape[1:]
		}
		r, _, _, err := strconv.UnquoteChar(escape, 0)
		if err != nil {
			return escape
		}
		return string(r)
	})
}

func join(words []string) string {
	var out strings.Builder
	for i, word := range words {
		if i > 0 && !strings.HasSuffix(words[i-1], "\n") {
			out.WriteByte(' ')
		}
		out.WriteString(word)
	}
	return out.String()
}

// nesting tracks the quotes and template tags that keep a word open across spaces.
type nesting struct {
	quote byte
	tags  [3]int
}

func (n *nesting) open() bool { return n.quote != 0 || n.tags != [3]int{} }

func (n *nesting) feed(piece string) {
	for i := range len(piece) {
		switch c := piece[i]; {
		case (c != '"' && c != '\'') || (i > 0 && piece[i-1] == '\\'):
		case n.quote == 0:
			n.quote = c
		case n.quote == c:
			n.quote = 0
		}
	}
	for i, tag := range [3][2]string{{"{{", "}}"}, {"{%", "%}"}, {"{#", "#}"}} {
		n.tags[i] = max(0, n.tags[i]+strings.Count(piece, tag[0])-strings.Count(piece, tag[1]))
	}
}

// split cuts text at spaces outside quotes and template tags. Extra spaces and line ends stay on
// the word before them, so that join restores the layout. A lone backslash continues a line.
func split(text string) ([]string, error) {
	var words []string
	var state nesting
	extend := func(s string) {
		if len(words) == 0 {
			words = append(words, "")
		}
		words[len(words)-1] += s
	}
	lines := strings.Split(text, "\n")
	for n, line := range lines {
		continued := false
		for i, piece := range strings.Split(line, " ") {
			switch {
			case piece == "" && i > 0:
				extend(" ")
			case piece == `\` && state.quote == 0:
				continued = true
			case state.open() && i > 0:
				extend(" " + piece)
			case state.open():
				extend(piece)
			case piece != "":
				words = append(words, piece)
			}
			state.feed(piece)
		}
		if n < len(lines)-1 && !continued {
			extend("\n")
		}
	}
	if state.open() {
		return nil, diag.Errorf(diag.Pos{}, "failed at splitting arguments, either an unbalanced jinja2 block or quotes: %s", text).
			WithRedacted("failed at splitting arguments, either an unbalanced jinja2 block or quotes").
			WithHint("close the quote or the tag, or give the arguments as a dictionary (cmd: for a command)")
	}
	return words, nil
}
