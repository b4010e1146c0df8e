// Package vars keeps every variable of a run, and answers for a host and task by Ansible's precedence.
//
// Each source of variables is a dict that is replaced, never changed, so a view is just a list of
// pointers: nothing is copied or merged for each task and host.
package vars

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/inventory"
	"github.com/slipway-project/slipway/internal/value"
)

// Store is safe for concurrent use.
type Store struct {
	// OnlyLists is set if no task will run. A missing file of vars_files is then no error, as in Ansible.
	OnlyLists bool
	Merger
	Config *config.Config
	Files  *datafile.Reader
	Engine *templar.Engine
	// Extra holds --extra-vars, and Options the variables that describe the command line.
	Extra, Options *value.Dict
	Cache          FactCache
	// Share is nil if this controller runs all the hosts.
	Share *Share
	// Plugins, if set, adds what vars plugins give.
	Plugins PluginLayers

	mu        sync.Mutex
	inventory *inventory.Inventory
	// sourceDirs hold the inventory's group_vars and host_vars.
	sourceDirs []string
	hosts      map[string]*hostState
	listing    *listing
	groups     groupListing
	// rendered is what hostvars has worked out since a variable last changed.
	rendered map[hostInDir]*renderedHost
}

// hostState is what a run has learnt about a host.
type hostState struct {
	// facts are as the host gave them; injected and namespaced are how templates see them.
	facts, injected *value.Dict
	namespaced      value.Value
	included        *value.Dict // by include_vars
	set             *value.Dict // by set_fact and register
}

// listing is everything derived from the inventory, dropped when that changes.
type listing struct {
	moment       *inventory.Moment
	names        []string // nil until they are needed
	hosts        map[hostInDir]*listedHost
	filesVars    map[string]*value.Dict
	folderLayers map[string][]*value.Dict
}

type hostInDir struct{ host, playDir string }

type listedHost struct {
	layers []*value.Dict // lowest first
	// identity holds inventory_hostname and its kind, which a play may hide but a fact may not.
	identity *value.Dict
}

type renderedHost struct {
	view   templar.Vars
	values sync.Map
}

// SetInventory starts using inv, whose sources were the given paths.
func (s *Store) SetInventory(inv *inventory.Inventory, sources []string) {
	s.WithInventory(true, func(*inventory.Inventory) {
		s.inventory, s.sourceDirs = inv, nil
		for _, source := range sources {
			if info, err := os.Stat(source); err == nil && info.IsDir() {
				s.sourceDirs = append(s.sourceDirs, source)
			} else if err == nil {
				s.sourceDirs = append(s.sourceDirs, filepath.Dir(source))
			}
		}
	})
}

// SourceDirs returns the folders that hold the inventory's group_vars and host_vars.
func (s *Store) SourceDirs() []string { return slices.Clone(s.sourceDirs) }

// WithInventory calls use with the inventory locked. Say whether use changes it.
func (s *Store) WithInventory(changes bool, use func(*inventory.Inventory)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	use(s.inventory)
	if changes {
		s.listing, s.rendered = nil, nil
	}
}

func (s *Store) listed() *listing {
	if s.listing == nil {
		s.listing = &listing{
			moment: s.inventory.Now(),
			hosts:  map[hostInDir]*listedHost{}, filesVars: map[string]*value.Dict{}, folderLayers: map[string][]*value.Dict{},
		}
	}
	return s.listing
}

// listedHost gathers the inventory's variables for a host, which need not be in it.
func (s *Store) listedHost(name, playDir string) (*listedHost, error) {
	key := hostInDir{name, playDir}
	if known := s.listed().hosts[key]; known != nil {
		return known, nil
	}
	host := s.inventory.Host(name)
	if host == nil {
		host = &inventory.Host{Name: name}
	}
	var names []string
	for _, group := range host.Groups() {
		names = append(names, group.Name)
	}
	layers, err := s.groupLayers(names, playDir)
	if err != nil {
		return nil, err
	}
	layers = append(layers, host.Vars)
	for _, dir := range append(slices.Clone(s.sourceDirs), playDir) {
		vars, err := s.folderLayers(dir, "host_vars", host.Name)
		if err != nil {
			return nil, err
		}
		layers = append(layers, vars...)
	}
	slices.Sort(names)
	known := &listedHost{
		layers:   slices.DeleteFunc(layers, func(d *value.Dict) bool { return d.Len() == 0 }),
		identity: s.identity(name, names),
	}
	s.listing.hosts[key] = known
	return known, nil
}

func (s *Store) identity(host string, groups []string) *value.Dict {
	short := inventory.ShortName(host)
	return value.DictOf("inventory_hostname", host, "inventory_hostname_short", short, "group_names", templar.Naming(value.StringList(groups), groups))
}

func (s *Store) groupLayers(groups []string, playDir string) (layers []*value.Dict, err error) {
	for _, level := range s.Config.List("VARIABLE_PRECEDENCE") {
		which, origin, _ := strings.Cut(level, "_")
		names, dirs := groups, s.sourceDirs
		if which == inventory.All {
			names = []string{inventory.All}
		}
		switch origin {
		case "inventory":
			for _, name := range names {
				layers = append(layers, s.inventory.Group(name).Vars)
			}
			continue
		case "plugins_play":
			dirs = []string{playDir}
		case "plugins_inventory":
		default:
			return nil, fmt.Errorf("the setting VARIABLE_PRECEDENCE has an unknown entry '%s'", level)
		}
		for _, dir := range dirs {
			vars, err := s.folderLayers(dir, "group_vars", names...)
			if err != nil {
				return nil, err
			}
			layers = append(layers, vars...)
		}
	}
	return layers, nil
}

// filesVars reads what dir's group_vars or host_vars folder holds for name.
func (s *Store) filesVars(dir, folder, name string) (vars *value.Dict, err error) {
	if dir == "" || filepath.IsAbs(name) {
		return nil, nil
	}
	key := filepath.Join(dir, folder, name)
	vars, known := s.listed().filesVars[key]
	if known {
		return vars, nil
	}
	for _, path := range s.Files.VarsFiles(filepath.Join(dir, folder), name) {
		more, err := s.Files.LoadVars(path)
		if err != nil {
			return nil, err
		}
		vars = s.Merge(vars, more)
	}
	s.listing.filesVars[key] = vars
	return vars, nil
}

// InventoryVars returns what the inventory and its variable folders give a host, as written.
func (s *Store) InventoryVars(host, playDir string) (vars *value.Dict, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	listed, err := s.listedHost(host, playDir)
	if err != nil {
		return nil, err
	}
	for _, layer := range listed.layers {
		vars = s.Merge(vars, layer)
	}
	return vars.Copy(), nil
}

// OwnVars lays the files for name in each folder ("group_vars" or "host_vars") over vars.
func (s *Store) OwnVars(vars *value.Dict, folder, name, playDir string) (*value.Dict, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, dir := range append(slices.Clone(s.sourceDirs), playDir) {
		layers, err := s.folderLayers(dir, folder, name)
		if err != nil {
			return nil, err
		}
		for _, more := range layers {
			vars = s.Merge(vars, more)
		}
	}
	return vars.Copy(), nil
}

func (s *Store) state(host string) *hostState {
	if s.hosts[host] == nil {
		if s.hosts == nil {
			s.hosts = map[string]*hostState{}
		}
		s.hosts[host] = &hostState{}
		s.replaceFacts(s.hosts[host], s.Cache.Load(host))
	}
	return s.hosts[host]
}

func (s *Store) update(host string, change func(*hostState)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if change(s.state(host)); s.Share != nil {
		s.Share.note(s.state(host).names())
	}
	s.rendered = nil
}

// SetVars records what set_fact or register gives a host. A dictionary is always replaced.
func (s *Store) SetVars(host string, vars *value.Dict) {
	s.update(host, func(h *hostState) { h.set = Merger(false).Merge(h.set, vars) })
}

// IncludeVars records what include_vars gives a host.
func (s *Store) IncludeVars(host string, vars *value.Dict) {
	s.update(host, func(h *hostState) { h.included = s.Merge(h.included, vars) })
}
