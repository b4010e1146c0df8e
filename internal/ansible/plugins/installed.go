package plugins

import (
	"maps"
	"path/filepath"
	"slices"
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
func (c *Catalog) InstalledModules() map[string]string { return c.inCollections(Module) }

// Available returns the qualified names of all plugins of a kind that has one to a file. The project's own have plain names.
func (c *Catalog) Available(kind Kind) []string {
	names := slices.Collect(maps.Keys(c.inCollections(kind)))
	for _, file := range c.OwnFiles(kind) {
		names = append(names, strings.TrimSuffix(filepath.Base(file), ".py"))
	}
	native := Native(kind)
	if core := c.CoreDir(); core != "" {
		for _, file := range filesIn(filepath.Join(core, "plugins", string(kind)), kind, 0) {
			native = append(native, strings.TrimSuffix(filepath.Base(file), ".py"))
		}
	}
	for _, name := range native {
		isShortForm := slices.ContainsFunc(native, func(other string) bool { return strings.HasSuffix(other, "."+name) })
		if IsQualified(name) {
			names = append(names, name)
		} else if !isShortForm {
			names = append(names, "ansible.builtin."+name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (c *Catalog) inCollections(kind Kind) map[string]string {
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
			for _, file := range filesIn(filepath.Join(dir, "plugins", string(kind)), kind, 0) {
				files[collection+"."+strings.TrimSuffix(filepath.Base(file), filepath.Ext(file))] = file
			}
		}
	}
	return files
}
