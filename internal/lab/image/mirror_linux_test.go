package image

import (
	"os"
	"testing"
)

func TestPickMirror(t *testing.T) {
	const targets = `https://vendor.invalid/apt/ trixie main
http://mirror.invalid/debian-security/ trixie-security main
http://mirror.invalid/debian/ trixie main
`
	for _, c := range []struct{ release, targets, want string }{
		{"ID=debian\nVERSION_CODENAME=trixie\n", targets, "http://mirror.invalid/debian"},
		{"ID=\"debian\"\nVERSION_CODENAME=trixie\n", "http://cache.invalid/repo/ stable main\n", "http://cache.invalid/repo"},
		{"ID=ubuntu\nID_LIKE=debian\nVERSION_CODENAME=trixie\n", targets, ""},
		{"ID=debian\n", "", ""},
	} {
		if got := pickMirror(c.release, c.targets); got != c.want {
			t.Errorf("%q: got %s, want %s", c.release, got, c.want)
		}
	}
}

func TestDebootstrapMirror(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	if err := os.WriteFile(dir+"/debootstrap", []byte("#!/bin/sh\nDEF_MIRROR=\"http://default.invalid/debian\"\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	if got := debootstrapMirror(); got != "http://default.invalid/debian" {
		t.Errorf("got %q", got)
	}
}
