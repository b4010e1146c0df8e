package render

import (
	"context"
	"regexp"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/salt"
)

// grainUse is a place where a template names a grain of the variable "grains".
type grainUse struct {
	name string
	line int
}

// checkGrains refuses a template that names a grain which only Salt could work out. The variable is a
// plain dict, whose get and "in" would pass over such a grain in silence.
func (r *Renderer) checkGrains(ctx context.Context, minion salt.Minion, file, source string) error {
	uses, _ := r.grainUses.get(source, func() ([]grainUse, error) { return r.findGrainUses(source), nil })
	for _, use := range uses {
		if err := salt.CheckGrain(ctx, minion, use.name); err != nil {
			return diag.At(diag.Pos{File: file, Line: use.line, Column: 1}, err)
		}
	}
	return nil
}

func grainUsePattern() *regexp.Regexp {
	return regexp.MustCompile(strings.Join([]string{
		`(?s:\{#.*?#\})`,
		`\bgrains\s*(?:\.get['"\]]*\s*\(|\[)\s*['"]([\w-]+)['":]`, // also salt['grains.get']('name:below')
		`\bgrains\.(\w+)`,
		`['"]([\w-]+)['"]\s+(?:not\s+)?in\s+grains\b`,
	}, "|"))
}

func (r *Renderer) findGrainUses(source string) (uses []grainUse) {
	if !strings.Contains(source, "grains") {
		return nil
	}
	line, counted := 1, 0
	for _, at := range r.grainUse.FindAllStringSubmatchIndex(source, -1) {
		line, counted = line+strings.Count(source[counted:at[0]], "\n"), at[0]
		for group := 2; group < len(at); group += 2 { // a comment has no group
			if at[group] >= 0 {
				uses = append(uses, grainUse{source[at[group]:at[group+1]], line})
			}
		}
	}
	return uses
}
