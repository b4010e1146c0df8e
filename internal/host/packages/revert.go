package packages

import (
	"context"
	"maps"
	"slices"
	"strings"
)

// Revert brings packages back to earlier versions, and removes those whose version is "". It removes no other
// package, and leaves configuration and data where they are.
func Revert(ctx context.Context, m Manager, versions map[string]string) error {
	var pins, names, unwanted []string
	for _, name := range slices.Sorted(maps.Keys(versions)) {
		if versions[name] == "" {
			unwanted = append(unwanted, name)
		}
		for version := range strings.FieldsSeq(versions[name]) {
			pins, names = append(pins, m.Pin(name, version)), append(names, name)
		}
	}
	// The tools below each manager refuse to break a dependency, where the manager would remove what depends.
	var host Host
	var remove []string
	switch m := m.(type) {
	case *Apt:
		return m.revert(ctx, pins, names, unwanted)
	case *Dnf:
		m.AllowDowngrade, host, remove = true, m.Host, []string{"rpm", "--erase", "--"}
	case *Zypper:
		m.AllowDowngrade, host, remove = true, m.Host, []string{"rpm", "--erase", "--"}
	case *Pacman:
		host, remove = m.Host, []string{"pacman", "--remove", "--noconfirm", "--"}
	case *Apk:
		host, remove = m.Host, []string{"apk", "del", "--"}
	}
	if pins != nil {
		if _, err := m.Install(ctx, pins); err != nil {
			return err
		}
	}
	if unwanted == nil {
		return nil
	}
	_, err := host.commit(ctx, "", remove, unwanted)
	return err
}

func (a *Apt) revert(ctx context.Context, pins, names, unwanted []string) error {
	status, err := readDpkgStatus()
	if err != nil {
		return err
	}
	automatic, err := status.automatic(names)
	if err != nil {
		return err
	}
	remove := func() error {
		_, err := a.commit(ctx, "", []string{"dpkg", "--remove", "--"}, unwanted)
		return err
	}
	// A package that replaced another must go before that comes back. One that a newer version needs must go after.
	if unwanted != nil && remove() == nil {
		unwanted = nil
	}
	if pins != nil {
		a.AllowDowngrade, a.NeverRemove, a.Recommends = true, true, new(false)
		_, err = a.installCommand(ctx, "install", pins)
	}
	if err == nil && len(automatic) > 0 {
		_, err = a.commit(ctx, "", []string{"apt-mark", "auto", "--"}, automatic)
	}
	if err != nil || unwanted == nil {
		return err
	}
	if err = remove(); err != nil {
		// dpkg has noted the wish although it has refused it, and apt would carry that out later.
		status, _ = readDpkgStatus() // it has just been read
		for _, name := range unwanted {
			if status.find(name).configured() {
				_, _ = a.Select(ctx, name, "install") // the refusal is what matters
			}
		}
	}
	return err
}
