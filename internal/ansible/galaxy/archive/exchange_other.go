//go:build !linux

package archive

import "errors"

func exchange(_, _ string) error { return errors.ErrUnsupported }
