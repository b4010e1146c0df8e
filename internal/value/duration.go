package value

import (
	"fmt"
	"math/big"
	"strings"
	"time"
)

// Duration is Python's timedelta, in microseconds.
type Duration int64

// The units that a timedelta is kept in.
const (
	Second Duration = 1_000_000
	Day             = 24 * 60 * 60 * Second
)

// Parts returns the timedelta's days, seconds and microseconds; only days can be negative.
func (d Duration) Parts() (days, seconds, micros int64) {
	whole, rest := d/Day, d%Day
	if rest < 0 {
		whole, rest = whole-1, rest+Day
	}
	return int64(whole), int64(rest / Second), int64(rest % Second)
}

// TypeName returns "timedelta".
func (Duration) TypeName() string { return "timedelta" }

func (d Duration) String() string {
	days, seconds, micros := d.Parts()
	s := fmt.Sprintf("%d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
	if micros != 0 {
		s += fmt.Sprintf(".%06d", micros)
	}
	switch days {
	case 0:
		return s
	case 1, -1:
		return fmt.Sprintf("%d day, %s", days, s)
	}
	return fmt.Sprintf("%d days, %s", days, s)
}

// Repr spells the constructor call.
func (d Duration) Repr() string {
	days, seconds, micros := d.Parts()
	var parts []string
	for i, n := range []int64{days, seconds, micros} {
		if n != 0 {
			parts = append(parts, fmt.Sprintf("%s=%d", [...]string{"days", "seconds", "microseconds"}[i], n))
		}
	}
	if parts == nil {
		return "datetime.timedelta(0)"
	}
	return "datetime.timedelta(" + strings.Join(parts, ", ") + ")"
}

// In returns the time that shows the same wall clock as t in zone.
func (t Time) In(zone *time.Location) time.Time {
	year, month, day := t.At.Date()
	hour, minute, second := t.At.Clock()
	return time.Date(year, month, day, hour, minute, second, t.At.Nanosecond(), zone)
}

// instant is what times are compared and subtracted by: without Aware, only the wall clock counts.
func (t Time) instant() time.Time {
	if t.Aware {
		return t.At
	}
	return t.In(time.UTC)
}

func (t Time) add(d Duration) (Value, error) {
	days, seconds, micros := d.Parts()
	if !t.Aware {
		t.At = t.In(time.UTC)
	}
	t.At = t.At.AddDate(0, 0, int(days))
	if !t.DateOnly {
		t.At = t.At.Add(time.Duration(seconds)*time.Second + time.Duration(micros)*time.Microsecond)
	}
	if year := t.At.Year(); year < 1 || year > 9999 {
		return nil, Errorf("OverflowError", "date value out of range")
	}
	return t, nil
}

// timeArithmetic reports false unless op is defined for the times and durations a and b.
func timeArithmetic(op string, a, b Value) (result Value, ok bool, err error) {
	t, aIsTime := a.(Time)
	u, bIsTime := b.(Time)
	d, aIsDuration := a.(Duration)
	e, bIsDuration := b.(Duration)
	switch {
	case aIsTime && bIsTime && op == "-" && t.DateOnly == u.DateOnly:
		if t.Aware != u.Aware {
			return nil, true, Errorf("TypeError", "can't subtract offset-naive and offset-aware datetimes")
		}
		result = Duration(t.instant().UnixMicro() - u.instant().UnixMicro())
	case aIsTime && bIsDuration && op == "+":
		result, err = t.add(e)
	case aIsTime && bIsDuration && op == "-":
		if days, _, _ := e.Parts(); t.DateOnly {
			e = Duration(days) * Day
		}
		result, err = t.add(-e)
	case aIsDuration && bIsTime && op == "+":
		result, err = u.add(d)
	case aIsDuration && bIsDuration && op != "*" && op != "**":
		if result, err = Binary(op, int64(d), int64(e)); err == nil && op[0] != '/' {
			result, err = toDuration(result)
		}
	case aIsDuration && IsNumber(b) && (op == "*" || op == "/" || op == "//"):
		result, err = d.scale(op, b)
	case bIsDuration && IsNumber(a) && op == "*":
		result, err = e.scale(op, a)
	default:
		return nil, false, nil
	}
	return result, true, err
}

func (d Duration) scale(op string, by Value) (Value, error) {
	micros, err := Binary(op, int64(d), by)
	if err != nil {
		return nil, err
	}
	if f, isFloat := micros.(float64); isFloat {
		exact := new(big.Rat).SetFloat64(f)
		if exact == nil || op == "//" {
			return nil, unsupported(op, d, by)
		}
		micros = Int(roundHalfEven(exact))
	}
	return toDuration(micros)
}

func toDuration(micros Value) (Value, error) {
	n, ok := micros.(int64)
	if !ok {
		return nil, Errorf("OverflowError", "timedelta out of range")
	}
	return Duration(n), nil
}
