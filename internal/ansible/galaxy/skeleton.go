package galaxy

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/galaxy/archive"
)

// InitRole writes an empty role into parent.
func InitRole(parent, name string, force bool) error {
	if filepath.IsAbs(name) {
		parent, name = filepath.Split(filepath.Clean(name))
	}
	dir, err := roleDir(parent, name)
	if err != nil {
		return err
	}
	name = filepath.Base(name)
	files := map[string]string{
		"README.md": "# " + name + "\n\nSay what the role does, and list its variables.\n",
		"meta/main.yml": "galaxy_info:\n  author: your name\n  description: what the role does\n  license: your licence\n" +
			"  min_ansible_version: \"2.1\"\n  galaxy_tags: []\ndependencies: []\n",
		"tests/inventory": "localhost\n",
		"tests/test.yml":  "---\n- hosts: localhost\n  roles:\n    - " + strconv.Quote(name) + "\n",
		"files/":          "", "templates/": "",
	}
	for _, part := range []string{"defaults", "handlers", "tasks", "vars"} {
		files[part+"/main.yml"] = fmt.Sprintf("---\n# %s file for %s\n", part, name)
	}
	return writeSkeleton(dir, files, force)
}

// InitCollection writes an empty collection into parent/NAMESPACE/NAME.
func InitCollection(parent, fullName string, force bool) error {
	if !collectionNamePattern.MatchString(fullName) {
		return invalidCollectionName(fullName)
	}
	namespace, name, _ := strings.Cut(fullName, ".")
	return writeSkeleton(filepath.Join(parent, namespace, name), map[string]string{
		"README.md": "# " + fullName + "\n\nSay what the collection holds.\n",
		galaxyFile: fmt.Sprintf("namespace: %q\nname: %q\nversion: 1.0.0\nreadme: README.md\nauthors:\n- your name\n"+
			"description: what the collection holds\nlicense: []\ntags: []\ndependencies: {}\nbuild_ignore: []\n", namespace, name),
		"meta/runtime.yml":  "---\n# requires_ansible: '>=2.15.0'\n",
		"plugins/README.md": "Each kind of plugin has a folder here, such as modules or filter.\n",
		"docs/":             "", "roles/": "",
	}, force)
}

// writeSkeleton takes a name that ends in a slash for an empty folder.
func writeSkeleton(dir string, files map[string]string, force bool) error {
	if exists(dir) && (!force || !datafile.IsDir(dir)) {
		return fmt.Errorf("- the directory %s already exists. You can use --force to re-initialize it, which deletes all that it holds.", dir)
	}
	return archive.ReplaceDir(dir, func(staged string) error {
		for name, content := range files {
			folder, file := filepath.Split(name)
			err := os.MkdirAll(filepath.Join(staged, folder), 0o755)
			if err == nil && file != "" {
				err = os.WriteFile(filepath.Join(staged, name), []byte(content), 0o644)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}
