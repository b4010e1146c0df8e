package jinja

import (
	"math"
	"math/big"
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/value"
)

// constant returns a method without arguments whose result is already known.
func constant(result value.Value) builtin {
	return func(c *Call) (value.Value, error) { return result, c.Unpack("") }
}

func numberAttribute(of value.Value, name string) (value.Value, bool) {
	if f, ok := of.(float64); ok {
		return floatAttribute(f, name)
	}
	n, ok := value.AsBig(of)
	if !ok {
		return nil, false
	}
	switch name {
	case "real", "numerator":
		return value.Int(n), true
	case "imag":
		return int64(0), true
	case "denominator":
		return int64(1), true
	case "conjugate":
		return constant(value.Int(n)), true
	case "is_integer":
		return constant(true), true
	case "as_integer_ratio":
		return constant(value.Tuple{value.Int(n), int64(1)}), true
	case "bit_length":
		return constant(int64(n.BitLen())), true
	case "bit_count":
		ones := 0
		for _, word := range n.Bits() {
			ones += bits.OnesCount(uint(word))
		}
		return constant(int64(ones)), true
	case "to_bytes":
		return builtin(func(c *Call) (value.Value, error) { return intToBytes(c, n) }), true
	case "__lshift__", "__rshift__":
		return builtin(func(c *Call) (value.Value, error) { return shift(c, name, n) }), true
	case "__and__", "__or__", "__xor__":
		return builtin(func(c *Call) (value.Value, error) { return bitwise(c, name, n) }), true
	}
	return nil, false
}

// bitwise stands in for the operators that Jinja lacks.
func bitwise(c *Call, name string, n *big.Int) (value.Value, error) {
	var v value.Value
	if err := c.Unpack("value", &v); err != nil {
		return nil, err
	}
	switch other, ok := value.AsBig(v); {
	case !ok:
		return nil, typeError("%s() needs an int, not %s", name, value.TypeName(v))
	case name == "__and__":
		return value.Int(new(big.Int).And(n, other)), nil
	case name == "__or__":
		return value.Int(new(big.Int).Or(n, other)), nil
	default:
		return value.Int(new(big.Int).Xor(n, other)), nil
	}
}

func shift(c *Call, name string, n *big.Int) (value.Value, error) {
	var count int
	switch err := c.Unpack("value", &count); {
	case err != nil:
		return nil, err
	case count < 0 || count > value.MaxIntBits:
		return nil, valueError("a shift count must be from 0 to %d", value.MaxIntBits)
	case name == "__lshift__":
		return value.Int(new(big.Int).Lsh(n, uint(count))), nil
	}
	return value.Int(new(big.Int).Rsh(n, uint(count))), nil
}

func intToBytes(c *Call, n *big.Int) (value.Value, error) {
	size, order, signed := 1, "big", false
	if err := c.Unpack("length? byteorder? signed?", &size, &order, &signed); err != nil {
		return nil, err
	} else if size < 0 || size > value.MaxIntBits/8 || order != "big" && order != "little" {
		return nil, valueError("to_bytes() needs a length of 0 to %d, and 'big' or 'little'", value.MaxIntBits/8)
	}
	unsigned := n
	if signed && n.Sign() < 0 {
		unsigned = new(big.Int).Add(n, new(big.Int).Lsh(big.NewInt(1), uint(size*8)))
	}
	if unsigned.Sign() < 0 || unsigned.BitLen() > size*8 ||
		signed && n.Sign() != 0 && (unsigned.BitLen() == size*8) != (n.Sign() < 0) {
		return nil, value.Errorf("OverflowError", "int too big to convert")
	}
	data := unsigned.FillBytes(make([]byte, size))
	if order == "little" {
		slices.Reverse(data)
	}
	return value.Bytes(data), nil
}

func floatAttribute(f float64, name string) (value.Value, bool) {
	switch name {
	case "real":
		return f, true
	case "imag":
		return 0.0, true
	case "conjugate":
		return constant(f), true
	case "is_integer":
		return constant(f == math.Trunc(f) && !math.IsInf(f, 0)), true
	case "as_integer_ratio":
		if exact := new(big.Rat).SetFloat64(f); exact != nil {
			return constant(value.Tuple{value.Int(exact.Num()), value.Int(exact.Denom())}), true
		}
	}
	return nil, false
}

func durationAttribute(d value.Duration, name string) (value.Value, bool) {
	switch days, seconds, micros := d.Parts(); name {
	case "days":
		return days, true
	case "seconds":
		return seconds, true
	case "microseconds":
		return micros, true
	case "total_seconds":
		return constant(float64(d) / float64(value.Second)), true
	}
	return nil, false
}

const (
	dateFields = "year month day"
	timeFields = dateFields + " hour minute second microsecond"
)

func fieldsOf(t value.Time) (names []string, numbers [7]int) {
	at := t.At
	numbers = [...]int{at.Year(), int(at.Month()), at.Day(), at.Hour(), at.Minute(), at.Second(), at.Nanosecond() / 1000}
	if t.DateOnly {
		return strings.Fields(dateFields), numbers
	}
	return strings.Fields(timeFields), numbers
}

func timeField(t value.Time, name string) (value.Value, bool) {
	names, numbers := fieldsOf(t)
	if i := slices.Index(names, name); i >= 0 {
		return int64(numbers[i]), true
	}
	weekday := int64(t.At.Weekday()+6) % 7
	switch name {
	case "weekday":
		return constant(weekday), true
	case "isoweekday":
		return constant(weekday + 1), true
	case "isocalendar":
		year, week := t.At.ISOWeek()
		return constant(&value.NamedTuple{
			Names: []string{"year", "week", "weekday"}, Items: value.Tuple{int64(year), int64(week), weekday + 1},
		}), true
	case "toordinal":
		const daysBefore1970 = 719163
		return constant(t.In(time.UTC).Truncate(24*time.Hour).Unix()/86400 + daysBefore1970), true
	case "ctime":
		return constant(t.Strftime("%c")), true
	case "timetuple":
		return constant(&value.NamedTuple{
			Names: strings.Fields("tm_year tm_mon tm_mday tm_hour tm_min tm_sec tm_wday tm_yday tm_isdst"),
			Items: value.Tuple{int64(numbers[0]), int64(numbers[1]), int64(numbers[2]), int64(numbers[3]),
				int64(numbers[4]), int64(numbers[5]), weekday, int64(t.At.YearDay()), int64(-1)},
		}), true
	}
	if t.DateOnly {
		return nil, false
	}
	return clockField(t, name)
}

// clockField returns what a datetime has and a date has not.
func clockField(t value.Time, name string) (value.Value, bool) {
	var offset, zone value.Value
	instant := t.In(time.Local)
	if _, seconds := t.At.Zone(); t.Aware {
		offset, zone, instant = value.Duration(seconds)*value.Second, t.Strftime("%Z"), t.At
	}
	switch name {
	case "date":
		return constant(value.Time{At: t.In(time.UTC).Truncate(24 * time.Hour), DateOnly: true}), true
	case "timestamp":
		return constant(float64(instant.UnixMicro()) / 1e6), true
	case "utcoffset":
		return constant(offset), true
	case "tzname":
		return constant(zone), true
	case "tzinfo":
		if t.Aware {
			return timeZone{t}, true
		}
		return nil, true
	case "astimezone":
		return builtin(func(c *Call) (value.Value, error) {
			var zone value.Value
			if err := c.Unpack("tz?", &zone); err != nil {
				return nil, err
			}
			location, err := locationOf(zone)
			return value.Time{At: instant.In(location), Aware: true}, err
		}), true
	}
	return nil, false
}

// timeZone is the tzinfo of an aware time.
type timeZone struct{ of value.Time }

func (z timeZone) String() string { return z.of.Strftime("%Z") }
func (timeZone) TypeName() string { return "timezone" }

func locationOf(zone value.Value) (*time.Location, error) {
	if z, ok := zone.(timeZone); ok {
		return z.of.At.Location(), nil
	} else if zone != nil {
		return time.Local, typeError("tzinfo argument must be None or of a tzinfo subclass, not '%s'", value.TypeName(zone))
	}
	return time.Local, nil
}

func timeMethod(t value.Time, name string) method {
	switch name {
	case "strftime":
		return func(c *Call, _ value.Value) (value.Value, error) {
			var format string
			err := c.Unpack("format", &format)
			return t.Strftime(format), err
		}
	case "isoformat":
		return func(c *Call, _ value.Value) (value.Value, error) { return isoFormat(c, t) }
	case "replace":
		return func(c *Call, _ value.Value) (value.Value, error) { return replaceTime(c, t) }
	case "fromtimestamp", "utcfromtimestamp":
		return func(c *Call, _ value.Value) (value.Value, error) {
			var seconds float64
			err := c.Unpack("timestamp", &seconds)
			at := time.UnixMicro(int64(math.RoundToEven(seconds * 1e6)))
			if name == "utcfromtimestamp" {
				at = at.UTC()
			}
			return value.Time{At: at, DateOnly: t.DateOnly}, err
		}
	}
	return nil
}

func isoFormat(c *Call, t value.Time) (value.Value, error) {
	if t.DateOnly {
		return t.ISO(""), c.Unpack("")
	}
	separator, precision := "T", "auto"
	if err := c.Unpack("sep? timespec?", &separator, &precision); err != nil || precision == "auto" {
		return t.ISO(separator), err
	}
	layout, known := map[string]string{
		"hours": "15", "minutes": "15:04", "seconds": "15:04:05",
		"milliseconds": "15:04:05.000", "microseconds": "15:04:05.000000",
	}[precision]
	if !known {
		return nil, valueError("Unknown timespec value")
	}
	return t.At.Format(time.DateOnly) + separator + t.At.Format(layout) + t.Strftime("%:z"), nil
}

func replaceTime(c *Call, t value.Time) (value.Value, error) {
	names, n := fieldsOf(t)
	var zone value.Value
	targets := []any{&n[0], &n[1], &n[2], &n[3], &n[4], &n[5], &n[6], &zone}
	if t.Aware {
		zone = timeZone{t}
	}
	if !t.DateOnly {
		names = append(names, "tzinfo")
	}
	if err := c.Unpack(strings.Join(names, "? ")+"?", targets[:len(names)]...); err != nil {
		return nil, err
	}
	location, err := locationOf(zone)
	if t.Aware = zone != nil; !t.Aware {
		location = time.UTC
	}
	t.At = time.Date(n[0], time.Month(n[1]), n[2], n[3], n[4], n[5], n[6]*1000, location)
	if _, normalized := fieldsOf(t); normalized != n || n[0] < 1 || n[0] > 9999 {
		return nil, valueError("a field of the date or time is out of range")
	}
	return t, err
}
