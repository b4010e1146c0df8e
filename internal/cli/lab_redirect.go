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

// staysInLab returns the test of whether the hosts of the lab called name cannot reach the real world at some destination.
func staysInLab(name string) func(destination string) bool {
	return func(destination string) bool {
		l, err := lab.DefaultStore().Open(name)
		return err == nil && l.Keeps(destination)
	}
}
