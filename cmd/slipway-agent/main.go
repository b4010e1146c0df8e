// Slipway-agent is the small program that slipway places on hosts and talks to. It is not run by hand.
package main

import (
	"fmt"
	"os"

	"github.com/slipway-project/slipway/internal/dispatch"
)

func main() {
	if exitCode, isAgent := dispatch.RunAgent(os.Args[1:]); isAgent {
		os.Exit(exitCode)
	}
	fmt.Fprintln(os.Stderr, "This is Slipway's agent, which a controller starts. It is safe to delete.")
	os.Exit(2)
}
