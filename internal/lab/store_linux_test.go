package lab

import (
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/remote"
)

func TestRecordsThatCannotBeTrusted(t *testing.T) {
	const sound = `"format": 1, "id": "0123abcd", "subnet": "10.213.0.0/24"`
	for record, want := range map[string]string{
		`{"format": 2, "hosts": "otherwise"}`: "use the newer Slipway",
		`{"format": 1`:                        "is damaged",
		`{}`:                                  "is damaged",
		`{` + sound + `, "cgroup": [{"dir": "/sys/fs/cgroup/cpu"}]}`: "is not its control group",
	} {
		store := Store{Dir: t.TempDir()}
		dir := filepath.Join(store.Dir, "labs", "x")
		if err := os.MkdirAll(dir, 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, recordFile), []byte(record), 0o644); err != nil {
			t.Fatal(err)
		}
		if _, err := store.Open("x"); err == nil || !strings.Contains(diag.Render(err), want) {
			t.Errorf("%s: got %v, want %q", record, err, want)
		}
	}
}

func TestBadRequestsAreRefusedBeforeAnythingIsMade(t *testing.T) {
	store := Store{Dir: filepath.Join(t.TempDir(), "store")}
	for want, c := range map[string]struct {
		name     string
		settings Settings
		hosts    []Host
	}{
		"cannot be a lab's name":  {name: "../x"},
		"cannot be a host's name": {name: "x", hosts: []Host{{Name: "a b"}}},
		"named twice":             {name: "x", hosts: []Host{{Name: "a"}, {Name: "a"}}},
		"Debian package":          {name: "x", settings: Settings{Packages: []string{"-o=x"}}},
		"no such file":            {name: "x", settings: Settings{Shares: []Share{{Source: "/nonexistent"}}}},
		"not a folder":            {name: "x", settings: Settings{Shares: []Share{{Source: os.DevNull}}}},
		"/etc:/srv/shared":        {name: "x", settings: Settings{Shares: []Share{{Source: "/etc"}}}},
	} {
		if _, err := store.Up(t.Context(), c.name, c.settings, c.hosts); err == nil || !strings.Contains(diag.Render(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := os.Stat(store.Dir); err == nil {
		t.Error("the store was made")
	}
}

func TestStandIns(t *testing.T) {
	l := &Lab{Settings: Settings{Subnet: netip.MustParsePrefix("10.213.0.0/24")}, Hosts: []Host{
		{Name: "web_1.example.invalid", Number: 1, StandsFor: "198.51.100.1"},
		{Name: "198.51.100.2", Number: 2, StandsFor: "198.51.100.2"},
		{Name: "vm1", Number: 3, StandsFor: "127.0.0.1"},
		{Name: "vm2", Number: 4, StandsFor: "127.0.0.1"},
	}}
	for original, want := range map[remote.Target]int{
		{Name: "vm2", Address: "198.51.100.1"}:   4,
		{Name: "198.51.100.1"}:                   1,
		{Name: "added", Address: "198.51.100.2"}: 2,
		{Name: "added", Address: "10.213.0.13"}:  3,
		{Name: "added", Address: "127.0.0.1"}:    0,
		{Name: "198.51.100.3"}:                   0,
		{}:                                       0,
	} {
		if host, err := l.standIn(original); host.Number != want || (err != nil) != (want == 0) {
			t.Errorf("%s at %s: got host %d, %v; want %d", original.Name, original.Address, host.Number, err, want)
		}
	}
	const want = "10.213.0.11 web-1.example.invalid web-1\n10.213.0.12 host-198-51-100-2\n10.213.0.13 vm1\n10.213.0.14 vm2\n"
	if got := l.hostsFile(); !strings.HasSuffix(got, want) {
		t.Errorf("got\n%s", got)
	}
	if l.borrowed(l.Hosts[0]).String() != "198.51.100.1" || l.borrowed(l.Hosts[2]).IsValid() {
		t.Error("only an address that is not loopback is borrowed")
	}
}
