package undo

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/mounts"
	"github.com/slipway-project/slipway/internal/host/packages"
	"github.com/slipway-project/slipway/internal/host/sysctl"
)

// keepForProgram keeps what one of the system's tools is about to change, or notes that this cannot be undone.
func (k *keeper) keepForProgram(argv []string) {
	program, arguments := filepath.Base(argv[0]), argv[1:]
	last := argv[len(argv)-1]
	switch program {
	case "apt-get", "aptitude", "dpkg", "dnf", "dnf5", "yum", "rpm", "zypper", "pacman", "apk":
		k.watchPackages(arguments)
	case "useradd", "usermod", "userdel":
		k.watchAccounts()
		k.keepHome(program, arguments)
	case "groupadd", "groupmod", "groupdel", "gpasswd", "chage", "chpasswd", "passwd":
		k.watchAccounts()
	case "systemctl":
		k.keepUnit(arguments)
	case "service", "rc-service":
		k.keepService(arguments[0], arguments[min(1, len(arguments)-1)])
	case "crontab":
		k.keepCrontab(arguments)
	case "mount", "umount":
		k.keepMount(absolute(k.env.Resolve(last), true))
	case "timedatectl":
		if slices.Contains(arguments, "set-timezone") {
			k.keepRemoved("/etc/localtime") // the link, and not the zone that it leads to
			k.keepRemoved("/etc/timezone")
		} else {
			k.noteIrreversible("it ran " + program)
		}
	case "sysctl":
		k.keepSettings(arguments)
	case "modprobe":
		k.keepState(Module, arguments[slices.IndexFunc(arguments, func(word string) bool { return word != "-r" })])
	case "mv", "apt-mark", "pkg.install", "pkg.remove": // what these do is announced apart, or is bookkeeping
	default:
		if strings.HasPrefix(argv[0], "/etc/init.d/") && len(arguments) > 0 {
			k.keepService(program, arguments[0])
		} else if program != "git" || !k.hasTree() {
			k.noteIrreversible("it ran " + program)
		}
	}
}

// hasTree reports whether the request follows a whole folder, or makes one.
func (k *keeper) hasTree() bool { return len(k.afterwards) > 0 }

// watchPackages afterwards writes down the packages that have changed.
func (k *keeper) watchPackages(arguments []string) {
	switch has := func(word string) bool { return slices.Contains(arguments, word) }; {
	case has("update") && len(arguments) <= 2, has("clean"), has("autoclean"), has("makecache"), has("refresh"):
		return
	case has("--set-selections"), has("--import"):
		k.noteIrreversible("it changed the package manager's own settings")
		return
	case has("--purge"):
		k.noteIrreversible("it purged packages' configuration and data")
	}
	if !k.isFirst("packages", "") {
		return
	}
	manager := packages.Detect(packages.Host{Env: k.env})
	old, err := packages.Versions(k.ctx, manager)
	k.afterwards = append(k.afterwards, func() {
		now, errNow := packages.Versions(k.ctx, manager)
		if err != nil || errNow != nil {
			k.noteIrreversible("it changed packages that could not be listed")
			return
		}
		all := maps.Clone(old)
		maps.Copy(all, now)
		for _, name := range slices.Sorted(maps.Keys(all)) {
			if old[name] != now[name] {
				k.record(&entry{kind: Package, name: name, before: old[name], after: now[name]})
			}
		}
	})
}

func (k *keeper) keepUnit(arguments []string) {
	words := slices.DeleteFunc(slices.Clone(arguments), func(word string) bool { return strings.HasPrefix(word, "-") })
	switch {
	case slices.Contains(arguments, "--user") || slices.Contains(arguments, "--global") || len(words) == 0:
		k.noteIrreversible("it changed a user's own service")
	case strings.HasPrefix(words[0], "daemon-"):
		k.noteRestart(unitFiles)
	default:
		k.keepService(words[len(words)-1], words[0])
	}
}

// unitFiles stands for systemd itself among the services that have been restarted.
const unitFiles = "systemd's unit files"

func (k *keeper) noteRestart(name string) {
	if k.isFirst(Restarted, name) {
		k.write((&entry{kind: Restarted, name: name}).beforeFrame())
	}
}

func (k *keeper) keepService(name, verb string) {
	name = strings.TrimSuffix(name, ".service")
	// The state after is known without asking again. If the change has failed, an undo finds nothing to do.
	expect := func(kind Kind, isOn bool) {
		if k.isFirst(kind, name) {
			k.record(&entry{kind: kind, name: name, before: stateOf(k.ctx, kind, name), after: onOrOff(isOn)})
		}
	}
	switch verb {
	case "start", "stop":
		expect(Running, verb == "start")
	case "enable", "disable":
		expect(Enabled, verb == "enable")
	case "mask", "unmask":
		expect(Masked, verb == "mask")
	case "restart", "reload", "force-reload":
		expect(Running, true)
		k.noteRestart(name)
	default:
		k.noteIrreversible("it told " + name + " to " + verb)
	}
}

func (k *keeper) keepCrontab(arguments []string) {
	user := ""
	if len(arguments) > 2 {
		user = arguments[1]
	}
	if k.isFirst(Crontab, user) {
		table, _ := crontabOf(user).Read(k.ctx) // the change then fails too
		k.keep(&entry{kind: Crontab, name: user, before: textState(table), contents: []byte(table)})
	}
}

func (k *keeper) keepMount(path string) {
	if k.isFirst(Mount, path) {
		mounted, _ := mounts.Mounter{}.At(path)
		k.keep(&entry{kind: Mount, name: path, before: stateOf(k.ctx, Mount, path), detail: mounted.Bind})
	}
}

func (k *keeper) keepSettings(arguments []string) {
	assignments := arguments[len(arguments)-1]
	if slices.Contains(arguments, "-p") {
		assignments, _ = files.ReadSettings(k.env.Resolve(assignments)) // the change then fails too
	}
	for _, line := range sysctl.Parse(assignments) {
		if name, _, isAssignment := strings.Cut(strings.TrimLeft(line, " \t-"), "="); isAssignment && !strings.ContainsAny(name, "#;") {
			k.keepState(Sysctl, strings.TrimSpace(name))
		}
	}
}
