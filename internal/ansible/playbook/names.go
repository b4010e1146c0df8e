package playbook

import (
	"fmt"

	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/diag"
)

const identifierHint = "a variable's name is letters, digits and underscores, and starts with no digit"

// IsIdentifier reports whether name may be a variable's.
func IsIdentifier(release rules.Release, name string) bool {
	const pythonWords = " False None True and as assert async await break class continue def del elif else except finally for" +
		" from global if import in is lambda nonlocal not or pass raise return try while with yield "
	const jinjaWords = " False None True false none true not "
	for i, c := range name {
		if letter := c|0x20 >= 'a' && c|0x20 <= 'z'; !letter && c != '_' && (i == 0 || c < '0' || c > '9') {
			return false
		}
	}
	return name != "" && !has(release.Pick(rules.JinjaNames, pythonWords, jinjaWords), name)
}

// ReservedWarning returns the warning for a variable that hides a keyword or a function, or "" if it hides none.
func ReservedWarning(release rules.Release, name string, pos diag.Pos) string {
	switch {
	case !has(taskKeywords+playKeywords+blockKeywords+"lipsum range dict cycler joiner namespace lookup query q now ", name):
		return ""
	case release.Has(rules.NewWording):
		return fmt.Sprintf("Found variable using reserved name '%s'.\nOrigin: %s", name, pos)
	}
	return "Found variable using reserved name: " + name
}
