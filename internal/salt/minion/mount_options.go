package minion

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-project/slipway/internal/host/facts"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/mounts"
	"github.com/slipway-project/slipway/internal/value"
)

// unshownOptions are those that mount(8), its helpers or the kernel's defaults account for. The kernel
// does not list them, or lists them in other words, so their absence is no reason to remount.
// Nor does Salt resize a mounted tmpfs.
const unshownOptions = "defaults auto noauto nofail nobootwait _netdev comment user users nouser owner group loop bind rbind " +
	"exec suid dev async atime diratime actimeo bg fg intr nointr soft retry port password credentials secretfile " +
	"delay_connect reconnect direct-io-mode nonempty transform_symlinks backup-volfile-servers size"

// lackingOptions returns the wanted options that a mount is without, sorted and joined by commas.
func (h host) lackingOptions(mount facts.Mount, wanted []string) string {
	shown := strings.Split(mount.Options, ",")
	var lacking []string
	for _, option := range wanted {
		name, _, _ := strings.Cut(option, "=")
		switch {
		case slices.Contains(shown, "no"+option): // as noexec is shown where exec is wanted
			lacking = append(lacking, option)
		case slices.Contains(strings.Fields(unshownOptions), name) || strings.HasPrefix(strings.ToLower(name), "x-"):
		case !slices.Contains(shown, option) && !h.showsOtherwise(mount, option):
			lacking = append(lacking, option)
		}
	}
	slices.Sort(lacking)
	return strings.Join(lacking, ",")
}

// showsOtherwise reports whether the kernel has the option, but spells it in its own way.
func (h host) showsOtherwise(mount facts.Mount, option string) bool {
	name, wanted, _ := strings.Cut(option, "=")
	switch name {
	case "tcp", "udp":
		return optionValue(mount, "proto", "") == name
	case "nfsvers", "vers":
		return strings.HasPrefix(optionValue(mount, "vers", "")+".", wanted+".")
	case "uid":
		id, err := h.disk.UserID(wanted)
		return err == nil && optionValue(mount, name, "0") == strconv.Itoa(id)
	case "gid":
		id, err := h.disk.GroupID(wanted)
		return err == nil && optionValue(mount, name, "0") == strconv.Itoa(id)
	case "mode":
		return strings.TrimLeft(optionValue(mount, name, "1777"), "0") == strings.TrimLeft(wanted, "0")
	}
	return false
}

// optionValue returns what follows "name=" among a mount's options. The kernel leaves out the usual value.
func optionValue(mount facts.Mount, name, usual string) string {
	for option := range strings.SplitSeq(mount.Options, ",") {
		if given, found := strings.CutPrefix(option, name+"="); found {
			return given
		}
	}
	return usual
}

// CacheDir is the argument in which the controller names the minion's cachedir.
const CacheDir = "_cachedir"

// mountCache is Salt's own record of the options that each mount was last given. The kernel cannot tell
// which of a mount's options were asked for.
func (t *task) mountCache() string { return filepath.Join(t.text(CacheDir), "mounts") }

// droppedOptions returns the options that a mount was last given and that are no longer wanted, joined by commas.
func (t *task) droppedOptions(path string, wanted []string) (string, error) {
	cache, err := readMapping(t.mountCache())
	last := arguments{cache.GetDict("mounts").GetDict(path)}.texts("opts")
	dropped := slices.DeleteFunc(last, func(option string) bool { return option == "remount" || slices.Contains(wanted, option) })
	return strings.Join(dropped, ","), err
}

func (t *task) rememberOptions(entry mounts.Entry, options []string) error {
	defer files.LockEdits(t.ctx, t.mountCache())()
	cache, err := readMapping(t.mountCache())
	if err != nil {
		return err
	}
	all, path := cache.GetDict("mounts").Copy(), files.RealPath(entry.Path)
	if slices.Equal(arguments{all.GetDict(path)}.texts("opts"), options) {
		return nil
	}
	all.Set(path, value.DictOf("device", entry.Source, "fstype", entry.Type, "mkmnt", t.flag("mkmnt"), "opts", options))
	cache.Set("mounts", all)
	return t.savePrivately(t.mountCache(), cache)
}
