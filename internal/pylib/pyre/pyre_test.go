package pyre

import (
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
)

// recorded loads the answers of Python's re and fnmatch.
func recorded[T any](t *testing.T, name string) (cases []T) {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name + ".json")
	if err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(data, &cases); err != nil {
		t.Fatal(err)
	}
	return cases
}

func spansOf(m *Match, _ error) [][2]int {
	if m == nil {
		return nil
	}
	return m.spans
}

func TestPatterns(t *testing.T) {
	type outcome struct {
		Pattern, Text, Error, Sub string
		All                       [][][2]int
		Match, Full               [][2]int
		Split                     []any
	}
	var cache Cache
	for _, want := range recorded[outcome](t, "patterns") {
		got := outcome{Pattern: want.Pattern, Text: want.Text}
		if re, err := cache.Compile(want.Pattern, 0); err != nil {
			got.Error = err.Error()
		} else {
			all, err := re.FindAll(want.Text)
			if err != nil {
				t.Error(err)
			}
			for _, m := range all {
				got.All = append(got.All, m.spans)
			}
			got.Match, got.Full = spansOf(re.Match(want.Text)), spansOf(re.FullMatch(want.Text))
			got.Split, _ = re.Split(want.Text, 0)
			got.Sub, _, _ = re.Sub(`<\g<0>>`, want.Text, 0)
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("\n got %+v\nwant %+v", got, want)
		}
	}
}

func TestReplacements(t *testing.T) {
	re, _ := Compile(`(?P<n>a)(x)?`, 0)
	for _, c := range recorded[struct{ Replacement, Want, Error string }](t, "replacements") {
		got, _, err := re.Sub(c.Replacement, "bab", 0)
		if got != c.Want || (c.Error != "" && fmt.Sprint(err) != c.Error) {
			t.Errorf("%s: got %q, %v; want %q, %s", c.Replacement, got, err, c.Want, c.Error)
		}
	}
}

func TestGlob(t *testing.T) {
	for _, c := range recorded[struct {
		Pattern string
		Names   map[string]bool
	}](t, "globs") {
		for name, want := range c.Names {
			if Glob(c.Pattern, name) != want {
				t.Errorf("Glob(%q, %q) is not %v", c.Pattern, name, want)
			}
		}
	}
}

func TestOtherEncodingsSurvive(t *testing.T) {
	for _, c := range []struct {
		pattern    string
		flags      Flags
		text, want string
	}{
		{`b(.)`, 0, "é\xffb\xfe", "é\xff<\xfe>"},
		{"(\xff)", 0, "\xfe\xff", "\xfe<\xff>"},
		{`(\xc3)`, Bytes, "é", "<\xc3>\xa9"},
		{`(\w+)`, Bytes, "aéb", "<a>é<b>"},
		{"(" + Escape("a.b [é]\n") + ")", Verbose, "a.b [é]\n", "<a.b [é]\n>"},
	} {
		re, _ := Compile(c.pattern, c.flags)
		if got, _, err := re.Sub(`<\1>`, c.text, 0); got != c.want {
			t.Errorf("%q: got %q, %v; want %q", c.pattern, got, err, c.want)
		}
	}
}

func TestRunawayMatchIsStopped(t *testing.T) {
	re, _ := Compile(`^(a|aa)+\1$`, 0)
	program, _ := re.search()
	program.MatchTimeout = TimeLimit / 1000
	if _, err := re.Search(strings.Repeat("a", 200) + "b"); err == nil || strings.Contains(err.Error(), "aaa") {
		t.Errorf("want an error that does not quote the text, got %v", err)
	}
}
