//go:build !linux

package process

// tether does nothing here: only Linux can choose the signal that a closed pipe sends.
func tether(int) (release func()) { return func() {} }
