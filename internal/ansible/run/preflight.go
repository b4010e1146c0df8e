package run

import (
	"slices"

	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/value"
)

// Preflight refuses a playbook that is sure to reach a module that Slipway cannot run, and warns
// of one that it may reach. It contacts no host.
func (r *Runner) Preflight(book *playbook.Playbook) error {
	if err := r.preflightPlugins(book); err != nil {
		return err
	}
	for _, play := range book.Plays {
		if err := r.checkSliceable(play); err != nil {
			return err
		}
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
	var certain []*playbook.Task
	for task := range playbook.Tasks(steps, false) {
		obstacle := r.obstacle(task)
		if obstacle == nil {
			continue
		}
		if certain == nil {
			certain = slices.Collect(playbook.Tasks(steps, true))
		}
		var tags []string
		for _, node := range task.Tags {
			tags = append(tags, value.Str(node.Value))
		}
		if slices.Contains(certain, task) && len(task.When) == 0 && task.Loop == nil && r.StartAtTask == "" && r.Selects(tags) {
			return r.Loader.MistakeIn(task, obstacle)
		}
		r.warnIfUnsupported(task)
	}
	return nil
}

func (r *Runner) warnIfUnsupported(task *playbook.Task) {
	if obstacle := r.obstacle(task); obstacle != nil {
		r.Warn(obstacle.Error() + ". A host that reaches it will fail.")
	}
}

// obstacle returns what would keep a task from running on any host.
func (r *Runner) obstacle(task *playbook.Task) error {
	if m := task.Module; m != nil && m.Unsupported != nil {
		return m.Unsupported
	} else if m != nil && m.PluginName != "" {
		if _, err := r.Python.Action(m.PluginName, m.File); err != nil {
			return err
		}
	} else if m != nil && m.File != "" {
		if _, err := r.Python.Module(m.Name, m.File); err != nil {
			return err
		}
	}
	return r.pluginObstacle(task)
}
