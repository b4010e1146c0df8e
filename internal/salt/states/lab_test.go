//go:build lab

package states_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/slipway-project/slipway/internal/lab"
	"github.com/slipway-project/slipway/internal/lab/labtest"
)

func TestMain(m *testing.M) {
	if os.Getenv(throwAway) != "" {
		os.Exit(m.Run())
	}
	os.Exit(labtest.Main(m))
}

// TestOnALabHost runs this very program on a host, for the states that change the system.
func TestOnALabHost(t *testing.T) {
	dir := t.TempDir()
	if out, err := exec.Command("cp", "-r", os.Args[0], "testdata", dir).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	l := labtest.Up(t, 1, lab.Settings{Packages: []string{"cron", "unzip"}, Shares: []lab.Share{{Source: dir, Target: "/cases"}}})
	l.Run(t, "node1", "cd /cases && "+throwAway+"=1 ./"+filepath.Base(os.Args[0])+" -test.run Recorded/system")
}
