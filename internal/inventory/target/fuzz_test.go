package target

import (
	"testing"

	"github.com/slipway-project/slipway/internal/value"
)

// Brackets change no verdict, and "not" turns it round.
func FuzzTargets(f *testing.F) {
	for _, seed := range []string{
		"ctl* and not ( G@role:web or I@a:b:* )", "E@ctl0[12] or L@a,b", "J|@a|b|^\\d not N@either", "S@192.0.2.0/24 or P@os:D.*", "I@l:-1:x", "[!a-c]?l*",
	} {
		f.Add(seed)
	}
	host := silentHost{value.DictOf("a", value.DictOf("b", int64(1)), "l", value.NewList(value.DictOf("k", "v"), "x"))}
	verdict := func(text string) (Verdict, error) {
		expression, err := Parse(text, groups)
		if err != nil {
			return No, err
		}
		return expression.Match(host)
	}
	f.Fuzz(func(t *testing.T, text string) {
		plain, err := verdict(text)
		if err != nil || len(text) > maxDepth {
			return
		}
		opposite := map[Verdict]Verdict{Yes: No, No: Yes, Undecided: Undecided}[plain]
		for wrapped, want := range map[string]Verdict{"( " + text + " )": plain, "not ( " + text + " )": opposite} {
			if got, err := verdict(wrapped); got != want || err != nil {
				t.Errorf("%q gives %d, %v; want %d", wrapped, got, err, want)
			}
		}
	})
}
