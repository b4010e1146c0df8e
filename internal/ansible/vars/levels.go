package vars

import (
	"path/filepath"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

// Merge is Merger's, and tells the ledger what the result was made from.
func (s *Store) Merge(under, over *value.Dict) *value.Dict {
	merged := s.Merger.Merge(under, over)
	if merged != under && merged != over {
		s.Files.Ledger.Note(merged, under, diag.Pos{})
		s.Files.Ledger.Note(merged, over, diag.Pos{})
	}
	return merged
}

// Level is one of a view's sources of variables, under the name that Ansible's precedence gives it.
type Level struct {
	Name string
	Vars *value.Dict
}

// Levels returns the view's sources, lowest first.
func (v *View) Levels() []Level {
	names := v.levelNames()
	levels := make([]Level, len(v.layers))
	for i, layer := range v.layers {
		if levels[i] = (Level{names[layer], layer}); levels[i].Name == "" {
			levels[i].Name = "vars_files"
		}
	}
	return levels
}

func (v *View) levelNames() map[*value.Dict]string {
	s := v.store
	s.mu.Lock()
	defer s.mu.Unlock()
	names := map[*value.Dict]string{s.state(v.host).injected: "cached facts", s.Extra: "extra vars"}
	for _, group := range s.inventory.Groups {
		names[group.Vars] = "inventory group " + group.Name
	}
	if host := s.inventory.Host(v.host); host != nil {
		names[host.Vars] = "inventory host"
	}
	for path, vars := range s.listed().filesVars {
		owner := "inventory "
		if filepath.Dir(filepath.Dir(path)) == v.playDir {
			owner = "playbook "
		}
		names[vars] = owner + filepath.Base(filepath.Dir(path))
	}
	if listed := s.listed().hosts[hostInDir{v.host, v.playDir}]; listed != nil {
		names[listed.identity] = "set by Slipway"
	}
	if v.play == nil {
		return names
	}
	names[v.frame.Vars], names[v.frame.Params] = "block or task vars", "include params"
	names[v.play.defaults], names[v.play.own], names[v.play.exported] = "role defaults", "play vars", "role vars"
	if role := v.frame.Role; role != nil {
		names[role.Defaults], names[role.Vars], names[role.Params] = "role defaults", "role vars", "role params"
	}
	return names
}
