package ipfilters

import (
	"math/big"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/value"
)

// textAndNumber unpacks two arguments, the second of which may be a number written as text.
func textAndNumber(c *jinja.Call, signature string) (string, *big.Int, error) {
	var first, second jinja.Printed
	if err := c.Unpack(signature, &first, &second); err != nil {
		return "", nil, err
	}
	n, ok := new(big.Int).SetString(strings.TrimSuffix(strings.TrimSpace(string(second)), ".0"), 10)
	if !ok {
		return "", nil, failure("You must pass an integer; %s is not a valid integer", second)
	}
	return string(first), n, nil
}

func invalidAddress(written string) error {
	return failure("You must pass a valid IP address; %s is invalid", written)
}

func addFilter(c *jinja.Call) (value.Value, error) {
	written, amount, err := textAndNumber(c, "value amount")
	if err != nil {
		return nil, err
	}
	n, ok := parseNetwork(written)
	if !ok {
		return nil, invalidAddress(written)
	} else if sum := offset(n.Addr(), amount); sum.IsValid() {
		return spell(sum), nil
	}
	return nil, failure("result outside valid IP address boundary!")
}

func nthUsableFilter(direction int64) jinja.Func {
	return func(c *jinja.Call) (value.Value, error) {
		written, steps, err := textAndNumber(c, "value offset")
		n, ok := parseAny(written)
		if err != nil || !ok {
			return false, err
		}
		return n.usableAt(steps.Mul(steps, big.NewInt(direction))), nil
	}
}

func nthHostFilter(c *jinja.Call) (value.Value, error) {
	var written, query jinja.Printed
	err := c.Unpack("value query??", &written, &query)
	n, ok := parseAny(string(written))
	position, isNumber := new(big.Int).SetString(string(query), 10)
	if err != nil || !ok || !isNumber {
		return false, err
	}
	a, inside := n.nth(position)
	if !inside && position.Sign() < 0 {
		return nil, failure("index out range for address range size!")
	}
	return orFalse(inside, spell(a)), nil
}

func subnetFilter(c *jinja.Call) (value.Value, error) {
	var written, query, index jinja.Printed
	err := c.Unpack("value query?? index??", &written, &query, &index)
	n, ok := parseAny(string(written))
	if err != nil || !ok {
		return false, err
	} else if n = n.block(); query == "" {
		return n.String(), nil
	}
	bits, err := strconv.ParseUint(string(query), 10, 62)
	if err != nil {
		return positionIn(n, string(query))
	}
	position, hasIndex := new(big.Int).SetString(string(index), 10)
	switch {
	case index != "" && !hasIndex:
		return nil, failure("You must pass an integer; %s is not a valid integer", index)
	case int(bits) > n.Addr().BitLen():
		return false, nil
	case n.hostBits() == 0:
		return supernet(n, int(bits), position)
	case int(bits) < n.Bits() && hasIndex:
		return orFalse(position.Sign() == 0, spell(n.first())+"/"+strconv.Itoa(int(bits))), nil
	case int(bits) < n.Bits():
		return nil, failure("Requested subnet size of %d is invalid", bits)
	}
	count := powerOfTwo(int(bits) - n.Bits())
	if !hasIndex {
		return count.String(), nil
	}
	a, inside := n.nth(position.Lsh(position, uint(n.Addr().BitLen()-int(bits))))
	return orFalse(inside, spell(a)+"/"+strconv.Itoa(int(bits))), nil
}

// supernet picks among the blocks around one address, from the one of the given length inwards.
func supernet(n network, bits int, position *big.Int) (value.Value, error) {
	width, i := n.Addr().BitLen(), 0
	if position != nil {
		if i = int(position.Int64()); !position.IsInt64() || i > (width+1)/2 || i < bits-width {
			return false, nil
		}
	}
	if bits += i; i < 0 {
		bits = width + i
	}
	if bits >= width {
		return nil, failure("there is no such subnet around %s", n)
	}
	return network{Prefix: netip.PrefixFrom(n.Addr(), bits)}.block().String(), nil
}

// positionIn counts from 1 where n lies among the blocks of its size in another.
func positionIn(n network, written string) (value.Value, error) {
	outer, ok := parseAny(written)
	if !ok {
		return nil, failure("You must pass a valid subnet or IP address; %s is invalid", written)
	} else if !outer.holds(n) {
		return nil, failure("%s is not in the subnet %s", n, outer.block())
	}
	distance := new(big.Int).Sub(number(n.first()), number(outer.first()))
	return distance.Rsh(distance, uint(n.hostBits())).Add(distance, big.NewInt(1)).String(), nil
}

func liesIn(inner, outer value.Value, usableOnly bool) bool {
	a, innerOK := parseAny(value.Str(inner))
	b, outerOK := parseAny(value.Str(outer))
	if !innerOK || !outerOK {
		return false
	}
	first, last := b.first(), b.last()
	if usableOnly {
		first, last = b.usable()
	}
	return !a.first().Less(first) && !last.Less(a.last())
}

// filterFindsIn is liesIn as the filters have it. They end a network at its broadcast address, and take one that
// has none, a /31 or a /127, for its first address alone.
func filterFindsIn(inner, outer value.Value) bool {
	narrowed := func(v value.Value) value.Value {
		if n, ok := parseAny(value.Str(v)); ok && n.first().Next() == n.last() {
			return n.first().String()
		}
		return v
	}
	return liesIn(narrowed(inner), narrowed(outer), false)
}

func inNetworkFilter(usableOnly bool) jinja.Func {
	return func(c *jinja.Call) (value.Value, error) {
		var outer, inner value.Value
		err := c.Unpack("value test", &outer, &inner)
		if usableOnly {
			return liesIn(inner, outer, true), err
		}
		return filterFindsIn(inner, outer), err
	}
}

// listArgument takes a list, or text with commas.
func listArgument(v value.Value) ([]value.Value, error) {
	if s, ok := value.AsString(v); ok {
		v = value.StringList(strings.Split(s, ","))
	}
	items, ok := value.AsSlice(v)
	if !ok {
		return nil, failure("expected a list of addresses, got %s", value.TypeName(v))
	}
	return items, value.DeepDefined(v)
}

func reduceFilter(c *jinja.Call) (value.Value, error) {
	var addresses, outer value.Value
	if err := c.Unpack("value network", &addresses, &outer); err != nil {
		return nil, err
	}
	items, err := listArgument(addresses)
	return value.NewList(slices.DeleteFunc(slices.Clone(items), func(item value.Value) bool { return !filterFindsIn(item, outer) })...), err
}

func mergeFilter(c *jinja.Call) (value.Value, error) {
	var addresses value.Value
	action := "merge"
	if err := c.Unpack("value action?", &addresses, &action); err != nil {
		return nil, err
	}
	items, err := listArgument(addresses)
	blocks := make([]network, len(items))
	for i, item := range items {
		var ok bool
		if blocks[i], ok = parseNetwork(value.Str(item)); !ok {
			return nil, invalidAddress(value.Str(item))
		}
	}
	slices.SortFunc(blocks, func(a, b network) int { return a.Masked().Compare(b.Masked()) })
	switch {
	case err != nil:
		return nil, err
	case action == "merge":
		return mergeBlocks(blocks), nil
	case action != "span":
		return nil, failure("cidr_merge: invalid action '%s'", action)
	case len(blocks) == 0:
		return nil, nil
	case len(blocks) == 1:
		return blocks[0].String(), nil
	}
	span := blocks[0]
	for _, block := range blocks {
		if block.version() != span.version() {
			return nil, failure("cidr_merge: the list cannot contain both IPv4 and IPv6")
		}
		for !span.holds(block) {
			span = span.parent()
		}
	}
	return span.block().String(), nil
}

func (n network) parent() network {
	return network{netip.PrefixFrom(n.Addr(), n.Bits()-1).Masked(), true}
}

// mergeBlocks drops the sorted blocks that others hold, and joins those that are two halves of one.
func mergeBlocks(blocks []network) *value.List {
	var merged []network
	for _, block := range blocks {
		last := len(merged) - 1
		if last >= 0 && merged[last].holds(block) {
			merged[last] = merged[last].block()
			continue
		}
		for ; last >= 0 && block.Bits() > 0 && merged[last].parent() == block.parent(); last-- {
			block = block.parent()
		}
		merged = append(merged[:last+1], block)
	}
	result := &value.List{}
	for _, block := range merged {
		result.Append(block.String())
	}
	return result
}

func rangeFilter(c *jinja.Call) (value.Value, error) {
	const mostHostBits = 20
	var written jinja.Printed
	if err := c.Unpack("ip", &written); err != nil {
		return nil, err
	}
	n, ok := parseBlock(string(written))
	if !ok || n.hostBits() > mostHostBits {
		return nil, failure("usable_range needs a network of at most %d addresses, not %s", 1<<mostHostBits, written)
	}
	all := &value.List{}
	for a := n.first(); n.Contains(a); a = a.Next() {
		all.Append(a.String())
	}
	return value.DictOf("usable_ips", all, "number_of_ips", len(all.Items)), nil
}
