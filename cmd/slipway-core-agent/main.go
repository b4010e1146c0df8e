// Slipway-core-agent is the agent that a host gets first. It has the commonest modules, and asks for the whole agent
// when a request needs more. Built with the tag nohttp, it is a third of that one's size.
package main

import (
	"fmt"
	"os"
	"slices"

	"github.com/slipway-project/slipway/internal/agent"
	"github.com/slipway-project/slipway/internal/ansible/modules"
	"github.com/slipway-project/slipway/internal/undo"
)

func main() {
	if slices.Equal(os.Args[1:], []string{"agent"}) {
		os.Exit(agent.Serve(undo.Keeping(agent.Looking(modules.NewCoreHandler()))))
	}
	fmt.Fprintln(os.Stderr, "This is Slipway's core agent, which a controller starts. It is safe to delete.")
	os.Exit(2)
}
