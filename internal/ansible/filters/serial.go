package filters

import (
	"math"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// serialFilters returns the filters to and from JSON and YAML.
func (p *plugins) serialFilters() table {
	return table{
		"to_json": p.toJSON, "to_nice_json": p.toNiceJSON, "from_json": fromJSON,
		"to_yaml": p.toYAML, "to_nice_yaml": p.toNiceYAML,
		"from_yaml": keepingUndefined(fromYAML), "from_yaml_all": keepingUndefined(p.fromYAMLAll),
	}
}

// otherKeywords returns a call with only those keywords of c that are not among taken.
func otherKeywords(c *jinja.Call, taken ...string) *jinja.Call {
	rest := c.Kwargs.Copy()
	for _, name := range taken {
		rest.Delete(name)
	}
	return c.With(c.Name, rest)
}

func (p *plugins) toJSON(c *jinja.Call) (value.Value, error) {
	var v value.Value
	if err := c.Unpack("a **", &v); err != nil {
		return nil, err
	}
	return p.encodeJSON(otherKeywords(c), v)
}

func (p *plugins) toNiceJSON(c *jinja.Call) (value.Value, error) {
	var v, indent, sortKeys value.Value = nil, int64(4), true
	if err := c.Unpack("a indent? sort_keys? **", &v, &indent, &sortKeys); err != nil {
		return nil, err
	}
	options := otherKeywords(c)
	options.Kwargs.Update(value.DictOf("indent", indent, "sort_keys", sortKeys, "separators", value.Tuple{",", ": "}))
	return p.encodeJSON(options, v)
}

func (p *plugins) encodeJSON(keywords *jinja.Call, v value.Value) (value.Value, error) {
	options := pyjson.Options{Default: p.jsonFallback}
	var indent, ignored value.Value
	var separators []value.Value
	ensureASCII, allowNaN := true, true
	err := keywords.Unpack("indent? sort_keys? separators?? ensure_ascii? allow_nan? skipkeys? check_circular? vault_to_text? preprocess_unsafe?",
		&indent, &options.SortKeys, &separators, &ensureASCII, &allowNaN, &options.SkipKeys, &ignored, &ignored, &ignored)
	if _, isText := value.AsString(indent); err == nil && indent != nil && !isText {
		indent, err = value.Binary("*", " ", indent)
	}
	if err == nil {
		err = value.DeepDefined(v)
	}
	if err != nil {
		return nil, err
	}
	if len(separators) == 2 {
		options.ItemSeparator, options.KeySeparator = value.Str(separators[0]), value.Str(separators[1])
	} else if separators != nil {
		return nil, filterError("separators must be a pair: (item_separator, key_separator)")
	}
	options.SortAsText = p.Modern
	options.Indent, options.Multiline = value.AsString(indent)
	options.KeepUnicode, options.RefuseNaN = !ensureASCII, !allowNaN
	return pyjson.Encode(v, options)
}

func (p *plugins) jsonFallback(v value.Value) (value.Value, error) {
	switch v := v.(type) {
	case value.Time:
		return v.ISO("T"), nil
	case *value.Undefined:
		return nil, v.Err()
	case *value.Set, value.Range:
		if p.Modern {
			items, err := value.Items(v)
			return value.NewList(items...), err
		}
	case value.Bytes:
		if p.Modern {
			return string(v), nil
		}
	}
	return nil, typeError("Object of type %s is not JSON serializable", value.TypeName(v))
}

func fromJSON(c *jinja.Call) (value.Value, error) {
	var v value.Value
	var profile string
	if err := c.Unpack("s profile??", &v, &profile); err != nil {
		return nil, err
	} else if !slices.Contains([]string{"", "tagless", "legacy", "inventory_legacy"}, profile) {
		return nil, typeError("the JSON profile '%s' is not supported: use tagless, legacy or inventory_legacy", profile)
	} else if _, isText := value.AsString(v); !isText && !is[value.Bytes](v) {
		return nil, typeError("the JSON object must be str, bytes or bytearray, not %s", value.TypeName(v))
	}
	s, _ := text(v)
	decoded, err := pyjson.Decode(s)
	if err != nil || !strings.HasSuffix(profile, "legacy") {
		return decoded, err
	}
	return withoutLegacyMarks(decoded)
}

// withoutLegacyMarks unwraps the text that ansible-inventory has marked as unsafe.
func withoutLegacyMarks(v value.Value) (_ value.Value, err error) {
	switch v := v.(type) {
	case *value.List:
		for i := 0; i < len(v.Items) && err == nil; i++ {
			v.Items[i], err = withoutLegacyMarks(v.Items[i])
		}
	case *value.Dict:
		if text, isMarked := v.Find("__ansible_unsafe"); isMarked {
			return text, nil
		}
		if v.Has("__ansible_vault") {
			return nil, typeError("from_json does not support a vault's value")
		}
		for _, name := range v.Names() {
			item, err := withoutLegacyMarks(v.Get(name))
			if err != nil {
				return nil, err
			}
			v.Set(name, item)
		}
	}
	return v, err
}

func (p *plugins) toYAML(c *jinja.Call) (value.Value, error) {
	var v value.Value
	if err := c.Unpack("a * **", &v); err != nil {
		return nil, err
	}
	return p.encodeYAML(otherKeywords(c), v, yaml.DumpOptions{Layout: yaml.FlowLeaves})
}

func (p *plugins) toNiceYAML(c *jinja.Call) (value.Value, error) {
	var v value.Value
	options := yaml.DumpOptions{Indent: 4}
	if err := c.Unpack("a indent?? * **", &v, &options.Indent); err != nil {
		return nil, err
	} else if indent, given := c.Kwargs.Find("indent"); given && indent == nil || len(c.Args) > 1 && c.Args[1] == nil {
		options.Indent = 0
	}
	return p.encodeYAML(otherKeywords(c, "indent"), v, options)
}

func (p *plugins) encodeYAML(keywords *jinja.Call, v value.Value, options yaml.DumpOptions) (value.Value, error) {
	var flow value.Value
	var style, encoding, vaults string
	var width float64
	sortKeys := true
	if err := keywords.Unpack("indent?? width?? default_flow_style? default_style?? sort_keys? "+
		"explicit_start? explicit_end? canonical? line_break?? encoding?? vault_behavior??",
		&options.Indent, &width, &flow, &style, &sortKeys,
		&options.ExplicitStart, &options.ExplicitEnd, &options.Canonical, &options.LineBreak, &encoding, &vaults); err != nil {
		return nil, err
	}
	if encoding != "" && encoding != "utf-8" {
		return nil, filterError("%s() supports only the encoding utf-8", keywords.Name)
	}
	options.Width, options.KeepOrder = int(min(width, math.MaxInt32)), !sortKeys
	switch {
	case !keywords.Kwargs.Has("default_flow_style"):
	case flow == nil:
		options.Layout = yaml.FlowLeaves
	case value.Truthy(flow):
		options.Layout = yaml.Flow
	default:
		options.Layout = yaml.Block
	}
	if len(style) == 1 && strings.Contains(`'"|>`, style) {
		options.Style = style[0]
	} else if style != "" {
		return nil, filterError(`default_style must be one of ', ", | and >`)
	}
	if vaults == "" && p.Release.Has(rules.VaultsOpenInYAML) {
		vaults = "decrypt"
	}
	if !slices.Contains([]string{"", "decrypt", "keep_encrypted", "redact", "fail"}, vaults) {
		return nil, filterError("The vault parameter must be one of decrypt, keep_encrypted, redact, fail")
	}
	options.Represent = func(v value.Value) (value.Value, error) { return yamlForm(v, vaults) }
	return yaml.Dump(v, options)
}

// yamlForm writes a vault's value as vault_behavior says, and otherwise keeps it encrypted.
func yamlForm(v value.Value, behavior string) (value.Value, error) {
	envelope, isVault := envelopeOf(v)
	switch {
	case !isVault:
		return v, nil
	case behavior == "decrypt":
		return value.Str(v), value.Defined(v)
	case behavior == "redact":
		return "<redacted>", nil
	case behavior == "fail":
		return nil, filterError("Attempted to dump a vaulted value.")
	}
	return yaml.Scalar{Tag: "!vault", Text: envelope, Style: '|'}, nil
}

// keepingUndefined is unary for a filter that hands on what is not text, so that a later default catches it.
func keepingUndefined(f func(value.Value) (value.Value, error)) jinja.Func {
	return func(c *jinja.Call) (value.Value, error) {
		if len(c.Args) == 1 && value.Defined(c.Args[0]) != nil {
			return c.Args[0], nil
		}
		return unary(f)(c)
	}
}

func fromYAML(v value.Value) (value.Value, error) {
	source, ok := value.AsString(v)
	if !ok {
		return v, nil
	}
	data, err := yaml.Decode([]byte(source))
	return data, withoutPlace(err)
}

func (p *plugins) fromYAMLAll(v value.Value) (value.Value, error) {
	source, ok := value.AsString(v)
	if v == nil && p.Modern {
		return &value.List{}, nil
	} else if !ok {
		return v, nil
	}
	documents, err := yaml.DecodeAll([]byte(source))
	return value.NewList(documents...), withoutPlace(err)
}

// withoutPlace drops a position inside a filter's input, which is no place in any file.
func withoutPlace(err error) error {
	if err == nil {
		return nil
	}
	return filterError("%s (line %d of the text)", err, diag.Locate(err).Pos.Line)
}
