package cli

import (
	"github.com/slipway-project/slipway/internal/lab"
	"github.com/slipway-project/slipway/internal/remote"
)

const defaultLab = lab.DefaultName

// labRedirect returns the function that sends a run's connections to the lab called name.
func labRedirect(name string) (func(remote.Target) (remote.Target, error), error) {
	l, err := lab.DefaultStore().Open(name)
	if err != nil {
		return nil, err
	}
	redirector, err := l.NewRedirector()
	if err != nil {
		return nil, err
	}
	return redirector.Redirect, nil
}
