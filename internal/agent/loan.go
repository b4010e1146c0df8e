package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// withLoans answers OpLend, which spares the controller from sending the program again for another user.
func withLoans(handler wire.Handler) wire.Handler {
	return func(ctx context.Context, request *wire.Request) (*value.Dict, error) {
		if request.Op != wire.OpLend {
			return handler(ctx, request)
		}
		loan, err := os.CreateTemp(filepath.Dir(sharedFolders()[0]), "slipway-loan-")
		if err != nil {
			return nil, err
		}
		defer os.Remove(loan.Name())
		if err := errors.Join(copyProgram(loan), loan.Chmod(0o444), loan.Close()); err != nil {
			return nil, err
		}
		if _, err := fmt.Fprintln(request.Sink, loan.Name()); err != nil {
			return nil, err
		}
		select {
		case <-ctx.Done():
		case <-request.Detached:
		}
		return &value.Dict{}, nil
	}
}

func copyProgram(to io.Writer) error {
	path, err := os.Executable()
	if err != nil {
		return err
	}
	program, err := os.Open(path)
	if err != nil {
		return err
	}
	defer program.Close()
	_, err = io.Copy(to, program)
	return err
}
