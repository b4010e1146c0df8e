//go:build !linux

package files

import (
	"errors"
	"fmt"
)

var errNoFlags = fmt.Errorf("file attributes need Linux: %w", errors.ErrUnsupported)

func readFlags(string) (uint32, error) { return 0, errNoFlags }

func writeFlags(string, uint32) error { return errNoFlags }

// Generation returns the inode's version, which only Linux tells.
func Generation(string) (uint32, error) { return 0, errNoFlags }
