package archive

import (
	"io"
	"os"
	"regexp"
	"slices"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/sys/unix"
)

// Smaller archives gain nothing, and larger ones would crowd the temporary folder.
const (
	minToInflate = 256 << 10
	maxInflated  = 1 << 30
)

// blindToCompression matches the options of tar that mean the same for a plain archive.
var blindToCompression = regexp.MustCompile(`^(\d+|--(strip(-components)?|exclude|transform|owner|group|mode|wildcards|no-same-\w+|no-anchored|overwrite)(=.*)?)$`)

// inflate writes a gzipped archive out plain, so that listing, comparing and unpacking do not each
// inflate it again. It returns "" wherever that is not sure to work, and tar then reads the original.
func inflate(job Job) string {
	if slices.ContainsFunc(job.Options, func(option string) bool { return !blindToCompression.MatchString(option) }) {
		return ""
	}
	source, err := os.Open(job.Source)
	if err != nil {
		return ""
	}
	defer source.Close()
	var disk unix.Statfs_t
	dir := job.Env.TempDir()
	if info, err := source.Stat(); err != nil || info.Size() < minToInflate || info.Size() > maxInflated/4 || unix.Statfs(dir, &disk) != nil {
		return ""
	}
	reader, err := gzip.NewReader(source)
	if err != nil {
		return ""
	}
	plain, err := os.CreateTemp(dir, ".slipway-")
	if err != nil {
		return ""
	}
	limit := min(maxInflated, int64(disk.Bavail)*int64(disk.Bsize)/4) //nolint:unconvert // the types differ between systems
	size, err := io.CopyBuffer(struct{ io.Writer }{plain}, io.LimitReader(reader, limit), make([]byte, 1<<20))
	if plain.Close() != nil || err != nil || size == limit {
		os.Remove(plain.Name())
		return ""
	}
	return plain.Name()
}
