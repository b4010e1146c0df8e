package vars

import (
	"strconv"
	"testing"

	"github.com/slipway-project/slipway/internal/ansible/action"
	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/inventory"
	"github.com/slipway-project/slipway/internal/value"
)

func TestGroupByListsGroupsOnlyIfItUsesThem(t *testing.T) {
	inv := inventory.New()
	for i := range 3 {
		host, _ := inv.AddHost("h" + strconv.Itoa(i))
		inv.AddGroup("web").AddHost(host)
	}
	store := &Store{}
	store.SetInventory(inv, nil)
	groupBy := &playbook.Module{Action: &action.Action{Spec: module.Spec{InHostOrder: true}}}
	view := &View{store: store, task: &playbook.Task{Frame: &playbook.Frame{}, Module: groupBy}}
	if _, _, err := store.snapshot(view); err != nil {
		t.Fatal(err)
	}
	if store.listed().groups != nil {
		t.Error("the groups were listed before any use")
	}
	groups, _ := view.magic("groups")
	if got, want := value.Repr(templar.Unwrap(groups).(*value.Dict).Get("web")), "['h0', 'h1', 'h2']"; got != want {
		t.Errorf("groups.web is %s, not %s", got, want)
	}
}
