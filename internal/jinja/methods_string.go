package jinja

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/slipway-project/slipway/internal/value"
)

// textMethod is a method of str, given the receiver's characters.
type textMethod func(c *Call, s string) (value.Value, error)

func stringMethod(name string) method {
	m := findTextMethod(name)
	if m == nil {
		return nil
	}
	return func(c *Call, self value.Value) (value.Value, error) {
		if markup, ok := self.(Markup); ok {
			return callOnMarkup(c, markup, m)
		}
		return m(c, value.Str(self))
	}
}

func findTextMethod(name string) textMethod {
	switch name {
	case "split", "rsplit":
		return splitMethod
	case "splitlines":
		return splitLinesMethod
	case "strip", "lstrip", "rstrip":
		return stripMethod
	case "startswith", "endswith":
		return affixMethod
	case "removeprefix", "removesuffix":
		return removeAffixMethod
	case "find", "rfind", "index", "rindex", "count":
		return searchMethod
	case "replace":
		return replaceMethod
	case "join":
		return joinMethod
	case "partition", "rpartition":
		return partitionMethod
	case "center", "ljust", "rjust":
		return justifyMethod
	case "zfill":
		return zfillMethod
	case "expandtabs":
		return expandTabsMethod
	case "format", "format_map":
		return formatMethod
	case "encode":
		return encodeMethod
	case "maketrans":
		return makeTransMethod
	case "translate":
		return translateMethod
	}
	if convert := caseConversion(name); convert != nil {
		return func(c *Call, s string) (value.Value, error) { return convert(s), c.Unpack("") }
	}
	if holds := textPredicate(name); holds != nil {
		return func(c *Call, s string) (value.Value, error) { return holds(s), c.Unpack("") }
	}
	return nil
}

func splitMethod(c *Call, s string) (value.Value, error) {
	var separator value.Value
	limit := -1
	if err := c.Unpack("sep? maxsplit?", &separator, &limit); err != nil {
		return nil, err
	}
	if limit < 0 {
		limit = len(s)
	}
	fromRight := c.Name == "rsplit"
	if separator == nil {
		if err := checkPieces(s, strings.FieldsFuncSeq(s, value.IsSpace)); err != nil {
			return nil, err
		}
		return value.StringList(splitOnSpace(s, limit, fromRight)), nil
	}
	sep, ok := value.AsString(separator)
	switch {
	case !ok:
		return nil, typeError("must be str or None, not %s", value.TypeName(separator))
	case sep == "":
		return nil, valueError("empty separator")
	case limit >= value.MaxItems && strings.Count(s, sep) >= value.MaxItems:
		return nil, value.CheckListSize(1, strings.Count(s, sep)+1)
	case !fromRight:
		return value.StringList(strings.SplitN(s, sep, min(limit, strings.Count(s, sep))+1)), nil
	}
	var parts []string
	for i := strings.LastIndex(s, sep); i >= 0 && len(parts) < limit; i = strings.LastIndex(s, sep) {
		parts, s = append(parts, s[i+len(sep):]), s[:i]
	}
	parts = append(parts, s)
	slices.Reverse(parts)
	return value.StringList(parts), nil
}

// checkPieces refuses to cut s into more pieces than a list may have.
func checkPieces(s string, pieces iter.Seq[string]) error {
	count := 0
	if len(s) > value.MaxItems {
		for range pieces {
			if count++; count > value.MaxItems {
				break
			}
		}
	}
	return value.CheckListSize(1, count)
}

func splitOnSpace(s string, limit int, fromRight bool) []string {
	words := strings.FieldsFunc(s, value.IsSpace)
	if len(words) <= limit {
		return words
	}
	if fromRight {
		words = words[len(words)-limit:]
		for _, word := range slices.Backward(words) {
			s = strings.TrimSuffix(strings.TrimRightFunc(s, value.IsSpace), word)
		}
		return append([]string{strings.TrimRightFunc(s, value.IsSpace)}, words...)
	}
	for _, word := range words[:limit] {
		s = strings.TrimPrefix(strings.TrimLeftFunc(s, value.IsSpace), word)
	}
	return append(words[:limit], strings.TrimLeftFunc(s, value.IsSpace))
}

// SplitLines is Python's str.splitlines.
func SplitLines(s string, keepEnds bool) []string { return slices.Collect(linesOf(s, keepEnds)) }

func linesOf(text string, keepEnds bool) iter.Seq[string] {
	const breaks = "\n\r\v\f\x1c\x1d\x1e\u0085\u2028\u2029"
	return func(yield func(string) bool) {
		for s := text; s != ""; {
			i := strings.IndexAny(s, breaks)
			if i < 0 {
				yield(s)
				return
			}
			_, size := utf8.DecodeRuneInString(s[i:])
			if strings.HasPrefix(s[i:], "\r\n") {
				size = 2
			}
			if keepEnds {
				i, size = i+size, 0
			}
			if !yield(s[:i]) {
				return
			}
			s = s[i+size:]
		}
	}
}

func splitLinesMethod(c *Call, s string) (value.Value, error) {
	var keepEnds bool
	if err := cmp.Or(c.Unpack("keepends?", &keepEnds), checkPieces(s, linesOf(s, false))); err != nil {
		return nil, err
	}
	return value.StringList(SplitLines(s, keepEnds)), nil
}

func stripMethod(c *Call, s string) (value.Value, error) {
	var chars value.Value
	if err := c.Unpack("chars?", &chars); err != nil {
		return nil, err
	}
	unwanted := value.IsSpace
	if set, ok := value.AsString(chars); ok {
		unwanted = func(r rune) bool { return strings.ContainsRune(set, r) }
	} else if chars != nil {
		return nil, typeError("%s arg must be None or str", c.Name)
	}
	if c.Name != "rstrip" {
		s = strings.TrimLeftFunc(s, unwanted)
	}
	if c.Name != "lstrip" {
		s = strings.TrimRightFunc(s, unwanted)
	}
	return s, nil
}

// window returns s[start:end] and where it starts, or false if not even "" can be found there.
func window(s string, start, end value.Value) (part string, offset int, valid bool, err error) {
	if start == nil && end == nil {
		return s, 0, true, nil
	}
	bounds, err := value.SliceIndexes(utf8.RuneCountInString(s), start, end, nil)
	asked, _ := value.AsIndex(start)
	valid = bounds.Start <= bounds.Stop && asked <= int(bounds.Start)
	return substring(s, int(bounds.Start), int(bounds.Stop)), int(bounds.Start), valid, err
}

func affixMethod(c *Call, s string) (value.Value, error) {
	var wanted, start, end value.Value
	if err := c.Unpack("affix start? end?", &wanted, &start, &end); err != nil {
		return nil, err
	}
	s, _, valid, err := window(s, start, end)
	if err != nil {
		return nil, err
	}
	choices, isTuple := wanted.(value.Tuple)
	if !isTuple {
		choices = value.Tuple{wanted}
	}
	has := strings.HasPrefix
	if c.Name == "endswith" {
		has = strings.HasSuffix
	}
	for _, choice := range choices {
		if affix, ok := value.AsString(choice); !ok {
			return nil, typeError("%s first arg must be str or a tuple of str, not %s", c.Name, value.TypeName(choice))
		} else if valid && has(s, affix) {
			return true, nil
		}
	}
	return false, nil
}

func removeAffixMethod(c *Call, s string) (value.Value, error) {
	var affix string
	err := c.Unpack("affix", &affix)
	if c.Name == "removeprefix" {
		return strings.TrimPrefix(s, affix), err
	}
	return strings.TrimSuffix(s, affix), err
}

func searchMethod(c *Call, s string) (value.Value, error) {
	var sub string
	var start, end value.Value
	if err := c.Unpack("sub start? end?", &sub, &start, &end); err != nil {
		return nil, err
	}
	s, offset, valid, err := window(s, start, end)
	i := -1
	switch {
	case err != nil:
		return nil, err
	case c.Name == "count" && !valid:
		return int64(0), nil
	case c.Name == "count":
		return int64(strings.Count(s, sub)), nil
	case valid && c.Name[0] == 'r':
		i = strings.LastIndex(s, sub)
	case valid:
		i = strings.Index(s, sub)
	}
	if i >= 0 {
		return int64(offset + utf8.RuneCountInString(s[:i])), nil
	} else if strings.HasSuffix(c.Name, "index") {
		return nil, valueError("substring not found")
	}
	return int64(-1), nil
}

func replaceMethod(c *Call, s string) (value.Value, error) {
	var old, replacement string
	count := -1
	if err := c.Unpack("old new count?", &old, &replacement, &count); err != nil {
		return nil, err
	}
	return replace(s, old, replacement, count)
}

func replace(s, old, replacement string, count int) (string, error) {
	if len(replacement) > len(old) {
		if err := value.CheckTextSize(strings.Count(s, old), len(replacement)); err != nil {
			return "", err
		}
	}
	return strings.Replace(s, old, replacement, count), nil
}

func joinMethod(c *Call, s string) (value.Value, error) {
	var items []value.Value
	if err := c.Unpack("iterable", &items); err != nil {
		return nil, err
	}
	for i, item := range items {
		if _, ok := value.AsString(item); !ok && value.Defined(item) == nil {
			return nil, typeError("sequence item %d: expected str instance, %s found", i, value.TypeName(item))
		}
	}
	return joinValues(items, s, false)
}

func partitionMethod(c *Call, s string) (value.Value, error) {
	var sep string
	if err := c.Unpack("sep", &sep); err != nil {
		return nil, err
	} else if sep == "" {
		return nil, valueError("empty separator")
	}
	i, whole := strings.Index(s, sep), value.Tuple{s, "", ""}
	if c.Name == "rpartition" {
		i, whole = strings.LastIndex(s, sep), value.Tuple{"", "", s}
	}
	if i < 0 {
		return whole, nil
	}
	return value.Tuple{s[:i], sep, s[i+len(sep):]}, nil
}

func justifyMethod(c *Call, s string) (value.Value, error) {
	width, fill := 0, " "
	if err := c.Unpack("width fillchar?", &width, &fill); err != nil {
		return nil, err
	} else if utf8.RuneCountInString(fill) != 1 {
		return nil, typeError("The fill character must be exactly one character long")
	}
	return justify(c.Name, s, width, fill)
}

func justify(how, s string, width int, fill string) (string, error) {
	missing := max(0, width-utf8.RuneCountInString(s))
	if err := value.CheckTextSize(missing, len(fill)); err != nil {
		return "", err
	}
	left := 0
	switch how {
	case "rjust":
		left = missing
	case "center":
		left = missing/2 + missing&width&1
	}
	return strings.Repeat(fill, left) + s + strings.Repeat(fill, missing-left), nil
}

func zfillMethod(c *Call, s string) (value.Value, error) {
	var width int
	if err := c.Unpack("width", &width); err != nil {
		return nil, err
	}
	sign := ""
	if strings.HasPrefix(s, "-") || strings.HasPrefix(s, "+") {
		sign, s = s[:1], s[1:]
	}
	digits, err := justify("rjust", s, width-len(sign), "0")
	return sign + digits, err
}

func expandTabsMethod(c *Call, s string) (value.Value, error) {
	size := 8
	if err := c.Unpack("tabsize?", &size); err != nil {
		return nil, err
	}
	if err := value.CheckTextSize(strings.Count(s, "\t"), size); err != nil {
		return nil, err
	}
	var out strings.Builder
	column := 0
	for _, char := range value.Chars(s) {
		switch {
		case char == "\n" || char == "\r":
			column = 0
		case char != "\t":
			column++
		case size > 0:
			char, column = strings.Repeat(" ", size-column%size), 0
		default:
			char = ""
		}
		out.WriteString(char)
	}
	return out.String(), nil
}

func makeTransMethod(c *Call, _ string) (value.Value, error) {
	table := &value.Dict{}
	if len(c.Args) == 1 {
		var given *value.Dict
		err := c.Unpack("x", &given)
		for key, v := range given.All() {
			if s, ok := key.(string); ok {
				if utf8.RuneCountInString(s) != 1 {
					return nil, valueError("string keys in translate table must be of length 1")
				}
				key = int64([]rune(s)[0])
			}
			table.Set(key, v)
		}
		return table, err
	}
	var from, to, dropped string
	if err := c.Unpack("x y z?", &from, &to, &dropped); err != nil {
		return nil, err
	}
	targets := []rune(to)
	if utf8.RuneCountInString(from) != len(targets) {
		return nil, valueError("the first two maketrans arguments must have equal length")
	}
	for i, r := range []rune(from) {
		table.Set(int64(r), int64(targets[i]))
	}
	for _, r := range dropped {
		table.Set(int64(r), nil)
	}
	return table, nil
}

func translateMethod(c *Call, s string) (value.Value, error) {
	var table *value.Dict
	if err := c.Unpack("table", &table); err != nil {
		return nil, err
	}
	var out strings.Builder
	for _, char := range value.Chars(s) {
		v, found, _ := table.Lookup(int64([]rune(char)[0]))
		text, isText := value.AsString(v)
		switch code, isCode := v.(int64); {
		case !found:
			out.WriteString(char)
		case isText:
			out.WriteString(text)
		case isCode && code >= 0 && code <= unicode.MaxRune:
			out.WriteRune(rune(code))
		case v != nil:
			return nil, typeError("character mapping must return integer, None or str")
		}
	}
	return out.String(), nil
}
