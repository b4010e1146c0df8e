package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
)

// Verdict says whether a run would stop, and lists what is refused or not native, with one line for each cause.
func Verdict(findings []Finding) string {
	lines := []string{"Verdict: nothing was found that would stop a run."}
	mayStop := func(f Finding) bool { return f.Severity == Warning && f.Rule != Unchecked }
	if Count(findings, Error) > 0 {
		lines[0] = "Verdict: a run would stop."
	} else if slices.ContainsFunc(findings, mayStop) {
		lines[0] = "Verdict: nothing is sure to stop a run, but it may stop where there is a warning."
	}
	for _, cause := range []struct {
		rule  Rule
		label string
	}{
		{Unsupported, "Not supported"}, {UnknownModule, "Modules not found"}, {UnknownFilter, "Plugins not found"},
		{NeedsCore, "Needs ansible-core on the controller"}, {NeedsPython, "Needs Python"}, {Unchecked, "Not checked"},
	} {
		if names := subjects(findings, cause.rule); names != nil {
			lines = append(lines, fmt.Sprintf("  %s: %s", cause.label, diag.Printable(strings.Join(names, ", "))))
		}
	}
	return strings.Join(lines, "\n")
}

// subjects returns what the findings of a rule are about: a name if they have one, or else their place.
func subjects(findings []Finding, rule Rule) (names []string) {
	for _, f := range findings {
		if f.Rule != rule {
			continue
		}
		if f.Token == "" || (f.IsSecret && !f.NamesOnly) || rule == Unchecked {
			names = append(names, Place(f.Pos))
		} else {
			names = append(names, f.Token)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
