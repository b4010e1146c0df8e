package filters

import (
	"cmp"
	"encoding/base64"
	"strings"

	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/pylib/shellwords"
	"github.com/slipway-project/slipway/internal/value"
)

func textFilters() table {
	return table{
		"b64encode": base64Encode, "b64decode": base64Decode, "quote": unary(quote), "comment": comment, "split": split,
	}
}

// modernPrint writes lists and dicts on one line and unsorted, as 2.19 and later do.
func modernPrint(stock jinja.Func) jinja.Func {
	return func(c *jinja.Call) (value.Value, error) {
		if len(c.Args) == 1 && c.Kwargs == nil && (is[*value.List](c.Args[0]) || is[value.Mapping](c.Args[0])) {
			return value.ToStr(c.Args[0])
		}
		return stock(c)
	}
}

// classicFormat lets %r show an undefined value, as the 2.18 rules do.
func classicFormat(stock jinja.Func) jinja.Func {
	return func(c *jinja.Call) (value.Value, error) {
		for i, arg := range c.Args {
			if u, ok := arg.(*value.Undefined); ok && !u.Lenient && !u.Failed {
				c.Args[i] = &value.Undefined{Err: u.Err, Shown: "AnsibleUndefined(hint=" + value.Repr(u.Err().Error()) + ")"}
			}
		}
		return stock(c)
	}
}

func quote(v value.Value) (value.Value, error) {
	if v == nil {
		v = ""
	}
	s, err := text(v)
	return shellwords.Quote(s), err
}

func split(c *jinja.Call) (value.Value, error) {
	var s string
	if err := c.Unpack("_ * **", &s); err != nil {
		return nil, err
	}
	method, err := c.Item(s, "split")
	if err != nil {
		return nil, err
	}
	return method.(jinja.Callable).Call(c.With("split", c.Kwargs, c.Args[1:]...))
}

func base64Encode(c *jinja.Call) (value.Value, error) {
	var v value.Value
	encoding, urlSafe := "utf-8", false
	if err := c.Unpack("string encoding? urlsafe?", &v, &encoding, &urlSafe); err != nil {
		return nil, err
	}
	s, err := text(v)
	data := value.Bytes(s)
	if err == nil && encoding != "utf-8" && !is[value.Bytes](v) {
		data, err = jinja.Encode(s, encoding, "strict")
	}
	if urlSafe {
		return base64.URLEncoding.EncodeToString([]byte(data)), err
	}
	return base64.StdEncoding.EncodeToString([]byte(data)), err
}

func base64Decode(c *jinja.Call) (value.Value, error) {
	var v value.Value
	encoding, urlSafe := "utf-8", false
	if err := c.Unpack("string encoding? urlsafe?", &v, &encoding, &urlSafe); err != nil {
		return nil, err
	}
	s, err := text(v)
	if err != nil {
		return nil, err
	} else if urlSafe {
		s = strings.NewReplacer("-", "+", "_", "/").Replace(s)
	}
	data, err := decodeLoosely(s)
	if err != nil || encoding == "utf-8" {
		return string(data), err
	}
	return jinja.Decode(value.Bytes(data), encoding, "surrogateescape")
}

// decodeLoosely skips what is not in the alphabet, and stops after complete padding, as Python does.
func decodeLoosely(s string) ([]byte, error) {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
	kept, padding := make([]byte, 0, len(s)), 0
	for i := 0; i < len(s) && (padding == 0 || len(kept)%4+padding < 4); i++ {
		if strings.IndexByte(alphabet, s[i]) >= 0 {
			kept, padding = append(kept, s[i]), 0
		} else if s[i] == '=' && len(kept)%4 >= 2 {
			padding++
		}
	}
	if (len(kept)+padding)%4 != 0 {
		return nil, filterError("Invalid base64-encoded string: Incorrect padding")
	}
	return base64.RawStdEncoding.AppendDecode(nil, kept)
}

// commentStyle is how the comment filter frames a text.
type commentStyle struct{ beginning, decoration, end string }

func comment(c *jinja.Call) (value.Value, error) {
	var body string
	name := "plain"
	if err := c.Unpack("text style? **", &body, &name); err != nil {
		return nil, err
	}
	style, known := map[string]commentStyle{
		"plain": {decoration: "# "}, "erlang": {decoration: "% "}, "c": {decoration: "// "},
		"cblock": {"/*", " * ", " */"}, "xml": {"<!--", " - ", "-->"},
	}[name]
	if !known {
		return nil, filterError("Invalid style '%s'. Available styles: plain, erlang, c, cblock, xml", name)
	}
	options := c.With(c.Name, c.Kwargs)
	newline, prefixCount, postfixCount := "\n", value.Value(int64(1)), 1
	err := options.Unpack("beginning? decoration? end? newline? prefix_count? postfix_count? **",
		&style.beginning, &style.decoration, &style.end, &newline, &prefixCount, &postfixCount)
	if err != nil {
		return nil, err
	}
	bare := strings.TrimRightFunc(style.decoration, value.IsSpace)
	prefix, postfix := bare, bare
	if err := options.Unpack("prefix? postfix? **", &prefix, &postfix); err != nil {
		return nil, err
	}
	if prefix != "" && prefix != newline {
		prefix += newline
	}
	if prefixCount, err = value.ToInt(prefixCount); err != nil {
		return nil, err
	}
	above, errAbove := value.Binary("*", prefix, prefixCount)
	below, errBelow := value.Binary("*", newline+postfix, int64(postfixCount))
	if style.beginning != "" {
		style.beginning += newline
	}
	if style.end != "" {
		style.end = newline + style.end
	}
	body = style.decoration + strings.ReplaceAll(body, newline, newline+style.decoration)
	body = strings.ReplaceAll(body, style.decoration+newline, bare+newline)
	return style.beginning + value.Str(above) + body + value.Str(below) + style.end, cmp.Or(errAbove, errBelow)
}
