package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/ansible/run"
	"github.com/slipway-project/slipway/internal/value"
)

// list does --syntax-check, --list-hosts, --list-tasks and --list-tags.
func (a *app) list(r *run.Runner, f *playFlags, books []*playbook.Playbook) error {
	r.Vars.OnlyLists = true
	for _, book := range books {
		var plans []*run.Plan
		for _, play := range book.Plays {
			plan, err := r.Plan(play)
			if err != nil {
				return unloadable(err)
			}
			plans = append(plans, plan)
		}
		a.Say("\nplaybook: " + book.Path)
		if !f.listHosts && !f.listTasks && !f.listTags {
			continue
		}
		for i, plan := range plans {
			if err := a.listPlay(r, f, i+1, plan); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a *app) listPlay(r *run.Runner, f *playFlags, number int, plan *run.Plan) error {
	playTags, err := plan.Tags(plan.Play.Frame)
	if err != nil {
		return err
	}
	a.Say(fmt.Sprintf("\n  play #%d (%s): %s\tTAGS: [%s]", number, strings.Join(plan.Patterns, ","), plan.Name, strings.Join(playTags, ",")))
	if f.listHosts {
		a.Say(fmt.Sprintf("    pattern: %s\n    hosts (%d):", value.Repr(value.StringList(plan.Patterns)), len(plan.Hosts)))
		for _, host := range plan.Hosts {
			a.Say("      " + host)
		}
	}
	if f.listTasks {
		a.Say("    tasks:")
	}
	var allTags []string
	for task := range playbook.Tasks(slices.Concat(plan.Play.Sections[:]...), true) {
		tags, err := plan.Tags(task.Frame)
		if err != nil {
			return err
		}
		if !r.Selects(tags) {
			continue
		}
		allTags = append(allTags, tags...)
		label := value.Str(task.Action)
		if task.WrittenName() != "" {
			label = task.Label(task.WrittenName())
		}
		if f.listTasks {
			a.Say(fmt.Sprintf("      %s\tTAGS: [%s]", label, strings.Join(tags, ", ")))
		}
	}
	if f.listTags {
		slices.Sort(allTags)
		a.Say(fmt.Sprintf("      TASK TAGS: [%s]", strings.Join(slices.Compact(allTags), ", ")))
	}
	return nil
}
