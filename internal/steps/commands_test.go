package steps

import (
	"fmt"
	"testing"
)

func TestPlainCommands(t *testing.T) {
	for code, want := range map[string]string{
		`salt -C 'a; $b' test.ping; salt x y`:    `[["salt" "-C" "a; $b" "test.ping"] ["salt" "x" "y"]] true`,
		"salt a \\\n b 2>&1 >log && c # d; e\nf": `[["salt" "a" "b"] ["c"] ["f"]] true`,
		"# only; a comment\nsalt -b 1 a#b":       `[["salt" "-b" "1" "a#b"]] true`,
		`salt "$node" a; salt b`:                 `[["salt" "b"]] true`,
		`if salt a; then salt b; fi`:             `[["salt" "a"] ["salt" "b"] ["fi"]] false`,
		`salt a || true`:                         `[["salt" "a"] ["true"]] false`,
		"a; cat <<EOF\nsalt b\nEOF":              `[["a"]] false`,
		`salt state.sls $(cat names) more`:       `[] false`,
		`salt 'open`:                             `[] true`,
	} {
		commands, isStraight := plainCommands(code)
		if got := fmt.Sprintf("%q %v", commands, isStraight); got != want {
			t.Errorf("%q gives %s, want %s", code, got, want)
		}
	}
}
