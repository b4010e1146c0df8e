package outline

import (
	"strings"
	"testing"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/jinja"
)

// A use is spelled with ! if it is certain, and with ? if it is tested.
func TestUses(t *testing.T) {
	for source, want := range map[string]string{
		`{{ a.b['c'][d] }}`:                                        "d! a.b.c.*!",
		`{{ a.b | lower | default(c) }}`:                           "a.b? c",
		`{% if a is defined and b %}{{ c }}{% endif %}`:            "a? b c",
		`{{ a if b else c }}`:                                      "b! a c",
		`{% for k, v in a.items() %}{{ k ~ loop }}{% endfor %}`:    "a!",
		`{% set a = b %}{% macro m(c) %}{{ a ~ c }}{% endmacro %}`: "b",
		`{{ a.get('b') }}{{ 'c' in d }}`:                           "a! a.b? d! d.c?",
	} {
		template, err := jinja.Parse(source, diag.Pos{}, jinja.Syntax{})
		if err != nil {
			t.Fatal(err)
		}
		var uses []string
		for _, use := range Of(template).Uses {
			spelled := strings.ReplaceAll(strings.Join(append([]string{use.Name}, use.Keys...), "."), AnyKey, "*")
			if use.Certain {
				spelled += "!"
			} else if use.Tested {
				spelled += "?"
			}
			uses = append(uses, spelled)
		}
		if got := strings.Join(uses, " "); got != want {
			t.Errorf("%s uses %q, want %q", source, got, want)
		}
	}
}
