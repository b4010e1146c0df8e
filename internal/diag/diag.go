// Package diag describes mistakes in users' files: where they are, and what to try instead.
package diag

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
)

// Pos is a place in a file. Line and Column count from 1, Column in characters; 0 means unknown.
type Pos struct {
	File         string
	Line, Column int
}

// IsKnown reports whether p names a file or a line.
func (p Pos) IsKnown() bool { return p.File != "" || p.Line > 0 }

func (p Pos) String() string {
	switch {
	case p.Line == 0:
		return p.File
	case p.Column == 0:
		return fmt.Sprintf("%s:%d", p.File, p.Line)
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Error is a mistake at a position.
type Error struct {
	Message string
	Pos     Pos
	// Token is the offending text. Where Pos is only the start of the enclosing string, as it is
	// for a template inside YAML, Render finds and underlines the token's first use from Pos on.
	Token string
	Hint  string
	Cause error
	// Statement, if known, is the start of what holds the mistake. Origins names that in place of any Pos, as ansible-core does.
	Statement Pos
	// IsSecret keeps the source line from being quoted. See Conceal, also for Redacted.
	IsSecret bool
	Redacted string
}

// Errorf returns an Error at pos. The format may use %w.
func Errorf(pos Pos, format string, args ...any) *Error {
	err := fmt.Errorf(format, args...)
	return &Error{Message: err.Error(), Pos: pos, Cause: errors.Unwrap(err)}
}

// Error returns the message alone; Render adds the position, source line and hint.
func (e *Error) Error() string { return e.Message }

func (e *Error) Unwrap() error { return e.Cause }

// WithHint sets the hint and returns e.
func (e *Error) WithHint(format string, args ...any) *Error {
	e.Hint = fmt.Sprintf(format, args...)
	return e
}

// WithToken sets the text to underline and returns e.
func (e *Error) WithToken(token string) *Error {
	e.Token = token
	return e
}

// Suggesting underlines name and, if one of known is close to it, hints at that one.
func (e *Error) Suggesting(name string, known []string) *Error {
	e.Token = name
	if nearest, ok := Nearest(name, known); ok {
		e.Hint = fmt.Sprintf("did you mean '%s'?", nearest)
	}
	return e
}

// At gives err the position pos, unless something in its chain already has one.
func At(pos Pos, err error) error {
	if err == nil || Locate(err).Pos.IsKnown() {
		return err
	}
	return &Error{Message: err.Error(), Pos: pos, Cause: err}
}

// Within gives err its Statement.
func Within(statement Pos, err error) error {
	return &Error{Message: err.Error(), Cause: err, Statement: statement}
}

// Locate flattens err's chain: the outermost message, with the innermost position and hint,
// which are the closest to the mistake.
func Locate(err error) Error {
	flat := Error{Message: err.Error()}
	for ; err != nil; err = errors.Unwrap(err) {
		link, ok := err.(*Error) //nolint:errorlint // this loop walks the chain itself
		if !ok {
			continue
		}
		if link.Pos.IsKnown() {
			flat.Pos = link.Pos
		}
		if link.Pos.IsKnown() || link.Token != "" {
			flat.Token = link.Token
		}
		flat.IsSecret = flat.IsSecret || link.IsSecret
		if link.Hint != "" {
			flat.Hint = link.Hint
		}
	}
	return flat
}

// Nearest returns the candidate that name is most likely a misspelling of.
func Nearest(name string, candidates []string) (string, bool) {
	want := []rune(strings.ToLower(name))
	best, bestDistance := "", max(1, len(want)/3)+1
	for _, candidate := range candidates {
		have := []rune(strings.ToLower(candidate))
		if candidate == name || max(len(have)-len(want), len(want)-len(have)) > bestDistance {
			continue
		}
		// Between equals the longer wins, since a letter is more often dropped than mistyped.
		d := EditDistance(want, have)
		if d < bestDistance || (d == bestDistance && best != "" && cmp.Or(len(best)-len(candidate), strings.Compare(candidate, best)) < 0) {
			best, bestDistance = candidate, d
		}
	}
	return best, best != ""
}

// EditDistance counts insertions, deletions, substitutions and swaps of neighbours.
func EditDistance(a, b []rune) int {
	older, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := 1; i <= len(a); i++ {
		older, previous, row = previous, row, older
		row[0] = i
		for j := 1; j <= len(b); j++ {
			substitution := previous[j-1]
			if a[i-1] != b[j-1] {
				substitution++
			}
			row[j] = min(previous[j]+1, row[j-1]+1, substitution)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				row[j] = min(row[j], older[j-2]+1)
			}
		}
	}
	return row[len(b)]
}
