// Package origin describes how a value came about: where it was set, merged and overridden.
package origin

import (
	"fmt"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/value"
)

// Effect is what a step did to the value.
type Effect string

// The effects.
const (
	Set      Effect = "set"
	Merged   Effect = "merged"
	Appended Effect = "appended"
	Overrode Effect = "overrode"
	Dropped  Effect = "dropped"
	Ignored  Effect = "ignored"
	// Later marks a task that changes the value once it has run.
	Later Effect = "may set"
)

// Trace is the history of one key.
type Trace struct {
	Key   string
	Value value.Value
	// Problem, if set, says why there is no value.
	Problem string
	Secret  bool
	// Steps are in the order in which they apply.
	Steps []Step
}

// Step is one place that has a say in a value.
type Step struct {
	Pos    diag.Pos
	Effect Effect
	// Source names the class or the level of precedence.
	Source  string
	Written value.Value
	Secret  bool
	// Follows are the references in Written.
	Follows []*Trace
}

// Mask stands for a secret.
const Mask = "(vault)"

// maxShown is how much of a value fits on a step's line.
const maxShown = 100

// Style says how a trace is written.
type Style struct {
	ShowSecrets bool
	// Path shortens a file's name.
	Path func(string) string
}

// Format writes the whole value, and then its history as an indented tree.
func (s Style) Format(t *Trace) string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s\n", s.heading(t, pyjson.Show(t.Value, 2)))
	s.steps(&out, t, "  ")
	return diag.Printable(out.String())
}

func (s Style) heading(t *Trace, shown string) string {
	switch {
	case t.Problem != "":
		return t.Key + ": " + t.Problem
	case t.Secret && !s.ShowSecrets:
		shown = Mask
	}
	return t.Key + " = " + shown
}

func (s Style) steps(out *strings.Builder, t *Trace, indent string) {
	for _, step := range t.Steps {
		written := brief(step.Written)
		if step.Secret && !s.ShowSecrets {
			written = Mask
		}
		place := step.Source
		if step.Pos.File != "" {
			place = s.Path(step.Pos.File)
			if step.Pos.Line > 0 {
				place += fmt.Sprintf(":%d", step.Pos.Line)
			}
			place += " (" + step.Source + ")"
		}
		fmt.Fprintf(out, "%s%-8s %s: %s\n", indent, step.Effect, place, written)
		for _, followed := range step.Follows {
			fmt.Fprintf(out, "%s  %s\n", indent, s.heading(followed, brief(followed.Value)))
			s.steps(out, followed, indent+"    ")
		}
	}
}

func brief(v value.Value) string {
	text := []rune(pyjson.Show(v, 0))
	if len(text) > maxShown {
		return string(text[:maxShown]) + "..."
	}
	return string(text)
}
