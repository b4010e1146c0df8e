//go:build !linux

package lab

import (
	"context"

	"github.com/slipway-project/slipway/internal/diag"
)

func checkSystem() error {
	return diag.Errorf(diag.Pos{}, "a lab needs Linux, whose kernel its hosts share").WithHint("run Slipway in a Linux virtual machine")
}

// RunHelper has nothing to do without Linux.
func RunHelper([]string) (exitCode int, isHelper bool) { return 0, false }

// Running is never true without Linux.
func (*Lab) Running(Host) bool { return false }

// Up needs Linux.
func (Store) Up(context.Context, string, Settings, []Host) (*Lab, error) { return nil, checkSystem() }

// Start needs Linux.
func (Store) Start(context.Context, string, ...string) error { return checkSystem() }

// Stop needs Linux.
func (Store) Stop(context.Context, string, ...string) error { return checkSystem() }

// Reset needs Linux.
func (Store) Reset(context.Context, string, ...string) error { return checkSystem() }

// Down needs Linux.
func (Store) Down(context.Context, string) error { return checkSystem() }

// Packages needs Linux.
func (Store) Packages(context.Context, int, []string) (string, error) { return "", checkSystem() }
