package galaxy

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/galaxy/archive"
)

// modifiedFiles returns the files that differ from a collection's manifests, and all that those list.
func modifiedFiles(dir string) (modified []string, listed map[string]bool, err error) {
	built, err := readJSON[manifest](filepath.Join(dir, manifestFile))
	if err != nil {
		return nil, nil, err
	}
	files, err := readJSON[fileList](filepath.Join(dir, filesFile))
	if err != nil {
		return nil, nil, err
	}
	listed = map[string]bool{manifestFile: true, ".": true}
	for _, record := range append(files.Files, built.Files) {
		if !filepath.IsLocal(record.Name) {
			return nil, nil, fmt.Errorf("the listed file '%s' %w", record.Name, archive.ErrOutside)
		}
		if listed[path.Clean(record.Name)] = true; record.Type != "file" {
			continue
		}
		if actual, err := checksumOf(filepath.Join(dir, record.Name)); err != nil || record.Checksum == nil || actual != *record.Checksum {
			modified = append(modified, record.Name)
		}
	}
	return modified, listed, nil
}

// Verify compares installed collections with their own manifests, and reports whether all match.
func (c *Client) Verify(requirements []Requirement, paths []string) (bool, error) {
	installed, allMatch := installedCollections(paths, c), true
	for _, requirement := range requirements {
		matches, err := c.verify(requirement, installed[requirement.Name])
		if err != nil && !c.IgnoreErrors {
			return false, err
		} else if err != nil {
			c.Warn(fmt.Sprintf("Failed to verify collection '%s' but skipping due to --ignore-errors being set. Error: %v", requirement.Name, err))
			continue
		}
		allMatch = allMatch && matches
	}
	return allMatch, nil
}

func (c *Client) verify(requirement Requirement, collection *Collection) (bool, error) {
	if requirement.Type != fromGalaxy {
		return false, fmt.Errorf("'%s' type is not supported. The format namespace.name is expected.", requirement.Type)
	} else if collection == nil {
		return false, fmt.Errorf("Collection %s is not installed in any of the collection paths.", requirement.Name)
	}
	checksum, err := checksumOf(filepath.Join(collection.Dir, manifestFile))
	if err != nil {
		return false, fmt.Errorf("Collection %s does not have a MANIFEST.json: %w", collection.Name, err)
	}
	c.Say(fmt.Sprintf("Verifying '%s'.\nInstalled collection found at '%s'\nMANIFEST.json hash: %s", collection, collection.Dir, checksum))
	if versions, err := parseRange(requirement.Version); err != nil || !versions.allows(collection.Version) {
		c.Say(fmt.Sprintf("%s has the version '%s' but is being compared to '%s'", collection.Name, collection.Version, requirement.Version))
		return false, err
	}
	modified, listed, err := modifiedFiles(collection.Dir)
	if err != nil {
		return false, err
	}
	err = fs.WalkDir(os.DirFS(collection.Dir), ".", func(name string, _ fs.DirEntry, err error) error {
		if !listed[name] && path.Base(name) != "__pycache__" && path.Ext(name) != ".pyc" {
			modified = append(modified, name)
		}
		return err
	})
	if len(modified) > 0 {
		c.Say(fmt.Sprintf("Collection %s contains modified content in the following files:\n    %s", collection.Name, strings.Join(modified, "\n    ")))
	} else if err == nil {
		c.Say(fmt.Sprintf("Successfully verified that checksums for '%s' are internally consistent with its manifest.", collection))
	}
	return len(modified) == 0, err
}
