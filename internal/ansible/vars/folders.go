package vars

import (
	"strings"

	"github.com/slipway-project/slipway/internal/inventory"
	"github.com/slipway-project/slipway/internal/value"
)

// PluginLayers returns all that dir gives a host or, if that is nil, some groups, lowest first.
// files is what its host_vars or group_vars hold for them. It is called with the store locked.
type PluginLayers func(dir string, host *inventory.Host, groups []*inventory.Group, files []*value.Dict) ([]*value.Dict, error)

// folderLayers returns what dir gives a host (if folder is "host_vars") or some groups, lowest first.
func (s *Store) folderLayers(dir, folder string, names ...string) (layers []*value.Dict, err error) {
	key := strings.Join(append([]string{dir, folder}, names...), "\x00")
	if known, ok := s.listed().folderLayers[key]; ok || dir == "" {
		return known, nil
	}
	var host *inventory.Host
	var groups []*inventory.Group
	for _, name := range names {
		vars, err := s.filesVars(dir, folder, name)
		if err != nil {
			return nil, err
		}
		layers = append(layers, vars)
		if folder == "group_vars" {
			groups = append(groups, s.inventory.Group(name))
		} else if host = s.inventory.Host(name); host == nil {
			host = &inventory.Host{Name: name}
		}
	}
	if s.Plugins != nil && len(names) > 0 {
		if layers, err = s.Plugins(dir, host, groups, layers); err != nil {
			return nil, err
		}
	}
	s.listing.folderLayers[key] = layers
	return layers, nil
}
