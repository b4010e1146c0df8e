package functions

import (
	"cmp"
	"time"

	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/matcher"
	"github.com/slipway-project/slipway/internal/salt/minion"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// There is no master to keep what a host sends to the mine, so the host keeps it. Every controller
// then finds it, and a rehearsal's entries stay in the lab.

// usualMineInterval is how many minutes a minion waits before it runs its mine_functions again.
const usualMineInterval = 60

func (c *call) askMineStore(function string, more ...value.Value) (*value.Dict, error) {
	place := []value.Value{cmp.Or(c.minion.Options().GetString("cachedir"), salt.CacheDir), c.minion.ID()}
	args := value.DictOf("args", value.NewList(append(place, more...)...))
	reply, err := c.minion.Request(c.ctx, &wire.Request{Op: minion.FunctionOp + function, Args: args})
	if reply.Has("error") {
		return nil, failure("the mine of %s: %s", c.minion.ID(), reply.GetString("error"))
	}
	return reply.GetDict("value"), err
}

// keptEntries returns the entries that the caller's host keeps, by name.
func (c *call) keptEntries() (*value.Dict, error) { return c.askMineStore(minion.LoadMine) }

// keep changes the entries that the caller's host keeps.
func (c *call) keep(set *value.Dict, forgotten []string) error {
	if set.Len() == 0 && len(forgotten) == 0 {
		return nil
	}
	_, err := c.askMineStore(minion.SaveMine, set.Copy(), value.StringList(forgotten))
	return err
}

// kept is the entry as a host keeps it. One without a value says that it has been deleted.
func (e *mineEntry) kept() *value.Dict {
	kept := value.DictOf("time", time.Now().Unix())
	if e.present {
		kept.Update(value.DictOf("value", e.value, "allow_tgt", e.readers.Expression, "allow_tgt_type", e.readers.Kind))
	}
	return kept
}

func (e *mineEntry) restore(kept *value.Dict) {
	e.value, e.present = kept.Find("value")
	e.readers = matcher.Target{Expression: kept.Get("allow_tgt"), Kind: kept.GetString("allow_tgt_type")}
}

// isOverwritten reports whether a minion would have run its mine_functions since it made an entry.
func (c *call) isOverwritten(kept *value.Dict) bool {
	minutes, isGiven := value.AsIndex(c.minion.Options().Get("mine_interval"))
	if !isGiven {
		minutes = usualMineInterval
	}
	made, _ := kept.Get("time").(int64)
	return time.Since(time.Unix(made, 0)) >= time.Duration(minutes)*time.Minute
}
