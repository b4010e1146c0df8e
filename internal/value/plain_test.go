package value

import "testing"

func TestPlainItemsAreCountedOnce(t *testing.T) {
	const special = 2 * shortestShared
	list, dict := &List{}, &Dict{}
	for i := range special + 10 {
		item := DictOf("name", "text")
		if i == special {
			item.Set("other", NewList(1.5))
		}
		list, dict = list.Concat(NewList(item)), dict.CopyToExtend()
		dict.Set(Str(int64(i)), item)
		for _, stage := range []Value{list, dict} {
			isPlain := NotePlain(stage, func(leaf Value) bool { return leaf == "text" })
			var got, want Extent
			if got.Add(stage) != nil || want.Add(DeepCopy(stage)) != nil || got != want || isPlain != (i < special) {
				t.Fatalf("stage %d has the extent %v, want %v; plain: %v", i, got, want, isPlain)
			}
		}
	}
	if PlainCount(list) != special || PlainCount(dict) != special {
		t.Errorf("%d and %d items count as plain, want %d", PlainCount(list), PlainCount(dict), special)
	}
}
