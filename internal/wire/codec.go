package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/big"

	"github.com/slipway-project/slipway/internal/value"
)

// Limits on one message. They keep a host from exhausting the controller's memory or stack.
const (
	MaxMessage = 256 << 20
	MaxDepth   = 200
	MaxValues  = 5_000_000
	// maxBigInt bounds an integer's bytes, since printing one takes quadratic time.
	maxBigInt = 1 << 16
)

const (
	tagNone byte = iota
	tagFalse
	tagTrue
	tagInt
	tagBigPositive
	tagBigNegative
	tagFloat
	tagString
	tagBytes
	tagList
	tagDict
)

var (
	errTooDeep   = fmt.Errorf("data is nested more than %d levels deep", MaxDepth)
	errTooMany   = fmt.Errorf("data holds more than %d values", MaxValues)
	errTooLarge  = fmt.Errorf("data is larger than %d MiB", MaxMessage>>20)
	errHugeInt   = fmt.Errorf("an integer is larger than %d KiB", maxBigInt>>10)
	errTruncated = errors.New("a message ends too soon")
)

// encoder appends to buf. After the first error it does nothing.
type encoder struct {
	buf    []byte
	values int
	err    error
}

func (e *encoder) uint(n uint64) { e.buf = binary.AppendUvarint(e.buf, n) }

func (e *encoder) string(s string) {
	if len(e.buf)+len(s) > MaxMessage {
		e.fail(errTooLarge)
		return
	}
	e.uint(uint64(len(s)))
	e.buf = append(e.buf, s...)
}

func (e *encoder) bool(b bool) {
	if b {
		e.tag(tagTrue)
	} else {
		e.tag(tagFalse)
	}
}

func (e *encoder) tag(tag byte) { e.buf = append(e.buf, tag) }

func (e *encoder) fail(err error) {
	if e.err == nil {
		e.err = err
	}
}

func (e *encoder) value(v value.Value, depth int) {
	e.values++
	switch {
	case e.err != nil:
		return
	case depth > MaxDepth:
		e.fail(errTooDeep)
		return
	case e.values > MaxValues:
		e.fail(errTooMany)
		return
	}
	switch v := value.From(v).(type) {
	case nil:
		e.tag(tagNone)
	case bool:
		e.bool(v)
	case int64:
		e.tag(tagInt)
		e.buf = binary.AppendVarint(e.buf, v)
	case *big.Int:
		e.bigInt(v)
	case float64:
		e.tag(tagFloat)
		e.buf = binary.BigEndian.AppendUint64(e.buf, math.Float64bits(v))
	case string:
		e.tag(tagString)
		e.string(v)
	case value.Bytes:
		e.tag(tagBytes)
		e.string(string(v))
	case value.Time:
		e.tag(tagString)
		e.string(v.ISO("T"))
	case value.Text:
		e.tag(tagString)
		e.string(v.Text())
	case *value.Undefined:
		e.fail(v.Err())
	case value.Mapping:
		e.mapping(v, depth)
	case *value.List, value.Tuple, value.Iterable:
		items, err := value.Items(v)
		e.fail(err)
		e.tag(tagList)
		e.uint(uint64(len(items)))
		for _, item := range items {
			e.value(item, depth+1)
		}
	default:
		e.fail(fmt.Errorf("a value of type %s cannot travel between controller and host", value.TypeName(v)))
	}
}

func (e *encoder) bigInt(n *big.Int) {
	if n.BitLen() > 8*maxBigInt {
		e.fail(errHugeInt)
		return
	}
	if n.Sign() < 0 {
		e.tag(tagBigNegative)
	} else {
		e.tag(tagBigPositive)
	}
	e.string(string(n.Bytes()))
}

func (e *encoder) mapping(m value.Mapping, depth int) {
	dict, _, err := value.AsDict(m)
	e.fail(err)
	e.tag(tagDict)
	e.uint(uint64(dict.Len()))
	for key, item := range dict.All() {
		if _, isTuple := key.(value.Tuple); isTuple {
			e.fail(fmt.Errorf("the dict key %s cannot travel between controller and host", value.Repr(key)))
		}
		e.value(key, depth+1)
		e.value(item, depth+1)
	}
}

// decoder consumes rest. After the first error it yields only zero values.
type decoder struct {
	rest   []byte
	values int
	err    error
}

func (d *decoder) fail(err error) {
	if d.err == nil {
		d.err = err
	}
	d.rest = nil
}

// finish returns the first error, or one for bytes left over.
func (d *decoder) finish() error {
	if len(d.rest) > 0 {
		d.fail(errors.New("a message goes on after its end"))
	}
	return d.err
}

func (d *decoder) take(n int) []byte {
	if n > len(d.rest) {
		d.fail(errTruncated)
		return make([]byte, n)
	}
	taken := d.rest[:n]
	d.rest = d.rest[n:]
	return taken
}

func (d *decoder) uint() uint64 {
	n, width := binary.Uvarint(d.rest)
	if width <= 0 {
		d.fail(errTruncated)
		return 0
	}
	d.rest = d.rest[width:]
	return n
}

// count reads a length, which cannot exceed the bytes that remain.
func (d *decoder) count() int {
	n := d.uint()
	if n > uint64(len(d.rest)) {
		d.fail(errTruncated)
		return 0
	}
	return int(n)
}

func (d *decoder) bytes() []byte  { return d.take(d.count()) }
func (d *decoder) string() string { return string(d.bytes()) }
func (d *decoder) bool() bool     { return d.take(1)[0] == tagTrue }

// members reads a collection's length, and charges its values before anything is allocated for them.
func (d *decoder) members(valuesEach int) int {
	n := d.count()
	if d.values += n * valuesEach; d.values > MaxValues {
		d.fail(errTooMany)
		return 0
	}
	return n
}

func (d *decoder) value(depth int) value.Value {
	if depth > MaxDepth {
		d.fail(errTooDeep)
	}
	switch tag := d.take(1)[0]; tag {
	case tagNone:
		return nil
	case tagFalse, tagTrue:
		return tag == tagTrue
	case tagInt:
		zigzag := d.uint()
		return int64(zigzag>>1) ^ -int64(zigzag&1)
	case tagBigPositive, tagBigNegative:
		return d.bigInt(tag == tagBigNegative)
	case tagFloat:
		return math.Float64frombits(binary.BigEndian.Uint64(d.take(8)))
	case tagString:
		return d.string()
	case tagBytes:
		return value.Bytes(d.bytes())
	case tagList:
		items := make([]value.Value, d.members(1))
		for i := 0; i < len(items) && d.err == nil; i++ {
			items[i] = d.value(depth + 1)
		}
		return value.NewList(items...)
	case tagDict:
		return d.entries(depth)
	default:
		d.fail(fmt.Errorf("unknown kind of value %d", tag))
		return nil
	}
}

func (d *decoder) bigInt(negative bool) value.Value {
	magnitude := d.bytes()
	if len(magnitude) > maxBigInt {
		d.fail(errHugeInt)
		return nil
	}
	n := new(big.Int).SetBytes(magnitude)
	if negative {
		n.Neg(n)
	}
	return value.Int(n)
}

func (d *decoder) entries(depth int) *value.Dict {
	n := d.members(2)
	dict := value.NewDict(min(n, 1024))
	for i := 0; i < n && d.err == nil; i++ {
		key := d.value(depth + 1)
		if err := value.Hashable(key); err != nil {
			d.fail(err)
			break
		}
		dict.Set(key, d.value(depth+1))
	}
	return dict
}

// dict reads a value that must be a dict.
func (d *decoder) dict() *value.Dict {
	dict, ok := d.value(0).(*value.Dict)
	if !ok {
		d.fail(errors.New("a message does not hold a dict"))
	}
	return dict
}
