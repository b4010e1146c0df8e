// Slipway-agent is the small program that slipway places on hosts and talks to. It is not run by hand.
package main

import (
	"fmt"
	"os"

	"github.com/slipway-project/slipway/internal/agent"
	"github.com/slipway-project/slipway/internal/ansible/modules"
	"github.com/slipway-project/slipway/internal/dispatch"
)

func main() {
	if len(os.Args) == 3 && os.Args[1] == "agent" && os.Args[2] == "job" {
		os.Exit(modules.RunJob())
	}
	if len(os.Args) != 2 || os.Args[1] != "agent" {
		fmt.Fprintln(os.Stderr, "This is Slipway's agent, which a controller starts. It is safe to delete.")
		os.Exit(2)
	}
	os.Exit(agent.Serve(dispatch.NewHandler()))
}
