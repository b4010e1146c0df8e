package external

import (
	"archive/zip"
	"bytes"
	"crypto/sha1"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/slipway-project/slipway/internal/python"
	"github.com/slipway-project/slipway/internal/wire"
)

// archive is content that an agent keeps by its digest, so that it crosses the wire once.
type archive struct {
	content []byte
	digest  string
}

func newArchive(content []byte) *archive {
	digest := sha1.Sum(content)
	return &archive{content, hex.EncodeToString(digest[:])}
}

func (a *archive) file() wire.File {
	return wire.File{Size: int64(len(a.content)), SHA1: a.digest, Open: func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(a.content)), nil
	}}
}

// pack zips sources. Each entry's comment is the file's name for tracebacks. Of two with one name, the later counts.
func pack(sources []*source) (*archive, error) {
	byName := map[string]*source{}
	for _, s := range sources {
		byName[s.name] = s
	}
	var content bytes.Buffer
	writer := zip.NewWriter(&content)
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		s := byName[name]
		entry, err := writer.CreateHeader(&zip.FileHeader{Name: s.archivePath(), Comment: s.origin, Method: zip.Deflate})
		if err == nil {
			_, err = entry.Write(s.text)
		}
		if err != nil {
			return nil, err
		}
	}
	err := writer.Close()
	return newArchive(content.Bytes()), err
}

// packLibrary packs all of ansible.module_utils, since ansible-core's imports some of its parts by computed names.
func (r *Runtime) packLibrary(fromCore bool, replacements []*source) (*archive, error) {
	root, err := fs.Sub(library, "lib")
	if fromCore {
		root = os.DirFS(filepath.Dir(r.installation().core))
	}
	if err != nil {
		return nil, err
	}
	found, err := python.SourcesIn(root, "ansible/module_utils")
	if err != nil {
		return nil, err
	}
	var sources []*source
	for _, s := range found {
		sources = append(sources, &source{name: s.Name, isPackage: s.IsPackage, text: s.Text})
	}
	sources = append(sources, &source{name: "ansible", isPackage: true, text: fmt.Appendf(nil, "__version__ = %q\n", r.ansibleVersion())})
	return pack(append(sources, replacements...))
}

func (r *Runtime) ansibleVersion() string {
	major, minor, revision := r.config.AnsibleVersion()
	return fmt.Sprintf("%d.%d.%d", major, minor, revision)
}
