package archive

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"time"
)

// Entry is one thing to pack: a folder, a link, the file at Source, or else Data.
type Entry struct {
	Name, Link, Source string
	IsDir              bool
	Data               []byte
}

// Pack writes a .tar.gz that says nothing of who made it.
func Pack(file string, entries []Entry) error {
	output, err := os.Create(file)
	if err != nil {
		return err
	}
	compressed := gzip.NewWriter(output)
	packed := tar.NewWriter(compressed)
	for _, entry := range entries {
		if err = entry.write(packed); err != nil {
			break
		}
	}
	return errors.Join(err, packed.Close(), compressed.Close(), output.Close())
}

func (e Entry) write(packed *tar.Writer) error {
	header := &tar.Header{Name: e.Name, Mode: 0o644, Size: int64(len(e.Data)), ModTime: time.Now().Truncate(time.Second)}
	switch {
	case e.Link != "":
		header.Typeflag, header.Linkname = tar.TypeSymlink, e.Link
	case e.IsDir:
		header.Typeflag, header.Name, header.Mode = tar.TypeDir, e.Name+"/", 0o755
	case e.Source != "":
		return e.copy(packed, header)
	}
	if err := packed.WriteHeader(header); err != nil {
		return err
	}
	_, err := packed.Write(e.Data)
	return err
}

func (e Entry) copy(packed *tar.Writer, header *tar.Header) error {
	source, err := os.Open(e.Source)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	if header.Size = info.Size(); info.Mode()&0o100 != 0 {
		header.Mode = 0o755
	}
	if err := packed.WriteHeader(header); err != nil {
		return err
	}
	_, err = io.Copy(packed, source)
	return err
}
