package supply

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/slipway-project/slipway/internal/diag"
)

const (
	// Format 2 adds the pinned runtime and kube-router to format 1.
	bundleFormat = 2
	indexFile    = "bundle.json"
	maxIndexSize = 4 << 20
	// packagesIndex is that of a flat apt repository.
	packagesIndex = "packages/Packages"
)

// index is the first member of a bundle, which is a plain tar file.
type index struct {
	Format       int    `json:"format"`
	Version      string `json:"version"`
	Architecture string `json:"architecture"`
	// Files gives the SHA-256 checksum of every other member.
	Files  map[string]string `json:"files"`
	Images []Image           `json:"images"`
}

// Image is an archive that containerd can import.
type Image struct {
	Name string `json:"name"`
	File string `json:"file"`
	// Use is one of the constants below.
	Use string `json:"use"`
}

// The hosts that need an image.
const (
	ForAll           = "all"
	ForControlPlanes = "control-plane"
	ForWorkloads     = "workloads"
)

// Bundle is an unpacked and verified bundle.
type Bundle struct {
	index
	dir string
}

// Path returns where a member is, or "" if the bundle has none of that name.
func (b *Bundle) Path(name string) string {
	if _, has := b.Files[name]; !has {
		return ""
	}
	return filepath.Join(b.dir, name)
}

// HasImage reports whether the bundle holds an image.
func (b *Bundle) HasImage(name string) bool {
	return slices.ContainsFunc(b.Images, func(image Image) bool { return image.Name == name })
}

// OpenBundle unpacks a bundle, unless the cache holds it already.
func (c Cache) OpenBundle(path string) (*Bundle, error) {
	b, err := c.unpack(path)
	if err != nil {
		return nil, diag.Errorf(diag.Pos{}, "cannot open the bundle %s: %w", path, err).WithHint("'slipway cluster bundle' makes one")
	}
	return b, nil
}

// findIndex reports whether an archive starts as a bundle does, and leaves it at the index.
func findIndex(archive *tar.Reader) bool {
	header, err := archive.Next()
	return err == nil && header.Name == indexFile && header.Size <= maxIndexSize
}

func (c Cache) unpack(path string) (*Bundle, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	archive := tar.NewReader(file)
	if !findIndex(archive) {
		return nil, errors.New("it is not a bundle")
	}
	text, err := io.ReadAll(archive)
	if err != nil {
		return nil, err
	}
	id, _ := checksum(bytes.NewReader(text)) // memory can be read
	b := &Bundle{dir: filepath.Join(c.Dir, "bundles", id[:16])}
	if err := json.Unmarshal(text, &b.index); err != nil && b.Format <= bundleFormat { // a later format may have other types
		return nil, fmt.Errorf("%s: %w", indexFile, err)
	} else if b.Format < 1 || b.Format > bundleFormat {
		return nil, fmt.Errorf("this Slipway reads formats 1 to %d, not %d", bundleFormat, b.Format)
	}
	missing := map[string]bool{}
	for name := range b.Files {
		if !filepath.IsLocal(name) {
			return nil, fmt.Errorf("it names the file %q", name)
		} else if _, err := os.Stat(b.Path(name)); err != nil {
			missing[name] = true
		}
	}
	if i := slices.IndexFunc(b.Images, func(image Image) bool { return b.Path(image.File) == "" }); i >= 0 {
		return nil, fmt.Errorf("it has no file for %s", b.Images[i].Name)
	}
	for len(missing) > 0 {
		header, err := archive.Next()
		if err != nil {
			return nil, fmt.Errorf("it is cut short, and lacks %d files", len(missing))
		}
		if missing[header.Name] {
			if err := saveVerified(b.Path(header.Name), archive, b.Files[header.Name]); err != nil {
				return nil, fmt.Errorf("%s: %w", header.Name, err)
			}
			delete(missing, header.Name)
		}
	}
	return b, nil
}
