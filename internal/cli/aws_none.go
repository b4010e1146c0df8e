//go:build noaws

package cli

import (
	"context"
	"errors"

	"github.com/slipway-project/slipway/internal/aws"
)

// The tag noaws spares the race detector's build the SDK, which takes longer to compile than all the rest.
func dialAWS(context.Context, aws.Settings) (*aws.Connection, error) {
	return nil, errors.New("AWS is not supported by a build with the tag noaws")
}
