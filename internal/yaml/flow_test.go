package yaml

import (
	"testing"

	"github.com/slipway-project/slipway/internal/value"
)

func TestIndentationMeansNothingInsideBrackets(t *testing.T) {
	for text, want := range map[string]string{
		"a:\n    b: {c: 1,\nd: 2,\n e: {\nf: 3}}\n    g: 4": "{'a': {'b': {'c': 1, 'd': 2, 'e': {'f': 3}}, 'g': 4}}",
		"a:\n    b: [{c: x\ny,\nd: 2}]":                     "{'a': {'b': [{'c': 'x y', 'd': 2}]}}",
		"a: |\n    text\nb: c: d":                           "invalid YAML: mapping values are not allowed in this context",
		"a: b\n  c: d":                                      "invalid YAML: mapping values are not allowed in this context",
	} {
		v, err := Decode([]byte(text))
		got := value.Repr(v)
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}
