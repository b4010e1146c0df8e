package minion

import (
	"time"

	"github.com/slipway-project/slipway/internal/value"
)

// The controller's ways to keep two runs of states apart on a host. Both take a subject and a holder.
// TakeTurn gives the holder that has the subject afterwards.
const (
	TakeTurn    = "state._take"
	ReleaseTurn = "state._release"
)

// TurnLease is how long a turn lasts, unless its holder takes it again.
const TurnLease = time.Minute

func turnFunctions() map[string]function {
	return map[string]function{
		TakeTurn: with("subject holder", func(c *call) (value.Value, error) {
			return c.turns.Take(c.text("subject"), c.text("holder"), TurnLease)
		}),
		ReleaseTurn: with("subject holder", func(c *call) (value.Value, error) {
			c.turns.Release(c.text("subject"), c.text("holder"))
			return nil, nil
		}),
	}
}
