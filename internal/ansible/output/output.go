// Package output shows a run as Ansible's callback plugins do.
package output

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/ansible/plugins"
	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/ui"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// sinks passes each event to several sinks.
type sinks []event.Sink

func (all sinks) Emit(e event.Event) {
	for _, sink := range all {
		sink.Emit(e)
	}
}

// Join returns a sink that passes each event to all of these.
func Join(all ...event.Sink) event.Sink { return sinks(all) }

// screen is what every format shares.
type screen struct {
	*ui.Console
	config    *config.Config
	verbosity int
	asYAML    bool
}

func newScreen(console *ui.Console, settings *config.Config) screen {
	return screen{console, settings, settings.Int("DEFAULT_VERBOSITY"), settings.String("CALLBACK_RESULT_FORMAT") == "yaml"}
}

func shortName(plugin string) string { return plugin[strings.LastIndexByte(plugin, '.')+1:] }

// New returns the output of the stdout callback called name, and of the others that are enabled.
func New(console *ui.Console, settings *config.Config, name string, others []string) (event.Sink, error) {
	s := newScreen(console, settings)
	var all sinks
	switch shortName(name) {
	case "yaml":
		s.asYAML = true
		fallthrough
	case "default":
		all = sinks{&standard{screen: s}}
	case "minimal":
		all = sinks{minimal{s}}
	case "oneline":
		all = sinks{oneline{s}}
	case "json":
		all = sinks{&jsonReport{screen: s}}
	case plugins.RunnerCallback:
		events, err := newRunnerEvents(s)
		if err != nil {
			return nil, err
		}
		all = sinks{events}
	case "null":
	default:
		return nil, diag.Errorf(diag.Pos{}, "Invalid callback for stdout specified: %s", name).
			WithHint("here it is one of default, minimal, oneline, yaml, json and null")
	}
	return s.withOthers(all, others), nil
}

func (s screen) withOthers(all sinks, others []string) sinks {
	for _, other := range others {
		switch shortName(other) {
		case "profile_tasks":
			all = append(all, newProfile(s))
		case "timer":
			all = append(all, newTimer(s))
		case "junit":
			all = append(all, newJUnit(s))
		}
	}
	return all
}

// shown returns the part of a result that is displayed.
func (s screen) shown(r *event.Result) *value.Dict {
	data := r.Data.Copy()
	hidden := []string{"failed", "skipped", "warnings", "deprecations"}
	if s.verbosity < 3 {
		hidden = append(hidden, "invocation", "diff", "exception")
	}
	if r.Module == "debug" && r.Status != event.Skipped {
		if msg, ok := data.Find("msg"); ok {
			return value.DictOf("msg", msg)
		}
		hidden = append(hidden, "changed", "failed_when_result", "skip_reason")
	} else if r.Module == "debug" {
		hidden = append(hidden, "changed", "skip_reason")
	}
	if r.Module == "debug" && s.config.Follows().Has(rules.DebugHidesLoop) {
		hidden = append(hidden, "ansible_loop_var", "ansible_index_var", "ansible_loop")
	}
	for _, key := range hidden {
		data.Delete(key)
	}
	return data
}

// dump writes a result, over several lines if expanded or if the user wants much detail.
func (s screen) dump(r *event.Result, expanded bool) string {
	data := s.shown(r)
	if s.asYAML {
		return dumpYAML(data)
	}
	if expanded || r.Loud || s.verbosity > 2 {
		return pyjson.Show(data, 4)
	}
	return pyjson.Show(data, 0)
}

func dumpYAML(data *value.Dict) string {
	for _, stream := range []string{"stdout", "stderr"} {
		if data.Has(stream) && data.Has(stream+"_lines") {
			data.Set(stream+"_lines", "<omitted>")
		}
	}
	text, err := yaml.Dump(data, yaml.DumpOptions{Indent: 4, Width: -1, NoAliases: true, Represent: readable})
	if err != nil {
		return pyjson.Show(data, 4)
	}
	return "\n    " + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n    ")
}

// readable writes text of several lines as a block.
func readable(v value.Value) (value.Value, error) {
	if text, ok := value.AsString(v); ok && strings.Contains(text, "\n") {
		return yaml.Scalar{Tag: "!!str", Text: text, Style: '|'}, nil
	}
	return v, nil
}

// warn passes on what a module had to say beside its result.
func (s screen) warn(r *event.Result) {
	warnings, _ := value.AsSlice(r.Data.Get("warnings"))
	for _, warning := range warnings {
		s.Warn(value.Str(warning))
	}
	deprecations, _ := value.AsSlice(r.Data.Get("deprecations"))
	for _, item := range deprecations {
		if notice, isDict := item.(*value.Dict); isDict && s.config.Bool("DEPRECATION_WARNINGS") {
			s.Deprecate(deprecationText(notice))
		}
	}
}

func deprecationText(notice *value.Dict) string {
	owner := "ansible-core"
	if name := notice.GetString("collection_name"); name != "" && name != "ansible.builtin" {
		owner = "collection '" + name + "'"
	}
	when := "in a future release"
	if version := notice.Get("version"); version != nil {
		when = "version " + value.Str(version)
	} else if date := notice.Get("date"); date != nil {
		when = "in a release after " + value.Str(date)
	}
	return fmt.Sprintf("%s This feature will be removed from %s %s.", value.Str(notice.Get("msg")), owner, when)
}

// explain shows where the mistake behind a failure is, if there is more to say than the task's name.
func (s screen) explain(r *event.Result) {
	if r.Mistake == nil || r.Ignored || r.NoLog {
		return
	}
	if context := diag.Context(r.Mistake); context != "" {
		s.PrintError(ui.Red, context)
	}
}

func colorOf(r *event.Result) ui.Color {
	switch {
	case r.Status == event.Failed:
		return ui.Red
	case r.Status == event.Unreachable:
		return ui.BrightRed
	case r.Status == event.Skipped:
		return ui.Cyan
	case r.Changed:
		return ui.Yellow
	}
	return ui.Green
}

func sortedHosts(tallies map[string]*event.Tally) []string { return slices.Sorted(maps.Keys(tallies)) }
