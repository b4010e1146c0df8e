package modules

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/mounts"
	"github.com/slipway-project/slipway/internal/host/tool"
	"github.com/slipway-project/slipway/internal/value"
)

func mountModule() *module.Module {
	var needsSource []module.Requirement
	for _, state := range []string{"mounted", "present", "ephemeral"} {
		needsSource = append(needsSource, module.Requirement{Option: "state", Value: state, Needs: []string{"src", "fstype"}})
	}
	return define(module.Spec{
		Name: "mount", Collection: posixCollection, Summary: "Mount a file system, and list it in fstab.", CheckMode: true, RequiredIf: needsSource,
		Traits: trait.Repeatable,
		Options: []module.Option{
			{Name: "path", Aliases: []string{"name"}, Type: module.Path, Required: true, Doc: "The mount point."},
			{
				Name: "state", Required: true, Choices: []string{"absent", "absent_from_fstab", "mounted", "present", "unmounted", "remounted", "ephemeral"},
				Doc: "`mounted` and `absent` change both fstab and the mount; `present` and `absent_from_fstab` only fstab; the others only the mount.",
			},
			{Name: "src", Type: module.Path, Doc: "The device, share or folder."},
			{Name: "fstype", Doc: "The type of file system."},
			{Name: "opts", SecretWhen: "opts_no_log", Doc: "The mount options."},
			{Name: "opts_no_log", Type: module.Bool, Default: false, Doc: "Hide `opts` in the result."},
			{Name: "dump", Default: "0", Doc: "The fifth field of fstab."},
			{Name: "passno", Default: "0", Doc: "The sixth field of fstab."},
			{Name: "boot", Type: module.Bool, Default: true, Doc: "Off adds `noauto` to the options."},
			{Name: "fstab", Doc: "A table other than /etc/fstab."},
			backupOption(),
		},
	}, func(t *task) (*value.Dict, error) {
		result, err := runMount(t)
		if err != nil {
			return nil, err
		}
		return result, nil
	})
}

type mountTask struct {
	*task
	mounter mounts.Mounter
	entry   mounts.Entry
	table   string // the path
	before  string // its text
	result  *value.Dict
}

func runMount(t *task) (_ *value.Dict, err error) {
	given := func(option, fallback string) string { return eitherWord(t.Str(option) != "", t.Str(option), fallback) }
	e := mounts.Entry{Source: t.Str("src"), Path: t.Str("path"), Type: t.Str("fstype"), Options: given("opts", "defaults"), Dump: given("dump", "0"), Pass: given("passno", "0")}
	if !t.Bool("boot") {
		e.Options += ",noauto"
	} else if slices.Contains(strings.Split(e.Options, ","), "noauto") {
		t.Warn("Ignore the 'boot' due to 'opts' contains 'noauto'.")
	}
	table := given("fstab", mounts.DefaultTable)
	m := mountTask{task: t, entry: e, table: t.at(table), mounter: mounts.Mounter{Env: t.env, Table: table}, result: value.DictOf(
		"changed", false, "name", e.Path, "opts", e.Options, "dump", e.Dump, "passno", e.Pass, "fstab", table,
		"boot", eitherWord(t.Bool("boot"), "yes", "no"), "backup_file", "",
	)}
	for _, option := range []string{"src", "fstype"} {
		if t.Has(option) {
			m.result.Set(option, t.Str(option))
		}
	}
	state := t.Str("state")
	if (state == "mounted" || state == "present") && (e.Source == "" || e.Type == "" || e.Path == "") {
		return nil, errors.New("src, path and fstype cannot be empty, since the line in fstab would lack a field")
	}
	if state == "ephemeral" {
		m.mounter.Table = ""
		return m.result, m.mount()
	}
	defer files.LockEdits(t.ctx, files.RealPath(m.table))()
	if m.before, err = files.ReadSettings(m.table); err != nil {
		return nil, fmt.Errorf("Failed to open %s due to %w", table, err)
	}
	switch state {
	case "present":
		_, err = m.save(mounts.WithEntry(m.before, e))
	case "mounted":
		err = m.mount()
	case "unmounted":
		err = m.unmount()
	case "remounted":
		err = mountFailure("remounting", e.Path, m.remount(eitherWord(e.Options == "defaults", "", e.Options)))
	default:
		err = m.remove(state == "absent")
	}
	return m.result, err
}

func mountFailure(doing, path string, err error) error {
	return reworded(err, func(r *tool.Error) string { return "Error " + doing + " " + path + ": " + r.Stdout + r.Stderr })
}

func (m mountTask) save(text string) (changed bool, err error) {
	if text == m.before {
		return false, nil
	}
	m.result.Set("changed", true)
	if !m.Bool("opts_no_log") {
		m.showEdit(m.result, m.table, m.before, text)
	}
	dir, _ := files.Split(m.table)
	if _, _, err := m.disk.MakeDirs(m.ctx, dir, files.Attributes{}); err != nil {
		return true, err
	}
	if m.Bool("backup") && files.Exists(m.table) {
		backup, err := m.disk.Backup(m.ctx, m.table)
		if err != nil {
			return true, err
		}
		m.result.Set("backup_file", backup)
	}
	return true, m.disk.WriteSettings(m.ctx, m.table, text)
}

func (m mountTask) remove(withFolder bool) error {
	// As in Ansible, a line that has fewer than six fields, or a comment, is left alone.
	changed, err := m.save(mounts.WithoutEntries(m.before, func(have mounts.Entry, line string) bool {
		return have.Is(m.entry.Path, m.entry.Source) && len(strings.Fields(line)) == 6
	}))
	if err != nil || !changed || !withFolder {
		return err
	}
	if err := m.unmount(); err != nil {
		return err
	}
	if err := m.disk.RemoveEmpty(m.ctx, m.at(m.entry.Path)); err != nil && !errors.Is(err, syscall.ENOENT) {
		return fmt.Errorf("Error rmdir %s: %w", m.entry.Path, err)
	}
	return nil
}

func (m mountTask) unmount() error {
	if _, mounted := m.mounter.At(m.entry.Path); !mounted {
		return nil
	}
	m.result.Set("changed", true)
	return mountFailure("unmounting", m.entry.Path, m.mounter.Unmount(m.ctx, m.entry.Path))
}

// remount falls back on unmounting and mounting, unless that would lose the extra options.
func (m mountTask) remount(extra string) error {
	m.result.Set("changed", true)
	err := m.mounter.Remount(m.ctx, m.entry, extra)
	if err == nil {
		return nil
	} else if extra != "" {
		return fmt.Errorf("Options were specified with remounted, but the remount command failed: %v. Use the state unmounted, then mounted with all the options", err) //nolint:errorlint // not to be reworded
	}
	if err := m.mounter.Unmount(m.ctx, m.entry.Path); err != nil {
		return err
	}
	return m.mounter.Mount(m.ctx, m.entry)
}

// mount leaves neither a line in the table nor a new folder behind if it fails.
func (m mountTask) mount() (err error) {
	e, ephemeral := m.entry, m.mounter.Table == ""
	var created []string
	if !files.Exists(m.at(e.Path)) {
		if created, _, err = m.disk.MakeDirs(m.ctx, m.at(e.Path), files.Attributes{}); err != nil {
			return fmt.Errorf("Error making dir %s: %w", e.Path, err)
		}
	}
	var edited bool
	if !ephemeral {
		if edited, err = m.save(mounts.WithEntry(m.before, e)); err != nil {
			return err
		}
	}
	switch same := m.mounter.Shows(e); {
	case !same && !m.mounter.IsBoundary(e.Path):
		m.result.Set("changed", true)
		err = m.mounter.Mount(m.ctx, e)
	case ephemeral && !same:
		return errors.New("Ephemeral mount point is already mounted with a different source than the specified one. Unmount it first, or use another path")
	case ephemeral || edited:
		err = m.remount("")
	}
	if err == nil {
		return nil
	}
	for _, dir := range slices.Backward(created) {
		_ = m.disk.RemoveEmpty(m.ctx, dir)
	}
	if err = mountFailure("mounting", e.Path, err); edited {
		err = errors.Join(err, m.disk.WriteSettings(context.WithoutCancel(m.ctx), m.table, m.before))
	}
	return err
}
