package yaml_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/recordedtest"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

func TestDecodeAgreesWithPyYAML(t *testing.T) {
	recordedtest.Check(t, "testdata/load.json", func(text string) (string, error) {
		v, err := yaml.Decode([]byte(text))
		return value.Repr(v), err
	})
}

func TestDialectSeesTextAndItsPlace(t *testing.T) {
	node, err := yaml.Parse([]byte("é: plain\nq: 'quoted'\nb: |\n  block\nn: 1\nu: !inert [kept, 2]\n"), "f.yml", yaml.Dialect{
		InertTag: "!inert",
		Text:     func(_ string, pos diag.Pos) value.Value { return pos.String() },
	})
	if err != nil {
		t.Fatal(err)
	}
	var got []value.Value
	for _, entry := range node.Entries {
		got = append(got, entry.Value.Value)
	}
	if want := "('f.yml:1:4', 'f.yml:2:5', 'f.yml:4:1', 1, ['kept', 2])"; value.Repr(value.Tuple(got)) != want {
		t.Errorf("got %s, want %s", value.Repr(value.Tuple(got)), want)
	}
}

func TestMistakesHaveAPlaceAndAHint(t *testing.T) {
	for text, want := range map[string]string{
		"a:\n\t- 1\n":               "tabs",
		"a: 1\nb: {{ x }}\n":        "must be quoted",
		"a: 1\nb:\u00a02\nc: 3\n":   "no-break space",
		"a: 1\nb: \"C:\\dir\"\n":    "backslash",
		"a: 1\nb: 2001-02-30\nc: 1": "quote it",
	} {
		_, err := yaml.Parse([]byte(text), "f.yml", yaml.Dialect{})
		if err == nil {
			t.Errorf("%q was accepted", text)
		} else if e := diag.Locate(err); e.Pos.Line < 2 || !strings.Contains(e.Hint, want) {
			t.Errorf("%q: got the hint %q at %s, want one with %q", text, e.Hint, e.Pos, want)
		}
	}
}

func TestAliasesAreBounded(t *testing.T) {
	doubling := "a0: &a0 [x, x]\n"
	for i := 1; i < 40; i++ {
		doubling += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
	}
	for text, want := range map[string]string{doubling: "aliases expand", "&a [*a]": "inside its own anchor"} {
		if _, err := yaml.Decode([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
