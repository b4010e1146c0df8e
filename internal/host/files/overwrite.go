package files

import (
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// isShortage reports an error that a write in place would meet too, after it had spoilt the file.
func isShortage(err error) bool { return errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) }

// overwrite copies a file over path in place. What makes path longer is written first, so that a full
// disk stops it while the old contents are still there.
func overwrite(path, from string) error {
	_ = os.Chmod(from, 0o600) // it may have been given a mode that forbids reading
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	fresh, err := source.Stat()
	if err != nil {
		return err
	}
	old, err := os.Stat(path)
	if err != nil || !old.Mode().IsRegular() || old.Size() == 0 { // nothing to lose, and perhaps a kernel's file
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, source)
		return errors.Join(err, file.Close())
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	copyPart := func(start, end int64) error {
		_, err := io.Copy(io.NewOffsetWriter(file, start), io.NewSectionReader(source, start, end-start))
		return err
	}
	common := min(old.Size(), fresh.Size())
	if err := copyPart(common, fresh.Size()); err != nil {
		return errors.Join(err, file.Truncate(old.Size()), file.Close())
	}
	return errors.Join(copyPart(0, common), file.Truncate(fresh.Size()), file.Close())
}
