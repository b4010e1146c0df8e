package master

import (
	"context"
	"errors"
	"time"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

func (m minion) Request(ctx context.Context, request *wire.Request) (*value.Dict, error) {
	if m.isPillarOwner {
		if r, err := m.host.route(); err != nil || !r.Target.Local {
			return nil, errors.Join(err, errOnMaster())
		}
	}
	answer, err := m.remembered(ctx, value.Tuple{request.Op, request.Args}, func() (value.Value, error) { return m.send(ctx, request) })
	dict, _ := answer.(*value.Dict)
	return dict, err
}

func errOnMaster() error {
	return diag.Errorf(diag.Pos{}, "a pillar file calls a function that Salt would run on the master").
		WithHint("Slipway runs only the tree's own Python on the controller for a pillar; call the function from a state file")
}

func (m minion) send(ctx context.Context, request *wire.Request) (answer *value.Dict, err error) {
	r, err := m.host.route()
	if last, found := m.losses.Load(m.host); found && time.Since(last.(loss).at) < lossMemory {
		err = last.(loss).error
	} else if err == nil {
		if answer, err = m.agents.Call(ctx, r, request); remote.IsUnreachable(err) {
			m.losses.Store(m.host, loss{err, time.Now()})
		}
	}
	if remote.IsUnreachable(err) && m.lost != nil {
		m.lost(noReturn{err})
	}
	return answer, err
}

// lossMemory spares the hosts that ask after a dead one from each waiting out its timeout in turn.
const lossMemory = 5 * time.Second

type loss struct {
	error
	at time.Time
}

// noReturn is why a host did not return.
type noReturn struct{ error }

func (e noReturn) Unwrap() error { return e.error }
