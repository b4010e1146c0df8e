package agent

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

var errWouldChange = errors.New("the request would change the host")

// Looking shuts the door on the requests that may only look. One that tries it fails, whatever its module makes of that.
func Looking(handler wire.Handler) wire.Handler {
	return func(ctx context.Context, request *wire.Request) (*value.Dict, error) {
		if !request.OnlyLook {
			return handler(ctx, request)
		}
		var hasTried atomic.Bool
		shut := change.Door{Before: func(change.Change) error {
			hasTried.Store(true)
			return errWouldChange
		}}
		result, err := handler(change.Through(ctx, shut), request)
		if hasTried.Load() {
			return nil, errWouldChange
		}
		return result, err
	}
}
