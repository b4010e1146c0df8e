// Package output shows what functions return in the ways that Salt does, which scripts parse.
package output

import (
	"cmp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// The outputters that a function or a job may ask for.
const (
	Nested    = "nested"
	Highstate = "highstate"
	NoReturn  = "no_return"
)

// Style is the user's choice of how to show things. The zero Style is Salt's default.
type Style struct {
	// Outputter, if set, wins over the one that a function asks for.
	Outputter string
	Indent    *int
	Color     bool
	// StateOutput is "full", "terse", "mixed" or "changes", with or without "_id".
	StateOutput string
	// HideClean leaves out the states that had nothing to do, and HideTimes how long each took.
	HideClean, HideTimes bool
}

// PrintsInFull reports whether a state's comment and changes are shown.
func (s Style) PrintsInFull(hasFailed bool) bool {
	if s.Outputter != "" && s.Outputter != Highstate {
		return s.Outputter != "quiet"
	}
	return s.mode() != "terse" && (s.mode() != "mixed" || hasFailed)
}

// Check refuses a style that cannot be followed.
func (s Style) Check() error {
	outputters := []string{Nested, Highstate, "json", "yaml", "txt", "text", "raw", "pprint", "quiet", "newline_values_only"}
	modes := []string{"full", "terse", "mixed", "changes"}
	switch {
	case s.Outputter != "" && !slices.Contains(outputters, s.Outputter):
		return diag.Errorf(diag.Pos{}, "the outputter '%s' is not supported", s.Outputter).WithHint("choose from %s", strings.Join(outputters, ", "))
	case !slices.Contains(modes, s.mode()):
		return diag.Errorf(diag.Pos{}, "the state output '%s' is not supported", s.StateOutput).
			WithHint("choose from %s, with or without _id", strings.Join(modes, ", "))
	case s.Outputter == "pprint" && s.Indent != nil && *s.Indent >= 0 && *s.Indent != 1:
		return diag.Errorf(diag.Pos{}, "--out-indent is not supported with --out=pprint")
	}
	return nil
}

func (s Style) mode() string {
	return cmp.Or(strings.TrimSuffix(strings.ToLower(s.StateOutput), "_id"), "full")
}

// Format returns data, which is usually a dict by host, as whole lines. wanted is the outputter that
// the function asks for. Control characters in data are spelled out.
func (s Style) Format(data value.Value, wanted string, failed bool) (text string, err error) {
	if s.Outputter != "" && s.Outputter != Highstate {
		wanted = s.Outputter
	}
	byHost, isDict := data.(*value.Dict)
	p := painter(s.Color)
	switch {
	case wanted == "quiet":
	case wanted == "json":
		text, err = s.json(data)
	case wanted == "yaml":
		text, err = s.yaml(data)
	case wanted == "raw":
		text = diag.Printable(value.Str(data))
	case wanted == "pprint", !isDict && (wanted == "txt" || wanted == "text"):
		text = diag.Printable(jinja.PrettyPrint(data))
	case wanted == "txt", wanted == "text":
		text = diag.Printable(labelledLines(byHost))
	case isDict && wanted == "newline_values_only":
		text = diag.Printable(bareValues(byHost))
	case isDict && wanted == NoReturn:
		text = noReturn(byHost, p)
	case isDict && wanted == Highstate:
		text = s.highstate(byHost)
	default:
		text = nested(data, 0, p, failed)
	}
	if text = strings.TrimRightFunc(text, value.IsSpace); text == "" {
		return "", err
	}
	return text + "\n", err
}

func (s Style) json(data value.Value) (string, error) {
	indent := 4
	if s.Indent != nil {
		indent = *s.Indent
	}
	text, err := pyjson.Encode(data, pyjson.Options{
		Multiline: indent >= 0, Indent: strings.Repeat(" ", min(max(indent, 0), 100)), KeepUnicode: true, Default: pyjson.AsText,
	})
	return diag.Printable(text), err // which spells the control characters that are left as JSON does
}

func (s Style) yaml(data value.Value) (string, error) {
	options := yaml.DumpOptions{NoAliases: true}
	if s.Indent != nil {
		if options.Indent = *s.Indent; *s.Indent < 0 {
			options.Layout = yaml.Flow
		}
	}
	return yaml.Dump(data, options)
}

func labelledLines(byHost *value.Dict) string {
	var out strings.Builder
	for host, v := range byHost.All() {
		lines := []string{value.Str(v)}
		if text, isText := value.AsString(v); isText {
			lines = jinja.SplitLines(text, false)
		}
		for _, line := range lines {
			out.WriteString(value.Str(host) + ": " + line + "\n")
		}
	}
	return out.String()
}

func bareValues(byHost *value.Dict) string {
	var lines []string
	for _, v := range byHost.All() {
		items, isList := value.AsSlice(v)
		if !isList {
			items = []value.Value{v}
		}
		for _, item := range items {
			lines = append(lines, value.Str(item))
		}
	}
	return strings.Join(lines, "\n")
}

func noReturn(byHost *value.Dict, p painter) string {
	var out strings.Builder
	for host, why := range byHost.All() {
		out.WriteString(p.paint(cyan, value.Str(host)) + ":\n")
		for line := range strings.SplitSeq(value.Str(why), "\n") {
			out.WriteString(p.paint(red, "    "+line) + "\n")
		}
	}
	return out.String()
}
