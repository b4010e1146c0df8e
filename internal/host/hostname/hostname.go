// Package hostname names the machine, in the way of each family of systems.
package hostname

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/slipway-project/slipway/internal/host/facts"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/tool"
)

// Method is how a system keeps its name.
type Method string

// Only Systemd and Alpine also rename the running system.
const (
	Systemd Method = "systemd"
	Alpine  Method = "alpine"
	File    Method = "file"
	SLES    Method = "sles"
	RedHat  Method = "redhat"
	OpenRC  Method = "openrc"
)

// Detect returns the host's method.
func Detect(host facts.Host) (Method, error) {
	if host.InitSystem() == "systemd" {
		return Systemd, nil
	}
	release := host.OSRelease()
	for family := range strings.FieldsSeq(release["ID"] + " " + release["ID_LIKE"]) {
		if method, known := map[string]Method{
			"alpine": Alpine, "debian": File, "ubuntu": File, "void": File, "sles": SLES, "gentoo": OpenRC,
			"rhel": RedHat, "centos": RedHat, "ol": RedHat, "amzn": RedHat, "altlinux": RedHat,
		}[family]; known {
			return method, nil
		}
	}
	return "", fmt.Errorf("hostname module cannot be used on platform %s (%s)", facts.Uname().System, release["ID"])
}

// place returns the file that has the name, and the variable if it is a file of shell settings.
func (m Method) place() (path, variable string) {
	switch m {
	case SLES:
		return "/etc/HOSTNAME", ""
	case RedHat:
		return "/etc/sysconfig/network", "HOSTNAME"
	case OpenRC:
		return "/etc/conf.d/hostname", "hostname"
	}
	return "/etc/hostname", ""
}

// Names returns the name of the running system, as far as the method manages it, and the stored one.
func (m Method) Names() (current, stored string, err error) {
	path, variable := m.place()
	text, err := files.ReadSettings(path)
	if variable != "" {
		stored = facts.Host{}.Settings(path)[variable]
	} else {
		for line := range strings.Lines(text) {
			if line = strings.TrimSpace(line); stored == "" && !strings.HasPrefix(line, "#") {
				stored = line
			}
		}
	}
	if m == Systemd {
		return facts.Uname().Node, stored, err
	}
	return stored, stored, err
}

// Set names the machine. A program's refusal is a *tool.Error.
func (m Method) Set(ctx context.Context, disk *files.Editor, name string) error {
	current, stored, err := m.Names()
	switch {
	case err != nil:
		return err
	case strings.ContainsAny(name, "\r\n"):
		return errors.New("a host's name cannot have a line break")
	case m == Systemd && len(name) > 64:
		return errors.New("name cannot be longer than 64 characters on systemd servers, try a shorter name")
	case m == Systemd:
		if stored != name {
			_, err = tool.Change(ctx, disk.Env, "hostnamectl", "--pretty", "--static", "set-hostname", "--", name)
		}
		if err == nil && current != name && facts.Uname().Node != name {
			_, err = tool.Change(ctx, disk.Env, "hostnamectl", "--transient", "set-hostname", "--", name)
		}
		return err
	}
	if err = m.store(ctx, disk, name); err == nil && m == Alpine {
		_, err = tool.Change(ctx, disk.Env, "hostname", "-F", "/etc/hostname")
	}
	return err
}

func (m Method) store(ctx context.Context, disk *files.Editor, name string) error {
	path, variable := m.place()
	if variable == "" {
		return disk.WriteSettings(ctx, path, name+"\n")
	}
	text, err := files.ReadSettings(path)
	if err != nil {
		return err
	}
	if m == OpenRC {
		name = `"` + name + `"`
	}
	return disk.WriteSettings(ctx, path, files.WithVariable(text, variable, name))
}
