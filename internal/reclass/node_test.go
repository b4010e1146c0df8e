package reclass

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/slipway-project/slipway/internal/value"
)

func parametersOf(t *testing.T, files map[string]string) string {
	t.Helper()
	files[ConfigName] += "automatic_parameters: false\n"
	node, err := resolveNode(t, writeModel(t, files), "n")
	if err != nil {
		return err.Error()
	}
	return value.Repr(node.Parameters)
}

func TestOneNode(t *testing.T) {
	var chain, doubling, fan, aliases strings.Builder
	for i := range maxDepth + 5 {
		fmt.Fprintf(&chain, "  k%d: ${k%d}\n", i, i+1)
	}
	for i := range 40 {
		fmt.Fprintf(&doubling, "  k%d: ${k%d}${k%[2]d}\n", i, i+1)
		fmt.Fprintf(&fan, "  k%d: ['${k%d}', '${k%[2]d}']\n", i, i+1)
	}
	for i := range 20 {
		fmt.Fprintf(&aliases, "  k%d: &k%[1]d {a: *k%d, b: *k%[2]d}\n", i+1, i)
	}
	for _, c := range []struct{ name, class, node, want string }{
		{"saved on Windows", "\ufeffparameters:\r\n  a: 1\r\n", "classes:\r\n- c\r\nparameters:\r\n  b: ${a}\r\n", "{'a': 1, 'b': 1}"},
		{"merging over a reference leaves its target", "parameters: {a: {k: 1}, b: '${a}'}", "classes: [c]\nparameters: {a: {k: 2}, b: {k: 3}}",
			"{'a': {'k': 2}, 'b': {'k': 3}}"},
		{"a dict that holds itself", "", "parameters: {a: {b: '${a}'}}", "references form a loop"},
		{"an open reference", "", "parameters: {a: '${b'}", "not closed"},
		{"a malformed query", "", "parameters: {a: '$[ if exports:a ]'}", "malformed"},
		{"an export from a query", "", "exports: {a: '${q}'}\nparameters: {q: '$[ exports:a ]'}", "depends on an inventory query"},
		{"classes that are no list", "", "classes: c", "must be a list"},
		{"a long chain", "", "parameters:\n" + chain.String(), "more than 1000 references"},
		{"text that doubles", "", "parameters:\n  k40: x\n" + doubling.String(), "past the limit"},
		{"lists that double", "", "parameters:\n  k40: x\n" + fan.String(), "past the limit"},
		{"aliases that double", "", "parameters:\n  k0: &k0 x\n" + aliases.String(), "past the limit"},
		{"a dict merged into itself", "parameters: {a: {x: '${a}', y: '${a}'}}", "classes: [c]\nparameters: {a: {x: '${a}', y: '${a}'}}", "more than 1000 deep"},
		{"a list in a dict merged into itself", "parameters: {a: {l: [1], x: '${a}'}}", "classes: [c]\nparameters: {a: {x: '${a}'}}", "past the limit"},
		{"the second missing reference of a text", "", "parameters: {a: '${x} ${y}'}", "${y} leads nowhere"},
		{"a missing reference after a broken one", "", "parameters: {b: '${x}', a: '${b} ${y}'}", "${y} leads nowhere"},
		{"missing references that are overwritten", "parameters: {a: '${x} ${y}'}", "classes: [c]\nparameters: {a: 1}", "{'a': 1}"},
		{"two escapes before a closing mark", "", `parameters: {a: '${c}\\} x\\}', b: '\$[\\]', c: 1}`, `{'a': '1\\} x\\\\}', 'b': '$[\\]', 'c': 1}`},
		{"tabs", "", `parameters: {a: "\t1", b: "\t${c}\tz\né\t.", c: 1}`, `{'a': '\t1', 'b': '        1    z\né       .', 'c': 1}`},
		{"deep nesting", "", "parameters: {a: '" + strings.Repeat("${", 100) + "'}", "nested more than"},
	} {
		if got := parametersOf(t, map[string]string{"classes/c.yml": c.class, "nodes/n.yml": c.node}); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %.300s, want %s", c.name, got, c.want)
		}
	}
}

func TestQueriesAndBrokenExports(t *testing.T) {
	for query, want := range map[string]string{
		"exports:sound":                "{'q': {'other': 1}}",
		"exports:broken":               "needs the node 'other', where the reference ${nothing} leads nowhere",
		"+IgnoreErrors exports:broken": "{'q': {}}",
		"+AllEnvs exports:sound":       "{'q': {'far': 2, 'other': 1}}",
	} {
		got := parametersOf(t, map[string]string{
			"nodes/n.yml": "parameters: {q: '$[ " + query + " ]'}", "nodes/other.yml": "exports: {sound: 1, broken: '${nothing}'}",
			"nodes/far.yml": "environment: far\nexports: {sound: 2}",
		})
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", query, got, want)
		}
	}
}

// Nodes share merged classes and resolved values, which must never show in a result.
func TestNodesAreIndependent(t *testing.T) {
	for seed := range uint64(20) {
		g := inventor{rand.New(rand.NewPCG(seed, 2))}
		files := g.model()
		for i := range 10 {
			files[fmt.Sprintf("nodes/n%d.yml", i)] = strings.Replace(g.model()["nodes/n.yml"], `"parameters":{`, fmt.Sprintf(`"parameters":{"base":{"s":%d},`, i%3), 1)
		}
		dir := writeModel(t, files)
		model, err := OpenDir(dir, func(string) {})
		if err != nil {
			t.Fatal(err)
		}
		together, _ := model.Nodes()
		for i, name := range model.Names() {
			alone, err := resolveNode(t, dir, name)
			if (err != nil) != (together[i] == nil) || (err == nil && value.Repr(alone.Parameters) != value.Repr(together[i].Parameters)) {
				t.Errorf("seed %d: %s is %v (%v) alone, and %v with others", seed, name, alone, err, together[i])
			}
		}
	}
}

func TestChangingANodeChangesNoOther(t *testing.T) {
	model, err := OpenDir(writeModel(t, map[string]string{
		"classes/c.yml": "parameters: {a: 1, b: 2, c: 3, d: 4, e: 5, f: 6, g: 7, h: 8, i: '${_reclass_:name:full}'}",
		"classes/d.yml": "parameters: {big: {a: 1, b: 2, c: 3, d: 4, e: 5, f: 6, g: 7, h: 8, i: '${i}'}}",
		"nodes/one.yml": "classes: [c, d]", "nodes/two.yml": "classes: [c, d]",
	}), func(string) {})
	if err != nil {
		t.Fatal(err)
	}
	nodes, err := model.Nodes()
	if err != nil {
		t.Fatal(err)
	}
	first, second := nodes[0].Parameters.GetDict("big"), nodes[1].Parameters.GetDict("big")
	if first.Set("added", 1); second.Has("added") || first.Get("i") != "one" || second.Get("i") != "two" {
		t.Errorf("got %s and %s", value.Repr(first), value.Repr(second))
	}
}
