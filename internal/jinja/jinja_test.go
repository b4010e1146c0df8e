package jinja_test

import (
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/value"
)

// dictScope counts its lookups if lookups is set.
type dictScope struct {
	*value.Dict
	lookups map[string]int
}

func (s dictScope) Lookup(name string) (value.Value, bool, error) {
	if s.lookups != nil {
		s.lookups[name]++
	}
	v, found := s.Find(name)
	return v, found, nil
}

func recorded(t *testing.T) *value.Dict {
	data, err := os.ReadFile("testdata/jinja2.json")
	if err != nil {
		t.Fatal(err)
	}
	all, err := pyjson.Decode(string(data))
	if err != nil {
		t.Fatal(err)
	}
	return all.(*value.Dict)
}

// render takes the name of a set of options: "", "strict", "trim" or "lines".
func render(source, mode string, scope jinja.Scope, files *value.Dict) (string, error) {
	env, syntax := jinja.NewEnv(), jinja.Syntax{TrimBlocks: mode == "trim", LstripBlocks: mode == "trim"}
	switch mode {
	case "strict":
		env.Undefined = jinja.ChainableStrict
	case "lines":
		syntax.LineStatementPrefix, syntax.LineCommentPrefix = "#", "##"
	}
	template, err := jinja.Parse(source, diag.Pos{File: "t.j2", Line: 1, Column: 1}, syntax)
	if err != nil {
		return "", err
	}
	return env.Render(template, scope, func(name string) (*jinja.Template, error) {
		if !files.Has(name) {
			return nil, fs.ErrNotExist
		}
		return jinja.Parse(files.GetString(name), diag.Pos{File: name}, syntax)
	})
}

func kindOf(err error) string {
	if exception, ok := errors.AsType[*value.Error](err); ok {
		return exception.Kind
	}
	return ""
}

func TestRendersWhatJinja2Rendered(t *testing.T) {
	all := recorded(t)
	variables := all.GetDict("variables")
	before := value.Repr(variables)
	for _, item := range all.Get("cases").(*value.List).Items {
		c := item.(*value.Dict)
		source, raises := c.GetString("template"), c.GetString("raises")
		got, err := render(source, c.GetString("mode"), dictScope{Dict: variables}, all.GetDict("files"))
		switch kind := kindOf(err); {
		case raises == "" && (err != nil || got != c.GetString("want")):
			t.Errorf("%s\n got %q, %v\nwant %q", source, got, err, c.GetString("want"))
		case raises == "":
		case kind != raises && (kind != jinja.SyntaxError || raises != "SyntaxError") &&
			(kind != "TemplateAssertionError" || raises != "TemplateRuntimeError"):
			t.Errorf("%s\n got %q, %s: %v\nwant %s", source, got, kind, err, raises)
		case c.Has("message") && err.Error() != c.GetString("message"):
			t.Errorf("%s\n got %v\nwant %s", source, err, c.GetString("message"))
		case !diag.Locate(err).Pos.IsKnown():
			t.Errorf("%s: %v has no position", source, err)
		}
	}
	if after := value.Repr(variables); after != before {
		t.Errorf("templates changed the scope's values to %s", after)
	}
}

func TestErrorsPointAtTheMistake(t *testing.T) {
	scope := dictScope{Dict: value.DictOf("provision", value.DictOf("region", "eu"))}
	for _, c := range []struct{ source, pos, token, hint string }{
		{"é\n  {{ proviion.region }}", "t.j2:2:6", "proviion", "did you mean 'provision'?"},
		{"{{ provision.regoin }}", "t.j2:1:14", "regoin", "did you mean 'region'?"},
		{"{{ 1 | dfault }}", "t.j2:1:8", "dfault", "did you mean 'default'?"},
		{"{{ 'a' | indent(widht=2) }}", "t.j2:1:10", "widht", "did you mean 'width'?"},
		{"{% if 1 %}\n{% endfi %}", "t.j2:2:4", "endfi", "did you mean 'endif'?"},
		{"\n{% for a in [] %}\n", "t.j2:2:4", "for", "add an 'endfor' tag"},
		{"{% if a = 1 %}{% endif %}", "t.j2:1:9", "=", "compare with '=='"},
		{"{{ f({{ a }}) }}", "t.j2:1:11", "}", "'{{ }}' does not nest: inside an expression, write the variable's bare name"},
		{"{{ 1 + 'a' }}", "t.j2:1:6", "+", ""},
	} {
		_, err := render(c.source, "strict", scope, nil)
		if err == nil {
			t.Fatalf("%s: no error", c.source)
		}
		if got := diag.Locate(err); got.Pos.String() != c.pos || got.Token != c.token || got.Hint != c.hint {
			t.Errorf("%s: got %s %q %q, want %s %q %q", c.source, got.Pos, got.Token, got.Hint, c.pos, c.token, c.hint)
		}
	}
}

func TestLimitsRefuse(t *testing.T) {
	for source, want := range map[string]string{
		"{{ range(10 ** 12) | list }}":                       "limited to",
		"{% for i in range(10 ** 12) %}{% endfor %}":         "limited to",
		"{{ 'a' * 10 ** 12 }}":                               "limited to",
		"{{ [1] * 10 ** 12 }}":                               "limited to",
		"{{ 9 ** (9 ** 9) }}":                                "limited to",
		"{{ '%999999999999d' % 1 }}":                         "limited to",
		"{{ 'a'.center(10 ** 12) }}":                         "limited to",
		"{{ " + strings.Repeat("(", 9999) + " }}":            "unexpected '}'",
		"{{ " + strings.Repeat("-", 99999) + "1 }}":          "limited to",
		strings.Repeat("{% if 1 %}", 9999):                   "limited to",
		"{% set a = [] %}{% do a.append({'k': a}) %}{{ a }}": "holds itself",
		"{% set f = [][name] %}{{ f(1) }}":                   "must name it directly",
	} {
		_, err := render(source, "", dictScope{Dict: value.DictOf("name", "append")}, nil)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: got %v, want %q", source, err, want)
		}
	}
}

func TestPiecesKeepTheirValues(t *testing.T) {
	shared := value.NewList(int64(1))
	scope := dictScope{value.DictOf("list", shared), map[string]int{}}
	template, err := jinja.Parse(`{{ list }} {% for i in 'a' %}{{ list }}{% endfor %}{{ '\n' }}{% set s = '\n' %}{{ s }}`,
		diag.Pos{}, jinja.Syntax{LiteralBackslashes: true})
	if err != nil {
		t.Fatal(err)
	}
	got, err := jinja.NewEnv().RenderPieces(template, scope, nil)
	if want := []value.Value{shared, " ", shared, `\n`, "\n"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
	if scope.lookups["list"] != 1 {
		t.Errorf("list was looked up %d times", scope.lookups["list"])
	}
}

// Cutting and splicing the recorded templates reaches the parser's and the filters' odd corners.
func TestDamagedTemplatesNeverCrash(t *testing.T) {
	all := recorded(t)
	cases := all.Get("cases").(*value.List).Items
	random := rand.New(rand.NewPCG(1, 1))
	words := func() []string {
		return strings.Fields(cases[random.IntN(len(cases))].(*value.Dict).GetString("template"))
	}
	for range 4000 {
		damaged, donor := words(), words()
		damaged[random.IntN(len(damaged))] = donor[random.IntN(len(donor))]
		source := strings.Join(damaged, " ")
		if strings.Contains(source, ".append(0)") {
			continue // the loop that feeds itself would run to the size limit
		}
		if _, err := render(source, "", dictScope{Dict: all.GetDict("variables")}, all.GetDict("files")); kindOf(err) == "InternalError" {
			t.Errorf("%s: %v", source, err)
		}
	}
}

func BenchmarkRenderPieces(b *testing.B) {
	env, scope := jinja.NewEnv(), dictScope{Dict: value.DictOf("item", value.DictOf("name", "Etcd"), "dir", "/etc")}
	template, err := jinja.Parse("{{ dir }}/{{ item.name | lower | default('x') }}", diag.Pos{}, jinja.Syntax{})
	for b.ReportAllocs(); err == nil && b.Loop(); {
		_, err = env.RenderPieces(template, scope, nil)
	}
	if err != nil {
		b.Fatal(err)
	}
}
