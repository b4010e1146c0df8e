//go:build !realhosts

package remote_test

import (
	"testing"

	"github.com/slipway-project/slipway/internal/remote/sshtest"
)

func runTests(m *testing.M) int { return m.Run() }

// startHost gives the tests that need no particular server one that needs only Go.
func startHost(t *testing.T) *sshtest.Host { return sshtest.StartInProcess(t) }

func startBareHost(t *testing.T) *sshtest.Host { return startHost(t) }
