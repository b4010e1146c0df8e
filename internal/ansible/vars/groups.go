package vars

import (
	"slices"

	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/inventory"
	"github.com/slipway-project/slipway/internal/value"
)

// The lists here cost as much as the inventory is large, and group_by changes it for every host. So they are made only when read.

// groupListing is the variable "groups" for the moment that was last asked about.
type groupListing struct {
	moment   *inventory.Moment
	lists    *value.Dict
	variable value.Value
}

func (s *Store) groupsAt(moment *inventory.Moment) value.Value {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.groups.moment == moment {
		return s.groups.variable
	}
	lists := value.NewDict(len(moment.Groups()))
	for _, group := range moment.Groups() {
		old, _ := s.groups.lists.Get(group.Name).(*value.List)
		lists.Set(group.Name, namesOf(moment.Members(group), old))
	}
	s.groups = groupListing{moment, lists, templar.Naming(lists, inventory.Names(moment.Hosts()), lists.Names())}
	return s.groups.variable
}

// namesOf shares the memory of an older list, which may be nil, if hosts have only joined its end or left its start.
// Each host's result holds on to what it has read, so a whole new list for each would be quadratic.
func namesOf(hosts []*inventory.Host, old *value.List) *value.List {
	isSame := func(name value.Value, host *inventory.Host) bool { return name == host.Name }
	if old == nil {
		old = &value.List{}
	}
	left := len(old.Items) - len(hosts)
	switch {
	case left >= 0 && slices.EqualFunc(old.Items[left:], hosts, isSame):
		if left == 0 {
			return old
		}
		return &value.List{Items: slices.Clip(old.Items[left:])}
	case left < 0 && slices.EqualFunc(old.Items, hosts[:len(old.Items)], isSame):
		return old.Concat(value.StringList(inventory.Names(hosts[len(old.Items):])))
	}
	return value.StringList(inventory.Names(hosts))
}

// hostNames needs the lock.
func (s *Store) hostNames() []string {
	listing := s.listed()
	if listing.names == nil {
		listing.names = inventory.Names(listing.moment.Hosts())
	}
	return listing.names
}
