package filters

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/value"
)

func (p *plugins) timeFilters() table {
	return table{"strftime": p.strftime, "to_datetime": toDatetime}
}

func (p *plugins) strftime(c *jinja.Call) (value.Value, error) {
	var format string
	var epoch value.Value
	var utc bool
	if err := c.Unpack("string_format second? utc?", &format, &epoch, &utc); err != nil {
		return nil, err
	}
	at := time.Now()
	if epoch != nil {
		const year9999 = 253402300799
		seconds, err := value.ToFloat(epoch)
		if err != nil || math.IsNaN(seconds) || math.Abs(seconds) > year9999 {
			return nil, filterError("Invalid value for epoch value (%s)", value.Str(epoch))
		}
		whole := math.Floor(seconds)
		at = time.Unix(int64(whole), int64(min(math.RoundToEven((seconds-whole)*1e6), 999999))*1000)
	}
	if p.Release.Has(rules.StrftimeOfDatetime) {
		if utc {
			at = at.UTC()
		}
		return value.Time{At: at, Aware: utc}.Strftime(format), nil
	}
	if utc {
		at = at.In(time.FixedZone("GMT", 0))
	}
	// The C library does not know the two directives that Python's datetime adds.
	format = strings.NewReplacer("%%", "%%", "%f", "%%f", "%:z", "%%:z").Replace(format)
	return value.Time{At: at, Aware: true}.Strftime(format), nil
}

const (
	monthNames   = "january february march april may june july august september october november december"
	weekdayNames = "monday tuesday wednesday thursday friday saturday sunday"
)

// fieldPattern returns what a directive of strptime matches.
func fieldPattern(letter byte) string {
	names := func(all string, size int) string {
		words := strings.Fields(all)
		for i, word := range words {
			words[i] = word[:min(size, len(word))]
		}
		return strings.Join(words, "|")
	}
	const whole = 9
	localZone, _ := time.Now().Zone()
	return map[byte]string{
		'Y': `\d{4}`, 'y': `\d\d`, 'm': `1[0-2]|0[1-9]|[1-9]`, 'd': `3[01]|[12]\d|0[1-9]|[1-9]| [1-9]`,
		'H': `2[0-3]|[01]\d|\d| \d`, 'I': `1[0-2]|0[1-9]|[1-9]| [1-9]`, 'M': `[0-5]\d|\d`, 'S': `6[01]|[0-5]\d|\d`,
		'f': `\d{1,6}`, 'j': `36[0-6]|3[0-5]\d|[12]\d\d|0[1-9]\d|00[1-9]|[1-9]\d|0[1-9]|[1-9]`, 'p': `am|pm`,
		'b': names(monthNames, 3), 'B': names(monthNames, whole), 'a': names(weekdayNames, 3), 'A': names(weekdayNames, whole),
		'w': `[0-6]`, 'u': `[1-7]`, 'z': `[+-]\d\d:?[0-5]\d(?::?[0-5]\d)?|(?-i:Z)`, 'Z': `utc|gmt|` + regexp.QuoteMeta(localZone),
	}[letter]
}

// timePattern turns a format into an expression with one group for each of the directives it returns.
func timePattern(format string) (*regexp.Regexp, []byte, error) {
	format = strings.NewReplacer("%%", "%%", "%c", "%a %b %d %H:%M:%S %Y", "%x", "%m/%d/%y", "%X", "%H:%M:%S",
		"%T", "%H:%M:%S", "%R", "%H:%M", "%e", "%d", "%k", "%H", "%l", "%I", "%h", "%b").Replace(format)
	pattern := "(?i)^"
	var directives []byte
	for format != "" {
		literal := format[:strings.IndexAny(format+"%", "% \t\n")]
		switch rest := strings.TrimLeft(format, " \t\n"); {
		case literal != "":
			pattern, format = pattern+regexp.QuoteMeta(literal), format[len(literal):]
		case rest != format:
			pattern, format = pattern+`\s+`, rest
		case strings.HasPrefix(format, "%%"):
			pattern, format = pattern+"%", format[2:]
		case len(format) < 2 || fieldPattern(format[1]) == "":
			return nil, nil, filterError("'%s' is a bad or unsupported directive in the format", format[:min(2, len(format))])
		default:
			directives = append(directives, format[1])
			pattern, format = pattern+"("+fieldPattern(format[1])+")", format[2:]
		}
	}
	re, err := regexp.Compile(pattern)
	return re, directives, err
}

func toDatetime(c *jinja.Call) (value.Value, error) {
	written, format := "", "%Y-%m-%d %H:%M:%S"
	if err := c.Unpack("string format?", &written, &format); err != nil {
		return nil, err
	}
	re, directives, err := timePattern(format)
	if err != nil {
		return nil, err
	}
	match := re.FindStringSubmatch(written)
	if match == nil {
		return nil, filterError("time data %s does not match format %s", value.Repr(written), value.Repr(format))
	} else if rest := written[len(match[0]):]; rest != "" {
		return nil, filterError("unconverted data remains: %s", rest)
	}
	fields := timeFields{year: 1900, month: 1, day: 1}
	for i, letter := range directives {
		fields.set(letter, strings.ToLower(match[i+1]))
	}
	return fields.time()
}

type timeFields struct {
	year, month, day, yearDay    int
	hour, minute, second, micros int
	twelveHour, afternoon        bool
	zone                         *time.Location
}

func (f *timeFields) set(letter byte, text string) {
	n, _ := strconv.Atoi(strings.TrimSpace(text)) // the pattern has checked the fields that are numbers
	switch letter {
	case 'y':
		f.year = 1969 + (n+31)%100
	case 'b', 'B':
		f.month = 1 + slices.IndexFunc(strings.Fields(monthNames), func(name string) bool { return strings.HasPrefix(name, text) })
	case 'I':
		f.hour, f.twelveHour = n%12, true
	case 'p':
		f.afternoon = text == "pm"
	case 'f':
		f.micros, _ = strconv.Atoi((text + "00000")[:6])
	case 'z':
		var hours, minutes, seconds int
		_, _ = fmt.Sscanf(strings.ReplaceAll(text[1:], ":", ""), "%2d%2d%2d", &hours, &minutes, &seconds) // the rest stay 0
		if seconds += hours*3600 + minutes*60; text[0] == '-' {
			seconds = -seconds
		}
		f.zone = time.FixedZone("", seconds)
	default:
		if i := strings.IndexByte("YmdjHMS", letter); i >= 0 {
			*[...]*int{&f.year, &f.month, &f.day, &f.yearDay, &f.hour, &f.minute, &f.second}[i] = n
		}
	}
}

func (f *timeFields) time() (value.Value, error) {
	if f.twelveHour && f.afternoon {
		f.hour += 12
	}
	t := value.Time{Aware: f.zone != nil}
	if !t.Aware {
		f.zone = time.UTC
	}
	if f.yearDay > 0 {
		f.month, f.day = 1, f.yearDay
	}
	t.At = time.Date(f.year, time.Month(f.month), f.day, f.hour, f.minute, f.second, f.micros*1000, f.zone)
	if f.year == 0 || f.second > 59 || f.yearDay == 0 && t.At.Day() != f.day {
		return nil, filterError("day or second is out of range")
	}
	return t, nil
}
