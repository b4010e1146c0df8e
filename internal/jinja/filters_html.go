package jinja

import (
	"fmt"
	"html"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/value"
)

func htmlFilters() map[string]Func {
	return map[string]Func{
		"escape": escapeFilter, "e": escapeFilter, "forceescape": markupFilter(escapeHTML),
		"safe":      markupFilter(func(s string) string { return s }),
		"striptags": stripTagsFilter, "xmlattr": xmlAttrFilter, "tojson": toJSONFilter,
		"urlencode": urlEncodeFilter, "urlize": urlizeFilter,
	}
}

func escapeFilter(c *Call) (value.Value, error) {
	var v value.Value
	if err := c.Unpack("s", &v); err != nil {
		return nil, err
	}
	return escape(v)
}

func markupFilter(convert func(string) string) Func {
	return func(c *Call) (value.Value, error) {
		var s Printed
		err := c.Unpack("value", &s)
		return Markup(convert(string(s))), err
	}
}

// safeText returns HTML that a filter built, marked as safe where escaping is on.
func (c *Call) safeText(s string) value.Value {
	if c.frame.autoescape {
		return Markup(s)
	}
	return s
}

func stripTagsFilter(c *Call) (value.Value, error) {
	var s Printed
	err := c.Unpack("value", &s)
	text := dropBetween(dropBetween(string(s), "<!--", "-->"), "<", ">")
	return html.UnescapeString(strings.Join(strings.FieldsFunc(text, value.IsSpace), " ")), err
}

func dropBetween(s, opener, closer string) string {
	var out strings.Builder
	for {
		before, inside, _ := strings.Cut(s, opener)
		_, after, closed := strings.Cut(inside, closer)
		if !closed {
			return out.String() + s
		}
		out.WriteString(before)
		s = after
	}
}

func xmlAttrFilter(c *Call) (value.Value, error) {
	var attributes *value.Dict
	leadingSpace := true
	if err := c.Unpack("d autospace?", &attributes, &leadingSpace); err != nil {
		return nil, err
	}
	var out strings.Builder
	for key, v := range attributes.All() {
		if v == nil || is[*value.Undefined](v) {
			continue
		}
		name, ok := key.(string)
		if !ok || strings.ContainsAny(name, " \t\n\r\f\v/>=") {
			return nil, valueError("Invalid character in attribute name: %s", value.Repr(key))
		}
		text, err := escapedText(v)
		if err != nil {
			return nil, err
		}
		if leadingSpace || out.Len() > 0 {
			out.WriteByte(' ')
		}
		fmt.Fprintf(&out, `%s="%s"`, escapeHTML(name), text)
	}
	return c.safeText(out.String()), nil
}

func toJSONFilter(c *Call) (value.Value, error) {
	var v, indent value.Value
	err := c.Unpack("value indent?", &v, &indent)
	if err == nil && indent != nil && !isString(indent) {
		indent, err = value.Binary("*", " ", indent)
	}
	if err == nil {
		err = value.DeepDefined(v)
	}
	if err != nil {
		return nil, err
	}
	options := pyjson.Options{SortKeys: true}
	options.Indent, options.Multiline = value.AsString(indent)
	text, err := pyjson.Encode(v, options)
	for _, unsafe := range "<>&'" {
		text = strings.ReplaceAll(text, string(unsafe), fmt.Sprintf(`\u%04x`, unsafe))
	}
	return Markup(text), err
}

// quoteURL is Python's urllib.parse.quote, which leaves the characters of safe alone.
func quoteURL(v value.Value, safe string) (string, error) {
	s, err := value.ToStr(v)
	if data, ok := v.(value.Bytes); ok {
		s = string(data)
	}
	var out strings.Builder
	for _, b := range []byte(s) {
		if b < utf8.RuneSelf && isWordChar(rune(b)) || strings.IndexByte(".-~"+safe, b) >= 0 {
			out.WriteByte(b)
		} else {
			fmt.Fprintf(&out, "%%%02X", b)
		}
	}
	return out.String(), err
}

func urlEncodeFilter(c *Call) (value.Value, error) {
	var v value.Value
	if err := c.Unpack("value", &v); err != nil {
		return nil, err
	}
	if isString(v) || !isSequence(v) && !is[value.Iterable](v) {
		return quoteURL(v, "/")
	}
	var err error
	if m, ok := v.(value.Mapping); ok {
		if v, err = ViewOf(m, "items"); err != nil {
			return nil, err
		}
	}
	pairs, err := value.Items(v)
	fields := make([]string, len(pairs))
	for i, item := range pairs {
		pair, err := value.Items(item)
		if err != nil {
			return nil, err
		} else if len(pair) != 2 {
			return nil, valueError("urlencode() needs pairs, not %s", value.Repr(item))
		}
		for j, part := range pair {
			quoted, err := quoteURL(part, " ")
			if err != nil {
				return nil, err
			}
			fields[i] += strings.Repeat("=", j) + strings.ReplaceAll(quoted, " ", "+")
		}
	}
	return strings.Join(fields, "&"), err
}

// linker turns the words of a text that are addresses into links.
type linker struct {
	web, email *regexp.Regexp
	schemes    []string
	attributes string
	limit      int // on the length of a link's text; negative for none
}

func urlizeFilter(c *Call) (value.Value, error) {
	var v value.Value
	var noFollow bool
	var target, rel string
	var schemes []value.Value
	l := linker{limit: -1}
	err := c.Unpack("value trim_url_limit?? nofollow? target?? rel?? extra_schemes??",
		&v, &l.limit, &noFollow, &target, &rel, &schemes)
	if err != nil {
		return nil, err
	}
	relations := append(strings.Fields(rel), "noopener")
	if noFollow {
		relations = append(relations, "nofollow")
	}
	slices.Sort(relations)
	l.attributes = ` rel="` + escapeHTML(strings.Join(slices.Compact(relations), " ")) + `"`
	if target != "" {
		l.attributes += ` target="` + escapeHTML(target) + `"`
	}
	validScheme := regexp.MustCompile(`^[\w.+-]{2,}:/{0,2}$`)
	for _, scheme := range schemes {
		if l.schemes = append(l.schemes, value.Str(scheme)); !validScheme.MatchString(value.Str(scheme)) {
			return nil, argumentError("%s is not a valid URI scheme prefix.", value.Repr(scheme))
		}
	}
	const (
		label     = `[\pL\pN_%-]`
		named     = `(https?://|www\.)(` + label + `+\.)*([a-z]{2,63}|xn--[\w%]{2,59})`
		wellKnown = `(` + label + `{2,63}\.)+(com|net|int|edu|gov|org|info|mil)`
		numeric   = `https?://(\d{1,3}(\.\d{1,3}){3}|\[([\da-f]{0,4}:){2}([\da-f]{0,4}:?){1,6}\])`
	)
	l.web = regexp.MustCompile(`(?i)^(` + named + `|` + wellKnown + `|` + numeric + `)(:\d{1,5})?([/?#]\S*)?$`)
	l.email = regexp.MustCompile(`^\S+@\w[\w.-]*\.\w+$`)
	text, err := escapedText(v)
	return c.safeText(mapRuns(text, func(r rune) bool { return !value.IsSpace(r) }, l.word)), err
}

// word links a word, leaving out the brackets and punctuation around it.
func (l linker) word(word string) string {
	trim := func(s string, cut func(string, string) string, affixes ...string) string {
		for before := ""; before != s; {
			before = s
			for _, affix := range affixes {
				s = cut(s, affix)
			}
		}
		return s
	}
	rest := trim(word, strings.TrimPrefix, "(", "<", "&lt;")
	address := trim(rest, strings.TrimSuffix, ")", ">", "&gt;", ".", ",")
	for _, pair := range [...][2]string{{"(", ")"}, {"<", ">"}, {"&lt;", "&gt;"}} {
		for strings.Count(address, pair[0]) > strings.Count(address, pair[1]) {
			i := strings.Index(rest[len(address):], pair[1])
			if i < 0 {
				break
			}
			address = rest[:len(address)+i+len(pair[1])]
		}
	}
	return word[:len(word)-len(rest)] + l.link(address) + rest[len(address):]
}

func (l linker) link(address string) string {
	if l.web.MatchString(address) {
		href, text := address, address
		if !strings.HasPrefix(href, "http://") && !strings.HasPrefix(href, "https://") {
			href = "https://" + href
		}
		if l.limit >= 0 && utf8.RuneCountInString(text) > l.limit {
			text = substring(text, 0, l.limit) + "..."
		}
		return `<a href="` + href + `"` + l.attributes + ">" + text + "</a>"
	}
	mailbox, explicit := strings.CutPrefix(address, "mailto:")
	if l.email.MatchString(mailbox) &&
		(explicit || !strings.HasPrefix(address, "www.") && address[0] != '@' && !strings.Contains(address, ":")) {
		return `<a href="mailto:` + mailbox + `">` + mailbox + "</a>"
	}
	for _, scheme := range l.schemes {
		if address != scheme && strings.HasPrefix(address, scheme) {
			return `<a href="` + address + `"` + l.attributes + ">" + address + "</a>"
		}
	}
	return address
}
