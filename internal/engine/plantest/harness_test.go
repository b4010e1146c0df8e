//go:build lab

package plantest

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway-project/slipway/internal/lab"
	"github.com/slipway-project/slipway/internal/lab/labtest"
)

func TestMain(m *testing.M) { os.Exit(labtest.Main(m)) }

// project is a folder with an inventory of a lab, and records of its own.
type project struct {
	labtest.Lab
	t          testing.TB
	dir, store string
}

func newProject(t testing.TB, hosts int, packages ...string) *project {
	p := &project{Lab: labtest.Up(t, hosts, lab.Settings{Packages: packages}), t: t, dir: t.TempDir(), store: t.TempDir()}
	p.write("hosts", p.expect(0, "lab inventory --name "+p.Name))
	return p
}

func (p *project) write(name, text string) {
	path := filepath.Join(p.dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
		p.t.Fatal(err)
	}
}

func (p *project) command(line string) *exec.Cmd {
	program, _ := filepath.Abs("../../../bin/slipway")
	command := exec.Command(program, strings.Fields(line)...)
	command.Dir = p.dir
	command.Env = append(os.Environ(), "XDG_STATE_HOME="+p.store, "XDG_CONFIG_HOME="+p.store, "SLIPWAY_NO_RECORD=", "SLIPWAY_COMPAT=2.20")
	return command
}

// expect runs slipway, and returns all its output, which must have each of the texts. It must lack those that start with "!".
func (p *project) expect(exitCode int, line string, texts ...string) string {
	p.t.Helper()
	command := p.command(line)
	output, _ := command.CombinedOutput()
	if got := command.ProcessState.ExitCode(); got != exitCode {
		p.t.Fatalf("slipway %s: exit code %d, want %d\n%s", line, got, exitCode, output)
	}
	for _, text := range texts {
		text, isUnwanted := strings.CutPrefix(text, "!")
		if strings.Contains(strings.Join(strings.Fields(string(output)), " "), text) == isUnwanted {
			p.t.Errorf("slipway %s: having %q is %v\n%s", line, text, isUnwanted, output)
		}
	}
	return string(output)
}

// state is all of a host that the tests' tasks can change.
func (p *project) state(host string) string {
	return p.Run(p.t, host, `
places='/etc /srv /opt /usr/local /var/spool'
find $places ! -name '*-' ! -name .pwd.lock -printf '%p %y %m %u %g %l\n' | sort
find $places -type f ! -name '*-' ! -name .pwd.lock ! -path '*/crontabs/*' -exec sha256sum {} + | sort -k 2
crontab -l 2>/dev/null || true
dpkg-query -W -f '${Package} ${Version} ${db:Status-Status}\n' | grep ' installed'
systemctl show -p Id -p ActiveState -p UnitFileState ssh cron
sysctl net.ipv4.ip_forward net.ipv4.tcp_syn_retries; hostname; findmnt -rn -o TARGET | grep ^/srv || true; stat -c %Y /proc/1`)
}

func (p *project) isStill(host, before string) {
	p.t.Helper()
	lines := map[string]int{}
	for line := range strings.SplitSeq(before, "\n") {
		lines[line]--
	}
	for line := range strings.SplitSeq(p.state(host), "\n") {
		lines[line]++
	}
	for line, count := range lines {
		if count != 0 {
			p.t.Errorf("on %s, %+d of: %s", host, count, line)
		}
	}
}
