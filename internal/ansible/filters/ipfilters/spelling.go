package ipfilters

import (
	"encoding/hex"
	"fmt"
	"math/big"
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
