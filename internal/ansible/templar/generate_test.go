package templar_test

import (
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"
)

var (
	choicePattern = regexp.MustCompile(`«[^»]*»`)
	kindPattern   = regexp.MustCompile(`\$[a-z]+0?`)
)

// generator writes expressions from a file of productions.
type generator struct {
	productions map[string][]string
	random      *rand.Rand
}

// generate returns count cases, or each line once if the grammar has only whole cases.
func generate(t *testing.T, grammar string, seed uint64, count int) (cases []testCase) {
	data, err := os.ReadFile(grammar)
	if err != nil {
		t.Fatal(err)
	}
	g := generator{map[string][]string{}, rand.New(rand.NewPCG(seed, 0))}
	var roots []testCase
	for line := range strings.Lines(string(data)) {
		switch kind, production, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": "); {
		case kind == "template" || kind == "when":
			roots = append(roots, testCase{Source: production, IsCondition: kind == "when"})
		case kind != "" && kind[0] != '#':
			g.productions[kind] = append(g.productions[kind], production)
		}
	}
	if len(g.productions) == 0 {
		return roots
	}
	for range count {
		c := roots[g.random.IntN(len(roots))]
		c.Source = g.expand(c.Source, 1+g.random.IntN(3))
		cases = append(cases, c)
	}
	return cases
}

func (g generator) pick(choices []string) string { return choices[g.random.IntN(len(choices))] }

func (g generator) expand(production string, depth int) string {
	production = choicePattern.ReplaceAllStringFunc(production, func(choices string) string {
		return g.pick(strings.Split(strings.Trim(choices, "«»"), "¦"))
	})
	return kindPattern.ReplaceAllStringFunc(production, func(reference string) string {
		kind := reference[1:]
		if g.productions[kind+"0"] != nil {
			if g.random.IntN(16) == 0 {
				kind = "any" // a value of the wrong type, now and then
			}
			if depth <= 0 {
				kind += "0"
			}
		}
		return g.expand(g.pick(g.productions[kind]), depth-1)
	})
}
