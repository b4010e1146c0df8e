package run

import (
	"slices"

	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

// Tags returns the tags at a place in the play, its inherited ones too.
func (p *Plan) Tags(frame *playbook.Frame) (tags []string, err error) {
	for _, node := range frame.Tags {
		tag, isPlain := node.Value.(string)
		if isPlain {
			tags = append(tags, tag)
			continue
		}
		scope := p.scope // a task's own variables come too late for its tags
		if frame.IsIncluded() {
			scope = scope.With(frame.Vars).With(frame.Params)
		}
		rendered, err := scope.Render(node.Value)
		if err != nil {
			return nil, diag.At(node.Pos, err)
		}
		if value.Truthy(rendered) {
			tags = append(tags, patternsIn(rendered)...)
		}
	}
	slices.Sort(tags)
	return slices.Compact(tags), nil
}

// Selects reports whether --tags and --skip-tags let a task with these tags run.
func (r *Runner) Selects(tags []string) bool {
	has := func(list []string, tag string) bool { return slices.Contains(list, tag) }
	tagged := len(tags) > 0 && !slices.Equal(tags, []string{"untagged"})
	named := func(list []string) bool {
		return slices.ContainsFunc(tags, func(tag string) bool { return has(list, tag) }) || (!tagged && has(list, "untagged"))
	}
	only, skip := r.OnlyTags, r.SkipTags
	wanted := has(tags, "always") || named(only) || (!has(tags, "never") && (has(only, "all") || (tagged && has(only, "tagged"))))
	if has(skip, "all") {
		return wanted && has(tags, "always") && !has(skip, "always")
	}
	return wanted && !named(skip) && (!tagged || !has(skip, "tagged"))
}
