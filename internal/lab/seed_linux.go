package lab

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"strings"

	"github.com/slipway-project/slipway/internal/lab/boot"
	"github.com/slipway-project/slipway/internal/lab/image"
)

const (
	// repositoryDir is where hosts see the lab's packages.
	repositoryDir = "/var/lib/slipway/packages"
	userID        = 1000
)

// allShares adds the packages, and the kernel's modules so that modprobe finds those that are loaded.
func (l *Lab) allShares() []Share {
	var shares []Share
	if l.Repository != "" {
		shares = append(shares, Share{Source: l.Repository, Target: repositoryDir})
	}
	if modules, err := filepath.EvalSymlinks("/lib/modules"); err == nil {
		shares = append(shares, Share{Source: modules, Target: "/lib/modules"})
	}
	return append(shares, l.Shares...)
}

// seed lists what makes a clean disk this host's.
func (l *Lab) seed(h Host) ([]boot.File, error) {
	_, login, loginErr := keyPair(l.KeyFile(), usualKind)
	hostKeys, err := l.hostKeys(h)
	if err = errors.Join(err, loginErr); err != nil {
		return nil, err
	}
	var machineID [16]byte
	rand.Read(machineID[:])
	files := []boot.File{
		{Path: "/etc/hostname", Content: h.hostname() + "\n", Mode: 0o644},
		{Path: "/etc/hosts", Content: l.hostsFile(), Mode: 0o644},
		{Path: "/etc/machine-id", Content: fmt.Sprintf("%x\n", machineID), Mode: 0o444},
		// Either place alone can be lost to a playbook that manages keys, or sshd's configuration.
		{Path: "/etc/ssh/lab_keys", Content: login, Mode: 0o644},
		{Path: "/root/.ssh/authorized_keys", Content: login, Mode: 0o600},
		{Path: "/home/" + User + "/.ssh/authorized_keys", Content: login, Mode: 0o600, Owner: userID},
	}
	files = append(files, hostKeys...)
	var sources string
	if l.Repository != "" {
		sources = "deb [trusted=yes] file:" + repositoryDir + " ./\n"
		// This is all that "apt-get update" would do, so installing works without it.
		index := repositoryDir + "/./Packages"
		files = append(files, boot.File{Path: "/var/lib/apt/lists/" + strings.ReplaceAll(index, "/", "_"), Content: index, Mode: fs.ModeSymlink})
	}
	if l.Online {
		sources += image.Source(l.suite()) + "\n"
		files = append(files, boot.File{Path: "/etc/resolv.conf", Content: nameServers(), Mode: 0o644})
	}
	return append(files, boot.File{Path: "/etc/apt/sources.list", Content: sources, Mode: 0o644}), nil
}

// hostsFile also points the real machines' names at their stand-ins.
func (l *Lab) hostsFile() string {
	text := "127.0.0.1 localhost\n::1 localhost ip6-localhost ip6-loopback\n"
	for _, host := range l.Hosts {
		names := host.hostname()
		if short, _, isLong := strings.Cut(names, "."); isLong {
			names += " " + short
		}
		if alias := host.StandsFor; alias != host.Name && alias != "localhost" && alias == (Host{Name: alias}).hostname() {
			names += " " + alias
		}
		text += fmt.Sprintln(l.Address(host), names)
	}
	return text
}

// nameServers returns the machine's, but for those on its loopback, which a host cannot reach.
func nameServers() string {
	for _, path := range []string{"/etc/resolv.conf", "/run/systemd/resolve/resolv.conf"} {
		content, _ := os.ReadFile(path)
		var servers string
		for line := range strings.Lines(string(content)) {
			if fields := strings.Fields(line); len(fields) >= 2 && fields[0] == "nameserver" {
				if address, err := netip.ParseAddr(fields[1]); err == nil && address.Is4() && !address.IsLoopback() {
					servers += "nameserver " + fields[1] + "\n"
				}
			}
		}
		if servers != "" {
			return servers
		}
	}
	return ""
}
