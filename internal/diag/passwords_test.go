package diag

import "testing"

func TestMaskPasswords(t *testing.T) {
	for text, want := range map[string]string{
		"git ls-remote 'http://me:pw@host/x.git'":    "git ls-remote 'http://me:********@host/x.git'",
		"https://me@corp.example:p@ss:1@host:8443/":  "https://me@corp.example:********@host:8443/",
		"https://:token@a/x and svn://me:12ab/c@b/":  "https://:********@a/x and svn://me:********@b/",
		"git+https://me:1234@host/repo@v1":           "git+https://me:********@host/repo@v1",
		"git+https://host:8443/repo@v1":              "git+https://host:8443/repo@v1",
		"ssh://git@host:22/repo http://[::1]:80/a@b": "ssh://git@host:22/repo http://[::1]:80/a@b",
		"http://host:80 wrote to me@example.com":     "http://host:80 wrote to me@example.com",
	} {
		if got := MaskPasswords(text); got != want {
			t.Errorf("%s became %s, want %s", text, got, want)
		}
	}
}
