// Package recordedtest checks a function of text against the answers that its Python original gave.
package recordedtest

import (
	"encoding/json"
	"os"
	"testing"
)

// Check runs convert on each case of a JSON file: {"in": ..., "want": ...} or {"in": ..., "fails": true}.
func Check(t *testing.T, path string, convert func(string) (string, error)) {
	t.Helper()
	var cases []struct {
		In, Want string
		Fails    bool
	}
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &cases)
	}
	if err != nil || len(cases) == 0 {
		t.Fatalf("no cases in %s: %v", path, err)
	}
	for _, c := range cases {
		if got, err := convert(c.In); (err != nil) != c.Fails || (err == nil && got != c.Want) {
			t.Errorf("%q: got %q (error: %v), want %q (fails: %t)", c.In, got, err, c.Want, c.Fails)
		}
	}
}
