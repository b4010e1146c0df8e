package playbook

import (
	"path/filepath"
	"regexp"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/plugins"
)

// qualified returns the full names that name may stand for.
func qualified(name string, collections []string) (names []string) {
	if plugins.IsQualified(name) {
		return []string{name}
	}
	for _, collection := range collections {
		if full := collection + "." + name; plugins.IsQualified(full) {
			names = append(names, full)
		}
	}
	return names
}

var inCollectionPattern = regexp.MustCompile(`/ansible_collections/(\w+)/(\w+)/`)

// collectionOf returns the collection that a playbook is part of, if any: short names are sought there first.
func collectionOf(path string) []string {
	if parts := inCollectionPattern.FindStringSubmatch(path); parts != nil {
		return []string{parts[1] + "." + parts[2]}
	}
	return nil
}

func (l *Loader) collectionPlaybook(name, playDir string) string {
	if !plugins.IsQualified(name) {
		return ""
	}
	collection, rest := plugins.Split(name)
	dir := l.Plugins.CollectionDir(collection, playDir)
	rest = strings.TrimSuffix(strings.TrimSuffix(rest, ".yml"), ".yaml")
	for _, extension := range []string{".yml", ".yaml"} {
		if path := filepath.Join(dir, "playbooks", strings.ReplaceAll(rest, ".", "/")+extension); dir != "" && datafile.IsFile(path) {
			return path
		}
	}
	return ""
}
