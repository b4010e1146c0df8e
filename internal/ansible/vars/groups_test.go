package vars

import (
	"strings"
	"testing"

	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/inventory"
	"github.com/slipway-project/slipway/internal/value"
)

func TestAViewKeepsTheGroupsThatItStartedWith(t *testing.T) {
	store := &Store{}
	store.SetInventory(inventory.New(), nil)
	var views []*View
	for _, name := range []string{"a", "b"} {
		store.WithInventory(true, func(inv *inventory.Inventory) {
			host, _ := inv.AddHost(name)
			inv.AddGroup("web").AddHost(host)
		})
		view, err := store.HostView("", "")
		if err != nil {
			t.Fatal(err)
		}
		views = append(views, view)
	}
	if store.groups.lists != nil {
		t.Error("the groups were listed before any use")
	}
	for i, want := range []string{"['a']", "['a', 'b']"} {
		groups, _, _ := views[i].Raw("groups")
		if got := value.Repr(templar.Unwrap(groups).(*value.Dict).Get("web")); got != want {
			t.Errorf("groups.web is %s, not %s", got, want)
		}
	}
}

func TestNamesFollowAnyChangeOfMembers(t *testing.T) {
	var list *value.List
	for _, want := range []string{"", "a b", "a b", "a b c d", "c d", "c d e", "c e", "e c", "x e c", ""} {
		var hosts []*inventory.Host
		for name := range strings.FieldsSeq(want) {
			hosts = append(hosts, &inventory.Host{Name: name})
		}
		list = namesOf(hosts, list)
		if got := strings.Join(value.Strings(list), " "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
