package supply

import (
	"archive/tar"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"os"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/klauspost/compress/zstd"

	"github.com/slipway-project/slipway/internal/cluster/tarfile"
)

// compress is zstd, which hosts undo several times faster than the gzip that registries serve.
func compress(out io.Writer, contents io.Reader) error {
	encoder, err := zstd.NewWriter(out)
	if err != nil {
		return err
	}
	_, err = encoder.ReadFrom(contents)
	return errors.Join(err, encoder.Close())
}

// layout writes an OCI image layout as a tar file.
type layout struct {
	archive *tar.Writer
	// scratch is a file for one blob, whose digest must be known before it is added.
	scratch string
}

// writeImage keeps the image's configuration, and so its ID, but compresses its layers anew.
func writeImage(out io.Writer, name string, image v1.Image, scratchDir string) error {
	scratch, err := os.CreateTemp(scratchDir, ".blob-")
	if err != nil {
		return err
	}
	defer os.Remove(scratch.Name())
	l := layout{tar.NewWriter(out), scratch.Name()}
	config, configErr := image.RawConfigFile()
	layers, err := image.Layers()
	if err = errors.Join(scratch.Close(), configErr, err); err != nil {
		return err
	}
	manifest := v1.Manifest{SchemaVersion: 2, MediaType: types.OCIManifestSchema1}
	if manifest.Config, err = l.addBytes(types.OCIConfigJSON, config); err != nil {
		return err
	}
	for _, layer := range layers {
		described, err := l.addLayer(layer)
		if err != nil {
			return err
		}
		manifest.Layers = append(manifest.Layers, described)
	}
	text, _ := json.Marshal(manifest) // it holds only text and numbers
	top, err := l.addBytes(types.OCIManifestSchema1, text)
	if err != nil {
		return err
	}
	top.Annotations = map[string]string{"io.containerd.image.name": name}
	text, _ = json.Marshal(v1.IndexManifest{SchemaVersion: 2, Manifests: []v1.Descriptor{top}})
	return errors.Join(tarfile.AddBytes(l.archive, "index.json", text, 0o644),
		tarfile.AddBytes(l.archive, "oci-layout", []byte(`{"imageLayoutVersion": "1.0.0"}`), 0o644), l.archive.Close())
}

func blobName(digest v1.Hash) string { return "blobs/sha256/" + digest.Hex }

func (l layout) addBytes(kind types.MediaType, data []byte) (v1.Descriptor, error) {
	sum := sha256.Sum256(data)
	digest := v1.Hash{Algorithm: "sha256", Hex: hex.EncodeToString(sum[:])}
	return v1.Descriptor{MediaType: kind, Size: int64(len(data)), Digest: digest}, tarfile.AddBytes(l.archive, blobName(digest), data, 0o644)
}

func (l layout) addLayer(layer v1.Layer) (described v1.Descriptor, err error) {
	contents, err := layer.Uncompressed()
	if err != nil {
		return described, err
	}
	defer contents.Close()
	blob, err := os.Create(l.scratch)
	if err != nil {
		return described, err
	}
	defer blob.Close()
	if err := compress(blob, contents); err != nil {
		return described, err
	} else if _, err := blob.Seek(0, io.SeekStart); err != nil {
		return described, err
	}
	described.MediaType = types.OCILayerZStd
	if described.Digest, described.Size, err = v1.SHA256(blob); err != nil {
		return described, err
	}
	return described, tarfile.Add(l.archive, blobName(described.Digest), l.scratch, 0o644)
}
