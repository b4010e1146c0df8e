package image

import "testing"

func TestPickMirror(t *testing.T) {
	const targets = `https://vendor.invalid/apt/ trixie main
http://mirror.invalid/debian-security/ trixie-security main
http://mirror.invalid/debian/ trixie main
`
	for _, c := range []struct{ release, targets, want string }{
		{"ID=debian\nVERSION_CODENAME=trixie\n", targets, "http://mirror.invalid/debian"},
		{"ID=\"debian\"\nVERSION_CODENAME=trixie\n", "http://cache.invalid/repo/ stable main\n", "http://cache.invalid/repo"},
		{"ID=ubuntu\nID_LIKE=debian\nVERSION_CODENAME=trixie\n", targets, defaultMirror},
		{"ID=debian\n", "", defaultMirror},
	} {
		if got := pickMirror(c.release, c.targets); got != c.want {
			t.Errorf("%q: got %s, want %s", c.release, got, c.want)
		}
	}
}
