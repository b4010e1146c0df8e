package minion

import (
	"slices"
	"strconv"

	"github.com/slipway-project/slipway/internal/host/users"
	"github.com/slipway-project/slipway/internal/value"
)

// primaryGroup names the group that a user will have as its own.
func (t *task) primaryGroup(want users.User, before *value.Dict) string {
	group := t.name
	if want.Group != nil {
		group = *want.Group
	} else if before.Len() > 0 {
		group = value.Str(before.Get("gid"))
	}
	if gid, err := strconv.Atoi(group); err == nil {
		return value.Str(t.groupName(gid))
	}
	return group
}

// listedGroups returns the groups whose lines must name a user, or nil to leave them as they are. current is empty
// for a new user. Salt lists a user in its primary group only when it creates it with other groups too.
func listedGroups(wanted, current []string, primary string) []string {
	others := append([]string{}, without(wanted, []string{primary})...)
	switch {
	case len(current) == 0 && len(others) > 0:
		return wanted
	case slices.Equal(others, without(current, []string{primary})):
		return nil
	}
	return others
}
