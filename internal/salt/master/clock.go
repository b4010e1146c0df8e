package master

import (
	"context"
	"time"

	"github.com/slipway-project/slipway/internal/salt/filters"
	onhost "github.com/slipway-project/slipway/internal/salt/minion"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// LocalTime makes the minion a render.Clock. Salt renders a pillar and an orchestration on the master, so those get the controller's.
func (m minion) LocalTime(ctx context.Context, at *time.Time) (time.Time, error) {
	if m.inPillar || m.host.isOrchestrator {
		return filters.OwnTime(at)
	}
	keywords := &value.Dict{}
	if at != nil {
		keywords.Set("microseconds", at.UnixMicro())
	}
	reply, err := m.Request(ctx, &wire.Request{Op: onhost.FunctionOp + onhost.LocalTime, Args: value.DictOf("keywords", keywords)})
	if err != nil {
		return time.Time{}, err
	}
	return time.Parse(time.RFC3339Nano, reply.GetString("value"))
}
