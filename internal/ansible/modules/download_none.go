//go:build nohttp

package modules

import (
	"errors"
	"io"
)

// errNoHTTP is never seen, since NewCoreHandler turns away the requests that would download something.
var errNoHTTP = errors.New("internal error in Slipway, please report it: the core agent cannot download")

func (t *task) openAddress(string) (io.ReadCloser, error) { return nil, errNoHTTP }
func (t *task) downloadArchive(io.Writer) error           { return errNoHTTP }
func (t *task) downloadPublicKeys(string) (string, error) { return "", errNoHTTP }
