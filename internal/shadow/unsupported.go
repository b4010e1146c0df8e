//go:build !linux

package shadow

import (
	"context"
	"errors"

	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// Serving refuses every request for a shadow.
func Serving(handler wire.Handler) wire.Handler {
	return func(ctx context.Context, request *wire.Request) (*value.Dict, error) {
		if request.Op == OpOpen || request.Shadow.User != "" {
			return nil, errors.New("a shadow needs Linux")
		}
		return handler(ctx, request)
	}
}

// IsRole is never true, since no shadow starts any process here.
func IsRole([]string) bool { return false }

// RunRole is never called.
func RunRole([]string, func() wire.Handler) int { return 2 }
