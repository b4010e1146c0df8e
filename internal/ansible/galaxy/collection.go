package galaxy

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const (
	manifestFile = "MANIFEST.json"
	filesFile    = "FILES.json"
	galaxyFile   = "galaxy.yml"
)

// Collection is one version of a collection: in a folder, in a tarball or on a server.
type Collection struct {
	Name, Version, Dir string

	dependencies map[string]string
	installed    bool
	// confinement, if set, is the checkout that links must stay in, as it is not the user's own work.
	confinement string
	tarball     string
	server      *Server
	release     *collectionRelease
}

func (c *Collection) String() string { return c.Name + ":" + c.Version }

func (c *Collection) fileName() string {
	return strings.Replace(c.Name, ".", "-", 1) + "-" + c.Version + ".tar.gz"
}

// fileRecord is an entry of FILES.json.
type fileRecord struct {
	Name         string  `json:"name"`
	Type         string  `json:"ftype"`
	ChecksumType *string `json:"chksum_type"`
	Checksum     *string `json:"chksum_sha256"`
	Format       int     `json:"format"`
}

func recordOfFile(name, checksum string) fileRecord {
	return fileRecord{name, "file", new("sha256"), &checksum, 1}
}

type fileList struct {
	Files  []fileRecord `json:"files"`
	Format int          `json:"format"`
}

type collectionInfo struct {
	Namespace     string            `json:"namespace"`
	Name          string            `json:"name"`
	Version       string            `json:"version"`
	Authors       []string          `json:"authors"`
	Readme        *string           `json:"readme"`
	Tags          []string          `json:"tags"`
	Description   *string           `json:"description"`
	License       []string          `json:"license"`
	LicenseFile   *string           `json:"license_file"`
	Dependencies  map[string]string `json:"dependencies"`
	Repository    *string           `json:"repository"`
	Documentation *string           `json:"documentation"`
	Homepage      *string           `json:"homepage"`
	Issues        *string           `json:"issues"`
}

type manifest struct {
	Info   collectionInfo `json:"collection_info"`
	Files  fileRecord     `json:"file_manifest_file"`
	Format int            `json:"format"`
}

// collection checks the name and the version, which become paths.
func (info collectionInfo) collection() (*Collection, error) {
	c := &Collection{Name: info.Namespace + "." + info.Name, Version: cmp.Or(info.Version, anyVersion), dependencies: info.Dependencies}
	if !collectionNamePattern.MatchString(c.Name) {
		return nil, invalidCollectionName(c.Name)
	} else if c.Version != anyVersion && !isSemantic(c.Version) {
		return nil, fmt.Errorf("the version '%s' of %s is not a semantic version such as 1.2.3", c.Version, c.Name)
	}
	return c, nil
}

func decodeJSON[T any](data []byte, name string) (decoded T, err error) {
	if err := json.Unmarshal(data, &decoded); err != nil {
		return decoded, fmt.Errorf("%s is not valid: %w", name, err)
	}
	return decoded, nil
}

func readJSON[T any](path string) (decoded T, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return decoded, err
	}
	return decodeJSON[T](data, path)
}

// readCollection reads a folder, built or not.
func readCollection(dir string) (*Collection, error) {
	built, err := readJSON[manifest](filepath.Join(dir, manifestFile))
	if os.IsNotExist(err) {
		built.Info, _, err = readGalaxyFile(dir)
	}
	if err != nil {
		return nil, err
	}
	collection, err := built.Info.collection()
	if err != nil {
		return nil, fmt.Errorf("the collection at '%s': %w", dir, err)
	}
	collection.Dir = dir
	return collection, nil
}

// CollectionsRoot returns the ansible_collections folder that a configured path stands for.
func CollectionsRoot(path string) string {
	if filepath.Base(path) == "ansible_collections" {
		return path
	}
	return filepath.Join(path, "ansible_collections")
}

// ListCollections returns the collections under a configured path, by name.
func ListCollections(path string, reporter Reporter) (collections []*Collection) {
	root := CollectionsRoot(path)
	dirs, _ := fs.Glob(os.DirFS(root), "*/*") // the pattern is valid
	for _, relative := range dirs {
		dir, name := filepath.Join(root, relative), strings.Replace(relative, "/", ".", 1)
		if !collectionNamePattern.MatchString(name) || !datafile.IsDir(dir) {
			continue
		}
		collection, err := readCollection(dir)
		if err != nil {
			reporter.Warn(fmt.Sprintf("Collection at '%s' has no usable MANIFEST.json or galaxy.yml, so its version is unknown: %v", dir, err))
			collection = &Collection{Version: anyVersion, Dir: dir}
		}
		collection.Name, collection.installed = name, true
		collections = append(collections, collection)
	}
	return collections
}

// installedCollections returns, for each name, the copy that a play would use.
func installedCollections(paths []string, reporter Reporter) map[string]*Collection {
	byName := map[string]*Collection{}
	for _, path := range paths {
		for _, collection := range ListCollections(path, reporter) {
			byName[collection.Name] = cmp.Or(byName[collection.Name], collection)
		}
	}
	return byName
}

func checksumOf(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hex.EncodeToString(hash.Sum(nil)), err
}
