package setup

import (
	"cmp"
	"maps"
	"runtime"
	"slices"
	"strings"
	"unicode"

	"github.com/slipway-project/slipway/internal/host/facts"
	"github.com/slipway-project/slipway/internal/value"
)

// release identifies an operating system in Ansible's terms.
type release struct {
	name, version, major, minor, codename string
	// file is where the name was confirmed, and variety the kind of file that is.
	file, variety string
}

func distribution(p *probe) {
	r := identify(p)
	p.set("distribution", r.name, "distribution_release", r.codename, "distribution_version", r.version,
		"distribution_major_version", r.major, "os_family", familyOf(r.name))
	setPresent(&p.found, "distribution_minor_version", r.minor, "distribution_file_path", r.file, "distribution_file_variety", r.variety)
	if r.file != "" && r.file != "/etc/arch-release" {
		p.set("distribution_file_parsed", true)
	}
	if search := map[string]string{"RedHat": "Red Hat", "OracleLinux": "Oracle Linux"}[r.name]; search != "" {
		p.set("distribution_file_search_string", search)
	}
}

func familyOf(name string) string {
	for family, members := range map[string]string{
		"RedHat": "RHEL|Fedora|CentOS|Scientific|CloudLinux|OracleLinux|Amazon|Virtuozzo|XenServer|Alibaba|EulerOS|openEuler|" +
			"AlmaLinux|Rocky|TencentOS|EuroLinux|Kylin Linux Advanced Server|MIRACLE",
		"Debian":     "Ubuntu|Raspbian|KDE neon|Linux Mint|SteamOS|Devuan|Kali|Cumulus Linux|Pop!_OS|Parrot|Pardus GNU/Linux|Uos|Deepin|OSMC",
		"Suse":       "SLES|SLED|SLES_SAP|SL-Micro|openSUSE|openSUSE Leap|openSUSE Tumbleweed|ALP-Dolomite",
		"Archlinux":  "Antergos|Manjaro",
		"Gentoo":     "Funtoo",
		"Darwin":     "MacOSX",
		"ClearLinux": "Clear Linux OS",
	} {
		if slices.Contains(strings.Split(members, "|"), name) {
			return family
		}
	}
	return name
}

func inParentheses(s string) string {
	_, rest, _ := strings.Cut(s, "(")
	inside, _, _ := strings.Cut(rest, ")")
	return inside
}

// dottedNumber returns the first word of s that starts with a digit.
func dottedNumber(s string) string {
	for word := range strings.FieldsSeq(s) {
		if unicode.IsDigit(rune(word[0])) {
			return word
		}
	}
	return ""
}

func identify(p *probe) release {
	if runtime.GOOS == "darwin" {
		version, _ := p.Output(p.ctx, "sw_vers", "-productVersion")
		major, _, _ := strings.Cut(version, ".")
		return release{name: "MacOSX", version: strings.TrimSpace(version), major: major, codename: facts.Uname().Release}
	}
	about, older := p.OSRelease(), p.Settings("/etc/lsb-release")
	r := release{name: cmp.Or(about["NAME"], "OtherLinux"), version: cmp.Or(about["VERSION_ID"], older["DISTRIB_RELEASE"]), file: "/etc/os-release", variety: "NA"}
	var stated bool
	if r.codename, stated = about["VERSION_CODENAME"]; !stated {
		r.codename = cmp.Or(about["UBUNTU_CODENAME"], inParentheses(about["VERSION"]), older["DISTRIB_CODENAME"], inParentheses(p.Read("/etc/redhat-release")), "NA")
	}
	for _, recognise := range []func(*probe, map[string]string, *release) bool{redHatLike, independent, suseLike, debianLike} {
		if recognise(p, about, &r) {
			break
		}
	}
	r.version = cmp.Or(r.version, "NA")
	r.major, _, _ = strings.Cut(r.version, ".")
	return r
}

func redHatLike(p *probe, about map[string]string, r *release) bool {
	banner, centos := p.Read("/etc/redhat-release"), p.Read("/etc/centos-release")
	switch {
	case p.Exists("/etc/oracle-release"):
		r.name, r.file, r.variety = "OracleLinux", "/etc/oracle-release", "OracleLinux"
	case strings.Contains(centos, "CentOS Stream"):
		r.name, r.codename, r.file, r.variety = "CentOS", "Stream", "/etc/centos-release", "CentOS"
	case strings.Contains(centos, "TencentOS"):
		r.name, r.file, r.variety = "TencentOS", "/etc/centos-release", "CentOS"
	case banner != "":
		r.name, r.file, r.variety = firstWord(banner), "/etc/redhat-release", "RedHat"
		if strings.Contains(banner, "Red Hat") {
			r.name = "RedHat"
		}
		if about["ID"] == "centos" || r.version == "" {
			parts := strings.Split(dottedNumber(banner), ".")
			r.version = strings.Join(parts[:min(2, len(parts))], ".")
		}
	case about["ID"] == "amzn":
		_, minor, _ := strings.Cut(r.version, ".")
		r.name, r.variety, r.minor = "Amazon", "Amazon", cmp.Or(minor, "NA")
	default:
		return false
	}
	return true
}

func independent(p *probe, about map[string]string, r *release) bool {
	switch {
	case p.Exists("/etc/alpine-release"):
		r.name, r.version, r.file = "Alpine", p.Read("/etc/alpine-release"), "/etc/alpine-release"
	case p.Exists("/etc/arch-release"):
		r.name, r.file = "Archlinux", "/etc/arch-release"
	case strings.Contains(about["NAME"], "Arch Linux"):
		r.name = "Archlinux"
	case about["ID"] == "flatcar":
		r.name = "Flatcar"
	case about["ID"] == "coreos" && p.Exists("/etc/coreos/update.conf"):
		r.name, r.file = "Coreos", "/etc/coreos/update.conf"
		r.codename = cmp.Or(p.Settings(r.file)["GROUP"], r.codename)
	case about["ID"] == "clear-linux-os":
		r.codename, r.file, r.variety = about["ID"], "/usr/lib/os-release", "ClearLinux"
		return true
	case about["ID"] == "openwrt":
		r.name, r.file = "OpenWrt", "/etc/openwrt_release"
	case about["ID"] == "altlinux":
		r.name, r.file = "Altlinux", "/etc/altlinux-release"
	default:
		return false
	}
	r.variety = r.name
	return true
}

func suseLike(p *probe, about map[string]string, r *release) bool {
	if !strings.Contains(about["ID"]+about["ID_LIKE"]+about["CPE_NAME"], "suse") {
		return false
	}
	_, servicePack, _ := strings.Cut(r.version, ".")
	if r.variety = "SUSE"; strings.HasPrefix(about["ID"], "opensuse") {
		r.codename = servicePack
	} else if strings.Contains(about["PRETTY_NAME"], "Enterprise") {
		r.codename = cmp.Or(servicePack, "0")
	}
	if p.LinkName("/etc/products.d/baseproduct") == "SLES_SAP.prod" {
		r.name = "SLES_SAP"
	}
	return true
}

// debianLike goes by mentions, so a derivative that names its parent counts as the parent.
func debianLike(p *probe, about map[string]string, r *release) bool {
	text := p.Read("/etc/os-release")
	for _, kind := range [][2]string{
		{"Debian", "Debian"}, {"Raspbian", "Debian"}, {"Ubuntu", "Ubuntu"}, {"SteamOS", "SteamOS"}, {"Kali", "Kali"}, {"Parrot", "Parrot"},
		{"Devuan", "Devuan"}, {"Cumulus", "Cumulus Linux"}, {"Mint", "Linux Mint"}, {"UOS", "Uos"}, {"Deepin", "Deepin"},
	} {
		if !strings.Contains(text, kind[0]) {
			continue
		}
		if r.name, r.variety = kind[1], "Debian"; r.name == "Debian" {
			point := p.Read("/etc/debian_version")
			if _, r.minor, _ = strings.Cut(dottedNumber(point), "."); about["ID"] == "debian" && (r.minor != "" || r.version == "") {
				r.version = point
			}
			r.codename = cmp.Or(inParentheses(about["PRETTY_NAME"]), r.codename)
		}
		switch r.name {
		case "Devuan":
			r.codename = cmp.Or(devuanRelease(about["PRETTY_NAME"]), r.codename)
		case "Cumulus Linux":
			r.codename = cmp.Or(about["VERSION"], r.codename)
		}
		return true
	}
	return false
}

// devuanRelease reads "Devuan GNU/Linux 5 (daedalus)", or "Devuan GNU/Linux excalibur/ceres" before a release.
func devuanRelease(prettyName string) string {
	return strings.Trim(prettyName[strings.LastIndexByte(prettyName, ' ')+1:], "()")
}

func lsb(p *probe) {
	file, about := p.Settings("/etc/lsb-release"), p.OSRelease()
	id, description, version, codename := file["DISTRIB_ID"], file["DISTRIB_DESCRIPTION"], file["DISTRIB_RELEASE"], file["DISTRIB_CODENAME"]
	switch {
	case id != "" || !p.HasTool("lsb_release"):
	case about["ID"] == "debian" && facts.Number(about["VERSION_ID"]) >= 11: // where the program only repeats os-release
		id, description, version, codename = "Debian", about["PRETTY_NAME"], about["VERSION_ID"], about["VERSION_CODENAME"]
	default:
		report, _ := p.Output(p.ctx, "lsb_release", "-a")
		said := maps.Collect(facts.Pairs(report, ":"))
		id, description, version, codename = said["Distributor ID"], strings.Trim(said["Description"], `"`), said["Release"], said["Codename"]
	}
	major, _, _ := strings.Cut(version, ".")
	found := &value.Dict{}
	setPresent(found, "id", id, "description", description, "release", version, "codename", codename, "major_release", major)
	p.set("lsb", found)
}

func packageManager(p *probe) {
	name := "unknown"
	switch family := familyOf(identify(p).name); {
	case family == "Debian":
		name = "apt"
	case family == "Altlinux":
		name = "apt_rpm"
	case family == "RedHat" && p.Exists("/run/ostree-booted"):
		name = "atomic_container"
	case family == "RedHat" && cmp.Or(p.LinkName("/usr/bin/dnf"), p.LinkName("/usr/bin/microdnf")) == "dnf5":
		name = "dnf5"
	case family == "RedHat" && (p.Exists("/usr/bin/dnf") || p.Exists("/usr/bin/microdnf")):
		name = "dnf"
	case family == "RedHat" && p.Exists("/usr/bin/yum"):
		name = "yum"
	default:
		for _, manager := range [][2]string{
			{"swupd", "/usr/bin/swupd"}, {"xbps", "/usr/bin/xbps-install"}, {"portage", "/usr/bin/emerge"}, {"apk", "/sbin/apk"},
			{"homebrew", "/opt/homebrew/bin/brew"}, {"homebrew", "/usr/local/bin/brew"}, {"macports", "/opt/local/bin/port"},
			{"opkg", "/bin/opkg"}, {"pacman", "/usr/bin/pacman"}, {"zypper", "/usr/bin/zypper"}, {"apt", "/usr/bin/apt-get"},
			{"dnf5", "/usr/bin/dnf5"}, {"dnf", "/usr/bin/dnf-3"}, {"dnf", "/usr/bin/yum"}, {"atomic_container", "/usr/bin/rpm-ostree"},
		} {
			if name == "unknown" && p.Exists(manager[1]) {
				name = manager[0]
			}
		}
	}
	p.set("pkg_mgr", name)
}
