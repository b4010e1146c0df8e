package filters

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/salt/data"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

func serialFilters() table {
	return table{
		"yaml": toYAML, "json": toJSON, "tojson": toHTMLSafeJSON, "dict_to_sls_yaml_params": toStateArguments,
		"load_yaml": unary((&yamlLoader{}).load), "load_json": unary(loadJSON),
		"load_text":   unary(func(v value.Value) (value.Value, error) { return textOfModule(v), nil }),
		"yaml_dquote": unary(func(s jinja.Printed) (value.Value, error) { return doubleQuoted(string(s)), nil }),
		"yaml_squote": unary(singleQuoted), "yaml_encode": unary(yamlScalar),
	}
}

func dump(v, flowStyle value.Value) (value.Value, error) {
	text, err := data.DumpYAML(v, yaml.DumpOptions{Layout: data.Layout(flowStyle)})
	return jinja.Markup(data.TrimYAML(text)), err
}

func toYAML(c *jinja.Call) (value.Value, error) {
	var subject jinja.Any
	var flowStyle value.Value = true
	if err := c.Unpack("value flow_style?", &subject, &flowStyle); err != nil {
		return nil, err
	}
	return dump(subject.Value, flowStyle)
}

func toStateArguments(c *jinja.Call) (value.Value, error) {
	var d *value.Dict
	var flowStyle value.Value = false
	if err := c.Unpack("value flow_style?", &d, &flowStyle); err != nil {
		return nil, err
	}
	arguments := value.NewList()
	for key, v := range d.All() {
		arguments.Append(value.DictOf(key, v))
	}
	return dump(arguments, flowStyle)
}

func toJSON(c *jinja.Call) (value.Value, error) {
	var subject, indent value.Value
	sortKeys := true
	if err := c.Unpack("value sort_keys? indent?", &subject, &sortKeys, &indent); err != nil {
		return nil, err
	}
	text, err := data.DumpJSON(subject, value.DictOf("sort_keys", sortKeys, "indent", indent))
	return jinja.Markup(text), err
}

func toHTMLSafeJSON(c *jinja.Call) (value.Value, error) {
	var subject, indent value.Value
	if err := c.Unpack("val indent? **", &subject, &indent); err != nil {
		return nil, err
	}
	options := value.DictOf("ensure_ascii", true, "indent", indent)
	options.Update(c.Kwargs)
	text, err := data.DumpJSON(subject, options)
	return strings.NewReplacer("<", `\u003c`, ">", `\u003e`, "&", `\u0026`, "'", `\u0027`).Replace(text), err
}

// doubleQuoted writes text as YAML does on one line of ASCII.
func doubleQuoted(text string) string {
	const special, letters = "\x00\a\b\t\n\v\f\r\x1b\"\\\u0085\u00a0\u2028\u2029", `0abtnvfre"\N_LP`
	var out strings.Builder
	out.WriteByte('"')
	for _, r := range text {
		switch i := strings.IndexRune(special, r); {
		case i >= 0:
			out.WriteByte('\\')
			out.WriteByte(letters[utf8.RuneCountInString(special[:i])])
		case r >= ' ' && r <= '~':
			out.WriteRune(r)
		case r <= 0xff:
			fmt.Fprintf(&out, `\x%02X`, r)
		case r <= 0xffff:
			fmt.Fprintf(&out, `\u%04X`, r)
		default:
			fmt.Fprintf(&out, `\U%08X`, r)
		}
	}
	return out.String() + `"`
}

// singleQuoted doubles quotes, and adds a line to each run of line breaks, since YAML folds one away.
func singleQuoted(text jinja.Printed) (value.Value, error) {
	var out strings.Builder
	var last rune
	for _, r := range string(text) {
		if r == '\'' || r == '\n' && last != '\n' {
			out.WriteRune(r)
		}
		out.WriteRune(r)
		last = r
	}
	return "'" + out.String() + "'", nil
}

func yamlScalar(v value.Value) (value.Value, error) {
	if text, isText := value.AsString(v); isText {
		return doubleQuoted(text), nil
	}
	if _, isTime := v.(value.Time); v != nil && !isTime && !value.IsNumber(v) {
		return nil, value.Errorf("TypeError", "yaml_encode() only works with YAML scalar data; failed for <class '%s'>", value.TypeName(v))
	}
	text, err := yaml.Dump(v, yaml.DumpOptions{})
	return data.TrimYAML(text), err
}
