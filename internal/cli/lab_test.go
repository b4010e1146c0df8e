//go:build lab

package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/slipway-project/slipway/internal/lab/labtest"
)

const rehearsedInventory = `
localhost ansible_connection=local
[web]
web1 ansible_host=198.51.100.1 ansible_port=2222 ansible_user=deploy ansible_password=login ansible_become_password=sudo
[db]
db1 ansible_host=db.example.invalid ansible_user=root ansible_ssh_common_args='-J bastion.invalid'
`

const rehearsedPlaybook = `
- hosts: web
  become: true
  tasks:
    - shell: "! command -v python3 python"
    - copy: {dest: /etc/rehearsed, content: "{{ ansible_hostname }} {{ ansible_service_mgr }}", owner: "{{ ansible_user }}"}
    - {copy: {dest: /etc/rehearsed, content: delegated}, delegate_to: db1}
    - add_host: {name: added, ansible_host: 198.51.100.9}
- hosts: added
  gather_facts: false
  tasks:
    - ping:
`

const localPlaybook = `
- hosts: web
  gather_facts: false
  ignore_errors: true
  tasks:
    - {stat: {path: hosts.ini}, delegate_to: localhost, register: found, failed_when: not found.stat.exists}
    - {command: touch escaped1, delegate_to: localhost}
    - {raw: touch escaped2, connection: local}
    - {local_action: {module: copy, content: x, dest: ./escaped3}}
    - {fetch: {src: /etc/hostname, dest: escaped4, flat: true}, tags: fetches}
    - {debug: {msg: "{{ lookup('pipe', 'touch escaped5') }}"}, when: inventory_hostname == 'web1'}
`

func TestRehearsal(t *testing.T) {
	dir, name := t.TempDir(), labtest.Name(t)
	program := filepath.Join(t.TempDir(), "slipway")
	build := exec.Command("go", "build", "-o", program, "../../cmd/slipway")
	build.Env = append(os.Environ(), "CGO_ENABLED=0") // it is its own agent, on hosts with other libraries
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	write := func(file, content string) {
		if err := os.WriteFile(filepath.Join(dir, file), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	slipway := func(exitCode int, pattern string, args ...string) string {
		t.Helper()
		cmd := exec.Command(program, args...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "XDG_STATE_HOME="+dir, "XDG_CONFIG_HOME="+dir, "SLIPWAY_COMPAT=2.18")
		output, _ := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() != exitCode || !regexp.MustCompile("(?s)"+pattern).Match(output) {
			t.Fatalf("slipway %q: want exit code %d and %q, got %s:\n%s", args, exitCode, pattern, cmd.ProcessState, output)
		}
		return string(output)
	}
	write("hosts.ini", rehearsedInventory)
	write("site.yml", rehearsedPlaybook)
	play := []string{"play", "-i", "hosts.ini", "site.yml", "--lab=" + name}

	slipway(1, "there is no lab", play...)
	slipway(2, "only one of", "lab", "-n", name, "up", "--hosts", "2", "web1")
	slipway(0, `STATE\n\S+ +web1 +\S+ +running\n\S+ +db1 +\S+ +running\n$`, "lab", "-n", name, "up", "-i", "hosts.ini")
	slipway(2, `no host for 'added'.*web1 +: ok=5 +changed=4 +unreachable=0 +failed=0`, play...)
	slipway(0, "^delegated$", "lab", "-n", name, "ssh", "db1", "cat", "/etc/rehearsed")

	// Work that would act on this machine is refused unless it is let through. Looking is not.
	write("local.yml", localPlaybook)
	local := []string{"play", "-i", "hosts.ini", "local.yml", "--lab=" + name}
	slipway(4, `'fetch' is refused in a rehearsal`, local...)
	slipway(0, `(not in the lab|--lab-allow-local).*web1 +: ok=5 +changed=0 .*ignored=4`, append(local, "--skip-tags", "fetches")...)
	if left, _ := filepath.Glob(filepath.Join(dir, "escaped*")); left != nil {
		t.Errorf("the rehearsal made %q", left)
	}
	slipway(0, `web1 +: ok=6 .*ignored=0`, append(local, "--lab-allow-local")...)
	if left, _ := filepath.Glob(filepath.Join(dir, "escaped*")); len(left) != 5 {
		t.Errorf("with the flag, the rehearsal made %q", left)
	}

	slipway(0, "^$", "lab", "-n", name, "stop", "web1")
	slipway(0, `web1 +\S+ +stopped.*db1 +\S+ +running`, "lab", "-n", name, "ls")
	slipway(4, "'web1' is stopped", play...)
	slipway(0, "^$", "lab", "-n", name, "start")
	slipway(0, "^deploy\nweb1 systemd$", "lab", "-n", name, "ssh", "web1", "stat -c %U /etc/rehearsed; cat /etc/rehearsed")

	write("lab.ini", slipway(0, `\[web\]\nweb1\n`, "lab", "-n", name, "inventory"))
	slipway(0, "^db1 .*\nroot\n$", "exec", "-i", "lab.ini", "db", "--become", "-a", "id -un")
	slipway(0, "^$", "lab", "-n", name, "down")
	slipway(1, "there is no lab", "lab", "-n", name, "ls")
}
