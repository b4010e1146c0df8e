package yaml

import (
	"encoding/base64"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

var (
	intPattern   = regexp.MustCompile(`^[-+]?(0b[01_]+|0x[0-9a-fA-F_]+|0[0-7_]*|[1-9][0-9_]*(:[0-5]?[0-9])*)$`)
	floatPattern = regexp.MustCompile(`^(([-+]?[0-9][0-9_]*\.[0-9_]*|\.[0-9][0-9_]*)([eE][-+][0-9]+)?` +
		`|[-+]?[0-9][0-9_]*(:[0-5]?[0-9])+\.[0-9_]*|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$`)
	timePattern = regexp.MustCompile(`^(\d{4})-(\d\d?)-(\d\d?)` +
		`(?:(?:[Tt]|[ \t]+)(\d\d?):(\d\d):(\d\d)(?:\.(\d*))?(?:[ \t]*(Z|([-+]\d\d?)(?::(\d\d))?))?)?$`)
)

// ImplicitTag returns the YAML 1.1 tag of text written without quotes, such as "!!int" for 0644.
func ImplicitTag(text string) string {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return "!!null"
	case "yes", "Yes", "YES", "no", "No", "NO", "true", "True", "TRUE", "false", "False", "FALSE",
		"on", "On", "ON", "off", "Off", "OFF":
		return "!!bool"
	case "<<":
		return "!!merge"
	case "=":
		return "!!value"
	}
	switch {
	case !strings.ContainsRune("+-.0123456789", rune(text[0])):
	case intPattern.MatchString(text):
		return "!!int"
	case floatPattern.MatchString(text):
		return "!!float"
	case len(text) >= len("2006-01-02") && timePattern.MatchString(text):
		return "!!timestamp"
	}
	return "!!str"
}

func construct(tag, text string, pos diag.Pos) (v value.Value, err error) {
	ok := true
	switch tag {
	case "!!null":
	case "!!bool":
		word := strings.ToLower(text)
		v, ok = word == "yes" || word == "true" || word == "on", ImplicitTag(word) == "!!bool"
	case "!!int":
		if err := value.CheckIntDigits(text); err != nil {
			return nil, diag.Errorf(pos, "%w", err).WithHint("quote it if it is meant as text")
		}
		v, ok = parseInt(strings.ReplaceAll(text, "_", ""))
	case "!!float":
		v, ok = parseFloat(strings.ToLower(strings.ReplaceAll(text, "_", "")))
	case "!!timestamp":
		v, ok = parseTime(text)
	case "!!binary":
		data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(text), ""))
		v, ok = value.Bytes(data), err == nil
	default:
		return nil, unknownTag(pos, tag)
	}
	if !ok {
		return nil, diag.Errorf(pos, "invalid YAML: %s is not a valid %s", value.Repr(text), tag[2:]).
			WithHint("quote it if it is meant as text")
	}
	return v, nil
}

func cutSign(text string) (digits string, negative bool) {
	if rest, ok := strings.CutPrefix(text, "-"); ok {
		return rest, true
	}
	return strings.TrimPrefix(text, "+"), false
}

func parseInt(text string) (value.Value, bool) {
	digits, negative := cutSign(text)
	total, base := new(big.Int), 0
	if strings.Contains(digits, ":") {
		base = 10
	}
	for part := range strings.SplitSeq(digits, ":") {
		n, ok := new(big.Int).SetString(part, base)
		if !ok {
			return nil, false
		}
		total.Mul(total, big.NewInt(60)).Add(total, n)
	}
	if negative {
		total.Neg(total)
	}
	return value.Int(total), true
}

func parseFloat(text string) (value.Value, bool) {
	digits, negative := cutSign(text)
	if digits == ".inf" || digits == ".nan" {
		digits = digits[1:]
	}
	total := 0.0
	for part := range strings.SplitSeq(digits, ":") {
		f, err := strconv.ParseFloat(part, 64)
		if err != nil && !math.IsInf(f, 0) {
			return nil, false
		}
		total = total*60 + f
	}
	if negative {
		total = -total
	}
	return total, true
}

func parseTime(text string) (value.Value, bool) {
	parts := timePattern.FindStringSubmatch(text)
	if parts == nil {
		return nil, false
	}
	parts[7] = (parts[7] + "000000")[:6]
	n := make([]int, len(parts))
	for i, part := range parts {
		n[i], _ = strconv.Atoi(part) // an absent part is zero
	}
	if strings.HasPrefix(parts[9], "-") {
		n[10] = -n[10]
	}
	zone := time.UTC
	if offset := n[9]*3600 + n[10]*60; offset != 0 {
		zone = time.FixedZone("", offset)
	}
	at := time.Date(n[1], time.Month(n[2]), n[3], n[4], n[5], n[6], n[7]*1000, zone)
	valid := n[1] > 0 && int(at.Month()) == n[2] && at.Day() == n[3] && at.Minute() == n[5]
	return value.Time{At: at, DateOnly: parts[4] == "", Aware: parts[8] != ""}, valid
}
