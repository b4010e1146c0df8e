package reclass

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// A reference gives what it refers to, and text whose marks are escaped stays as it is.
func FuzzReferences(f *testing.F) {
	f.Add("${d:k}-${n}", "${d:${name}}")
	f.Add(`\${n} \\${n}`, "${l}")
	f.Add("$[ exports:e if exports:e == self:n ]", "$[ +AllEnvs if exports:e != 1 and exports:e == ${n} ]")
	f.Add("${b}", "${a:k}")
	dir := writeModel(f, map[string]string{"classes/c.yml": "parameters: {n: 1, name: k, d: {k: v}, l: [1, '${n}'], b: {k: 2}}\nexports: {e: '${n}'}"})
	f.Fuzz(func(t *testing.T, a, b string) {
		if !utf8.ValidString(a) || !utf8.ValidString(b) {
			return
		}
		settings := DefaultSettings()
		if !strings.ContainsAny(a, "\\\t") {
			escaped := strings.NewReplacer("${", `\${`, "$[", `\$[`).Replace(a)
			if parsed, plain, err := settings.parseText(escaped); parsed != nil || plain != a || err != nil {
				t.Errorf("%q was read as %q, %v", escaped, plain, err)
			}
		}
		text, err := yaml.Dump(value.DictOf("classes", value.NewList("c"), "parameters", value.DictOf("a", a, "z", b, "copy", "${a}")), yaml.DumpOptions{})
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, "nodes/n.yml"), []byte(text), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
		if node, err := resolveNode(t, dir, "n"); err == nil && !value.Equal(node.Parameters.Get("copy"), node.Parameters.Get("a")) {
			t.Errorf("got %s", value.Repr(node.Parameters))
		}
	})
}
