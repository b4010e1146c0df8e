package galaxy

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/galaxy/archive"
)

// fetchSource returns the collections that a requirement points at, without asking a Galaxy server.
func (c *Client) fetchSource(ctx context.Context, requirement Requirement) (found []*Collection, err error) {
	source := requirement.Source
	switch requirement.Type {
	case fromGit:
		return c.fetchRepository(ctx, requirement)
	case fromDir, fromSubdirs:
		return collectionsIn(source)
	case fromURL:
		c.Say("Downloading " + redact(source))
		if source, err = c.download(ctx, c.anonymous(source), source); err != nil {
			return nil, err
		}
	}
	collection, err := readTarball(ctx, source)
	if err != nil {
		return nil, fmt.Errorf("Collection artifact at '%s': %w", redact(requirement.Source), err)
	}
	return []*Collection{collection}, nil
}

func readTarball(ctx context.Context, file string) (*Collection, error) {
	data, err := archive.ReadFile(ctx, file, manifestFile)
	if err != nil {
		return nil, err
	}
	built, err := decodeJSON[manifest](data, manifestFile)
	if err != nil {
		return nil, err
	}
	collection, err := built.Info.collection()
	if err != nil {
		return nil, err
	}
	collection.tarball = file
	return collection, nil
}

func (c *Client) fetchRepository(ctx context.Context, requirement Requirement) ([]*Collection, error) {
	address, version, inline := strings.Cut(strings.TrimPrefix(requirement.Source, "git+"), ",")
	if !inline && requirement.Version != anyVersion {
		version = requirement.Version
	}
	address, subdir, _ := strings.Cut(address, "#")
	checkout, err := c.clone(ctx, address, version)
	if err != nil {
		return nil, err
	}
	if checkout, err = filepath.EvalSymlinks(checkout); err != nil {
		return nil, err
	}
	isInside := func(dir string) bool {
		target, err := filepath.EvalSymlinks(dir)
		return err == nil && strings.HasPrefix(target+"/", checkout+"/")
	}
	dir := filepath.Join(checkout, subdir)
	if !isInside(dir) {
		return nil, fmt.Errorf("'%s' is not a folder of the repository %s", subdir, redact(address))
	}
	found, err := collectionsIn(dir)
	for _, collection := range found {
		if collection.confinement = checkout + "/"; !isInside(collection.Dir) {
			return nil, fmt.Errorf("the folder of %s leads out of the repository %s", collection.Name, redact(address))
		}
	}
	return found, err
}

// collectionsIn returns the collection in dir, or else those in its folders.
func collectionsIn(dir string) (found []*Collection, err error) {
	dirs := []string{dir}
	if !isCollection(dir) {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			dirs = append(dirs, filepath.Join(dir, entry.Name()))
		}
	}
	for _, dir := range dirs {
		if isCollection(dir) {
			collection, err := readCollection(dir)
			if err != nil {
				return nil, err
			}
			found = append(found, collection)
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("neither '%s' nor a folder in it has a MANIFEST.json or a galaxy.yml", dir)
	}
	return found, nil
}

// tarballOf downloads or builds a collection's tarball, as needed.
func (c *Client) tarballOf(ctx context.Context, collection *Collection) (string, error) {
	if collection.tarball != "" {
		return collection.tarball, nil
	} else if collection.server == nil {
		return c.pack(collection, false)
	}
	c.Say("Downloading " + redact(collection.release.URL))
	file, err := c.download(ctx, collection.server, collection.release.URL)
	if err != nil {
		return "", err
	}
	if checksum, err := checksumOf(file); err != nil {
		return "", err
	} else if !strings.EqualFold(checksum, collection.release.Artifact.SHA256) {
		return "", fmt.Errorf("Mismatch artifact hash with downloaded file for %s", collection)
	}
	actual, err := readTarball(ctx, file)
	if err == nil && actual.String() != collection.String() {
		err = fmt.Errorf("the server sent %s in place of %s", actual, collection)
	}
	return file, err
}
