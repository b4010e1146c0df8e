package setup

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/host/account"
	"github.com/slipway-project/slipway/internal/host/facts"
	"github.com/slipway-project/slipway/internal/pylib/pyre"
	"github.com/slipway-project/slipway/internal/value"
)

func platform(p *probe) {
	kernel, bits := facts.Uname(), p.UserspaceBits()
	fqdn := p.FQDN(p.ctx, kernel.Node)
	hostname, _, _ := strings.Cut(kernel.Node, ".")
	_, domain, _ := strings.Cut(fqdn, ".")
	p.set("system", kernel.System, "kernel", kernel.Release, "kernel_version", kernel.Version, "machine", kernel.Machine,
		"fqdn", fqdn, "hostname", hostname, "nodename", kernel.Node, "domain", domain,
		"userspace_bits", strconv.Itoa(bits), "architecture", kernel.Machine)
	if pyre.Glob("i[3-6]86", kernel.Machine) {
		p.set("architecture", "i386", "userspace_architecture", "i386")
	} else if kernel.Machine == "x86_64" {
		p.set("userspace_architecture", map[int]string{32: "i386", 64: "x86_64"}[bits])
	}
	setPresent(&p.found, "machine_id", firstWord(cmp.Or(p.Read("/var/lib/dbus/machine-id"), p.Read("/etc/machine-id"))))
}

// python describes the interpreter that Ansible would have used, if the host has one.
func python(p *probe) {
	for _, name := range []string{"/usr/bin/python3", "/usr/libexec/platform-python", "python3"} {
		path, err := p.Env.LookPath(name)
		if err != nil || !p.Exists(path) {
			continue
		}
		ran, _ := p.Env.Run(p.ctx, path, "-V")
		version := dottedNumber(ran.Stdout)
		var major, minor, micro int
		if n, _ := fmt.Sscanf(version, "%d.%d.%d", &major, &minor, &micro); n < 3 {
			continue
		}
		p.set("python_version", version, "python", value.DictOf(
			"version", value.DictOf("major", major, "minor", minor, "micro", micro, "releaselevel", "final", "serial", 0),
			"version_info", []value.Value{int64(major), int64(minor), int64(micro), "final", int64(0)},
			"executable", path, "has_sslcontext", true, "type", "cpython",
		))
		return
	}
}

func selinux(p *probe) {
	status := value.DictOf("status", "disabled")
	if enforcing := p.Read("/sys/fs/selinux/enforce"); enforcing != "" && p.Exists("/etc/selinux/config") {
		config := p.Settings("/etc/selinux/config")
		status = value.DictOf("status", "enabled", "policyvers", facts.Number(p.Read("/sys/fs/selinux/policyvers")),
			"config_mode", cmp.Or(strings.ToLower(config["SELINUX"]), "unknown"),
			"mode", map[bool]string{true: "enforcing", false: "permissive"}[enforcing == "1"], "type", cmp.Or(config["SELINUXTYPE"], "targeted"))
	}
	p.set("selinux_python_present", true, "selinux", status)
}

func apparmor(p *probe) {
	p.set("apparmor", value.DictOf("status", map[bool]string{true: "enabled", false: "disabled"}[p.Exists("/sys/kernel/security/apparmor")]))
}

func capabilities(p *probe) {
	report, ok := p.Output(p.ctx, "capsh", "--print")
	if !ok {
		p.set("system_capabilities_enforced", "N/A", "system_capabilities", "N/A")
		return
	}
	current := maps.Collect(facts.Pairs(report, ":"))["Current"]
	if current == "=ep" {
		p.set("system_capabilities_enforced", "False", "system_capabilities", value.NewList())
		return
	}
	_, held, _ := strings.Cut(current, "=")
	held, _, _ = strings.Cut(held, "=")
	p.set("system_capabilities_enforced", "True", "system_capabilities", strings.Split(strings.TrimSpace(held), ","))
}

func serviceManager(p *probe) {
	name := p.InitSystem()
	renamed := map[string]string{"procd": "openwrt_init", "runit-init": "runit", "svscan": "svc", "openrc-init": "openrc"}[name]
	p.set("service_mgr", cmp.Or(renamed, name, "service"))
}

func systemd(p *probe) {
	if !p.Exists("/run/systemd/system") {
		return
	}
	if report, ok := p.Output(p.ctx, "systemctl", "--version"); ok {
		_, features, _ := strings.Cut(report, "\n")
		features, _, _ = strings.Cut(features, "\n")
		p.set("systemd", value.DictOf("features", features, "version", facts.Number(dottedNumber(report))))
	}
}

// kernelArguments gives the last value of a repeated argument in cmdline, and all in proc_cmdline.
func kernelArguments(p *probe) {
	last, every := &value.Dict{}, &value.Dict{}
	for word := range strings.FieldsSeq(p.Read("/proc/cmdline")) {
		name, text, hasValue := strings.Cut(word, "=")
		var given value.Value = true
		if hasValue {
			given = text
		}
		last.Set(name, given)
		if list, isList := every.Get(name).(*value.List); isList && hasValue {
			list.Append(given)
		} else if every.Has(name) && hasValue {
			every.Set(name, value.NewList(every.Get(name), given))
		} else {
			every.Set(name, given)
		}
	}
	if last.Len() > 0 {
		p.set("cmdline", last, "proc_cmdline", every)
	}
}

func dateTime(now time.Time) *value.Dict {
	epoch, daysSinceMonday := strconv.FormatInt(now.Unix(), 10), (int(now.Weekday())+6)%7
	summerZone := now.Format("MST")
	for _, month := range []time.Month{time.January, time.July} {
		if day := time.Date(now.Year(), month, 1, 0, 0, 0, 0, now.Location()); day.IsDST() {
			summerZone = day.Format("MST")
		}
	}
	return value.DictOf(
		"year", now.Format("2006"), "month", now.Format("01"), "weekday", now.Format("Monday"),
		"weekday_number", strconv.Itoa(int(now.Weekday())), "weeknumber", fmt.Sprintf("%02d", (now.YearDay()+6-daysSinceMonday)/7),
		"day", now.Format("02"), "hour", now.Format("15"), "minute", now.Format("04"), "second", now.Format("05"),
		"epoch", epoch, "epoch_int", epoch, "date", now.Format(time.DateOnly), "time", now.Format(time.TimeOnly),
		"iso8601_micro", now.UTC().Format("2006-01-02T15:04:05.000000Z"), "iso8601", now.UTC().Format("2006-01-02T15:04:05Z"),
		"iso8601_basic", strings.Replace(now.Format("20060102T150405.000000"), ".", "", 1), "iso8601_basic_short", now.Format("20060102T150405"),
		"tz", now.Format("MST"), "tz_dst", summerZone, "tz_offset", now.Format("-0700"),
	)
}

func environment(p *probe) {
	variables := &value.Dict{}
	for _, pair := range p.Env.All() {
		name, text, _ := strings.Cut(pair, "=")
		variables.Set(name, text)
	}
	p.set("env", variables)
}

func loadAverage(p *probe) {
	var one, five, fifteen float64
	if _, err := fmt.Sscan(p.Read("/proc/loadavg"), &one, &five, &fifteen); err == nil {
		p.set("loadavg", value.DictOf("1m", one, "5m", five, "15m", fifteen))
	}
}

func hostKeys(p *probe) {
	for _, algorithm := range []string{"dsa", "rsa", "ecdsa", "ed25519"} {
		file, fact := "/ssh_host_"+algorithm+"_key.pub", "ssh_host_key_"+algorithm+"_public"
		if fields := strings.Fields(cmp.Or(p.Read("/etc/ssh"+file), p.Read("/etc/openssh"+file), p.Read("/etc"+file))); len(fields) > 1 {
			p.set(fact, fields[1], fact+"_keytype", fields[0])
		}
	}
}

func user(p *probe) {
	var accounts account.Directory
	name := cmp.Or(p.Env.Get("LOGNAME"), p.Env.Get("USER"), p.Env.Get("LNAME"), p.Env.Get("USERNAME"))
	me, found := accounts.UserByName(name)
	if !found {
		me, found = accounts.UserByID(os.Getuid())
	}
	if found {
		p.set("user_id", cmp.Or(name, me.Name), "user_uid", me.UID, "user_gid", me.GID, "user_gecos", me.Gecos, "user_dir", me.Home, "user_shell", me.Shell)
	}
	p.set("real_user_id", os.Getuid(), "effective_user_id", os.Geteuid(), "real_group_id", os.Getgid(), "effective_group_id", os.Getegid())
}

func virtualization(p *probe) {
	technology, role := "NA", "NA"
	byRole := map[string][]string{}
	for i, sign := range p.Virtualization() {
		as := map[bool]string{true: "host", false: "guest"}[sign.IsHost]
		if i == 0 {
			technology, role = sign.Technology, as
		}
		byRole[as] = append(byRole[as], sign.Technology)
	}
	distinct := func(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
	p.set("virtualization_type", technology, "virtualization_role", role,
		"virtualization_tech_guest", distinct(byRole["guest"]), "virtualization_tech_host", distinct(byRole["host"]))
}
