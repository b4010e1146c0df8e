package value

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Strftime is Python's strftime on Linux, in the C locale.
func (t Time) Strftime(format string) string {
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(format, "%")
		out.WriteString(before)
		if !found {
			return out.String()
		}
		afterFlags := strings.TrimLeft(rest, "-_0^#")
		afterWidth := strings.TrimLeft(afterFlags, "0123456789")
		flags := rest[:len(rest)-len(afterFlags)]
		width, _ := strconv.Atoi(afterFlags[:min(len(afterFlags)-len(afterWidth), 4)])
		directive := strings.TrimLeft(afterWidth, "EO")
		if directive == "" {
			return out.String() + "%" + rest
		}
		if zone := t.timeText('z'); strings.HasPrefix(directive, ":z") {
			if zone != "" {
				out.WriteString(zone[:3] + ":" + zone[3:])
			}
			format = directive[2:]
			continue
		}
		format = directive[1:]
		if text, known := t.directive(directive[0], flags, width); known {
			out.WriteString(text)
		} else {
			out.WriteString("%" + rest[:len(rest)-len(format)])
		}
	}
}

func (t Time) directive(letter byte, flags string, width int) (string, bool) {
	var text string
	fill := " "
	if n, digits, known := t.timeNumber(letter); known {
		text = strconv.FormatInt(n, 10)
		if !strings.Contains("ekls", string(letter)) {
			fill = "0"
		}
		if !strings.Contains(flags, "-") {
			width = max(width, digits)
		}
	} else if text = t.timeText(letter); text == "" && letter != 'z' && letter != 'Z' {
		return "", false
	}
	for _, flag := range flags {
		switch {
		case flag == '_' || flag == '-':
			fill = " "
		case flag == '0':
			fill = "0"
		case flag == '#' && (letter == 'p' || letter == 'Z'):
			text = strings.ToLower(text)
		default:
			text = strings.ToUpper(text)
		}
	}
	return strings.Repeat(fill, max(0, width-len(text))) + text, true
}

func (t Time) timeNumber(letter byte) (n int64, digits int, known bool) {
	at := t.At
	isoYear, isoWeek := at.ISOWeek()
	weekday := int(at.Weekday())
	numbers := [...]struct {
		letters   string
		n, digits int
	}{
		{"Y", at.Year(), 4}, {"y", at.Year() % 100, 2}, {"C", at.Year() / 100, 2},
		{"G", isoYear, 4}, {"g", isoYear % 100, 2}, {"V", isoWeek, 2},
		{"m", int(at.Month()), 2}, {"de", at.Day(), 2}, {"j", at.YearDay(), 3},
		{"Hk", at.Hour(), 2}, {"Il", (at.Hour()+11)%12 + 1, 2}, {"M", at.Minute(), 2}, {"S", at.Second(), 2},
		{"f", at.Nanosecond() / 1000, 6}, {"w", weekday, 1}, {"u", (weekday+6)%7 + 1, 1},
		{"U", (at.YearDay() + 6 - weekday) / 7, 2}, {"W", (at.YearDay() + 6 - (weekday+6)%7) / 7, 2},
	}
	for _, number := range numbers {
		if strings.IndexByte(number.letters, letter) >= 0 {
			return int64(number.n), number.digits, true
		}
	}
	return t.In(time.Local).Unix(), 1, letter == 's'
}

func (t Time) timeText(letter byte) string {
	layouts := [...]struct{ letters, layout string }{
		{"a", "Mon"}, {"A", "Monday"}, {"bh", "Jan"}, {"B", "January"}, {"p", "PM"}, {"P", "pm"},
		{"c", "Mon Jan _2 15:04:05 2006"}, {"xD", "01/02/06"}, {"XT", "15:04:05"}, {"F", "2006-01-02"},
		{"R", "15:04"}, {"r", "03:04:05 PM"}, {"n", "\n"}, {"t", "\t"}, {"%", "%"},
	}
	for _, l := range layouts {
		if strings.IndexByte(l.letters, letter) >= 0 {
			return t.At.Format(l.layout)
		}
	}
	name, offset := t.At.Zone()
	switch {
	case !t.Aware:
	case letter == 'z':
		return t.At.Format("-0700")
	case letter == 'Z' && name != "":
		return name
	case letter == 'Z' && offset == 0:
		return "UTC"
	case letter == 'Z':
		return fmt.Sprint("UTC", t.At.Format("-07:00"))
	}
	return ""
}
