// Package labtest gives a test real hosts, with systemd, sshd, sudo and apt.
//
// Such tests need root, go under the build tag "lab", and have this TestMain:
//
//	func TestMain(m *testing.M) { os.Exit(labtest.Main(m)) }
package labtest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/lab"
	"github.com/slipway-project/slipway/internal/remote"
)

// nameFormat holds the id of the test process that owns a lab, and a random part.
const nameFormat = "gotest-%d-%s"

// Main lets the test program serve as a lab's helper, and otherwise runs the tests.
func Main(m *testing.M) int {
	if exitCode, isHelper := lab.RunHelper(os.Args[1:]); isHelper {
		return exitCode
	}
	return m.Run()
}

// Lab is a running lab, in the default store.
type Lab struct {
	*lab.Lab
	Store lab.Store
}

// Up starts so many hosts, called node1, node2 and so on. They are removed when the test ends.
func Up(t testing.TB, hosts int, settings lab.Settings) Lab {
	t.Helper()
	return UpHosts(t, lab.NumberedHosts(hosts), settings)
}

// UpHosts is Up for hosts of the test's own choosing.
func UpHosts(t testing.TB, hosts []lab.Host, settings lab.Settings) Lab {
	t.Helper()
	store := lab.DefaultStore()
	store.Progress = func(line string) { t.Log(line) }
	started, err := store.Up(t.Context(), Name(t), settings, hosts)
	if err != nil {
		t.Fatal(diag.Render(err))
	}
	return Lab{Lab: started, Store: store}
}

// Name returns a name for a lab that the test makes itself. That lab is removed when the test ends.
func Name(t testing.TB) string {
	t.Helper()
	store, name := lab.DefaultStore(), fmt.Sprintf(nameFormat, os.Getpid(), strings.ToLower(rand.Text()[:6]))
	removeOrphans(store)
	t.Cleanup(func() {
		if err := store.Down(context.Background(), name); err != nil {
			t.Error(diag.Render(err))
		}
	})
	return name
}

// removeOrphans removes the labs of tests that were killed, as they are on a timeout.
func removeOrphans(store lab.Store) {
	names, _ := store.Names()
	for _, name := range names {
		var pid int
		var rest string
		if _, err := fmt.Sscanf(name, nameFormat, &pid, &rest); err == nil && pid > 0 && errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
			_ = store.Down(context.Background(), name) // it is not this test's failure
		}
	}
}

// Try runs a shell script as root on a host, and returns its exit code and all its output, trimmed.
func (l Lab) Try(t testing.TB, host, script string) (exitCode int, output string) {
	t.Helper()
	found, err := l.Host(host)
	if err != nil {
		t.Fatal(err)
	}
	target := l.Target(found, "root")
	target.NoTerminal = true
	pool := remote.NewPool(remote.Options{})
	defer pool.Close()
	exitCode, output, _, err = pool.Run(t.Context(), target, remote.Become{}, "exec 2>&1; set -e\n"+script)
	if err != nil {
		t.Fatal(diag.Render(err))
	}
	return exitCode, strings.TrimSpace(output)
}

// Run is Try for a script that must succeed.
func (l Lab) Run(t testing.TB, host, script string) string {
	t.Helper()
	exitCode, output := l.Try(t, host, script)
	if exitCode != 0 {
		t.Fatalf("on %s, exit code %d from: %s\n%s", host, exitCode, script, output)
	}
	return output
}
