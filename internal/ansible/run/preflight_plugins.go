package run

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/lookup"
	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/ansible/plugins"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

// preflightPlugins reports the kinds of plugin that Slipway does not run.
func (r *Runner) preflightPlugins(book *playbook.Playbook) error {
	if err := r.Loader.Plugins.CheckReplacements(); err != nil {
		return err
	}
	for _, play := range book.Plays {
		if name, pos := literal(play.Frame, "strategy"); name != "" && !slices.Contains(plugins.Native(plugins.Strategy), name) {
			return unknownStrategy(name, pos)
		}
		r.preflightConnections(play)
	}
	return nil
}

// preflightConnections warns of each connection that a play or its hosts name without a template, and that cannot be used.
func (r *Runner) preflightConnections(play *playbook.Play) {
	seen := map[string]bool{"": true}
	note := func(name string, where any) {
		if seen[name] {
			return
		}
		seen[name] = true
		if _, err := r.Python.Usable(plugins.Connection, name); err != nil {
			r.Warn(fmt.Sprintf("A task that needs the connection '%s' (%s) will fail: %v", name, where, err))
		}
	}
	noteVar := func(v value.Value, where any) {
		text, _ := v.(string)
		note(module.ShortName(text), where)
	}
	const variable = "ansible_connection"
	if v, overrides := r.Vars.Extra.Find(variable); overrides {
		noteVar(v, "extra vars")
		return
	}
	noteVar(play.PlayVars.Get(variable), play.Pos)
	for task := range playbook.Tasks(slices.Concat(play.Sections[:]...), false) {
		note(literal(task.Frame, "connection"))
		noteVar(task.Vars.Get(variable), task.Pos)
	}
	r.Foresee(patternsIn(play.Hosts.Value), variable, func(host string, v value.Value) { noteVar(v, "host "+host) })
}

func unknownStrategy(name string, pos diag.Pos) error {
	return diag.Errorf(pos, "Invalid play strategy specified: %s", name).
		WithHint("Slipway has linear, free, host_pinned and debug, and runs no strategy plugin").Suggesting(name, []string{linear, free, hostPinned})
}

// literal returns a keyword's value, unless it is a template.
func literal(frame *playbook.Frame, keyword string) (string, diag.Pos) {
	setting := frame.Setting(keyword)
	if setting == nil {
		return "", diag.Pos{}
	}
	text, _ := setting.Value.(string)
	return module.ShortName(text), setting.Pos
}

var (
	expressionPattern = regexp.MustCompile(`(?s)\{\{.*?\}\}`)
	// pluginUsePattern also matches strings, so that nothing inside one counts.
	pluginUsePattern = regexp.MustCompile(`\b(?:lookup|query|q)\(\s*["']([\w.]+)["']|\|\s*([\w.]+)|\bis\s+(?:not\s+)?([\w.]+)|"[^"]*"|'[^']*'`)
	branchPattern    = regexp.MustCompile(`\{%|\b(?:if|and|or)\b`)
)

// pluginObstacle returns what would keep a Python plugin from running that a task's arguments or loop are sure to use.
func (r *Runner) pluginObstacle(task *playbook.Task) error {
	templates := value.Tuple{task.Args.Copy()}
	if task.Loop != nil {
		templates = append(templates, task.Loop.Value)
	}
	_, err := templar.MapLeaves(templates, func(leaf value.Value) (value.Value, error) {
		t, isTemplate := leaf.(*value.Template)
		if !isTemplate || (!strings.ContainsAny(t.Source, "|(") && !strings.Contains(t.Source, " is ")) || strings.Contains(t.Source, "{%") {
			return leaf, nil
		}
		for _, expression := range expressionPattern.FindAllString(t.Source, -1) {
			for _, use := range pluginUsePattern.FindAllStringSubmatch(expression, -1) {
				if plugin := r.pluginUsed(use[1], use[2], use[3]); plugin != nil && plugin.Native == "" && !branchPattern.MatchString(expression) {
					if err := plugin.Obstacle(); err != nil {
						return nil, err
					}
				}
			}
		}
		return leaf, nil
	})
	return err
}

// pluginUsed finds the one of these that is not empty. A name that leads nowhere is reported when it is used.
func (r *Runner) pluginUsed(lookupName, filter, test string) (plugin *templar.Plugin) {
	if lookupName != "" {
		plugin, _ = r.Python.Find(plugins.Lookup, lookupName, lookup.IsNative)
	} else if filter+test != "" {
		plugin, _ = r.Engine.FindPlugin(filter+test, test != "")
	}
	return plugin
}
