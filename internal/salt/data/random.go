package data

import (
	"slices"

	"github.com/slipway-project/slipway/internal/pylib/pyrandom"
	"github.com/slipway-project/slipway/internal/value"
)

// Sample picks some of the items. With a seed, which is text, it picks the same as Salt.
func Sample(items []value.Value, size int, seed value.Value) (value.Value, error) {
	if size < 0 || size > len(items) {
		return nil, value.Errorf("ValueError", "Sample larger than population or is negative")
	}
	var err error
	if seed != nil {
		if seed, err = Digest("sha512", seed); err != nil {
			return nil, err
		}
	}
	random, err := pyrandom.New(seed)
	if err != nil {
		return nil, err
	}
	// Python draws from a shrinking pool, unless a set of the picked positions would be smaller.
	setSize := 21
	if size > 5 {
		table := 1
		for table < 3*size {
			table *= 4
		}
		setSize += table
	}
	picked, pool, taken := value.NewList(), slices.Clone(items), map[int]bool{}
	for len(picked.Items) < size {
		i := random.Index(len(pool))
		if last := len(pool) - 1; len(items) <= setSize {
			picked.Append(pool[i])
			pool[i], pool = pool[last], pool[:last]
		} else if !taken[i] {
			taken[i] = true
			picked.Append(pool[i])
		}
	}
	return picked, nil
}
