package ipfilters

import (
	"encoding/hex"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/value"
)

// The usual spellings of addresses with 48 and with 64 bits.
var (
	shortHardware = regexp.MustCompile(hexPattern(`(H{1,2}:){5}H{1,2}|(H{1,2}-){5}H{1,2}|(H{1,4}:){2}H{1,4}|(H{1,4}-){2}H{1,4}|` +
		`(H{1,4}\.){2}H{1,4}|H{5,6}[:-]H{5,6}|H{11,12}`))
	longHardware = regexp.MustCompile(hexPattern(`(H{1,2}:){7}H{1,2}|(H{1,2}-){7}H{1,2}|(H{1,4}:){3}H{1,4}|(H{1,4}-){3}H{1,4}|` +
		`(H{1,4}\.){3}H{1,4}|H{16}`))
)

// hexPattern matches a whole text. H stands for a hexadecimal digit.
func hexPattern(pattern string) string {
	return "^(?i:" + strings.ReplaceAll(pattern, "H", "[0-9a-f]") + ")$"
}

func parseHardware(written string) ([]byte, bool) {
	length := 12
	if longHardware.MatchString(written) {
		length = 16
	} else if !shortHardware.MatchString(written) {
		return nil, false
	}
	parts := strings.FieldsFunc(written, func(r rune) bool { return strings.ContainsRune(":-.", r) })
	digits := ""
	for _, part := range parts {
		digits += strings.Repeat("0", length/len(parts)-len(part)) + part
	}
	data, err := hex.DecodeString(digits)
	return data, err == nil
}

func hardwareFilter(c *jinja.Call) (value.Value, error) {
	var written, query, alias jinja.Printed
	if err := c.Unpack("value query?? alias?", &written, &query, &alias); err != nil {
		return nil, err
	}
	data, ok := parseHardware(string(written))
	switch {
	case query == "":
		return when(ok, string(written)), nil
	case query == "bool":
		return when(ok, true), nil
	case !ok:
		return nil, failure("%s: not a hardware address: %s", c.Name, written)
	case query == "int":
		return value.From(new(big.Int).SetBytes(data)), nil
	case len(data) > 6:
		return nil, failure("%s: the form '%s' is not supported for the 64-bit address %s", c.Name, query, written)
	}
	switch query {
	case "bare":
		return fmt.Sprintf("%X", data), nil
	case "cisco":
		return groups(data, 2, ".", true), nil
	case "eui48", "win":
		return strings.ToUpper(groups(data, 1, "-", true)), nil
	case "linux":
		return groups(data, 1, ":", true), nil
	case "unix":
		return groups(data, 1, ":", false), nil
	case "pgsql", "postgresql", "psql":
		return groups(data, 3, ":", true), nil
	}
	return nil, failure("%s: unknown filter type: %s", c.Name, query)
}

// slaacFilter gives the address that a card would choose for itself in an IPv6 network.
func slaacFilter(c *jinja.Call) (value.Value, error) {
	var written, card jinja.Printed
	err := c.Unpack("value query??", &written, &card)
	n, isNetwork := parseAny(string(written))
	mac, isHardware := parseHardware(string(card))
	if err != nil || !isNetwork || !isHardware || n.version() != 6 {
		return false, err
	}
	identifier := mac
	if len(mac) == 6 {
		identifier = slices.Insert(mac, 3, 0xff, 0xfe)
	}
	identifier[0] ^= 2
	a := offset(n.first(), new(big.Int).SetBytes(identifier))
	return orFalse(a.IsValid(), spell(a)), nil
}
