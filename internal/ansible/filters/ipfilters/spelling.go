package ipfilters

import (
	"encoding/hex"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/value"
)

// groups writes data in hexadecimal, size bytes to a group.
func groups(data []byte, size int, separator string, padded bool) string {
	var parts []string
	for group := range slices.Chunk(data, size) {
		if padded {
			parts = append(parts, hex.EncodeToString(group))
		} else {
			parts = append(parts, new(big.Int).SetBytes(group).Text(16))
		}
	}
	return strings.Join(parts, separator)
}

func hexFilter(c *jinja.Call) (value.Value, error) {
	var written, separator jinja.Printed
	if err := c.Unpack("arg delimiter??", &written, &separator); err != nil {
		return nil, err
	} else if a, ok := parseAddress(string(written)); ok && a.Is4() {
		return groups(a.AsSlice(), 1, string(separator), true), nil
	}
	return nil, invalidAddress(string(written))
}

func formFilter(c *jinja.Call) (value.Value, error) {
	var written, format jinja.Printed
	if err := c.Unpack("value format", &written, &format); err != nil {
		return nil, err
	}
	switch a, ok := parseAddress(string(written)); {
	case !ok || format == "x509" && a.Is4():
		return nil, invalidAddress(string(written))
	case format == "expand" && a.Is4In6():
		return "0000:0000:0000:0000:0000:ffff:" + a.Unmap().String(), nil
	case format == "expand":
		return a.StringExpanded(), nil
	case format == "compress":
		return a.String(), nil
	case format == "x509":
		return groups(a.AsSlice(), 2, ":", false), nil
	}
	return nil, failure("the format must be expand, compress or x509, not %s", format)
}

// cutFilter keeps an address's first bits, or its last if the amount is negative.
func cutFilter(c *jinja.Call) (value.Value, error) {
	written, amount, err := textAndNumber(c, "value amount")
	if err != nil {
		return nil, err
	}
	a, ok := parseAddress(written)
	if !ok || !amount.IsInt64() {
		return nil, invalidAddress(written)
	}
	bits := []byte(fmt.Sprintf("%0*b", a.BitLen(), number(a)))
	if count := int(amount.Int64()); count < 0 {
		bits = bits[max(0, len(bits)+count):]
	} else {
		bits = bits[:min(len(bits), count)]
	}
	size, base, separator := 16, 16, ":"
	if a.Is4() {
		size, base, separator = 8, 10, "."
	}
	var parts []string
	for group := range slices.Chunk(bits, size) {
		n, _ := strconv.ParseUint(string(group), 2, size)
		parts = append(parts, strconv.FormatUint(n, base))
	}
	return strings.Join(parts, separator), nil
}

var hardwarePattern = regexp.MustCompile(strings.ReplaceAll(
	`^(?i:(H{1,2}:){5}H{1,2}|(H{1,2}-){5}H{1,2}|(H{1,4}:){2}H{1,4}|(H{1,4}-){2}H{1,4}|(H{1,4}\.){2}H{1,4}|H{5,6}[:-]H{5,6}|H{11,12})$`,
	"H", "[0-9a-f]"))

// parseHardware reads a 48-bit address in any of the usual spellings.
func parseHardware(written string) ([]byte, bool) {
	if !hardwarePattern.MatchString(written) {
		return nil, false
	}
	parts := strings.FieldsFunc(written, func(r rune) bool { return strings.ContainsRune(":-.", r) })
	digits := ""
	for _, part := range parts {
		digits += strings.Repeat("0", 12/len(parts)-len(part)) + part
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
	}
	switch query {
	case "int":
		return new(big.Int).SetBytes(data).Int64(), nil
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
	identifier := []byte{mac[0] ^ 2, mac[1], mac[2], 0xff, 0xfe, mac[3], mac[4], mac[5]}
	a := offset(n.first(), new(big.Int).SetBytes(identifier))
	return orFalse(a.IsValid(), spell(a)), nil
}
