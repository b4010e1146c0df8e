//go:build dist

package packaging

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/slipway-project/slipway/internal/lab"
	"github.com/slipway-project/slipway/internal/lab/labtest"
)

func TestMain(m *testing.M) { os.Exit(labtest.Main(m)) }

// TestInstalled makes node1 a controller in each way that the README gives, and runs a playbook from there on node2.
func TestInstalled(t *testing.T) {
	checkout, err := filepath.Abs("..")
	if err != nil {
		t.Fatal(err)
	}
	given := t.TempDir()
	prepare := exec.Command("sh", "-ec", `
		(cd "$1/dist" && sha256sum --quiet -c SHA256SUMS)
		cp "$1"/dist/*_"$2".deb "$1"/dist/*-linux-"$2".tar.gz .
		git clone -q "file://$1" clone
		GOBIN=$PWD/go go install -C clone ./cmd/slipway
		rm -rf clone`, "sh", checkout, runtime.GOARCH)
	prepare.Dir = given
	if output, err := prepare.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	l := labtest.Up(t, 2, lab.Settings{Shares: []lab.Share{{Source: given, Target: "/given"}}})
	if output, err := exec.Command("cp", l.KeyFile(), l.KnownHostsFile(), given).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	l.Run(t, "node1", `mkdir -p ~/.ssh; cp /given/known_hosts ~/.ssh; dpkg -i /given/*.deb; tar -xf /given/*.tar.gz -C /opt --strip-components 1
		echo '[{hosts: all, become: true, tasks: [copy: {dest: "/srv/{{ way }}", content: "{{ ansible_hostname }}"}]}]' >site.yml`)
	for way, program := range map[string]string{"deb": "slipway", "archive": "/opt/bin/slipway", "go": "/given/go/slipway"} {
		l.Run(t, "node1", fmt.Sprintf("%s play -i %s, -u lab --private-key /given/key site.yml -e way=%s", program, l.Address(l.Hosts[1]), way))
		if got := l.Run(t, "node2", "cat /srv/"+way); got != "node2" {
			t.Errorf("%s: the playbook wrote %q", way, got)
		}
	}
	if page := l.Run(t, "node1", "dpkg-deb --fsys-tarfile /given/*.deb | tar -xO ./usr/share/man/man1/slipway-cluster-up.1.gz | gzip -d"); !strings.Contains(page, "--check") {
		t.Errorf("the man page lacks a flag:\n%s", page)
	}
	l.Run(t, "node1", "bash -n /usr/share/bash-completion/completions/slipway; dpkg --purge slipway; ! command -v slipway")
}
