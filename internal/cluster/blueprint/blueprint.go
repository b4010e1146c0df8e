// Package blueprint holds the playbooks that build and look after a cluster.
package blueprint

import (
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/yaml"
)

// format changes whenever an ejected blueprint could no longer do what Slipway asks of it.
const format = "2"

//go:embed playbook
var embedded embed.FS

func files() fs.FS {
	playbook, _ := fs.Sub(embedded, "playbook") // the name is valid
	return playbook
}

// Eject writes the blueprint to a new folder, which appears whole or not at all.
func Eject(dir string) error {
	if _, err := os.Lstat(dir); err == nil {
		return diag.Errorf(diag.Pos{}, "%s: %w", dir, fs.ErrExist).WithHint("name a new folder, and compare the two")
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	draft, err := os.MkdirTemp(filepath.Dir(dir), ".blueprint-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	if err := errors.Join(os.CopyFS(draft, files()), os.Chmod(draft, 0o755)); err != nil {
		return err
	}
	return os.Rename(draft, dir)
}

// Unpacked returns a folder under cache that holds the blueprint.
func Unpacked(cache string) (string, error) {
	digest, err := Digest(files())
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "blueprints", digest)
	if err = Eject(dir); errors.Is(err, fs.ErrExist) {
		err = nil
	}
	return dir, err
}

// Digest changes when any of a tree's files does.
func Digest(tree fs.FS) (string, error) {
	hash := sha256.New()
	err := fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(tree, path)
		fmt.Fprintf(hash, "%q %d %s", path, len(data), data)
		return err
	})
	return fmt.Sprintf("%.8x", hash.Sum(nil)), err
}

// Settings names the variables of the blueprint in dir that a cluster's file may set.
func Settings(dir string) ([]string, error) {
	path := filepath.Join(dir, "roles", "common", "defaults", "main.yml")
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, diag.Errorf(diag.Pos{}, "%s is not a blueprint: %w", dir, err).WithHint("'slipway cluster eject' writes one")
	}
	if given, _ := os.ReadFile(filepath.Join(dir, "format")); strings.TrimSpace(string(given)) != format {
		return nil, diag.Errorf(diag.Pos{}, "the blueprint in %s was ejected by another release of Slipway", dir).
			WithHint("eject this one's to a new folder, and make your changes there")
	}
	defaults, err := yaml.Parse(data, path, yaml.Dialect{})
	if err != nil {
		return nil, err
	}
	var names []string
	for _, entry := range defaults.Entries {
		names = append(names, entry.Name())
	}
	return names, nil
}
