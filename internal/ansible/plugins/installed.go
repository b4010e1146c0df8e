package plugins

import (
	"path/filepath"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/datafile"
)

// BundledRoot returns the folder in which the ansible package has put its collections, or "" if a play would see none there.
func (c *Catalog) BundledRoot() string {
	if !c.Config.Bool("COLLECTIONS_SCAN_SYS_PATH") || c.CoreDir() == "" {
		return ""
	}
	if root := filepath.Dir(c.CoreDir()); datafile.IsDir(filepath.Join(root, "ansible_collections")) {
		return root
	}
	return ""
}

// InstalledModules returns the file of each module in the installed collections, by its qualified name.
func (c *Catalog) InstalledModules() map[string]string {
	files := map[string]string{}
	roots := c.CollectionRoots()
	if bundled := c.BundledRoot(); bundled != "" {
		roots = append(roots, bundled)
	}
	for _, root := range roots {
		if filepath.Base(root) != "ansible_collections" {
			root = filepath.Join(root, "ansible_collections")
		}
		dirs, _ := filepath.Glob(filepath.Join(root, "*", "*")) // a root with odd characters lists nothing
		for _, dir := range dirs {
			collection := filepath.Base(filepath.Dir(dir)) + "." + filepath.Base(dir)
			if c.CollectionDir(collection, "") != dir {
				continue // an earlier root has it too
			}
			for _, file := range filesIn(filepath.Join(dir, "plugins", string(Module)), Module, 0) {
				files[collection+"."+strings.TrimSuffix(filepath.Base(file), filepath.Ext(file))] = file
			}
		}
	}
	return files
}
