package value

import (
	"math"
	"math/big"
)

// AsIndex returns an int, with those that no index can reach brought within reach of arithmetic.
func AsIndex(v Value) (int, bool) {
	const far = math.MaxInt / 4
	if n, ok := v.(*big.Int); ok {
		return n.Sign() * far, true
	}
	n, ok := AsInt(v)
	return int(max(-far, min(n, far))), ok
}

// SliceIndexes returns the positions that [start:stop:step] picks from size items.
func SliceIndexes(size int, start, stop, step Value) (Range, error) {
	var numbers [3]int
	for i, v := range [...]Value{start, stop, step} {
		var ok bool
		if numbers[i], ok = AsIndex(v); !ok && v != nil {
			if err := Defined(v); err != nil {
				return Range{}, err
			}
			return Range{}, Errorf("TypeError", "slice indices must be integers or None or have an __index__ method")
		}
	}
	if step == nil {
		numbers[2] = 1
	} else if numbers[2] == 0 {
		return Range{}, Errorf("ValueError", "slice step cannot be zero")
	}
	low, high := 0, size
	first, last := low, high
	if numbers[2] < 0 {
		low, high = -1, size-1
		first, last = high, low
	}
	resolve := func(given Value, n, otherwise int) int64 {
		if given == nil {
			return int64(otherwise)
		} else if n < 0 {
			n += size
		}
		return int64(max(low, min(n, high)))
	}
	return Range{Start: resolve(start, numbers[0], first), Stop: resolve(stop, numbers[1], last), Step: int64(numbers[2])}, nil
}
