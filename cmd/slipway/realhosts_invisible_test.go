//go:build realhosts

package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/slipway-project/slipway/internal/remote/sshtest"
)

func TestAgentsOfOtherUsersLeaveNoTrace(t *testing.T) {
	s, users := newSite(t), []string{}
	for range 12 { // sshd allows ten sessions
		users = append(users, sshtest.AddUser(t, sshtest.User{}))
	}
	host, vars := sshtest.Start(t, sshtest.Options{}), "users="+strings.Join(users, ",")
	s.add("one", host, "root", vars)
	s.add("alias", host, "root", vars)
	sshtest.Shell(t, `find "/home/$1" -mindepth 1 -delete`, users[11])
	s.play(`
  - {command: "true", become: true, become_user: "{{ item }}", loop: "{{ users.split(',') }}", run_once: true}
  - {shell: ls -A ~, become: true, become_user: "{{ users.split(',')[11] }}", register: home}
  - {command: "pgrep -a -u {{ users }}", register: found, failed_when: found.rc != 1 or home.stdout != ''}
  - {command: "userdel {{ users.split(',')[11] }}", run_once: true}
`, 0)
}

func TestEachTaskSeesAFreshLogin(t *testing.T) {
	s, login, other := newSite(t), sshtest.AddUser(t, sshtest.User{Shell: "/bin/bash", Sudo: "ALL=(ALL) NOPASSWD: ALL"}), sshtest.AddUser(t, sshtest.User{})
	s.add("h", sshtest.Start(t, sshtest.Options{}), login, "other="+other)
	sshtest.Shell(t, `chmod 700 "/home/$1"; echo "$2 soft nofile 700" >/etc/security/limits.d/$2.conf
		grep -q pam_limits /etc/pam.d/sudo || echo session required pam_limits.so >>/etc/pam.d/sudo`, login, other)
	s.play(`
  - name: A user who cannot enter the working folder gets another
    command: find /home/{{ other }} -name nothing -delete
    become: true
    become_user: "{{ other }}"
  - name: A login shell starts at home, and reads its profile for every item
    shell: echo $PWD $MARK; echo export MARK={{ item }} >.profile
    loop: [first, second]
    register: logins
    become: true
    become_user: "{{ other }}"
    become_flags: -i
  - assert: {that: "logins.results[1].stdout == '/home/' ~ other ~ ' first'"}
  - {command: "true", become: true}
  - {shell: "echo root soft nofile 600 >>/etc/security/limits.d/{{ other }}.conf", become: true}
  - {shell: ulimit -Sn, become: true, register: limit, failed_when: limit.stdout != '600'}
  - shell: echo export MARK=new >.bashrc
  - {shell: echo $MARK, register: mark, failed_when: mark.stdout != 'new'}
  - {shell: "cd /home; mv {{ ansible_user }} moved; cp -a moved {{ ansible_user }}", become: true}
  - shell: touch note; test -e ~/note
`, 0)
	sshtest.Shell(t, `rm /etc/security/limits.d/$1.conf`, other)

	local := newSite(t)
	local.inventory = "h ansible_connection=local other=" + other
	local.play(`
  - {command: pwd, become: true, become_user: "{{ other }}", become_flags: -i, register: r, failed_when: "r.stdout != '/home/' ~ other"}
`, 0)
}

const installerModule = `#!/usr/bin/python3
from ansible.module_utils.basic import AnsibleModule
module = AnsibleModule({"deb": {}})
module.run_command(["dpkg", "-i", module.params["deb"]])
module.run_command(["sleep", "600"])
`

// The package's script runs until the test lets it go, so dpkg is in mid-transaction when the fault strikes.
func TestPackageTransactionsAreFinished(t *testing.T) {
	for _, c := range []struct {
		name, task string
		strike     func(*drill, *controller)
		exitCode   int
	}{
		{"cut", "apt: {deb: '{{ dir }}/slow.deb'}", func(d *drill, _ *controller) { d.relay.Cut() }, 0},
		{"interrupt", "apt: {deb: '{{ dir }}/slow.deb'}", interrupt, 99},
		{"interrupted-script", "shell: dpkg -i {{ dir }}/slow.deb; sleep 600", interrupt, 99},
		{"interrupted-module", "installer: {deb: '{{ dir }}/slow.deb'}", interrupt, 99},
	} {
		s, host := newSite(t), sshtest.Start(t, sshtest.Options{})
		d := &drill{site: s, relay: sshtest.NewRelay(t, host)}
		route, relayed := d.relay.Route(host.Target()), *host
		relayed.Address, relayed.Port = route.Address, route.Port
		s.add("h", &relayed, "root", fmt.Sprintf("dir=%s ansible_ssh_args=%q", s.dir, route.SSHArgs))
		sshtest.WriteFile(t, s.path("hosts"), s.inventory)
		sshtest.Shell(t, `cd "$1"; mkdir -m 755 -p slow/DEBIAN
			printf 'Package: slow-%s\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: slow\n' "$2" >slow/DEBIAN/control
			printf '#!/bin/sh\ncd %s; echo yes >begun; until [ -e go ]; do sleep 0.05; done\n' "$1" >slow/DEBIAN/postinst
			chmod 755 slow/DEBIAN/postinst; dpkg-deb -b slow slow.deb`, s.dir, c.name)
		sshtest.Shell(t, `mkdir "$1/library"; printf %s "$2" >"$1/library/installer.py"`, s.dir, installerModule)
		s.writePlay("\n  - " + c.task)
		running := s.start(playLine + " 2>complaints")
		s.await("dpkg", func() bool { return s.read("begun") != "" })
		c.strike(d, running)
		d.letGo()
		running.ends(c.exitCode)
		s.expect("install ok installed", "dpkg-query", "-W", "-f", "${Status}", "slow-"+c.name)
	}
}

func interrupt(d *drill, c *controller) {
	_ = c.cmd.Process.Signal(os.Interrupt)
	d.await("the notice", func() bool { return strings.Contains(d.read("complaints"), "must not be cut short") })
}
