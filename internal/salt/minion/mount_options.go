package minion

import (
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-project/slipway/internal/host/facts"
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
