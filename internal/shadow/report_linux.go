package shadow

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"github.com/slipway-project/slipway/internal/host/files"
)

// Contents are sent for a diff up to these sizes: of one file, and of all.
const (
	largestText = 128 << 10
	allTexts    = 8 << 20
)

// comparison sets the layers against the host.
type comparison struct {
	*layers
	Report
	// names has those of the users and the groups in the shadow, as "user 0".
	names    map[string]string
	textRoom int
}

func (s *shadow) report(ctx context.Context) Report {
	const nobody = -1
	s.takeStock(ctx, nobody, nil) // a task may have left something running
	l := s.layers
	l.mu.Lock()
	defer l.mu.Unlock()
	c := comparison{layers: l, names: map[string]string{}, textRoom: allTexts}
	for account, fields := range readAccounts(l.latestFile) {
		kind, name, _ := strings.Cut(account, " ")
		if parts := strings.Split(fields, ":"); len(parts) > 1 {
			c.names[kind+" "+parts[1]] = name
		}
	}
	c.Effects = slices.Concat(l.packages.effects(describePackage), l.accounts.effects(describeAccount), s.pending.list())
	for _, path := range slices.Sorted(maps.Keys(l.entries)) {
		if isOurs(path) && !l.entries[path].isMeant {
			continue
		}
		s.reads.noteFile(path, false)
		c.compare(path, l.entries[path])
	}
	for i := range c.Effects {
		c.Effects[i].Tasks = slices.DeleteFunc(slices.Clone(c.Effects[i].Tasks), func(task int) bool { return task == nobody })
	}
	c.Reads = s.reads.all()
	return c.Report
}

func (c *comparison) compare(path string, e *layerEntry) {
	now, err := os.Lstat(e.upper)
	if err != nil || now.Mode()&fs.ModeSocket != 0 {
		return
	}
	old, _ := os.Lstat(path)
	if parent := filepath.Dir(path); resolveOnHost(parent) != parent {
		old = nil // the host has a link or a file where the shadow has this one's folder
	}
	effect := Effect{Kind: KindFile, Name: path, Action: Change, Tasks: e.tasks}
	switch {
	case isWhiteout(now):
		if old != nil {
			c.remove(path, old, e)
		}
		return
	case old == nil:
		effect.Action, effect.Detail = Add, c.describe(e.upper, now)
	case old.Mode().Type() != now.Mode().Type():
		effect.Detail = c.describe(path, old) + " -> " + c.describe(e.upper, now)
	default:
		if now.IsDir() {
			c.findDropped(path, e)
		}
		if effect.Detail = c.differences(path, e.upper, old, now); effect.Detail == "" {
			return
		}
	}
	if now.IsDir() {
		effect.Name = strings.TrimSuffix(path, "/") + "/"
	}
	c.add(effect, e, func(effect *Effect) { c.addTexts(effect, path, e.upper, old, now) })
}

// add lists an effect on a file, or only counts it. complete is called for one that is worth a diff.
func (c *comparison) add(effect Effect, e *layerEntry, complete func(*Effect)) {
	if isIncidental(strings.TrimSuffix(effect.Name, "/")) && !e.isMeant {
		c.Incidental = append(c.Incidental, effect.Name)
		return
	}
	effect.IsPackaged = !e.isMeant && !slices.ContainsFunc(e.tasks, func(task int) bool { return !c.packagers[task] })
	// The accounts have effects of their own, and their files hold hashes.
	isAccounts := slices.Contains([]string{"/etc/shadow", "/etc/gshadow"}, effect.Name)
	if !isAccounts && (!effect.IsPackaged || (effect.Action == Change && isBelow(effect.Name, "/etc"))) {
		complete(&effect)
	}
	c.Effects = append(c.Effects, effect)
}

func (c *comparison) remove(path string, old fs.FileInfo, e *layerEntry) {
	effect := Effect{Kind: KindFile, Name: path, Action: Remove, Tasks: e.tasks}
	if old.IsDir() {
		const mostCounted = 100_000
		count := -1
		_ = filepath.WalkDir(path, func(string, fs.DirEntry, error) error {
			if count++; count == mostCounted {
				return fs.SkipAll
			}
			return nil
		})
		effect.Name, effect.Detail = path+"/", fmt.Sprintf("with the %d entries in it", count)
		switch count {
		case mostCounted:
			effect.Detail = fmt.Sprintf("with more than %d entries in it", count)
		case 0:
			effect.Detail = ""
		}
	}
	c.add(effect, e, func(*Effect) {})
}

// findDropped lists what the host has in a folder that was removed and made again.
func (c *comparison) findDropped(dir string, e *layerEntry) {
	isReplaced := false
	for at := dir; !isReplaced && c.entries[at] != nil && !slices.Contains(c.mounts, at); at = filepath.Dir(at) {
		_, err := unix.Lgetxattr(c.entries[at].upper, "trusted.overlay.opaque", nil)
		isReplaced = err == nil
	}
	if !isReplaced {
		return
	}
	entries, _ := os.ReadDir(dir) // root can read it
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if old, err := entry.Info(); err == nil && c.entries[path] == nil {
			c.remove(path, old, e)
		}
	}
}

func (c *comparison) owner(info fs.FileInfo) string {
	name := func(kind string, id uint32) string {
		number := strconv.Itoa(int(id))
		if name := c.names[kind+" "+number]; name != "" {
			return name
		}
		return number
	}
	s := info.Sys().(*syscall.Stat_t)
	return name("user", s.Uid) + ":" + name("group", s.Gid)
}

func mode(info fs.FileInfo) string {
	return files.FormatMode(info.Sys().(*syscall.Stat_t).Mode & 0o7777)
}

func checksum(path string) string {
	sum, err := files.Checksum(path, "sha256")
	if err != nil {
		return path // so that it differs
	}
	return sum
}

func target(path string) string {
	text, _ := os.Readlink(path) // it has just been seen to be a link
	return text
}

func (c *comparison) describe(path string, info fs.FileInfo) string {
	if info.Mode()&fs.ModeSymlink != 0 {
		return "link to " + target(path)
	}
	return mode(info) + " " + c.owner(info)
}

func (c *comparison) differences(path, upper string, old, now fs.FileInfo) string {
	var found []string
	note := func(label, before, after string) {
		if before != after {
			found = append(found, label+" "+before+" -> "+after)
		}
	}
	if now.Mode().IsRegular() && (old.Size() != now.Size() || checksum(path) != checksum(upper)) {
		found = append(found, "contents")
	}
	if now.Mode()&fs.ModeSymlink != 0 {
		note("link to", target(path), target(upper))
	}
	note("mode", mode(old), mode(now))
	note("owner", c.owner(old), c.owner(now))
	if !maps.Equal(ownAttributes(path), ownAttributes(upper)) {
		found = append(found, "extended attributes")
	}
	return strings.Join(found, ", ")
}

// ownAttributes leaves out those of overlayfs, and those that the shadow's memory may be unable to hold.
func ownAttributes(path string) map[string]string {
	attributes := files.ExtendedAttributes(path)
	maps.DeleteFunc(attributes, func(name, _ string) bool {
		return !strings.HasPrefix(name, "system.posix_acl") && name != "security.capability"
	})
	return attributes
}

func (c *comparison) addTexts(effect *Effect, path, upper string, old, now fs.FileInfo) {
	var texts [2]string
	for i, side := range []struct {
		path string
		info fs.FileInfo
	}{{path, old}, {upper, now}} {
		if side.info == nil {
			continue
		}
		if !side.info.Mode().IsRegular() || side.info.Size() > largestText {
			return
		}
		data, err := os.ReadFile(side.path)
		if err != nil || !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
			return
		}
		texts[i], effect.IsPrivate = string(data), effect.IsPrivate || side.info.Mode().Perm()&0o004 == 0
	}
	if size := len(texts[0]) + len(texts[1]); texts[0] != texts[1] && size <= c.textRoom {
		c.textRoom -= size
		effect.Old, effect.New, effect.HasText = texts[0], texts[1], true
		effect.IsPrivate = effect.IsPrivate || c.isInPrivateFolder(path)
	}
}

func (c *comparison) isInPrivateFolder(path string) bool {
	for dir := filepath.Dir(path); dir != "/"; dir = filepath.Dir(dir) {
		if info, err := os.Stat(c.latestFile(dir)); err == nil && info.Mode().Perm()&0o001 == 0 {
			return true
		}
	}
	return false
}
