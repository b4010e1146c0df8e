//go:build !noaws

package cli

import (
	"context"

	"github.com/slipway-project/slipway/internal/aws"
	"github.com/slipway-project/slipway/internal/aws/sdk"
)

func dialAWS(ctx context.Context, settings aws.Settings) (*aws.Connection, error) {
	return sdk.Dial(ctx, settings)
}
