// Package check holds what a static check finds, in any language, and the ways to show it.
package check

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
)

// Severity says how sure a finding is. What cannot be decided is never an Error.
type Severity int

// The severities, gravest first.
const (
	Error Severity = iota
	Warning
	Note
)

func (s Severity) String() string { return [...]string{"error", "warning", "note"}[s] }

// ErrorIf returns Error for what is sure, and otherwise Warning.
func ErrorIf(sure bool) Severity {
	if sure {
		return Error
	}
	return Warning
}

// Rule is a kind of finding.
type Rule string

// The rules. Users' comments and tools name them, so they keep their spelling.
const (
	Syntax            Rule = "syntax"
	UndefinedVariable Rule = "undefined-variable"
	MissingKey        Rule = "missing-key"
	UnknownModule     Rule = "unknown-module"
	BadOption         Rule = "bad-option"
	UnknownFilter     Rule = "unknown-filter"
	UnknownHandler    Rule = "unknown-handler"
	UnknownTarget     Rule = "unknown-target"
	MissingFile       Rule = "missing-file"
	Unsupported       Rule = "unsupported"
	NeedsPython       Rule = "needs-python"
	NeedsCore         Rule = "needs-ansible-core"
	Unchecked         Rule = "unchecked"
)

func (r Rule) summary() string {
	return map[Rule]string{
		Syntax:            "A file or template cannot be read as it is written",
		UndefinedVariable: "Nothing defines a variable",
		MissingKey:        "A known dictionary lacks a key",
		UnknownModule:     "There is no such module or function",
		BadOption:         "An option is unknown, missing or has an impossible value",
		UnknownFilter:     "There is no such filter, test or lookup",
		UnknownHandler:    "No handler answers a notification",
		UnknownTarget:     "A requisite or a step names something that does not exist",
		MissingFile:       "A file, role or state file does not exist",
		Unsupported:       "Slipway cannot run this",
		NeedsPython:       "This runs in Python",
		NeedsCore:         "This needs ansible-core on the controller",
		Unchecked:         "The check could not look into this",
	}[r]
}

// Finding is one mistake, or one thing to know.
type Finding struct {
	Rule     Rule
	Severity Severity
	Message  string
	// Pos may be before Token, as in a diag.Error, until Report.Findings has placed it.
	Pos   diag.Pos
	Token string
	Hint  string
	// Nearest is the name that was most likely meant.
	Nearest string
	// Source is the line at Pos. Report.Findings sets it.
	Source string
	// IsSecret is set for a finding in text that no_log covers. Report.Findings then leaves out Source, and
	// a Message that may quote the text. NamesOnly vouches that the Message does not.
	IsSecret, NamesOnly bool
}

var suggestion = regexp.MustCompile(`[Dd]id you mean '([^']+)'`)

// FromError makes a finding of a loader's error.
func FromError(rule Rule, severity Severity, err error) Finding {
	e := diag.Locate(err)
	f := Finding{Rule: rule, Severity: severity, Message: e.Message, Pos: e.Pos, Token: e.Token, Hint: e.Hint, IsSecret: e.IsSecret}
	if match := suggestion.FindStringSubmatch(e.Hint + " " + e.Message); match != nil {
		f.Nearest = match[1]
	}
	return f
}

// Suggesting returns f with a hint at nearest, unless that is empty. where may be unknown.
func (f Finding) Suggesting(nearest string, where diag.Pos) Finding {
	if nearest == "" {
		return f
	}
	f.Nearest, f.Hint = nearest, fmt.Sprintf("did you mean '%s'?", nearest)
	if where.IsKnown() {
		f.Hint = fmt.Sprintf("did you mean '%s' (%s)?", nearest, Place(where))
	}
	return f
}

// Place spells a file and line for a hint.
func Place(pos diag.Pos) string { return diag.Pos{File: relative(pos.File), Line: pos.Line}.String() }

// relative shortens a path that is below the working folder.
func relative(path string) string {
	dir, _ := os.Getwd() // without one, paths stay whole
	if short, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(short) {
		return short
	}
	return path
}

// Report collects findings. The zero Report is empty.
type Report struct{ found []Finding }

// Add records a finding. The same one may be added many times, and the gravest counts.
func (r *Report) Add(f Finding) { r.found = append(r.found, f) }

// Findings returns those that are at least so grave and that no comment silences: placed exactly,
// the gravest first and then by place.
func (r *Report) Findings(least Severity) []Finding {
	type identity struct {
		rule    Rule
		pos     diag.Pos
		subject string
	}
	found := slices.DeleteFunc(slices.Clone(r.found), func(f Finding) bool { return f.Severity > least })
	slices.SortStableFunc(found, func(a, b Finding) int { return int(a.Severity - b.Severity) })
	var kept []Finding
	secretLines := map[diag.Pos]bool{}
	sources, seen := map[string][]string{}, map[identity]bool{}
	for _, f := range found {
		lines, isRead := sources[f.Pos.File]
		if !isRead {
			lines = diag.SourceLines(f.Pos.File)
			sources[f.Pos.File] = lines
		}
		f.place(lines)
		if f.IsSecret || diag.IsUnderNoLog(lines, f.Pos.Line) {
			secretLines[f.line()] = true
		}
		id := identity{f.Rule, f.Pos, cmp.Or(f.Token, f.Message)}
		if !seen[id] && !isSilenced(f, lines) {
			seen[id], kept = true, append(kept, f)
		}
	}
	for i := range kept {
		if secretLines[kept[i].line()] {
			kept[i].conceal()
		}
	}
	slices.SortStableFunc(kept, func(a, b Finding) int {
		return cmp.Or(int(a.Severity-b.Severity), strings.Compare(a.Pos.File, b.Pos.File), a.Pos.Line-b.Pos.Line, a.Pos.Column-b.Pos.Column)
	})
	return kept
}

func (f *Finding) line() diag.Pos { return diag.Pos{File: f.Pos.File, Line: f.Pos.Line} }

// conceal leaves the place, and the names of variables, keys, plugins and handlers, but no value.
func (f *Finding) conceal() {
	f.IsSecret, f.Source = true, ""
	mayQuote := slices.Contains([]Rule{Syntax, BadOption, MissingFile, Unchecked}, f.Rule)
	isMisspeltName := f.Nearest != "" && f.Rule != MissingFile
	if mayQuote && !isMisspeltName && !f.NamesOnly {
		f.Message, f.Token, f.Nearest, f.Hint = f.Rule.summary(), "", "", "no_log hides the details"
	}
}

func (f *Finding) place(lines []string) {
	if f.Pos.Line == 0 && f.Token != "" && lines != nil { // JSON and INI files keep no positions
		if pos, _ := diag.FindToken(lines, diag.Pos{File: f.Pos.File, Line: 1}, f.Token); pos.Column > 0 {
			f.Pos = pos
		}
	}
	if f.Pos.Line > 0 && f.Pos.Line <= len(lines) {
		f.Pos, _ = diag.FindToken(lines, f.Pos, f.Token)
		f.Source = strings.TrimRight(lines[f.Pos.Line-1], "\r")
	}
	f.Pos.File = relative(f.Pos.File)
}

// Count returns how many of the findings have that severity.
func Count(findings []Finding, severity Severity) (n int) {
	for _, f := range findings {
		if f.Severity == severity {
			n++
		}
	}
	return n
}
