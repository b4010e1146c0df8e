package inventory

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

func TestMomentsOutlastChanges(t *testing.T) {
	describe := func(groups []*Group, members func(*Group) []*Host) (text string) {
		for _, group := range groups {
			text += fmt.Sprintln(group.Name, Names(members(group)))
		}
		return text
	}
	random, inv := rand.New(rand.NewPCG(3, 4)), New()
	anyGroup := func() *Group { return inv.AddGroup(fmt.Sprint("group", random.IntN(8))) }
	wanted := map[*Moment]string{}
	for range 400 {
		host, _ := inv.AddHost(fmt.Sprint("host", random.IntN(60)))
		switch random.IntN(12) {
		case 0:
			_ = anyGroup().AddChild(anyGroup()) // a cycle is refused
		case 1:
			anyGroup().SetHosts([]*Host{host})
		case 2, 3, 4:
			anyGroup().AddHost(host)
		}
		inv.ReconcileHosts(host)
		if random.IntN(2) == 0 {
			wanted[inv.Now()] = describe(inv.Groups, (*Group).Members)
		}
	}
	for moment, want := range wanted {
		if got := describe(moment.Groups(), moment.Members); got != want {
			t.Fatalf("moment %d has become\n%s\nbut was\n%s", moment.number, got, want)
		}
	}
}
