package supply

import (
	"archive/tar"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/slipway-project/slipway/internal/atomicfile"
	"github.com/slipway-project/slipway/internal/cluster/spec"
	"github.com/slipway-project/slipway/internal/cluster/tarfile"
	"github.com/slipway-project/slipway/internal/diag"
)

// Order is what to put in a bundle.
type Order struct {
	Spec         *spec.Spec
	Architecture string
	// Packages, if set, is the folder of a flat apt repository.
	Packages string
}

// Pack writes a bundle. The same order and sources give the same bytes.
func (c Cache) Pack(ctx context.Context, order Order, dest string) error {
	if err := checkReplaceable(dest); err != nil {
		return err
	}
	members := map[string]string{} // where each is now
	if err := addPackages(members, order.Packages); err != nil {
		return err
	}
	programs := append(Programs(order.Spec, order.Architecture), RuntimeDownloads(order.Spec, order.Architecture)...)
	for _, d := range slices.AppendSeq(programs, maps.Values(manifests(order.Spec))) {
		path, err := c.fetch(ctx, d)
		if err == nil && filepath.Ext(d.Name) == compressed {
			path, err = compressFile(path)
		}
		if err != nil {
			return err
		}
		members[d.Name] = path
	}
	images, err := c.listImages(ctx, order.Spec, members)
	if err != nil {
		return err
	}
	for _, image := range images {
		if members[image.File], err = c.pull(ctx, image.Name, order); err != nil {
			return err
		}
	}
	contents := index{Format: bundleFormat, Version: order.Spec.Version.String(), Architecture: order.Architecture, Images: images,
		Files: map[string]string{}}
	for name, path := range members {
		if contents.Files[name], err = checksumOf(path); err != nil {
			return err
		}
	}
	return atomicfile.Stream(dest, 0o644, func(file io.Writer) error { return writeBundle(file, contents, members) })
}

// checkReplaceable keeps a slip on the command line from costing the cluster's file, or a backup.
func checkReplaceable(dest string) error {
	if info, err := os.Stat(dest); err != nil || info.Size() == 0 {
		return nil
	}
	file, err := os.Open(dest)
	if err != nil {
		return err
	}
	defer file.Close()
	if !findIndex(tar.NewReader(file)) {
		return diag.Errorf(diag.Pos{}, "%s is there already, and is not a bundle", dest).WithHint("name another file")
	}
	return nil
}

func addPackages(members map[string]string, dir string) error {
	if dir == "" {
		return nil
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if name := "packages/" + entry.Name(); name == packagesIndex || filepath.Ext(name) == ".deb" {
			members[name] = filepath.Join(dir, entry.Name())
		}
	}
	if err == nil && members[packagesIndex] == "" {
		return diag.Errorf(diag.Pos{}, "%s has no file called Packages", dir).
			WithHint("make it in that folder with: dpkg-scanpackages . >Packages")
	}
	return err
}

// compressFile returns the path of a compressed copy, beside the file.
func compressFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return path + compressed, atomicfile.Stream(path+compressed, 0o644, func(out io.Writer) error { return compress(out, file) })
}

func checksumOf(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return checksum(file)
}

func writeBundle(out io.Writer, contents index, members map[string]string) error {
	archive := tar.NewWriter(out)
	text, err := json.MarshalIndent(contents, "", "  ")
	if err = errors.Join(err, tarfile.AddBytes(archive, indexFile, text, 0o644)); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if err := tarfile.Add(archive, name, members[name], 0o644); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return archive.Close()
}
