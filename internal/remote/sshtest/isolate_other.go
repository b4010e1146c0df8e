//go:build !linux

package sshtest

import (
	"fmt"
	"os"
	"testing"
)

// Isolate needs Linux, and fails anywhere else.
func Isolate(*testing.M) int {
	fmt.Fprintln(os.Stderr, "these tests need Linux, for its namespaces")
	return 1
}

func isolated() bool { return false }
