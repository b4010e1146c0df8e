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
		rendered, err := p.scope.With(frame.Vars).Render(node.Value)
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

// Preflight refuses a playbook that is sure to reach a module that Slipway cannot run, and warns
// of one that it may reach. It contacts no host.
func (r *Runner) Preflight(book *playbook.Playbook) error {
	for _, play := range book.Plays {
		for _, section := range play.Sections {
			if err := r.preflightSteps(section); err != nil {
				return err
			}
		}
		for _, task := range slices.Concat(play.Handlers...) {
			r.warnIfUnsupported(task)
		}
	}
	return nil
}

func (r *Runner) preflightSteps(steps []playbook.Step) error {
	for task := range playbook.Tasks(steps, true) {
		if task.Module == nil || task.Module.Unsupported == nil {
			continue
		}
		var tags []string
		for _, node := range task.Tags {
			tags = append(tags, value.Str(node.Value))
		}
		if len(task.When) == 0 && task.Loop == nil && r.StartAtTask == "" && r.Selects(tags) {
			return diag.At(task.Pos, task.Module.Unsupported)
		}
	}
	for task := range playbook.Tasks(steps, false) {
		r.warnIfUnsupported(task)
	}
	return nil
}

func (r *Runner) warnIfUnsupported(task *playbook.Task) {
	if task.Module != nil && task.Module.Unsupported != nil {
		r.Warn(task.Module.Unsupported.Error() + ". A host that reaches it will fail.")
	}
}
