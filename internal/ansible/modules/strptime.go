package modules

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/value"
)

// parseLocalTime reads a time in a strptime format. As with mktime, the zone is the host's
// whatever the text says, and fractions of a second are dropped.
func parseLocalTime(text, format string) (time.Time, error) {
	type directive struct{ pattern, layout string }
	const upTo59, name = `[0-5]?\d`, `[a-z]+`
	directives := map[byte]directive{
		'Y': {`\d{4}`, "2006"}, 'y': {`\d\d`, "06"}, 'm': {`1[0-2]|0?[1-9]`, "1"}, 'd': {`3[01]|[12]\d|0?[1-9]`, "2"},
		'H': {`2[0-3]|[01]?\d`, "15"}, 'I': {`1[0-2]|0?[1-9]`, "3"}, 'M': {upTo59, "4"}, 'S': {upTo59, "5"},
		'j': {`\d{1,3}`, "__2"}, 'b': {name, "Jan"}, 'B': {name, "January"}, 'p': {`[ap]m`, "PM"},
		'a': {name, ""}, 'A': {name, ""}, 'Z': {name, ""}, 'f': {`\d{1,6}`, ""}, 'z': {`z|[+-]\d\d:?\d\d`, ""}, '%': {`%`, ""},
	}
	pattern, layouts := "", []string{""}
	for i := 0; i < len(format); i++ {
		switch c := format[i]; {
		case c == '%' && i+1 < len(format):
			i++
			d, known := directives[format[i]]
			if !known {
				return time.Time{}, fmt.Errorf("the directive %%%c is not supported", format[i])
			}
			pattern, layouts = pattern+"("+d.pattern+")", append(layouts, d.layout)
		case c == ' ':
			pattern += `\s+`
		default:
			pattern += regexp.QuoteMeta(format[i : i+1])
		}
	}
	re, err := regexp.Compile("(?i)^" + pattern + "$")
	if err != nil {
		return time.Time{}, err
	}
	fields := re.FindStringSubmatch(text)
	if fields == nil {
		return time.Time{}, fmt.Errorf("time data %s does not match format %s", value.Repr(text), value.Repr(format))
	}
	layout, spelt := "2006", "1900"
	for i, part := range layouts {
		if part != "" {
			layout, spelt = layout+"|"+part, spelt+"|"+strings.ToUpper(fields[i])
		}
	}
	at, err := time.ParseInLocation(layout, spelt, time.Local)
	if err != nil {
		return at, fmt.Errorf("%s is not a date", value.Repr(text))
	}
	return at, nil
}
