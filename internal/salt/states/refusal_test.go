package states_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/salt"
)

func TestUnsupportedArgumentsAreRefusedByName(t *testing.T) {
	for declaration, want := range map[string]string{
		"file.managed: [source: salt://calls.jinja, template: jinja]":   "no zfs.list",
		"file.managed: [attrs: i]":                                      "'attrs' of file.managed",
		"file.managed: [source: salt://a, template: mako]":              "'mako'",
		"file.managed: [source: 's3://a/b']":                            "s3://",
		"file.managed: [source: /etc/motd, template: jinja]":            "never rendered",
		"file.managed: [contents_grains: a, template: jinja]":           "never rendered",
		"cmd.run: [python_shell: false]":                                "'python_shell' of cmd.run",
		"pkg.installed: [versionn: 1]":                                  "did you mean 'version'",
		"cron.present: [hour: 2, minute: '5:70']":                       "range to pick 'minute'",
		"git.latest: [target: /srv/a, rev: v1, branch: main]":           "'branch' of git.latest",
		"git.latest: [target: /srv/a, branch: main]":                    "'branch' of git.latest",
		"cmd.run: [root: /srv]":                                         "'root' of cmd.run",
		"x509.certificate_managed: [algorithm: md5]":                    "'algorithm'",
		"module.run: [name: zfs.destroy]":                               "zfs.destroy",
		"x509.certificate_managed: [_verdict: {reason: a}, CN: forged]": "'_verdict'",
	} {
		m := newMinion("node")
		if _, err := m.apply(t.Context(), "id", decode(t, declaration), true); err == nil || !strings.Contains(err.Error(), want) || m.traffic != nil {
			t.Errorf("%s: got %v after %d requests, want %q after none", declaration, err, len(m.traffic), want)
		}
	}
}

func TestAnArgumentThatSaltIgnoresIsAWarning(t *testing.T) {
	m := newMinion("node")
	result, err := m.apply(t.Context(), t.TempDir(), decode(t, "file.directory: [replace: false]"), false)
	if err != nil || result.Outcome != salt.Succeeded || len(m.warnings) != 1 || len(m.traffic) != 1 {
		t.Errorf("got %v, %v, warnings %q and %d requests", result, err, m.warnings, len(m.traffic))
	}
}

func TestADownloadMustHaveItsHash(t *testing.T) {
	served := make(chan bool, 9)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		served <- true
		fmt.Fprint(w, "text")
	}))
	defer server.Close()
	path, m := filepath.Join(t.TempDir(), "file"), newMinion("node")
	right := fmt.Sprintf("sha256=%x", sha256.Sum256([]byte("text")))
	for _, step := range []struct {
		hash      string
		exists    bool
		downloads int
	}{{"", false, 0}, {strings.Repeat("a", 64), false, 1}, {right, true, 2}, {right, true, 2}} {
		result, err := m.apply(t.Context(), path, decode(t, fmt.Sprintf("file.managed: [source: '%s', source_hash: '%s']", server.URL, step.hash)), false)
		if err != nil || (result.Outcome == salt.Succeeded) != step.exists || files.Exists(path) != step.exists || len(served) != step.downloads {
			t.Errorf("%+v: got %v, %v after %d downloads", step, result, err, len(served))
		}
	}
}
