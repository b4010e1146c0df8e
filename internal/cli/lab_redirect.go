package cli

import (
	"fmt"

	"github.com/slipway-project/slipway/internal/remote"
)

const defaultLab = "default"

// labRedirect returns the function that sends a run's connections to the lab called name.
func labRedirect(name string) (func(remote.Target) (remote.Target, error), error) {
	return nil, fmt.Errorf("there is no lab called '%s'", name)
}
