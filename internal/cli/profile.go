package cli

import (
	"fmt"
	"os"
	"runtime/pprof"
)

// startProfiling writes STEM.cpu and STEM.heap, for "go tool pprof", if SLIPWAY_PROFILE is such a stem.
func startProfiling() (stop func()) {
	stem := os.Getenv("SLIPWAY_PROFILE")
	if stem == "" {
		return func() {}
	}
	write := func(suffix string, fill func(*os.File) error) {
		file, err := os.Create(stem + suffix)
		if err == nil {
			err = fill(file) // the file stays open until the program ends
		}
		if err != nil {
			fmt.Fprintln(os.Stderr, "warning: SLIPWAY_PROFILE:", err)
		}
	}
	write(".cpu", func(file *os.File) error { return pprof.StartCPUProfile(file) })
	return func() {
		pprof.StopCPUProfile()
		write(".heap", func(file *os.File) error { return pprof.WriteHeapProfile(file) })
	}
}
