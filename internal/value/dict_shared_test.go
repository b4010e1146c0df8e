package value

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

// Each dict has a twin that shares nothing, and the two must agree whatever is done to their relatives.
func TestDictsThatShareMemoryStayApart(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	keyOf := func(i int) Value { return []Value{fmt.Sprint("k", i), int64(i)}[i%2] }
	first := &Dict{}
	for i := range shortestShared {
		first.Set(keyOf(i), i)
	}
	dicts, twins, keys := []*Dict{first}, []*Dict{first.Copy()}, shortestShared
	for step := range 600 {
		at := max(0, len(dicts)-1-random.IntN(2)*random.IntN(6))
		if random.IntN(4) > 0 {
			dicts, twins = append(dicts, dicts[at].CopyToExtend()), append(twins, twins[at].Copy())
			at = len(dicts) - 1
		}
		change := func(d *Dict) { d.Set(keyOf(keys), step) }
		switch old := keyOf(keys - 1 - random.IntN(8)); random.IntN(12) {
		case 0:
			change = func(d *Dict) { d.Delete(old) }
		case 1:
			change = func(d *Dict) { d.Set(old, "changed") }
		}
		change(dicts[at])
		change(twins[at])
		keys++
	}
	shared := 0
	for at, d := range dicts {
		if Repr(d) != Repr(twins[at]) || Repr(d.Copy()) != Repr(d) {
			t.Fatalf("dict %d is\n%s, want\n%s", at, Repr(d), Repr(twins[at]))
		}
		for i := range keys {
			got, _, _ := d.Lookup(keyOf(i))
			if want, _, _ := twins[at].Lookup(keyOf(i)); got != want {
				t.Fatalf("dict %d has %v for %v, want %v", at, got, keyOf(i), want)
			}
		}
		if d.shared != nil {
			shared++
		}
	}
	if shared < len(dicts)/3 {
		t.Errorf("only %d of %d dicts share their memory", shared, len(dicts))
	}
}
