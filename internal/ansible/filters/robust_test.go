package filters_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/slipway-project/slipway/internal/ansible/filters"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/jinja"
)

func TestNoArgumentsCrashAFilterOrTest(t *testing.T) {
	values := []string{
		"none", "true", "0", "-1", "2", "2**70", "-(2**63)", "0.5", "'nan' | float", "''", "'a'", "'é:'", "'/'", "'%'", "'-1'",
		"'10.0.0.1/31'", "'::/0'", "'a'.encode()", "[]", "[[]]", "[1, 'a', none]", "()", "{}", "{'a': {}}", "range(2)", "missing", "[missing]",
	}
	var random *rand.Rand
	pick := func() string { return "(" + values[random.IntN(len(values))] + ")" }
	env := jinja.NewEnv()
	filters.Install(env, filters.Options{})
	for operator, plugins := range map[string]map[string]jinja.Func{"|": env.Filters, "is": env.Tests} {
		random = rand.New(rand.NewPCG(1, 1))
		for _, name := range slices.Sorted(maps.Keys(plugins)) {
			if name == "password_hash" || name == "vault" || name[0] < 'a' {
				continue // slow on purpose, or an operator
			}
			for i := range 60 {
				source := fmt.Sprintf("{{ %s %s %s(%s) }}", pick(), operator, name, strings.Join([]string{pick(), pick(), pick()}[:i%4], ", "))
				template, err := jinja.Parse(source, diag.Pos{}, jinja.Syntax{})
				if err != nil {
					t.Fatalf("%s: %v", source, err)
				}
				if _, err := env.Render(template, nil, nil); err != nil && strings.Contains(err.Error(), "internal error") {
					t.Errorf("%s: %v", source, err)
				}
			}
		}
	}
}
