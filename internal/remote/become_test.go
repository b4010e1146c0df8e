//go:build realhosts

package remote_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/remote/sshtest"
)

const (
	becomePassword = "sudo's $ecret"
	anyCommand     = "ALL=(ALL) ALL"
)

// expectBecome checks the agent and plain commands as the other user, and that closing stops that agent.
func expectBecome(t *testing.T, target remote.Target, b remote.Become, user string) {
	t.Helper()
	pool := newPool(t)
	expect(t, "user and owner of the agent", sh(t, pool, target, b, "id -un; stat -L -c %U /proc/$PPID/exe"), user+"\n"+user)
	expectRoundTrip(t, pool, target, b, 300<<10)
	expectNoProcessHolds(t, becomePassword)
	for _, target.NoTerminal = range []bool{true, false} {
		exitCode, stdout, stderr, err := pool.Run(t.Context(), target, b, "id -un; exit 3")
		expect(t, "plain command", fmt.Sprintln(exitCode, strings.TrimSpace(stdout), err), fmt.Sprintln(3, user, nil))
		expect(t, "prompt in stderr", strings.Contains(stderr, "assword"), false)
	}
	pid := agentPID(t, pool, target, b)
	pool.Close()
	expect(t, "agent is left", isRunning(pid), false)
}

func TestBecome(t *testing.T) {
	host := startHost(t)
	free := sshtest.AddUser(t, sshtest.User{Sudo: "ALL=(ALL) NOPASSWD: ALL"})
	asked := sshtest.AddUser(t, sshtest.User{Password: becomePassword, Sudo: anyCommand})
	onPty := sshtest.AddUser(t, sshtest.User{Password: becomePassword, Sudo: anyCommand, SudoDefaults: "requiretty,use_pty"})
	onTTY := sshtest.AddUser(t, sshtest.User{Password: becomePassword, Sudo: anyCommand, SudoDefaults: "requiretty,!use_pty"})
	plain := sshtest.AddUser(t, sshtest.User{Password: becomePassword, Shell: "/bin/bash"})
	for _, c := range []struct {
		name, login string
		become      remote.Become
		want        string
	}{
		{"sudo", free, remote.Become{Method: "sudo"}, "root"},
		{"sudo with a password that is not needed", free, remote.Become{Password: becomePassword}, "root"},
		{"sudo with a password", asked, remote.Become{Password: becomePassword}, "root"},
		{"sudo to an unprivileged user", asked, remote.Become{User: plain, Password: becomePassword}, plain},
		{"sudo to a user without a home", free, remote.Become{User: "nobody"}, "nobody"},
		{"sudo with a login shell", asked, remote.Become{User: plain, Password: becomePassword, Flags: "-Hni"}, plain},
		{"requiretty", onTTY, remote.Become{User: free, Password: becomePassword}, free},
		{"requiretty and use_pty", onPty, remote.Become{User: asked, Password: becomePassword}, asked},
		{"su", "root", remote.Become{Method: "su", User: plain}, plain},
		{"su with a password", free, remote.Become{Method: "su", User: plain, Password: becomePassword, Flags: "-l"}, plain},
		{"sudo su", free, remote.Become{Method: "su", User: plain, Program: "sudo su -"}, plain},
	} {
		t.Run(c.name, func(t *testing.T) {
			overSSH(t, func(t *testing.T, through func(remote.Target) remote.Target) {
				expectBecome(t, as(c.login, through(host.Target())), c.become, c.want)
			})
		})
	}
	sshtest.WriteFile(t, "/etc/sudoers.d/local", "Defaults>"+onTTY+" requiretty\n")
	for name, b := range map[string]remote.Become{
		"sudo": {User: plain}, "su": {Method: "su", User: plain}, "requiretty": {User: onTTY},
	} {
		t.Run("local "+name, func(t *testing.T) { expectBecome(t, remote.Target{Local: true}, b, b.User) })
	}
}

func TestBecomeFailures(t *testing.T) {
	host := startHost(t)
	asked := sshtest.AddUser(t, sshtest.User{Password: becomePassword, Sudo: anyCommand})
	onTTY := sshtest.AddUser(t, sshtest.User{Password: becomePassword, Sudo: anyCommand, SudoDefaults: "requiretty"})
	plain := sshtest.AddUser(t, sshtest.User{Password: becomePassword})
	t.Run("group", func(t *testing.T) {
		for _, c := range []struct {
			login  string
			become remote.Become
			phrase string
		}{
			{asked, remote.Become{Password: "a-wrong-one"}, "Incorrect sudo password"},
			{onTTY, remote.Become{Password: "a-wrong-one"}, "Incorrect sudo password"},
			{asked, remote.Become{Method: "sudo"}, "Missing sudo password"},
			{asked, remote.Become{Flags: "-H"}, "Missing sudo password"},
			{plain, remote.Become{Password: becomePassword}, "sudoers"},
			{"root", remote.Become{User: "ghost"}, "unknown user"},
			{"root", remote.Become{Program: "/no/sudo"}, "not found"},
			{plain, remote.Become{Method: "su", User: asked, Password: "a-wrong-one"}, "Incorrect su password"},
			{plain, remote.Become{Method: "su", User: asked}, "Missing su password"},
		} {
			t.Run(c.phrase, func(t *testing.T) {
				t.Parallel()
				target := as(c.login, host.Target())
				for _, err := range []error{tryCall(t, target, c.become), func() error {
					_, _, _, err := newPool(t).Run(t.Context(), target, c.become, "true")
					return err
				}()} {
					expectFailure(t, err, false, "testhost", c.phrase)
					expect(t, "password in the error", c.become.Password != "" && strings.Contains(err.Error(), c.become.Password), false)
				}
			})
		}
	})
}

func TestNewGroupHoldsInTheNextRequest(t *testing.T) {
	pool, target := newPool(t), startHost(t).Target()
	user := remote.Become{User: sshtest.AddUser(t, sshtest.User{})}
	first := agentPID(t, pool, target, user)
	expect(t, "groups", sh(t, pool, target, user, "id -Gn"), user.User)
	sh(t, pool, target, noBecome, "usermod -aG adm "+user.User)
	expect(t, "groups", sh(t, pool, target, user, "id -Gn"), user.User+" adm")
	eventually(t, "the first agent exits", func() bool { return !isRunning(first) })
}

func TestAgentIsSentOnceForAllUsers(t *testing.T) {
	host := startHost(t)
	relay := sshtest.NewRelay(t, host)
	target := as(sshtest.AddUser(t, sshtest.User{Sudo: "ALL=(ALL) NOPASSWD: ALL"}), relay.Route(host.Target()))
	pool := newPool(t)
	for _, user := range []string{sshtest.AddUser(t, sshtest.User{}), "root", sshtest.AddUser(t, sshtest.User{})} {
		expect(t, "owner of the agent", sh(t, pool, target, remote.Become{User: user}, "stat -L -c %U /proc/$PPID/exe"), user)
	}
	pool.Close()
	self, _ := os.Stat("/proc/self/exe")
	expect(t, "copies that were sent", relay.Sent()/self.Size(), 1)
	loans, _ := filepath.Glob("/var/tmp/slipway-loan-*")
	expect(t, "loans that are left", len(loans), 0)
}

// This agent is a script that starts another program, so what it lends is not what the controller would have sent.
func TestAlteredLoanIsNotRun(t *testing.T) {
	other := filepath.Join(sshtest.PublicDir(t), "other")
	self, _ := os.Executable()
	sshtest.Shell(t, `install "$1" "$2"`, self, other)
	target := as(sshtest.AddUser(t, sshtest.User{Sudo: "ALL=(ALL) NOPASSWD: ALL"}), startHost(t).Target())
	pool := newPoolWith(t, remote.Options{Agents: scriptAgent("IS_GENUINE=yes exec " + other + " agent")})
	for _, b := range []remote.Become{noBecome, {User: "root"}} {
		expect(t, "started by the script", sh(t, pool, target, b, "echo $IS_GENUINE"), "yes")
	}
}
