package dispatch

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/agent"
	"github.com/slipway-project/slipway/internal/ansible/modules"
	"github.com/slipway-project/slipway/internal/cluster/steward"
	"github.com/slipway-project/slipway/internal/relay"
	"github.com/slipway-project/slipway/internal/shadow"
	"github.com/slipway-project/slipway/internal/steps/node"
	"github.com/slipway-project/slipway/internal/undo"
)

// RunAgent takes the program's arguments, without its name. If they say that this process is an
// agent, or works for one, it does that work, and the program must then exit.
func RunAgent(args []string) (exitCode int, isAgent bool) {
	// The arguments must fit exactly, since "ansible agent ..." is a pattern.
	switch {
	case slices.Equal(args, []string{"agent"}):
		return agent.Serve(undo.Answering(undo.Keeping(agent.Looking(NewHandler()))), shadow.Serving), true
	case len(args) > 1 && args[0] == "agent" && shadow.IsRole(args[1:]):
		return shadow.RunRole(args[1:], NewHandler), true
	case slices.Equal(args, []string{"agent", "job"}):
		return modules.RunJob(modules.NewHandler()), true
	case len(args) == 4 && args[0] == "agent" && args[1] == "relay" && filepath.IsAbs(args[2]):
		return relay.Run(args[2], args[3]), true
	case len(args) > 3 && args[0] == "agent" && args[1] == "ask" && filepath.IsAbs(args[2]):
		return node.Ask(args[2:]), true
	case len(args) > 2 && args[0] == "agent" && args[1] == "steward" && !strings.HasPrefix(args[2], "-"):
		return steward.Main(args[2:]), true
	}
	return 0, false
}
