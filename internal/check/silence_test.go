package check

import (
	"strings"
	"testing"

	"github.com/slipway-project/slipway/internal/diag"
)

func TestWhatACommentSilences(t *testing.T) {
	// The finding is on each text's last line.
	for text, want := range map[string]bool{
		"a: x # slipway: ignore":                             true,
		"a: x # slipway: ignore\r":                           true,
		"# slipway: ignore[port, missing-key]\na: x":         true,
		"{#- slipway: ignore[undefined-variable] -#}\nx":     true,
		"# slipway: ignore\n- name: a\n  debug:\n    msg: x": true,
		"# slipway: ignore[missing-key]\na: x":               false,
		"# slipway: ignore\n- a: b\n- c: x":                  false,
		"a: b # slipway: ignore\nc: x":                       false,
		"a: x # slipway: ignored":                            false,
	} {
		lines := strings.Split(text, "\n")
		if got := isSilenced(Finding{Rule: UndefinedVariable, Token: "port", Pos: diag.Pos{Line: len(lines)}}, lines); got != want {
			t.Errorf("%q: silenced is %v", text, got)
		}
	}
}
