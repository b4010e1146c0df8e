// Package pyre is Python's re module: its syntax, group numbering, replacement strings and rules
// for empty matches. Bytes that are not UTF-8 each count as one character, and are preserved.
package pyre

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/dlclark/regexp2/v2"

	"github.com/slipway-project/slipway/internal/value"
)

// Flags change how a pattern is read. They have the values of Python's constants.
type Flags int

// The flags of Python's re, and Bytes.
const (
	IgnoreCase Flags = 2
	Multiline  Flags = 8
	DotAll     Flags = 16
	Verbose    Flags = 64
	ASCII      Flags = 256
	// Bytes reads the pattern and the text a byte at a time, as Python does with a bytes pattern.
	Bytes Flags = 1 << 16
)

const (
	// TimeLimit bounds the search for one match.
	TimeLimit = 10 * time.Second
	// maxBacktracking is the size of the engine's stack, in machine words.
	maxBacktracking = 32 << 20
	// escapedByte is where Python's surrogateescape puts the bytes that are not UTF-8.
	escapedByte = 0xdc00
)

// Regexp is a compiled pattern. It is safe for concurrent use.
type Regexp struct {
	pattern string
	flags   Flags
	bytes   bool
	names   []string // by group number; "" if unnamed
	// Each way of matching is its own program, compiled on first use.
	search, match, fullMatch, advance func() (*regexp2.Regexp, error)
}

// Compile parses a pattern in Python's syntax.
func Compile(pattern string, flags Flags) (*Regexp, error) {
	re := &Regexp{pattern: pattern, bytes: flags&Bytes != 0}
	if re.bytes {
		flags |= ASCII
	}
	translated, parsed := translate(re.decode(pattern).runes, flags)
	if parsed.err != nil {
		return nil, parsed.err
	}
	re.names, re.flags = parsed.names, parsed.flags
	re.search = lazyProgram(translated)
	re.match = lazyProgram(`\A(?:` + translated + `)`)
	re.fullMatch = lazyProgram(`\A(?:` + translated + `)\z`)
	re.advance = lazyProgram(`(?:` + translated + `)(?!\G)`)
	return re, nil
}

func lazyProgram(source string) func() (*regexp2.Regexp, error) {
	return sync.OnceValues(func() (*regexp2.Regexp, error) {
		program, err := regexp2.Compile(source, regexp2.OptionMaxBacktrackingStackSize(maxBacktracking))
		if err != nil {
			return nil, err
		}
		program.MatchTimeout = TimeLimit
		return program, nil
	})
}

// String returns the pattern.
func (re *Regexp) String() string { return re.pattern }

// Flags returns the flags in force, with those that the pattern itself sets.
func (re *Regexp) Flags() Flags { return re.flags }

// NumGroups returns the number of capturing groups.
func (re *Regexp) NumGroups() int { return len(re.names) - 1 }

// GroupNames returns each group's name by its number, "" for group 0 and unnamed groups.
func (re *Regexp) GroupNames() []string { return slices.Clone(re.names) }

// GroupIndex returns the number of the named group, or -1.
func (re *Regexp) GroupIndex(name string) int {
	if name == "" {
		return -1
	}
	return slices.Index(re.names, name)
}

// subject is a string as the engine sees it.
type subject struct {
	text    string
	runes   []rune
	offsets []int // of each rune and of the end; nil if every rune is one byte
}

func (re *Regexp) decode(s string) *subject {
	in := &subject{text: s, runes: make([]rune, 0, len(s))}
	for i := 0; i < len(s); {
		r, size := rune(s[i]), 1
		if r >= utf8.RuneSelf {
			if r, size = utf8.DecodeRuneInString(s[i:]); size == 1 || re.bytes {
				r, size = escapedByte+rune(s[i]), 1
			}
		}
		if size > 1 && in.offsets == nil {
			in.offsets = make([]int, i, len(s)+1)
			for j := range in.offsets {
				in.offsets[j] = j
			}
		}
		if in.offsets != nil {
			in.offsets = append(in.offsets, i)
		}
		in.runes = append(in.runes, r)
		i += size
	}
	if in.offsets != nil {
		in.offsets = append(in.offsets, len(s))
	}
	return in
}

func (in *subject) offset(index int) int {
	if in.offsets == nil || index < 0 {
		return index
	}
	return in.offsets[index]
}

// Match is one match of a pattern.
type Match struct {
	re    *Regexp
	in    *subject
	spans [][2]int // in characters, by group number; -1 if the group took no part
}

// Span returns a group's start and end in characters, as Python counts, or -1, -1.
func (m *Match) Span(group int) (start, end int) {
	if group < 0 || group >= len(m.spans) {
		return -1, -1
	}
	return m.spans[group][0], m.spans[group][1]
}

// ByteSpan is Span in bytes.
func (m *Match) ByteSpan(group int) (start, end int) {
	start, end = m.Span(group)
	return m.in.offset(start), m.in.offset(end)
}

// Group returns a group's text, and false where Python gives None. Group 0 is the whole match.
func (m *Match) Group(group int) (string, bool) {
	start, end := m.ByteSpan(group)
	if start < 0 {
		return "", false
	}
	return m.in.text[start:end], true
}

// Named is Group by name.
func (m *Match) Named(name string) (string, bool) { return m.Group(m.re.GroupIndex(name)) }

// Regexp returns the pattern that matched.
func (m *Match) Regexp() *Regexp { return m.re }

// String returns the whole match.
func (m *Match) String() string {
	s, _ := m.Group(0)
	return s
}

func (re *Regexp) find(compiled func() (*regexp2.Regexp, error), in *subject, from int) (*Match, error) {
	program, err := compiled()
	if err != nil {
		return nil, fmt.Errorf("cannot compile the regular expression '%s': %w", re.pattern, err)
	}
	var m *Match
	err = program.FindRunesMatches(in.runes, from, func(view regexp2.MatchView) bool {
		m = &Match{re: re, in: in, spans: make([][2]int, len(re.names))}
		for group := range m.spans {
			m.spans[group] = [2]int{-1, -1}
			if start, length, ok := view.GroupRange(group); ok {
				m.spans[group] = [2]int{start, start + length}
			}
		}
		return false
	})
	// The engine's own errors quote the text, which may be secret.
	switch {
	case errors.Is(err, regexp2.ErrMatchTimeout):
		return nil, fmt.Errorf("the regular expression '%s' took more than %s to match", re.pattern, TimeLimit)
	case err != nil:
		return nil, fmt.Errorf("the regular expression '%s' backtracks too much", re.pattern)
	}
	return m, nil
}

// Search returns the first match in s, or nil.
func (re *Regexp) Search(s string) (*Match, error) { return re.find(re.search, re.decode(s), 0) }

// Match returns the match at the start of s, or nil.
func (re *Regexp) Match(s string) (*Match, error) { return re.find(re.match, re.decode(s), 0) }

// FullMatch returns the match of all of s, or nil.
func (re *Regexp) FullMatch(s string) (*Match, error) { return re.find(re.fullMatch, re.decode(s), 0) }

// each visits successive matches, at most limit of them unless limit is 0.
func (re *Regexp) each(s string, limit int, visit func(*Match) error) error {
	in, program, from := re.decode(s), re.search, 0
	for n := 0; limit == 0 || n < limit; n++ {
		m, err := re.find(program, in, from)
		if m == nil {
			return err
		}
		if err := visit(m); err != nil {
			return err
		}
		// After an empty match Python tries the same place again, for a match that is not empty.
		program, from = re.search, m.spans[0][1]
		if m.spans[0][0] == from {
			program = re.advance
		}
	}
	return nil
}

// FindAll returns every match, as Python's finditer does.
func (re *Regexp) FindAll(s string) ([]*Match, error) {
	var matches []*Match
	err := re.each(s, 0, func(m *Match) error {
		matches = append(matches, m)
		return value.CheckListSize(1, len(matches))
	})
	return matches, err
}

// Split cuts s at the first maxSplit matches, or at all if it is 0. The groups of each match come
// between the pieces. Every item is a string, except nil for a group that took no part.
func (re *Regexp) Split(s string, maxSplit int) ([]any, error) {
	var pieces []any
	last := 0
	err := re.each(s, maxSplit, func(m *Match) error {
		start, end := m.ByteSpan(0)
		pieces, last = append(pieces, s[last:start]), end
		for group := 1; group < len(re.names); group++ {
			if text, ok := m.Group(group); ok {
				pieces = append(pieces, text)
			} else {
				pieces = append(pieces, nil)
			}
		}
		return value.CheckListSize(1, len(pieces))
	})
	return append(pieces, s[last:]), err
}

// Sub replaces the first count matches, or all if it is 0, and returns how many there were.
func (re *Regexp) Sub(replacement, s string, count int) (string, int, error) {
	template, err := re.parseReplacement(replacement)
	if err != nil {
		return "", 0, err
	}
	var out strings.Builder
	last, replaced := 0, 0
	err = re.each(s, count, func(m *Match) error {
		start, end := m.ByteSpan(0)
		out.WriteString(s[last:start])
		last = end
		replaced++
		return template.write(&out, m)
	})
	if err != nil {
		return "", 0, err
	}
	out.WriteString(s[last:])
	return out.String(), replaced, nil
}

// Escape returns a pattern that matches s itself.
func Escape(s string) string {
	var out strings.Builder
	for i := range len(s) {
		if strings.IndexByte("()[]{}?*+-|^$\\.&~# \t\n\r\v\f", s[i]) >= 0 {
			out.WriteByte('\\')
		}
		out.WriteByte(s[i])
	}
	return out.String()
}
