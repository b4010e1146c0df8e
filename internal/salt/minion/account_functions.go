package minion

import (
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/host/account"
	"github.com/slipway-project/slipway/internal/host/facts"
	"github.com/slipway-project/slipway/internal/host/tool"
	"github.com/slipway-project/slipway/internal/value"
)

func accountFunctions() map[string]function {
	names := func(database string) function {
		return with("", func(*call) (value.Value, error) {
			var all []string
			for _, entry := range account.Entries(database) {
				all = append(all, entry[0])
			}
			slices.Sort(all)
			return value.StringList(all), nil
		})
	}
	return map[string]function{
		"user.info": with("name", func(c *call) (value.Value, error) { return c.describeUser(c.text("name")) }),
		"user.list_groups": with("name", func(c *call) (value.Value, error) {
			info, err := c.describeUser(c.text("name"))
			return value.NewList(AsList(info.Get("groups"))...), err
		}),
		"user.list_users":    names("passwd"),
		"group.info":         with("name", func(c *call) (value.Value, error) { return groupInfo(c.text("name")), nil }),
		"user.primary_group": with("name", primaryGroup),
	}
}

// describeUser is userInfo with the groups of every name service, such as LDAP, since a template may decide by them.
func (h host) describeUser(name string) (*value.Dict, error) {
	info := userInfo(name)
	if info.Len() == 0 {
		return info, nil
	}
	listed, err := tool.Read(h.ctx, h.env, "id", "-G", "--", name)
	if err != nil {
		return nil, err
	}
	var groups []string
	for id := range strings.FieldsSeq(listed.Stdout) {
		if group, ok := h.disk.Accounts.GroupByID(int(facts.Number(id))); ok {
			groups = append(groups, group.Name)
		}
	}
	info.Set("groups", sortedSet(append(groups, textsOf(AsList(info.Get("groups")))...)))
	return info, nil
}

func primaryGroup(c *call) (value.Value, error) {
	user, ok := c.disk.Accounts.UserByName(c.text("name"))
	if !ok {
		return nil, fmt.Errorf("User '%s' does not exist", c.text("name"))
	}
	return c.groupName(user.GID), nil
}

// userName returns the number itself if it has no name.
func (h host) userName(uid int) value.Value {
	if user, ok := h.disk.Accounts.UserByID(uid); ok {
		return user.Name
	}
	return int64(uid)
}

func (h host) groupName(gid int) value.Value {
	if group, ok := h.disk.Accounts.GroupByID(gid); ok {
		return group.Name
	}
	return int64(gid)
}

func gecosFields() []string {
	return []string{"fullname", "roomnumber", "workphone", "homephone", "other"}
}

// userInfo is empty if there is no such user.
func userInfo(name string) *value.Dict {
	var directory account.Directory
	user, ok := directory.UserByName(name)
	if !ok {
		return &value.Dict{}
	}
	var groups []string
	if primary, ok := directory.GroupByID(user.GID); ok {
		groups = append(groups, primary.Name)
	}
	for _, entry := range account.Entries("group") {
		if slices.Contains(account.Members(entry), name) {
			groups = append(groups, entry[0])
		}
	}
	slices.Sort(groups)
	info := value.DictOf("gid", user.GID, "groups", slices.Compact(groups), "home", user.Home, "name", name, "passwd", passwordField("passwd", name), "shell", user.Shell, "uid", user.UID)
	gecos := append(strings.SplitN(user.Gecos, ",", 5), "", "", "", "")
	for i, field := range gecosFields() {
		info.Set(field, gecos[i])
	}
	return info
}

func groupInfo(name string) *value.Dict {
	group, ok := new(account.Directory).GroupByName(name)
	if !ok {
		return &value.Dict{}
	}
	return value.DictOf("name", name, "passwd", passwordField("group", name), "gid", group.GID, "members", account.Members(account.Entry("group", name)))
}

func passwordField(database, name string) string {
	if entry := account.Entry(database, name); entry != nil {
		return entry[1]
	}
	return "*"
}
