package users

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/slipway-project/slipway/internal/host/account"
)

// FindUser looks an account up. With Local, one that only a directory has does not count.
func (m *Manager) FindUser(name string) (account.User, bool) {
	user, exists := new(account.Directory).UserByName(name)
	return user, exists && (!m.Local || account.Entry("passwd", name) != nil)
}

// FindGroup is FindUser for a group.
func (m *Manager) FindGroup(name string) (account.Group, bool) {
	group, exists := new(account.Directory).GroupByName(name)
	return group, exists && (!m.Local || account.Entry("group", name) != nil)
}

// checkGIDIsFree makes the check that groupadd makes and libuser does not.
func (m *Manager) checkGIDIsFree(want Group) error {
	if !m.Local || want.GID == nil {
		return nil
	}
	gid, _ := strconv.Atoi(*want.GID) // the tool reports one that is no number
	if other, taken := new(account.Directory).GroupByID(gid); taken && gid != 0 && other.Name != want.Name {
		return fmt.Errorf("GID '%d' already exists with group '%s'", gid, other.Name)
	}
	return nil
}

// joinLocally sets a user's groups one at a time, since libuser's tools have no -G.
func (m *Manager) joinLocally(ctx context.Context, want User, groups []string) error {
	for _, entry := range account.Entries("group") {
		isMember, isWanted := slices.Contains(account.Members(entry), want.Name), slices.Contains(groups, entry[0])
		var f flags
		f.add(isWanted && !isMember, "-M", want.Name)
		f.add(isMember && !isWanted && !want.Append, "-m", want.Name)
		if err := m.apply(ctx, "groupmod", f, entry[0]); err != nil {
			return err
		}
	}
	for _, name := range groups {
		if account.Entry("group", name) == nil {
			return fmt.Errorf("Group %s is not in /etc/group", name)
		}
	}
	return nil
}
