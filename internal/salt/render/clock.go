package render

import (
	"context"
	"time"

	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/filters"
	"github.com/slipway-project/slipway/internal/value"
)

// Clock is a Minion that can tell the time on its host.
type Clock interface {
	// LocalTime returns an instant in the host's time zone. If at is nil, that is the host's present time.
	LocalTime(ctx context.Context, at *time.Time) (time.Time, error)
}

// formatDate is the filter strftime. Salt renders states on the minion, so a date is in the host's zone.
func formatDate(c *jinja.Call) (value.Value, error) {
	variables := c.Scope.(*scope)
	clock, hasClock := salt.As[Clock](variables.minion)
	if !hasClock {
		return filters.FormatDate(c, filters.OwnTime)
	}
	return filters.FormatDate(c, func(at *time.Time) (time.Time, error) { return clock.LocalTime(variables.ctx, at) })
}
