package files

import (
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// draft is a private file that is being written. Where the system allows, it gets its name only once
// it is whole, so that a killed agent or a power cut leaves no part of it behind.
type draft struct {
	*os.File
	unnamed bool
}

func newDraft(name string) (draft, error) {
	if file, err := createUnnamed(name); err == nil {
		return draft{File: file, unnamed: true}, nil
	}
	return newNamedDraft(name)
}

func newNamedDraft(name string) (draft, error) {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	return draft{File: file}, err
}

// finish closes the draft, under its name. A durable one is on the disk by then.
func (d draft) finish(durable bool) error {
	if durable {
		if err := d.Sync(); err != nil && !errors.Is(err, unix.EINVAL) && !errors.Is(err, unix.ENOTSUP) {
			return err
		}
	}
	if d.unnamed && giveName(d.File) != nil { // as where /proc is not mounted
		return d.finishCopy(durable)
	}
	return d.Close()
}

func (d draft) finishCopy(durable bool) error {
	named, err := newNamedDraft(d.Name())
	if err != nil {
		return err
	}
	defer named.Close()
	if _, err = d.Seek(0, io.SeekStart); err == nil {
		_, err = io.Copy(named.File, d.File)
	}
	if err != nil {
		return err
	}
	return named.finish(durable)
}
