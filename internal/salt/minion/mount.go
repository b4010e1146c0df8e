package minion

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/mounts"
)

func mountStates() map[string]*State {
	return map[string]*State{
		"mount.mounted": {
			Takes: "device fstype mkmnt opts dump pass_num config persist mount", Refuses: "user match_on=auto",
			Traits: trait.Repeatable, apply: wantMounted,
		},
		"mount.unmounted": {Takes: "device config persist", Refuses: "user", Traits: trait.Repeatable, apply: wantUnmounted},
	}
}

// editTable returns the table of mounts before and after an edit, which it saves.
func (t *task) editTable(edit func(string) string) (before, after string, err error) {
	path := t.textOr("config", mounts.DefaultTable)
	if before, err = files.ReadSettings(path); err != nil {
		return "", "", err
	}
	if after = edit(before); after != before {
		err = t.disk.WriteSettings(t.ctx, path, after)
	}
	return before, after, err
}

func wantMounted(t *task) error {
	if err := t.require("device", "fstype"); err != nil {
		return err
	}
	options := pick(t.flag("opts"), t.commaList("opts"), []string{"defaults"})
	entry := mounts.Entry{
		Source: t.text("device"), Path: filepath.Clean(t.name), Type: t.text("fstype"),
		Options: strings.Join(options, ","), Dump: t.textOr("dump", "0"), Pass: t.textOr("pass_num", "0"),
	}
	if err := t.mount(entry, options); err != nil || t.result == nil || !t.unlessOff("persist") {
		return err
	}
	if t.unlessOff("mount") {
		if err := t.rememberOptions(entry, options); err != nil {
			return err
		}
	}
	listed := false
	before, after, err := t.editTable(func(table string) string {
		listed = table != mounts.WithoutEntries(table, func(e mounts.Entry, _ string) bool { return e.Is(entry.Path, "") })
		return mounts.WithEntry(table, entry)
	})
	switch {
	case err != nil:
		return err
	case before == after:
		t.comment += ". Entry already exists in the fstab."
	case t.test:
		return t.pending("%s. %s needs to be written to the fstab in order to be made persistent.", t.comment, entry.Path)
	default:
		t.changes.Set("persist", pick(listed, "update", "new"))
		t.comment += pick(listed, ". Updated the entry in the fstab.", ". Added new entry to the fstab.")
	}
	return nil
}

func (t *task) mount(entry mounts.Entry, options []string) error {
	mounter := mounts.Mounter{Env: t.env}
	now, mounted := mounter.At(files.RealPath(entry.Path))
	dropped, err := t.droppedOptions(files.RealPath(entry.Path), options)
	if err != nil {
		return err
	}
	switch differing := cmp.Or(t.lackingOptions(now, options), dropped); {
	case mounted && now.Device != entry.Source && !mounter.Shows(entry) && strings.HasPrefix(entry.Source, "/"):
		return fmt.Errorf("%s has %s mounted, not %s; unmount it first", entry.Path, now.Device, entry.Source)
	case mounted && differing != "" && t.unlessOff("mount"):
		if err := mounter.Remount(t.ctx, entry, ""); err != nil {
			return err
		}
		if t.test {
			return t.pending("Remount would be forced because options (%s) changed", differing)
		}
		t.changes.Set("umount", "Forced remount because options ("+differing+") changed")
		return t.done("Target was already mounted")
	case mounted:
		return t.done("Target was already mounted")
	case !t.unlessOff("mount"):
		return t.done("%s not mounted", entry.Path)
	}
	predict := t.would("%s would be %smounted", entry.Path, pick(files.Exists(entry.Path), "", "created and "))
	return t.change(change.Program("mount", entry.Path), predict, func() error {
		switch {
		case !files.Exists(entry.Path) && !t.flag("mkmnt"):
			return errors.New("Mount directory is not present")
		case !files.Exists(entry.Path):
			if _, _, err := t.disk.MakeDirs(t.ctx, entry.Path, files.Attributes{}); err != nil {
				return err
			}
		}
		if err := mounter.Mount(t.ctx, entry); err != nil {
			return err
		}
		t.changes.Set("mount", true)
		return t.done("Target was successfully mounted")
	})
}

func wantUnmounted(t *task) error {
	mounter, path := mounts.Mounter{Env: t.env}, filepath.Clean(t.name)
	t.comment = "Target was already unmounted"
	if _, mounted := mounter.At(files.RealPath(path)); mounted {
		if err := mounter.Unmount(t.ctx, path); err != nil {
			return err
		}
		if t.test {
			return t.pending("Mount point %s is mounted but should not be", path)
		}
		t.changes.Set("umount", true)
		t.comment = "Target was successfully unmounted"
	}
	if !t.flag("persist") {
		return nil
	}
	before, after, err := t.editTable(func(table string) string {
		return mounts.WithoutEntries(table, func(e mounts.Entry, _ string) bool { return e.Is(path, "") && e.Source == t.textOr("device", e.Source) })
	})
	switch {
	case before == after:
		t.comment += ". fstab entry not found"
	case t.test:
		return t.pending("Mount point %s is unmounted but needs to be purged from %s to be made persistent", path, t.textOr("config", mounts.DefaultTable))
	default:
		t.changes.Set("persist", "purged")
		t.comment += ". Removed target from fstab"
	}
	return err
}
