package packages

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestVersionOrder(t *testing.T) {
	for _, c := range []struct {
		compare   func(a, b string) int
		ascending string
	}{
		{CompareDebian, "1~~ 1~a 1 1-0a 1-1 1a 1+b 1.0 1.2 1.10 99999999999999999999999 1:0"},
		{CompareRPM, "1~a-1 1-1 1-2.el9 1^git-1 1a-1 1.0-1 1.2-1 1.10-1 1:0-1"},
	} {
		versions := strings.Fields(c.ascending)
		for i, a := range versions {
			for j, b := range versions {
				if got := c.compare(a, b); got != min(max(i-j, -1), 1) {
					t.Errorf("%s against %s is %d", a, b, got)
				}
			}
		}
	}
}

func TestDebianOrderAgainstDpkg(t *testing.T) {
	if _, err := exec.LookPath("dpkg"); err != nil {
		t.Skip(err)
	}
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	version := func() string {
		return pick("", "", "0:", "1:") + "1" + pick("", ".", "~", "+", "a") + pick("", "0", "01", "9", "10", "Z", "~") + pick("", "-0", "-1", "-1~b", "-a-1")
	}
	for range 100 {
		a, b := version(), version()
		relation := []string{"lt", "eq", "gt"}[CompareDebian(a, b)+1]
		if err := exec.Command("dpkg", "--compare-versions", a, relation, b).Run(); err != nil {
			t.Errorf("dpkg denies %s %s %s", a, relation, b)
		}
	}
}

func TestFingerprintsAgainstGPG(t *testing.T) {
	keyrings, _ := filepath.Glob("/etc/apt/trusted.gpg.d/*")
	if _, err := exec.LookPath("gpg"); err != nil || keyrings == nil {
		t.Skip("needs gpg, and apt's keys")
	}
	for _, path := range keyrings {
		listing, err := exec.Command("gpg", "--homedir", t.TempDir(), "--no-autostart", "--with-colons", "--show-keys", path).Output()
		data, _ := os.ReadFile(path)
		var want []string
		for _, line := range lines(string(listing)) {
			want = append(want, when(strings.HasPrefix(line, "fpr:"), strings.Trim(line[3:], ":"))...)
		}
		if got, _ := Fingerprints(string(data)); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v (%v)", path, got, want, err)
		}
		if _, err := Fingerprints(string(data[:100])); err == nil {
			t.Errorf("%s: a key that is cut short passes", path)
		}
	}
}

func TestRepoFileAsPeopleSaveIt(t *testing.T) {
	file, err := ParseRepoFile("a.repo", "\ufeff# note\r\n[a]\r\n  Name=A = B\r\n  baseurl: x\r\n     y\r\n\r\n[b] ; why\r\nenabled=\r\n")
	if want := "[a]\nname = A = B\nbaseurl = x\n\ty\n\n[b]\nenabled = \n\n"; err != nil || file.String() != want {
		t.Errorf("got %q, %v", file, err)
	}
	if _, err := ParseRepoFile("a.repo", "[a]\nstray\n"); err == nil || !strings.HasPrefix(err.Error(), "a.repo:2:") {
		t.Errorf("a stray line gave %v", err)
	}
}

func TestDnfTableWithLongNames(t *testing.T) {
	added, removed := parseTransaction(`Dependencies resolved.
 Package    Arch    Version    Repository   Size
Upgrading:
 a-very-long-name
            x86_64  1:2.0-1.el9  base       6.0 k
     replacing  gone.noarch 1-1
Removing:
 tiny  noarch  1-1  @base  0  
Installing Groups:
 One Two Three Four Five Six
Installing groups:
 C Development Tools and Libraries
Transaction Summary
`, []Package{{Name: "a-very-long-name", Version: "1", Release: "1", Arch: "x86_64"}, {Name: "other", Arch: "x86_64"}})
	if len(added) != 1 || len(removed) != 2 || added[0].NEVRA() != "a-very-long-name-1:2.0-1.el9.x86_64" || removed[0].Version != "1" {
		t.Errorf("added %v, removed %v", added, removed)
	}
}

func TestApkSteps(t *testing.T) {
	added, removed := parseApkSteps("fetch x\n( 1/10) Installing a-b (1-r0)\n( 2/10) Upgrading c (1-r0 -> 2-r1)\n(10/10) Purging d (3-r0)\nOK: 9 MiB in 2 packages\n")
	want := [][]Package{{{Name: "a-b", Version: "1-r0"}, {Name: "c", Version: "2-r1"}}, {{Name: "c", Version: "1-r0"}, {Name: "d", Version: "3-r0"}}}
	if got := [][]Package{added, removed}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v", got)
	}
}
