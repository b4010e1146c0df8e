package users

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-project/slipway/internal/host/account"
	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/files"
)

// User is a wanted account. Nil fields are left alone, or to useradd.
type User struct {
	Name                             string
	UID, Group, Comment, Home, Shell *string
	// Groups are all the supplementary groups or, with Append, some of them.
	Groups                                          []string
	Append, NonUnique, System, CreateHome, MoveHome bool
	// These count only for a new account or home.
	Skeleton, Umask, MinUID, MaxUID, SELinuxUser *string
	// Password is a hash. With KeepPassword, an existing account keeps its own.
	Password     *string
	KeepPassword bool
	Locked       *bool
	// ExpiresOn is in days since 1970. In all of these, -1 means never.
	ExpiresOn, MinAge, MaxAge, WarnDays, InactiveDays *string
}

// EnsureUser creates or changes an account, and its home if that is wanted.
func (m *Manager) EnsureUser(ctx context.Context, want User) error {
	if err := CheckPassword(want.Password); err != nil {
		return err
	}
	primary, others, err := resolveGroups(want)
	if err != nil {
		return err
	}
	have, existed := m.FindUser(want.Name)
	if existed {
		err = m.modify(ctx, want, have, primary, others)
	} else {
		err = m.create(ctx, want, primary, others)
	}
	if err == nil && m.Local && want.Groups != nil {
		err = m.joinLocally(ctx, want, others)
	}
	if err != nil {
		return err
	}
	if err := m.setShadow(ctx, want, existed); err != nil {
		return err
	}
	have, exists := new(account.Directory).UserByName(want.Name)
	if !exists || !want.CreateHome || files.Exists(have.Home) {
		return nil
	}
	m.Changed = true
	return change.Apply(ctx, change.Write(have.Home), func() error { return createHome(ctx, have, want) })
}

// CheckPassword refuses what would add fields or lines to /etc/shadow. hash may be nil.
func CheckPassword(hash *string) error {
	if hash != nil && strings.ContainsAny(*hash, ":\n") {
		return errors.New("the password must be a hash, which has no colon or line break")
	}
	return nil
}

// resolveGroups returns the primary group's number, if one is wanted, and the others' names.
func resolveGroups(want User) (primary *string, others []string, err error) {
	var accounts account.Directory
	find := func(name string) account.Group {
		group, found := accounts.GroupByName(name)
		if gid, notNumber := strconv.Atoi(name); notNumber == nil && !found {
			group, found = accounts.GroupByID(gid)
		}
		if !found && err == nil {
			err = fmt.Errorf("Group %s does not exist", name)
		}
		return group
	}
	if want.Group != nil {
		primary = new(strconv.Itoa(find(*want.Group).GID))
	}
	for _, name := range want.Groups {
		others = append(others, find(name).Name)
	}
	return primary, others, err
}

func (m *Manager) create(ctx context.Context, want User, primary *string, others []string) error {
	var f flags
	f.add(f.set("-u", want.UID) && want.NonUnique, "-o")
	_, nameTaken := new(account.Directory).GroupByName(want.Name)
	sharesGroup := !f.set("-g", primary) && nameTaken
	f.add(sharesGroup && !m.Local, "-N")
	f.add(sharesGroup && m.Local, "-n")
	f.add(others != nil && !m.Local, "-G", strings.Join(others, ","))
	f.set("-Z", want.SELinuxUser)
	f.set("-c", want.Comment)
	f.set("-d", want.Home)
	f.set("-s", want.Shell)
	f.add(want.System, "-r")
	f.limit("UID_MIN", want.MinUID)
	f.limit("UID_MAX", want.MaxUID)
	if f.add(!want.CreateHome, "-M"); want.CreateHome {
		f.add(!m.Local, "-m")
		f.set("-k", want.Skeleton)
		f.limit("UMASK", want.Umask)
	}
	if want.CreateHome && want.Home != nil {
		if _, _, err := new(files.Editor).MakeDirs(ctx, filepath.Dir(filepath.Clean(*want.Home)),
			files.Attributes{}); err != nil {
			return err
		}
	}
	return m.apply(ctx, "useradd", f, want.Name)
}

func (m *Manager) modify(ctx context.Context, want User, have account.User, primary *string, others []string) error {
	var f flags
	f.add(f.set("-u", want.UID, strconv.Itoa(have.UID)) && want.NonUnique, "-o")
	f.set("-g", primary, strconv.Itoa(have.GID))
	f.set("-c", want.Comment, have.Gecos)
	f.add(f.set("-d", want.Home, have.Home) && want.MoveHome, "-m")
	f.set("-s", want.Shell, have.Shell)
	if want.Groups != nil && !m.Local {
		var current []string
		for _, row := range m.table(ctx, "group") {
			if len(row) > 3 && slices.Contains(strings.Split(row[3], ","), want.Name) {
				current = append(current, row[0])
			}
		}
		if !containsAll(current, others) || (!want.Append && !containsAll(others, current)) {
			f.add(want.Append, "-a")
			f.add(true, "-G", strings.Join(others, ","))
		}
	}
	return m.apply(ctx, "usermod", f, want.Name)
}

func containsAll(set, items []string) bool {
	return !slices.ContainsFunc(items, func(item string) bool { return !slices.Contains(set, item) })
}

// table returns the rows of a database, or those with the given key.
func (m *Manager) table(ctx context.Context, database string, key ...string) (rows [][]string) {
	ran, err := m.Env.Run(ctx, append([]string{"getent", database, "--"}, key...)...)
	if err != nil || ran.Code != 0 {
		ran.Stdout, _ = files.Read("/etc/"+database, files.ReadLimit)
	}
	for line := range strings.Lines(ran.Stdout) {
		if row := strings.Split(strings.TrimSuffix(line, "\n"), ":"); key == nil || row[0] == key[0] {
			rows = append(rows, row)
		}
	}
	return rows
}

func (m *Manager) setShadow(ctx context.Context, want User, existed bool) error {
	if cmp.Or(want.Password, want.ExpiresOn, want.MinAge, want.MaxAge, want.WarnDays, want.InactiveDays) == nil && want.Locked == nil {
		return nil
	}
	const minAgeColumn, expiryColumn = 3, 7
	have := make([]string, expiryColumn+1)
	if rows := m.table(ctx, "shadow", want.Name); rows != nil {
		copy(have, rows[0])
	} else {
		have[expiryColumn] = "unknown" // so that chage runs, and makes the missing entry
	}
	hash, wasLocked := have[1], strings.HasPrefix(have[1], "!")
	lock := want.Locked != nil && *want.Locked
	var err error
	switch {
	case want.Password != nil && (!existed || (!want.KeepPassword && strings.TrimLeft(hash, "!") != strings.TrimLeft(*want.Password, "!"))):
		if hash = *want.Password; lock {
			hash = "!" + hash
		}
		// usermod -p would show the hash in the process list.
		err = m.run(ctx, want.Name+":"+hash+"\n", "chpasswd", "-e")
	case want.Locked != nil && lock != wasLocked && existed:
		err = m.apply(ctx, "usermod", flags{map[bool]string{true: "-L", false: "-U"}[lock]}, want.Name)
	}
	if err != nil {
		return err
	}
	var f flags
	for i, days := range []*string{want.MinAge, want.MaxAge, want.WarnDays, want.InactiveDays, want.ExpiresOn} {
		f.set("-"+"mMWIE"[i:i+1], days, cmp.Or(have[minAgeColumn+i], "-1"))
	}
	return m.apply(ctx, "chage", f, want.Name)
}

// createHome does for an existing account what useradd -m does for a new one.
func createHome(ctx context.Context, owner account.User, want User) error {
	var disk files.Editor
	if _, _, err := disk.MakeDirs(ctx, owner.Home, files.Attributes{}); err != nil {
		return err
	}
	if skeleton := *cmp.Or(want.Skeleton, new("/etc/skel")); files.IsDir(skeleton) {
		if _, err := disk.CopyTree(ctx, skeleton, owner.Home, false); err != nil {
			return err
		}
	}
	owned := files.Attributes{Owner: strconv.Itoa(owner.UID), Group: strconv.Itoa(owner.GID)}
	err := files.Walk(ctx, owner.Home, false, func(path string, _ *files.Info) error {
		_, err := disk.SetAttributes(ctx, path, owned)
		return err
	})
	if err != nil {
		return err
	}
	// The folder itself changes hands last, so that its user cannot plant links during the walk.
	owned.Mode = homeMode()
	_, err = disk.SetAttributes(ctx, owner.Home, owned)
	return err
}

func homeMode() (mode files.Mode) {
	settings, _ := files.Read("/etc/login.defs", files.ReadLimit)
	for line := range strings.Lines(settings) {
		var bits uint32
		if _, err := fmt.Sscanf(line, "HOME_MODE %o", &bits); err == nil {
			return files.ExactMode(bits)
		} else if _, err := fmt.Sscanf(line, "UMASK %o", &bits); err == nil {
			mode = files.ExactMode(0o777 &^ bits)
		}
	}
	return mode
}
