package value

import "testing"

func TestSumsOfLongListsStayApart(t *testing.T) {
	stages := []*List{{}}
	for i := range 3 * shortestShared {
		stages = append(stages, stages[i].Concat(NewList(int64(i))))
	}
	last := len(stages) - 1
	if &stages[last].Items[0] != &stages[last-1].Items[0] {
		t.Error("the stages do not share their memory")
	}
	branch, grown, edited := stages[last-2].Concat(NewList("branch")), stages[last-3], stages[last-4]
	grown.Append("grown")
	edited.Own()
	edited.Items[0] = "edited"
	for i, item := range stages[last].Items {
		if item != int64(i) {
			t.Errorf("item %d is %v", i, item)
		}
	}
	if branch.Items[last-2] != "branch" || grown.Items[last-3] != "grown" {
		t.Error("a list has lost its own item")
	}
}
