//go:build realhosts

package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/slipway-project/slipway/internal/remote/sshtest"
)

func (s *site) expect(want string, argv ...string) {
	s.Helper()
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = s.dir
	if output, err := cmd.CombinedOutput(); err != nil || string(output) != want {
		s.Errorf("%v: %v\ngot:\n%swant:\n%s", argv, err, output, want)
	}
}

func TestSaltRunsAsRoot(t *testing.T) {
	s, host := newSite(t), sshtest.Start(t, sshtest.Options{})
	user := sshtest.AddUser(t, sshtest.User{Password: "right-horse", Sudo: "ALL=(ALL) ALL"})
	s.add("silent", host, user, "ansible_become_password=right-horse")
	s.add("unwilling", host, user, "ansible_become=false")
	sshtest.WriteFile(t, filepath.Join(s.dir, "hosts"), s.inventory)
	s.expect(fmt.Sprintf(`{"silent": "root", "unwilling": %q}`+"\n", user),
		"slipway", "salt", "-i", "hosts", "*", "cmd.run", "id -un", "--static", "--out=json", "--out-indent=-1")
}

func TestSaltSSHFollowsTheRoster(t *testing.T) {
	s, host := newSite(t), sshtest.Start(t, sshtest.Options{})
	user := sshtest.AddUser(t, sshtest.User{Sudo: "ALL=(ALL) NOPASSWD: ALL"})
	sshtest.WriteFile(t, filepath.Join(s.dir, "master"),
		fmt.Sprintf("roster_defaults: {host: %s, port: %d, user: %s, priv: %s}\n", host.Address, host.Port, user, host.KeyFile))
	sshtest.WriteFile(t, filepath.Join(s.dir, "roster"), "plain: {minion_opts: {grains: {rack: r1}}}\nraised: {sudo: true}\n")
	s.expect("plain: "+user+"\n", "salt-ssh", "-c", ".", "-i", "-G", "rack:r1", "cmd.run", "id -un", "--out=txt")
	s.expect("raised: root\n", "salt-ssh", "-c", ".", "-i", "raised", "cmd.run", "id -un", "--out=txt")
	s.expect("raised:\n    ----------\n    retcode:\n        0\n    stderr:\n    stdout:\n        "+user+"\n", "salt-ssh", "-c", ".", "-i", "raised", "-r", "id -un")
}
