package shellwords

import (
	"encoding/json"
	"os"
	"slices"
	"testing"
)

// The cases hold the answers of Python's shlex.
func TestAgreesWithPython(t *testing.T) {
	var cases []struct {
		Text, Error, Quoted string
		Words, Commented    []string
	}
	data, err := os.ReadFile("testdata/cases.json")
	if err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(data, &cases); err != nil {
		t.Fatal(err)
	}
	for _, c := range cases {
		words, err := Split(c.Text)
		if !slices.Equal(words, c.Words) || (err != nil && err.Error() != c.Error) || (err == nil && c.Error != "") {
			t.Errorf("Split(%q) = %q, %v; want %q, %s", c.Text, words, err, c.Words, c.Error)
		}
		if words, _ := SplitComments(c.Text); !slices.Equal(words, c.Commented) {
			t.Errorf("SplitComments(%q) = %q, want %q", c.Text, words, c.Commented)
		}
		if got := Quote(c.Text); got != c.Quoted {
			t.Errorf("Quote(%q) = %s, want %s", c.Text, got, c.Quoted)
		}
		if again, _ := Split(Join(c.Words)); !slices.Equal(again, c.Words) {
			t.Errorf("%q came back from Join as %q", c.Words, again)
		}
	}
}
