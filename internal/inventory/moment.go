package inventory

import "sort"

// Moment is the membership of an inventory as it once was. Taking one costs nothing, however large the inventory is:
// a group saves its lists when they first change afterwards. For that, a list's items are never overwritten.
type Moment struct {
	number int
	hosts  []*Host
	groups []*Group
}

// pastLists are a group's lists as they were up to the moment with that number.
type pastLists struct {
	until    int
	hosts    []*Host
	children []*Group
}

// Now returns the present moment.
func (inv *Inventory) Now() *Moment {
	inv.moments++
	return &Moment{inv.moments, inv.Hosts, inv.Groups}
}

// save must come before a change to g's hosts or children.
func (g *Group) save() {
	if latest := g.inventory.moments; g.savedFor < latest {
		g.past, g.savedFor = append(g.past, pastLists{latest, g.Hosts, g.Children}), latest
	}
}

// Hosts returns the hosts that there were.
func (m *Moment) Hosts() []*Host { return m.hosts }

// Groups returns the groups that there were.
func (m *Moment) Groups() []*Group { return m.groups }

// Members returns the hosts that g and the groups under it had.
func (m *Moment) Members(g *Group) []*Host { return membersAt(g, m.number) }

func (g *Group) listsAt(moment int) ([]*Host, []*Group) {
	i := sort.Search(len(g.past), func(i int) bool { return g.past[i].until >= moment })
	if i == len(g.past) {
		return g.Hosts, g.Children
	}
	return g.past[i].hosts, g.past[i].children
}
