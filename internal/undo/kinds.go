package undo

import (
	"context"
	"strings"

	"github.com/slipway-project/slipway/internal/host/crontab"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/kmod"
	"github.com/slipway-project/slipway/internal/host/mounts"
	"github.com/slipway-project/slipway/internal/host/process"
	"github.com/slipway-project/slipway/internal/host/services"
	"github.com/slipway-project/slipway/internal/host/sysctl"
	"github.com/slipway-project/slipway/internal/host/tool"
)

// This file says, for each kind of entry, how its state is read, how it is brought back, and what that is called.

// on is the state of something that is running, enabled, masked or loaded. That of the opposite is "".
const on = "on"

func onOrOff(isOn bool) string {
	if isOn {
		return on
	}
	return ""
}

func textState(text string) string {
	if text == "" {
		return ""
	}
	return digest([]byte(text))
}

func crontabOf(user string) crontab.Store { return crontab.Store{Disk: new(files.Editor), User: user} }

// stateOf reads a thing's state. What cannot be read counts as absent. Packages are read all at once, elsewhere.
func stateOf(ctx context.Context, kind Kind, name string) string {
	var isOn bool
	switch env := (process.Environment{}); kind {
	case File, Attributes:
		return fileState(name)
	case User, Group:
		return accountState(readAccounts(kind)[name])
	case Crontab:
		table, _ := crontabOf(name).Read(ctx)
		return textState(table)
	case Mount:
		if m, isMounted := (mounts.Mounter{}).At(name); isMounted {
			return strings.Join([]string{m.Type, m.Options, m.Device}, " ")
		}
	case Sysctl:
		text, _ := sysctl.Kernel{}.Get(name)
		return strings.Join(strings.Fields(text), " ")
	case Module:
		isOn, _ = kmod.Kernel{}.Loaded(name)
	case Running:
		isOn, _ = services.Detect(env).Running(ctx, name)
	case Enabled:
		isOn, _ = services.Detect(env).Enabled(ctx, name)
	case Masked:
		isOn, _ = new(services.Systemd).Masked(ctx, name)
	case Package, Restarted, Irreversible:
	}
	return onOrOff(isOn)
}

// restore brings back any thing but a package.
func restore(ctx context.Context, e *entry) (err error) {
	switch env, wasOn := (process.Environment{}), e.before == on; e.kind {
	case File, Attributes:
		return restoreFile(ctx, e)
	case User, Group:
		return restoreAccount(ctx, e)
	case Crontab:
		return restoreCrontab(ctx, e)
	case Mount:
		return restoreMount(ctx, e)
	case Sysctl:
		return sysctl.Kernel{}.Set(ctx, e.name, e.before)
	case Module:
		if wasOn {
			return kmod.Kernel{}.Load(ctx, e.name)
		}
		return kmod.Kernel{}.Unload(ctx, e.name)
	case Running:
		if !wasOn { // one that was running starts last, once its files are back
			_, err = services.Detect(env).Control(ctx, e.name, services.Stop)
		}
	case Enabled:
		_, err = services.Detect(env).SetEnabled(ctx, e.name, wasOn)
	case Masked:
		_, err = new(services.Systemd).SetMasked(ctx, e.name, wasOn)
	case Package, Restarted, Irreversible:
	}
	return err
}

func restoreCrontab(ctx context.Context, e *entry) error {
	if e.before != "" {
		return crontabOf(e.name).Write(ctx, string(e.contents))
	}
	arguments := []string{"-r"}
	if e.name != "" {
		arguments = []string{"-u", e.name, "-r"}
	}
	_, err := tool.Change(ctx, process.Environment{}, "crontab", arguments...)
	return err
}

func restoreMount(ctx context.Context, e *entry) error {
	if e.before == "" {
		return mounts.Mounter{}.Unmount(ctx, e.name)
	}
	fields := strings.SplitN(e.before, " ", 3)
	was := mounts.Entry{Type: fields[0], Options: fields[1], Source: fields[2], Path: e.name}
	if e.after != "" {
		return mounts.Mounter{}.Remount(ctx, was, "")
	}
	// Only the table knows which folder a bind mount showed.
	byTable := mounts.Mounter{Table: mounts.DefaultTable}.Mount(ctx, was)
	if byTable == nil || e.detail == true {
		return byTable
	}
	return mounts.Mounter{}.Mount(ctx, was)
}

// action says what reverting an entry does.
func (e *entry) action() string {
	pick := func(ifAbsentBefore, ifAbsentAfter, otherwise string) string {
		if e.before == "" {
			return ifAbsentBefore
		} else if e.after == "" {
			return ifAbsentAfter
		}
		return otherwise
	}
	switch e.kind {
	case File:
		return pick("remove", "bring back", "restore")
	case Attributes:
		return "restore the owner, mode and attributes of"
	case Package:
		return pick("remove the package", "install version "+e.before+" of", "go back to version "+e.before+" of")
	case User, Group, Crontab:
		return pick("remove", "bring back", "restore") + " the " + string(e.kind)
	case Mount:
		return pick("unmount", "mount", "remount")
	case Sysctl:
		return "set to '" + e.before + "'"
	case Module:
		return pick("unload", "load", "") + " the module"
	case Running:
		return pick("stop", "start", "")
	case Enabled:
		return pick("disable", "enable", "")
	case Masked:
		return pick("unmask", "mask", "")
	case Restarted:
		return "restart"
	case Irreversible:
	}
	return ""
}
