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
	isSame := func(name value.Value, host *inventory.Host) bool { return name == host.Name }
	lists := value.NewDict(len(moment.Groups()))
	for _, group := range moment.Groups() {
		members := moment.Members(group)
		// Each host's result holds on to what it has read, so a list that has not changed must not be made again.
		if old, _ := s.groups.lists.Get(group.Name).(*value.List); old != nil && slices.EqualFunc(old.Items, members, isSame) {
			lists.Set(group.Name, old)
		} else {
			lists.Set(group.Name, inventory.Names(members))
		}
	}
	s.groups = groupListing{moment, lists, templar.Naming(lists, inventory.Names(moment.Hosts()), lists.Names())}
	return s.groups.variable
}

// hostNames needs the lock.
func (s *Store) hostNames() []string {
	listing := s.listed()
	if listing.names == nil {
		listing.names = inventory.Names(listing.moment.Hosts())
	}
	return listing.names
}
