package value_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/slipway-project/slipway/internal/value"
)

// A dict changes how it finds keys as it grows and shrinks. A plain list of pairs is the model.
func TestDictActsLikeAListOfPairs(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var dict value.Dict
	var model []value.Tuple
	for step := range int64(5000) {
		n := random.Int64N(4)
		key := []value.Value{n, float64(n), n == 1, value.Str(n), value.Verbatim(value.Str(n)), value.Tuple{n, "x"}, value.Tuple{float64(n), "x"}, nil}[random.IntN(8)]
		at := slices.IndexFunc(model, func(pair value.Tuple) bool { return value.Equal(pair[0], key) })
		switch remove := random.IntN(3) == 0; {
		case remove:
			if _, found := dict.Delete(key); found != (at >= 0) {
				t.Fatalf("step %d: deleting %s found %t", step, value.Repr(key), found)
			} else if found {
				model = slices.Delete(model, at, at+1)
			}
		case at >= 0:
			dict.Set(key, step)
			model[at][1] = step
		default:
			dict.Set(key, step)
			model = append(model, value.Tuple{key, step})
		}
		keys := dict.Copy().Keys()
		for i, pair := range model {
			if got, _, _ := dict.Lookup(pair[0]); len(keys) != len(model) || got != pair[1] || value.Repr(keys[i]) != value.Repr(pair[0]) {
				t.Fatalf("step %d: got %s, want %v", step, value.Repr(&dict), model)
			}
		}
	}
}
