// Package filelock keeps commands that run at once from working on the same folder.
package filelock

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"
)

// Dir makes a folder if need be, and waits for its lock. The lock goes with the process, however that ends.
func Dir(ctx context.Context, path string, mode os.FileMode) (unlock func(), err error) {
	for {
		if err := os.MkdirAll(path, mode); err != nil {
			return nil, err
		}
		dir, err := os.Open(path)
		if err == nil {
			if err = syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err == nil && isStillAt(dir, path) {
				return func() { dir.Close() }, nil
			}
			dir.Close()
		}
		if err != nil && !errors.Is(err, syscall.EWOULDBLOCK) && !errors.Is(err, os.ErrNotExist) {
			return nil, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// isStillAt is false if the last holder of the lock removed the folder.
func isStillAt(dir *os.File, path string) bool {
	held, err := dir.Stat()
	current, currentErr := os.Stat(path)
	return err == nil && currentErr == nil && os.SameFile(held, current)
}
