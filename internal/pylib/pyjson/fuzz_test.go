package pyjson_test

import (
	"encoding/json"
	"testing"
	"unicode/utf8"

	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/value"
)

// What the standard library takes for JSON is read, and what is read survives being written.
func FuzzDecode(f *testing.F) {
	for _, seed := range []string{`{"a": [1, -2.5e3, true, null], "a": {}}`, `"\ud83d\ude00\n\u00e9"`, `[NaN, -Infinity, 123456789012345678901234567890]`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		v, err := pyjson.Decode(text)
		if err != nil && len(text) < value.MaxDepth && json.Valid([]byte(text)) {
			t.Fatalf("refused: %v", err)
		} else if err != nil || !utf8.ValidString(text) {
			return
		}
		written, err := pyjson.Encode(v, pyjson.Options{})
		if again, errAgain := pyjson.Decode(written); err != nil || errAgain != nil || value.Repr(again) != value.Repr(v) {
			t.Errorf("%s was written as %s, %v, and came back as %s, %v", value.Repr(v), written, err, value.Repr(again), errAgain)
		}
	})
}
