package modules

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"github.com/slipway-project/slipway/internal/value"
)

// failure is an error that adds keys, such as rc, to the failed result.
type failure struct {
	error
	keys *value.Dict
}

func (f *failure) Unwrap() error { return f.error }

// withKeys attaches alternating keys and values to err, unless it is nil.
func withKeys(err error, pairs ...any) error {
	if err == nil {
		return nil
	}
	return &failure{err, value.DictOf(pairs...)}
}

func failedResult(partial *value.Dict, err error) *value.Dict {
	result := partial.Copy()
	for link := err; link != nil; link = errors.Unwrap(link) {
		if f, ok := link.(*failure); ok { //nolint:errorlint // this loop walks the chain itself
			result.Update(f.keys)
		}
	}
	result.Set("failed", true)
	result.Set("msg", describe(err))
	return result
}

func skipped(reason string) *value.Dict {
	return value.DictOf("changed", false, "skipped", true, "msg", reason)
}

// describe spells a failed system call as Python does, since playbooks match on that text.
func describe(err error) string {
	var errno syscall.Errno
	if !errors.As(err, &errno) {
		return err.Error()
	}
	python := fmt.Sprintf("[Errno %d] %s", errno, strerror(errno))
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return strings.Replace(err.Error(), pathErr.Error(), python+": "+value.Repr(value.Bytes(pathErr.Path)), 1)
	}
	if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		python += ": " + value.Repr(value.Bytes(linkErr.Old)) + " -> " + value.Repr(value.Bytes(linkErr.New))
		return strings.Replace(err.Error(), linkErr.Error(), python, 1)
	}
	return err.Error()
}

func strerror(errno syscall.Errno) string {
	text := errno.Error()
	return strings.ToUpper(text[:1]) + text[1:]
}
