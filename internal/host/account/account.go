// Package account looks up users and groups without cgo: in /etc, then through the system's own
// tool, which also knows directories such as LDAP.
package account

import (
	"context"
	"os"
	"os/exec"
	"os/user"
	"runtime"
	"strconv"
	"strings"
	"time"
)

const lookupTimeout = 30 * time.Second

// User is an entry of the password database.
type User struct {
	Name               string
	UID, GID           int
	Gecos, Home, Shell string
}

// Group is an entry of the group database.
type Group struct {
	Name string
	GID  int
}

// The columns that both databases share.
const (
	nameColumn = 0
	idColumn   = 2
)

// Directory remembers its answers, so use one for a single operation, from one goroutine.
// The zero Directory is ready.
type Directory struct {
	answers map[query][]string
}

type query struct {
	database string
	column   int
	key      string
}

// UserByName finds a user.
func (d *Directory) UserByName(name string) (User, bool) {
	return userOf(d.find(query{"passwd", nameColumn, name}))
}

// UserByID finds a user.
func (d *Directory) UserByID(uid int) (User, bool) {
	return userOf(d.find(query{"passwd", idColumn, strconv.Itoa(uid)}))
}

// GroupByName finds a group.
func (d *Directory) GroupByName(name string) (Group, bool) {
	return groupOf(d.find(query{"group", nameColumn, name}))
}

// GroupByID finds a group.
func (d *Directory) GroupByID(gid int) (Group, bool) {
	return groupOf(d.find(query{"group", idColumn, strconv.Itoa(gid)}))
}

func userOf(fields []string) (User, bool) {
	if len(fields) < 7 {
		return User{}, false
	}
	uid, errUID := strconv.Atoi(fields[2])
	gid, errGID := strconv.Atoi(fields[3])
	return User{fields[0], uid, gid, fields[4], fields[5], fields[6]}, errUID == nil && errGID == nil
}

func groupOf(fields []string) (Group, bool) {
	if len(fields) <= idColumn {
		return Group{}, false
	}
	gid, err := strconv.Atoi(fields[idColumn])
	return Group{fields[0], gid}, err == nil
}

func (d *Directory) find(q query) []string {
	fields, known := d.answers[q]
	if known || q.key == "" {
		return fields
	}
	if fields = q.inFile(); fields == nil {
		fields = q.fromSystem()
	}
	if d.answers == nil {
		d.answers = map[query][]string{}
	}
	d.answers[q] = fields
	return fields
}

func (q query) inFile() []string {
	data, _ := os.ReadFile("/etc/" + q.database)
	for line := range strings.Lines(string(data)) {
		if !strings.Contains(line, q.key) || strings.HasPrefix(line, "#") {
			continue
		}
		if fields := strings.Split(strings.TrimSuffix(line, "\n"), ":"); len(fields) > idColumn && fields[q.column] == q.key {
			return fields
		}
	}
	return nil
}

func (q query) fromSystem() []string {
	if runtime.GOOS == "darwin" {
		return q.fromLibc()
	}
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	out, err := exec.CommandContext(ctx, "getent", q.database, "--", q.key).Output()
	if err != nil {
		return nil
	}
	line, _, _ := strings.Cut(string(out), "\n")
	return strings.Split(line, ":")
}

// fromLibc serves macOS, where os/user asks the directory service even without cgo.
func (q query) fromLibc() []string {
	findUser, findGroup := user.Lookup, user.LookupGroup
	if q.column == idColumn {
		findUser, findGroup = user.LookupId, user.LookupGroupId
	}
	if q.database == "group" {
		if g, err := findGroup(q.key); err == nil {
			return []string{g.Name, "", g.Gid}
		}
	} else if u, err := findUser(q.key); err == nil {
		return []string{u.Username, "", u.Uid, u.Gid, u.Name, u.HomeDir, ""}
	}
	return nil
}
