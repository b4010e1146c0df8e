package galaxy

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/galaxy/archive"
	"github.com/slipway-project/slipway/internal/atomicfile"
	"github.com/slipway-project/slipway/internal/diag"
)

// readGalaxyFile returns what galaxy.yml declares, and its build_ignore patterns.
func readGalaxyFile(dir string) (info collectionInfo, ignore []string, err error) {
	path := filepath.Join(dir, galaxyFile)
	if !datafile.IsFile(path) {
		return info, nil, fmt.Errorf("The collection galaxy.yml path '%s' does not exist.", path)
	}
	document, err := readYAML(path)
	if err != nil {
		return info, nil, err
	}
	missing := slices.DeleteFunc([]string{"authors", "name", "namespace", "readme", "version"}, func(key string) bool { return document.Get(key) != nil })
	if len(missing) > 0 {
		return info, nil, fmt.Errorf("The collection galaxy.yml at '%s' is missing the following mandatory keys: %s", path, strings.Join(missing, ", "))
	}
	optional := func(key string) *string {
		if text := textOf(document.Get(key)); text != "" {
			return &text
		}
		return nil
	}
	list := func(key string) []string {
		node, texts := document.Get(key), []string{}
		if node.IsNull() {
			return texts
		} else if !node.IsList() {
			return []string{textOf(node)}
		}
		for _, item := range node.Items {
			texts = append(texts, textOf(item))
		}
		return texts
	}
	info = collectionInfo{
		Namespace: textOf(document.Get("namespace")), Name: textOf(document.Get("name")), Version: textOf(document.Get("version")),
		Authors: list("authors"), Readme: optional("readme"), Tags: list("tags"), Description: optional("description"),
		License: list("license"), LicenseFile: optional("license_file"), Dependencies: map[string]string{},
		Repository: optional("repository"), Documentation: optional("documentation"), Homepage: optional("homepage"), Issues: optional("issues"),
	}
	if dependencies := document.Get("dependencies"); !dependencies.IsNull() {
		if !dependencies.IsDict() && (!dependencies.IsList() || len(dependencies.Items) > 0) {
			return info, nil, diag.Errorf(dependencies.Pos, "dependencies must map each collection to a version range")
		}
		for _, entry := range dependencies.Entries {
			info.Dependencies[entry.Name()] = textOf(entry.Value)
		}
	}
	return info, list("build_ignore"), nil
}

var globPartPattern = regexp.MustCompile(`(?s)\[[^\]]+\]|.`)

// compileGlobs follows Python's fnmatch, in which * also matches a slash.
func compileGlobs(globs []string) (*regexp.Regexp, error) {
	expressions := make([]string, len(globs))
	for i, glob := range globs {
		expressions[i] = globPartPattern.ReplaceAllStringFunc(glob, func(part string) string {
			switch {
			case part == "*":
				return ".*"
			case part == "?":
				return "."
			case strings.HasPrefix(part, "[!"):
				return "[^" + regexp.QuoteMeta(part[2:len(part)-1]) + "]"
			case part != "[" && part[0] == '[':
				return "[" + regexp.QuoteMeta(part[1:len(part)-1]) + "]"
			}
			return regexp.QuoteMeta(part)
		})
	}
	return regexp.Compile(`(?s)^(?:` + strings.Join(expressions, "|") + `)$`)
}

// sourceEntries lists what goes into the tarball of a folder.
func (c *Client) sourceEntries(collection *Collection, ignored func(name string) bool) (entries []archive.Entry, err error) {
	root, err := filepath.EvalSymlinks(collection.Dir)
	if err != nil {
		return nil, err
	}
	err = fs.WalkDir(os.DirFS(root), ".", func(name string, found fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		path := filepath.Join(root, name)
		isClutter := datafile.IsDir(path) && slices.Contains([]string{"CVS", ".bzr", ".hg", ".git", ".svn", "__pycache__", ".tox"}, found.Name())
		if skip := isClutter || ignored(name); skip && found.IsDir() {
			return fs.SkipDir
		} else if skip {
			return nil
		}
		target, err := filepath.EvalSymlinks(path)
		if err != nil {
			return fmt.Errorf("Failed to find the target of the link '%s': %w", path, err)
		}
		entry := archive.Entry{Name: name, Source: target, IsDir: datafile.IsDir(target)}
		switch inside := strings.HasPrefix(target+"/", root+"/"); {
		case !entry.IsDir && !datafile.IsFile(target):
			return fmt.Errorf("'%s' is not a file, a folder or a link to one", path)
		case inside && target != path:
			entry.Link, err = filepath.Rel(filepath.Dir(path), target)
		case !inside && entry.IsDir:
			c.Warn(fmt.Sprintf("Skipping '%s' as it is a symbolic link to a directory outside the collection", path))
			return nil
		case !inside && !strings.HasPrefix(target, collection.confinement):
			return fmt.Errorf("the link '%s' of %s leads out of its repository", name, collection.Name)
		}
		entries = append(entries, entry)
		return err
	})
	return entries, err
}

func encodeJSON(data any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", " ")
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(data)
	return bytes.TrimSpace(text.Bytes()), err
}

// buildEntries lists a source folder's files, after the two manifests that describe them.
func (c *Client) buildEntries(collection *Collection) ([]archive.Entry, error) {
	info, globs, err := readGalaxyFile(collection.Dir)
	if err != nil {
		return nil, err
	}
	if document, err := readYAML(filepath.Join(collection.Dir, galaxyFile)); err == nil && document.Get("manifest") != nil {
		return nil, diag.Errorf(document.Get("manifest").Pos, "the key 'manifest' of galaxy.yml is not supported").WithHint("use build_ignore")
	}
	ignore, err := compileGlobs(append(globs, manifestFile, filesFile, galaxyFile, "galaxy.yaml", ".git", "*.pyc", "*.retry",
		"tests/output", info.Namespace+"-"+info.Name+"-*.tar.gz"))
	if err != nil {
		return nil, fmt.Errorf("build_ignore has an invalid pattern: %w", err)
	}
	entries, err := c.sourceEntries(collection, ignore.MatchString)
	if err != nil {
		return nil, err
	}
	records := []fileRecord{{Name: ".", Type: "dir", Format: 1}}
	for _, entry := range entries {
		record := fileRecord{Name: entry.Name, Type: "dir", Format: 1}
		if !entry.IsDir {
			checksum, err := checksumOf(entry.Source)
			if err != nil {
				return nil, err
			}
			record = recordOfFile(entry.Name, checksum)
		}
		records = append(records, record)
	}
	info.Version = collection.Version
	files, filesErr := encodeJSON(fileList{records, 1})
	summary, err := encodeJSON(manifest{info, recordOfFile(filesFile, fmt.Sprintf("%x", sha256.Sum256(files))), 1})
	return append([]archive.Entry{{Name: manifestFile, Data: summary}, {Name: filesFile, Data: files}}, entries...), errors.Join(filesErr, err)
}

// pack makes a temporary tarball of a folder. One that is built already keeps its manifests, unless rebuild is set.
func (c *Client) pack(collection *Collection, rebuild bool) (string, error) {
	dir, err := c.tempDir()
	if err != nil {
		return "", err
	}
	var entries []archive.Entry
	if !rebuild && datafile.IsFile(filepath.Join(collection.Dir, manifestFile)) {
		entries, err = c.sourceEntries(collection, func(string) bool { return false })
	} else {
		entries, err = c.buildEntries(collection)
	}
	if err != nil {
		return "", err
	}
	file := filepath.Join(dir, "collection.tar.gz")
	return file, archive.Pack(file, entries)
}

// Build writes the tarball of the collection in dir into outputDir.
func (c *Client) Build(dir, outputDir string) error {
	info, _, err := readGalaxyFile(dir)
	if err != nil {
		return err
	}
	collection, err := info.collection()
	if err != nil {
		return err
	} else if collection.Version == anyVersion {
		return fmt.Errorf("%s needs a version in its galaxy.yml to be built", collection.Name)
	}
	collection.Dir = dir
	output := filepath.Join(outputDir, collection.fileName())
	if exists(output) && !c.Force {
		return fmt.Errorf("The file '%s' already exists. You can use --force to re-create the collection artifact.", output)
	}
	tarball, err := c.pack(collection, true)
	if err != nil {
		return err
	}
	if err := copyFile(tarball, output); err != nil {
		return err
	}
	c.Say(fmt.Sprintf("Created collection for %s at %s", collection.Name, output))
	return nil
}

func copyFile(from, to string) error {
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	return atomicfile.Write(to, data, 0o644)
}
