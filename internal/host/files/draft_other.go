//go:build !linux

package files

import (
	"errors"
	"os"
)

func createUnnamed(string) (*os.File, error) { return nil, errors.ErrUnsupported }

func giveName(*os.File) error { return errors.ErrUnsupported }
