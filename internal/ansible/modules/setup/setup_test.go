package setup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/slipway-project/slipway/internal/host/facts"
	"github.com/slipway-project/slipway/internal/value"
)

// probeOf describes a tree of alternating paths and contents.
func probeOf(t *testing.T, tree ...string) *probe {
	t.Helper()
	root := t.TempDir()
	for i := 0; i < len(tree); i += 2 {
		if err := errors.Join(os.MkdirAll(filepath.Dir(root+tree[i]), 0o755), os.WriteFile(root+tree[i], []byte(tree[i+1]), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	return &probe{Host: facts.Host{Root: root}, ctx: t.Context(), request: t.Context()}
}

func (p *probe) show(names string) string {
	var shown []string
	for name := range strings.FieldsSeq(names) {
		shown = append(shown, value.Str(p.found.Get(name)))
	}
	return strings.Join(shown, "|")
}

func TestDistributions(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("these are Linux's files")
	}
	for want, tree := range map[string][]string{
		"Debian|12.11|12|bookworm|Debian|apt":      {"ID=debian\nPRETTY_NAME=\"Debian GNU/Linux 12 (bookworm)\"\nVERSION_ID=\"12\"", "/etc/debian_version", "12.11\n"},
		"Ubuntu|24.04|24|noble|Debian|apt":         {"NAME=\"Ubuntu\"\r\nID=ubuntu\r\nID_LIKE=debian\r\nVERSION_ID=\"24.04\"\r\nVERSION_CODENAME=noble\r\n"},
		"RedHat|9.4|9|Plow|RedHat|dnf":             {"ID=rhel\nVERSION=\"9.4 (Plow)\"\nVERSION_ID=9.4", "/etc/redhat-release", "Red Hat Enterprise Linux release 9.4 (Plow)", "/usr/bin/dnf", ""},
		"CentOS|7.9|7|Core|RedHat|yum":             {"ID=centos\nVERSION=\"7 (Core)\"\nVERSION_ID=7", "/etc/redhat-release", "CentOS Linux release 7.9.2009 (Core)", "/usr/bin/yum", ""},
		"Amazon|2023|2023|NA|RedHat|dnf":           {"ID=amzn\nVERSION=2023\nVERSION_ID=2023", "/usr/bin/dnf", ""},
		"SLES|15.5|15|5|Suse|zypper":               {"NAME=SLES\nID=sles\nID_LIKE=suse\nPRETTY_NAME=\"SUSE Linux Enterprise Server\"\nVERSION_ID=15.5", "/usr/bin/zypper", ""},
		"Alpine|3.20.1|3|NA|Alpine|apk":            {"ID=alpine\nVERSION_ID=3.20.1", "/etc/alpine-release", "3.20.1\n", "/sbin/apk", ""},
		"Archlinux|NA|NA|NA|Archlinux|pacman":      {"NAME=\"Arch Linux\"\nID=arch", "/usr/bin/pacman", ""},
		"Flatcar|3815.2.0|3815|NA|Flatcar|unknown": {"ID=flatcar\nVERSION=3815.2.0\nVERSION_ID=3815.2.0"},

		"Devuan|5|5|daedalus|Debian|apt":        {"ID=devuan\nPRETTY_NAME=\"Devuan GNU/Linux 5 (daedalus)\"\nVERSION_ID=5"},
		"Devuan|6|6|excalibur/ceres|Debian|apt": {"PRETTY_NAME=\"Devuan GNU/Linux excalibur/ceres\"\nVERSION_ID=6"},

		"Cumulus Linux|5.9.1|5|Cumulus Linux 5.9.1|Debian|apt":         {"VERSION=\"Cumulus Linux 5.9.1\"\nVERSION_ID=5.9.1"},
		"Clear Linux OS|28120|28120|clear-linux-os|ClearLinux|unknown": {"NAME=\"Clear Linux OS\"\nID=clear-linux-os\nVERSION_ID=28120"},
		"Coreos|1911.5.0|1911|stable|Coreos|unknown": {"ID=coreos\nVERSION_ID=1911.5.0",
			"/etc/coreos/update.conf", "GROUP=stable"},
	} {
		p := probeOf(t, append([]string{"/etc/os-release"}, tree...)...)
		distribution(p)
		packageManager(p)
		if got := p.show("distribution distribution_version distribution_major_version distribution_release os_family pkg_mgr"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestProcessorsAndVirtualization(t *testing.T) {
	const thread = "processor : 0\nphysical id : %d\nsiblings : 4\ncpu cores : 2\n\n"
	for want, tree := range map[string][]string{
		"2|2|2|8|kvm|guest":    {"/proc/cpuinfo", fmt.Sprintf(thread+thread, 0, 1), "/sys/devices/virtual/dmi/id/sys_vendor", "Amazon EC2\n", "/dev/kvm", ""},
		"3|1|1|3|docker|guest": {"/proc/cpuinfo", "processor : 0\nprocessor : 1\nprocessor : 2\n", "/.dockerenv", ""},
	} {
		p := probeOf(t, tree...)
		hardware(p)
		virtualization(p)
		if got := p.show("processor_count processor_cores processor_threads_per_core processor_vcpus virtualization_type virtualization_role"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestSubsets(t *testing.T) {
	for subsets, want := range map[string]string{
		"!all !min":              "",
		"!all !min default_ipv4": "platform distribution network",
		"user !user !min":        "user",
		"!min !hardware":         "",
	} {
		chosen, err := choose(strings.Fields(subsets))
		var names []string
		for _, c := range chosen {
			names = append(names, c.name)
		}
		if got := strings.Join(names, " "); got != want || err != nil {
			t.Errorf("%s: got %s, %v", subsets, got, err)
		}
	}
	if _, err := choose([]string{"weather"}); err == nil {
		t.Error("a bad subset was accepted")
	}
}

func TestLocalFacts(t *testing.T) {
	p := probeOf(t, "/a.fact", "\ufeff[DEFAULT]\r\nBase = /srv\r\n[app]\r\n; note\r\ndir: %(base)s/100%%\r\n  more\r\n", "/b.fact", `{"n": 1}`, "/c.fact", "junk", "/d.fact", "[s]\nv = 5% off")
	p.factPath, p.Root = p.Root, ""
	localFacts(p)
	const want = `{'a': {'app': {'dir': '/srv/100%\nmore', 'base': '/srv'}}, 'b': {'n': 1}, 'c': 'error loading facts as JSON or ini`
	if got := p.show("local"); !strings.HasPrefix(got, want) || len(p.warnings) != 2 {
		t.Errorf("got %s and %q", got, p.warnings)
	}
}

func TestWeekNumbersStartAtTheFirstMonday(t *testing.T) {
	for day, want := range map[int]string{4: "00", 5: "01", 359: "51"} {
		if got := dateTime(time.Date(2026, 1, day, 0, 0, 0, 0, time.UTC)).Get("weeknumber"); got != want {
			t.Errorf("day %d: got %s, want %s", day, got, want)
		}
	}
}

func TestInterfacesComeInTheOrderOfTheirFolder(t *testing.T) {
	p := probeOf(t, "/lo", "", "/eth0", "", "/br0", "", "/eth1", "")
	listing, _ := p.Output(t.Context(), "ls", "-f", p.Root)
	want := slices.DeleteFunc(strings.Fields(listing), func(name string) bool { return name[0] == '.' })
	var links []facts.Interface
	for _, name := range slices.Backward(want) {
		links = append(links, facts.Interface{Name: name})
	}
	sortAsListed(links, p.Root)
	if len(want) != 4 || !slices.EqualFunc(links, want, func(link facts.Interface, name string) bool { return link.Name == name }) {
		t.Errorf("got %v, want %v", links, want)
	}
}
