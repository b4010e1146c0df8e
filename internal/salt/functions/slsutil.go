package functions

import (
	"cmp"
	"strings"
	"unicode/utf8"

	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/salt/data"
	"github.com/slipway-project/slipway/internal/salt/params"
	"github.com/slipway-project/slipway/internal/salt/render"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

func slsutilFunctions() table {
	return table{
		"slsutil.serialize": serialize, "slsutil.deserialize": binary("serializer stream_or_string", deserialize),
		"slsutil.renderer": renderAgain, "slsutil.banner": banner,
		"slsutil.boolstr": func(c *call) (value.Value, error) {
			var holds bool
			var yes, no value.Value = "true", "false"
			if err := c.bind("value true? false?", &holds, &yes, &no); !holds {
				return no, err
			}
			return yes, nil
		},
	}
}

func unknownSerializer(name string) error {
	return failure("the serializer '%s' is not supported: there are yaml and json", name)
}

func serialize(c *call) (value.Value, error) {
	var format string
	var v value.Value
	var keywords *value.Dict
	if err := c.bind("serializer obj **", &format, &v, &keywords); err != nil {
		return nil, err
	}
	switch format {
	case "json":
		return data.DumpJSON(v, keywords)
	case "yaml":
		var options yaml.DumpOptions
		var flowStyle value.Value
		unicode, sorted := false, true
		err := params.Bind("dump", nil, keywords, "default_flow_style? indent?? width?? allow_unicode? sort_keys? explicit_start? explicit_end?",
			&flowStyle, &options.Indent, &options.Width, &unicode, &sorted, &options.ExplicitStart, &options.ExplicitEnd)
		if err != nil {
			return nil, err
		}
		options.Layout, options.EscapeUnicode, options.KeepOrder = data.Layout(flowStyle), !unicode, !sorted
		return data.SerializeYAML(v, options)
	}
	return nil, unknownSerializer(format)
}

func deserialize(format, text string) (value.Value, error) {
	switch format {
	case "json":
		return pyjson.Decode(text)
	case "yaml":
		return yaml.Decode([]byte(text))
	}
	return nil, unknownSerializer(format)
}

// renderAgain renders a file of the roots, or a string. A string may have come from a host, so it is
// only ever parsed: one that Jinja would evaluate is refused.
func renderAgain(c *call) (value.Value, error) {
	var address string
	t := render.Template{Pipeline: "jinja|yaml"}
	err := c.bind("path?? string?? default_renderer? saltenv?? **", &address, &t.Source, &t.Pipeline, &t.Env, &t.Context)
	if more, isDict := t.Context.Get("context").(*value.Dict); isDict {
		t.Context.Update(more)
	}
	switch {
	case err != nil:
	case strings.HasPrefix(address, "salt://"):
		t.Path, err = render.Find(c.minion.Files(), t.Env, address)
	case address != "":
		err = failure("%s only reads salt:// URLs, not '%s'", c.Function, address)
	case t.Source == "":
		err = value.Errorf("SaltInvocationError", "Must pass either path or string")
	default:
		t.Inert = true
	}
	if err != nil {
		return nil, err
	}
	return c.renderer.Data(c.ctx, c.minion, t)
}

func banner(c *call) (value.Value, error) {
	var start, end value.Value
	width, comment, border, newline := 72, "#", "#", false
	title := "THIS FILE IS MANAGED BY SALT - DO NOT EDIT"
	text := "The contents of this file are managed by Salt. Any changes to this file may be overwritten automatically and without warning."
	err := c.bind("width? commentchar? borderchar? blockstart? blockend? title?? text?? newline?",
		&width, &comment, &border, &start, &end, &title, &text, &newline)
	if err = cmp.Or(err, value.CheckTextSize(max(width, 0), len(title)+len(text))); err != nil {
		return nil, err
	}
	size, left, right := utf8.RuneCountInString, strings.TrimRight(comment, " \t"), strings.TrimSpace(comment)
	inner := width - size(left) - size(right) - 2
	if inner <= 0 {
		return nil, value.Errorf("ArgumentValueError", "Width is too small to render banner")
	}
	spaces := func(n int) string { return strings.Repeat(" ", max(n, 0)) }
	_, first := utf8.DecodeRuneInString(border)
	rule, gap := comment+strings.Repeat(border[:first], inner+2)+right, comment+spaces(width-2*size(comment))+comment
	lines := []string{rule, gap}
	for _, line := range wrap(title, inner) {
		spare := inner - size(line)
		before := spare/2 + spare&inner&1 // as Python centres
		lines = append(lines, left+spaces(1+before)+line+spaces(spare-before+1)+right)
	}
	lines = append(lines, gap)
	for _, line := range wrap(text, inner) {
		lines = append(lines, left+" "+line+spaces(inner-size(line)+1)+right)
	}
	block := strings.Join(append(lines, rule), "\n")
	if start != nil {
		block = value.Str(start) + "\n" + block
	}
	if end != nil {
		block += "\n" + value.Str(end)
	}
	if newline {
		block += "\n"
	}
	return block, nil
}

// wrap breaks text as Python's textwrap does, which Jinja's wordwrap follows. The width is above 0.
func wrap(text string, width int) []string {
	call := &jinja.Call{Args: []value.Value{strings.ReplaceAll(text, "\n", " "), int64(width)}}
	wrapped, _ := jinja.NewEnv().Filters["wordwrap"](call)
	return jinja.SplitLines(value.Str(wrapped), false)
}
