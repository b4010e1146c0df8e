package data

import (
	"strings"

	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/salt/params"
	"github.com/slipway-project/slipway/internal/value"
)

// DumpJSON is Python's json.dumps with the given keywords, except that ensure_ascii is off unless it is given.
func DumpJSON(v value.Value, keywords *value.Dict) (string, error) {
	var options pyjson.Options
	var indent value.Value
	var separators []value.Value
	ascii, allowNaN := false, true
	err := params.Bind("dumps", nil, keywords, "indent? sort_keys? ensure_ascii? separators?? skipkeys? allow_nan?",
		&indent, &options.SortKeys, &ascii, &separators, &options.SkipKeys, &allowNaN)
	if err != nil {
		return "", err
	}
	options.KeepUnicode, options.RefuseNaN, options.Multiline = !ascii, !allowNaN, indent != nil
	if width, isNumber := value.AsIndex(indent); isNumber {
		if err := value.CheckTextSize(width, 1); err != nil {
			return "", err
		}
		options.Indent = strings.Repeat(" ", max(width, 0))
	} else if indent != nil {
		options.Indent = value.Str(indent)
	}
	if len(separators) == 2 {
		options.ItemSeparator, options.KeySeparator = value.Str(separators[0]), value.Str(separators[1])
	} else if separators != nil {
		return "", value.Errorf("ValueError", "separators must be a pair")
	}
	options.Default = func(v value.Value) (value.Value, error) {
		if view, isView := v.(*value.View); isView {
			return value.NewList(view.Items...), nil // as under Python 2
		} else if err := value.Defined(v); err != nil {
			return nil, err
		}
		return nil, value.Errorf("TypeError", "Object of type %s is not JSON serializable", value.TypeName(v))
	}
	return pyjson.Encode(v, options)
}
