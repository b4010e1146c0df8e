package jinja_test

import (
	"maps"
	"regexp"
	"slices"
	"testing"
	"unicode/utf8"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/value"
)

func sampleVariables() *value.Dict {
	return value.DictOf("s", "a <b> é\n c", "n", int64(3), "l", value.NewList(int64(2), "x", 1.5, nil),
		"d", value.DictOf("k", value.NewList(int64(1)), "j", "v"))
}

// unsteady matches what is random, and what may rightly take long.
var unsteady = regexp.MustCompile(`random|lipsum|\d{4}|\d_|\*\*|\de`)

// A template gives the same each time and leaves its variables alone, or fails with a place.
func FuzzTemplates(f *testing.F) {
	for _, seed := range []string{
		"{% for k, v in d.items() if v %}{{ loop.index }}{{ k ~ v }}{% else %}-{% endfor %}",
		"{% macro m(a, b=2) %}{{ a * b }}{{ caller() }}{% endmacro %}{% call m(s) %}x{% endcall %}",
		"{%- set x = namespace(v=l[1:-1:2]) %}{% do l.append(n // 2) %}{{ x.v if n is odd else (1, 2) }}{# c #}",
		"{% extends 'base' %}{% block b %}{{ super() }}{% raw %}{{{% endraw %}{% endblock %}",
		"{% filter upper %}{{ '%5s %.2f' % (s, n) }}{{ '{0:>{1}} {k!r}'.format(s, n, **d) }}{% endfilter %}",
		"{{ s.split(' ', 1) + s.rsplit() + s.splitlines() }}{{ s.center(9, '-').encode().hex() }}{{ s.find('b', -9, n) }}",
	} {
		f.Add(seed, uint8(0))
	}
	env := jinja.NewEnv()
	for _, name := range slices.Sorted(maps.Keys(env.Filters)) {
		f.Add("{{ s | "+name+"(n) }}{{ l | "+name+" }}", uint8(1))
	}
	files := value.DictOf("base", "<{% block b %}{{ n }}{% endblock %}>")
	f.Fuzz(func(t *testing.T, source string, options uint8) {
		if unsteady.MatchString(source) {
			_, _ = jinja.Parse(source, diag.Pos{}, jinja.Syntax{})
			return
		}
		mode, scope := []string{"", "strict", "trim", "lines"}[options%4], dictScope{Dict: sampleVariables()}
		first, err := render(source, mode, scope, files)
		second, errAgain := render(source, mode, scope, files)
		switch {
		case first != second || (err == nil) != (errAgain == nil):
			t.Errorf("gave %q, %v and then %q, %v", first, err, second, errAgain)
		case value.Repr(scope.Dict) != value.Repr(sampleVariables()):
			t.Errorf("the variables became %s", value.Repr(scope.Dict))
		case err != nil && diag.Locate(err).Pos.File == "":
			t.Errorf("%v has no place", err)
		}
	})
}

// Any text, written as a literal or held by a variable, comes out as it is.
func FuzzLiterals(f *testing.F) {
	for _, seed := range []string{"", `it's "x"`, "}} {% {#", "\\\r\n\x00", "é\u2028\U0001F600"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			return
		}
		got, err := render("{{ "+value.Repr(text)+" }}{{ v }}", "", dictScope{Dict: value.DictOf("v", text)}, nil)
		if got != text+text || err != nil {
			t.Errorf("got %q, %v", got, err)
		}
	})
}
