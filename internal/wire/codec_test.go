package wire

import (
	"bytes"
	"errors"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/slipway-project/slipway/internal/value"
)

func encode(v value.Value) ([]byte, error) {
	e := &encoder{}
	e.value(v, 0)
	return e.buf, e.err
}

func decode(data []byte) (value.Value, error) {
	d := &decoder{rest: data}
	v := d.value(0)
	return v, d.finish()
}

func randomValue(r *rand.Rand, depth int) value.Value {
	text := make([]byte, r.IntN(6))
	for i := range text {
		text[i] = byte(r.Uint32())
	}
	scalars := []value.Value{
		nil, true, false, int64(r.Uint64()), int64(math.MinInt64), r.NormFloat64(), math.Inf(-1), string(text), value.Bytes(text),
		value.Int(new(big.Int).Lsh(big.NewInt(int64(r.Uint64())), r.UintN(200))),
	}
	if depth == 0 || r.IntN(3) == 0 {
		return scalars[r.IntN(len(scalars))]
	}
	list, dict := value.NewList(), value.NewDict(0)
	for range r.IntN(5) {
		list.Append(randomValue(r, depth-1))
		dict.Set(randomValue(r, 0), randomValue(r, depth-1))
	}
	return []value.Value{list, dict}[r.IntN(2)]
}

func TestValuesSurviveAndTruncationIsNoticed(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		sent := randomValue(r, 3)
		data, err := encode(sent)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := decode(data); err != nil || value.Repr(got) != value.Repr(sent) {
			t.Fatalf("sent %s, got %s, %v", value.Repr(sent), value.Repr(got), err)
		}
		if _, err := decode(data[:r.IntN(len(data))]); err == nil {
			t.Fatalf("a part of %s passed for the whole", value.Repr(sent))
		}
	}
}

func TestMarkedValuesTravelPlain(t *testing.T) {
	data, err := encode(value.Tuple{
		&value.Template{Source: "{{ x }}"}, value.Verbatim("[1]"), 7, []string{"a"},
		value.Time{At: time.Date(2020, 1, 2, 3, 4, 5, 0, time.UTC)},
	})
	if err != nil {
		t.Fatal(err)
	}
	got, _ := decode(data)
	if want := `['{{ x }}', '[1]', 7, ['a'], '2020-01-02T03:04:05']`; value.Repr(got) != want {
		t.Errorf("got %s, want %s", value.Repr(got), want)
	}
	if _, isPlain := got.(*value.List).Items[0].(string); !isPlain {
		t.Error("a template arrived as more than text")
	}
}

func TestWhatCannotBeEncoded(t *testing.T) {
	loop := value.NewList()
	loop.Append(loop, loop)
	undefined := errors.New("'x' is undefined")
	for want, v := range map[error]value.Value{
		errTooDeep: loop,
		errHugeInt: new(big.Int).Lsh(big.NewInt(1), 8*maxBigInt),
		undefined:  value.DictOf("a", &value.Undefined{Err: func() error { return undefined }}),
	} {
		if _, err := encode(v); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestLimitsOnWhatIsDecoded(t *testing.T) {
	many := &encoder{buf: []byte{tagList}}
	many.uint(MaxValues + 1)
	for want, data := range map[error][]byte{
		errTooDeep:   append(bytes.Repeat([]byte{tagList, 1}, 100_000), tagNone),
		errTooMany:   append(many.buf, make([]byte, MaxValues+1)...),
		errTruncated: {tagList, 0xff, 0xff, 0xff, 0xff, 0x0f},
	} {
		if _, err := decode(data); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 20 {
		data, _ := encode(randomValue(r, 3))
		f.Add(data)
	}
	f.Add([]byte{tagDict, 1, tagList, 0, tagNone})
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _, _ = decodeRequest(data)
		v, err := decode(data)
		if err != nil {
			return
		}
		again, err := encode(v)
		if got, _ := decode(again); err != nil || value.Repr(got) != value.Repr(v) {
			t.Errorf("%s came back as %s, %v", value.Repr(v), value.Repr(got), err)
		}
	})
}
