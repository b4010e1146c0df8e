package check

import (
	"fmt"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
)

// Text spells a finding for a terminal, with its source line.
func (f Finding) Text() string {
	context := diag.Context(&diag.Error{Pos: f.Pos, Token: f.Token, Hint: f.Hint, IsSecret: f.IsSecret})
	return strings.TrimSpace(fmt.Sprintf("%s[%s]: %s\n%s", f.Severity, f.Rule, diag.Printable(strings.TrimSpace(f.Message)), context))
}

// Summary counts the findings in one line.
func Summary(findings []Finding) string {
	var parts []string
	for _, severity := range []Severity{Error, Warning, Note} {
		switch n := Count(findings, severity); {
		case n == 1:
			parts = append(parts, "1 "+severity.String())
		case n > 1:
			parts = append(parts, fmt.Sprintf("%d %ss", n, severity))
		case severity == Error:
			parts = append(parts, "no errors")
		}
	}
	return strings.Join(parts, ", ")
}
