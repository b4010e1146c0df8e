package undo

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/slipway-project/slipway/internal/host/account"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/value"
)

// An account is kept as its own lines of these files, so that it can be put back whatever has become of the others.
func accountFiles(kind Kind) []string {
	if kind == User {
		return []string{"/etc/passwd", "/etc/shadow", "/etc/subuid", "/etc/subgid"}
	}
	return []string{"/etc/group", "/etc/gshadow"}
}

func isAccountFile(path string) bool {
	return slices.Contains(accountFiles(User), path) || slices.Contains(accountFiles(Group), path)
}

func accountOn(line string) string {
	name, _, _ := strings.Cut(line, ":")
	return name
}

func linesOf(path string) []string {
	data, _ := os.ReadFile(path) // a missing file has none
	return strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' })
}

// readAccounts returns, by name, each of an account's lines as (file, line number, line).
func readAccounts(kind Kind) map[string]value.Tuple {
	accounts := map[string]value.Tuple{}
	for _, path := range accountFiles(kind) {
		for number, line := range linesOf(path) {
			accounts[accountOn(line)] = append(accounts[accountOn(line)], value.Tuple{path, int64(number), value.Bytes(line)})
		}
	}
	return accounts
}

func accountState(lines value.Tuple) string {
	if len(lines) == 0 {
		return ""
	}
	var text []byte
	for _, item := range lines {
		fields, _ := value.AsSlice(item)
		text = append(text, value.Str(fields[0])+"\n"+string(fields[2].(value.Bytes))+"\n"...)
	}
	return digest(text)
}

// watchAccounts afterwards writes down the accounts that have changed.
func (k *keeper) watchAccounts() {
	if !k.isFirst("accounts", "") {
		return
	}
	for _, kind := range []Kind{Group, User} {
		var spareCopies []string
		for _, path := range accountFiles(kind) {
			spareCopies = append(spareCopies, path+"-")
		}
		k.watchFiles(spareCopies)
		old := readAccounts(kind)
		k.afterwards = append(k.afterwards, func() {
			now := readAccounts(kind)
			names := slices.Concat(slices.Collect(maps.Keys(old)), slices.Collect(maps.Keys(now)))
			for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
				if e := (entry{kind: kind, name: name, before: accountState(old[name]), after: accountState(now[name]), detail: old[name]}); e.before != e.after {
					k.record(&e)
				}
			}
		})
	}
}

// keepHome is for the files that an account tool makes, moves or removes by itself.
func (k *keeper) keepHome(program string, arguments []string) {
	name := arguments[len(arguments)-1]
	has := func(flags ...string) bool {
		return slices.ContainsFunc(arguments, func(word string) bool { return slices.Contains(flags, word) })
	}
	user, exists := new(account.Directory).UserByName(name)
	newHome := "/home/" + name
	if at := slices.Index(arguments, "-d"); at >= 0 && at+1 < len(arguments) {
		newHome = arguments[at+1]
	}
	mailbox := absolute("/var/mail/"+name, false)
	switch {
	case program == "userdel" && exists && has("-r"):
		k.keepRemoved(absolute(user.Home, false))
		k.keepRemoved(mailbox)
	case program == "usermod" && exists && has("-m"):
		k.keepRemoved(absolute(user.Home, false))
		k.keepWritten(newHome)
	case program == "usermod" && exists && has("-u", "-g") && user.Home != "/":
		k.watchTree(absolute(user.Home, true))
	case program == "useradd":
		k.keepWritten(mailbox)
		if !has("-M") {
			k.keepWritten(newHome)
		}
	}
}

func restoreAccount(ctx context.Context, e *entry) error {
	// This is the lock that the account tools take.
	lock, err := os.OpenFile("/etc/.pwd.lock", os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := unix.FcntlFlock(lock.Fd(), unix.F_SETLKW, &unix.Flock_t{Type: unix.F_WRLCK}); err != nil {
		return err
	}
	wanted, _ := value.AsSlice(e.detail)
	for _, path := range accountFiles(e.kind) {
		old := linesOf(path)
		isOwn := func(line string) bool { return accountOn(line) == e.name }
		place, lines := slices.IndexFunc(old, isOwn), slices.DeleteFunc(slices.Clone(old), isOwn)
		for _, item := range wanted {
			if fields, _ := value.AsSlice(item); fields[0] == path {
				if place < 0 {
					place = min(int(fields[1].(int64)), len(lines))
				}
				lines, place = slices.Insert(lines, place, string(fields[2].(value.Bytes))), place+1
			}
		}
		if !slices.Equal(old, lines) {
			text := strings.Join(append(lines, ""), "\n")
			_, failure := new(files.Editor).Put(ctx, path, files.Replacement{Write: files.FromText(text), InPlace: true})
			err = errors.Join(err, failure)
		}
	}
	return err
}
