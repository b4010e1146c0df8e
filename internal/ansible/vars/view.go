package vars

import (
	"slices"
	"strings"
	"sync"

	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/inventory"
	"github.com/slipway-project/slipway/internal/value"
)

// View is the variables of one host at one place in a play. Any of the three may be absent.
type View struct {
	store    *Store
	host     string
	playDir  string
	play     *Play
	frame    *playbook.Frame
	task     *playbook.Task
	layers   []*value.Dict // lowest first
	moment   *inventory.Moment
	facts    value.Value
	gathered bool
}

// TaskView returns what a task sees on a host, or on none if host is empty.
func (p *Play) TaskView(host string, task *playbook.Task) (*View, error) {
	return p.store.build(&View{host: host, playDir: p.play.Dir, play: p, frame: task.Frame, task: task})
}

// FrameView returns what is known at frame before any host is.
func (p *Play) FrameView(frame *playbook.Frame) (*View, error) {
	return p.store.build(&View{playDir: p.play.Dir, play: p, frame: frame})
}

// HostView returns a host's variables outside any play.
func (s *Store) HostView(host, playDir string) (*View, error) {
	return s.build(&View{host: host, playDir: playDir})
}

func (v *View) push(layers ...*value.Dict) {
	for _, layer := range layers {
		if layer.Len() > 0 {
			v.layers = append(v.layers, layer)
		}
	}
}

// build stacks the layers in Ansible's order of precedence.
func (s *Store) build(v *View) (*View, error) {
	v.store, v.layers = s, make([]*value.Dict, 0, 16)
	listed, state, err := s.snapshot(v)
	if err != nil {
		return nil, err
	}
	if v.play == nil {
		v.push(listed.layers...)
		v.push(state.injected, listed.identity, state.included, state.set, s.Extra)
		return v, nil
	}
	role := v.frame.Role
	if role == nil {
		role = &playbook.Role{}
	}
	v.push(v.play.defaults, role.Defaults)
	v.push(listed.layers...)
	v.push(state.injected, listed.identity, v.play.own)
	if err := v.varsFiles(v.play.play.VarsFiles); err != nil {
		return nil, err
	}
	v.push(v.play.exported, role.Vars, v.frame.Vars, state.included, state.set, role.Params, v.frame.Params, s.Extra)
	return v, nil
}

func (s *Store) snapshot(v *View) (*listedHost, hostState, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	v.moment = s.listed().moment
	if v.host == "" {
		return &listedHost{}, hostState{}, nil
	}
	listed, err := s.listedHost(v.host, v.playDir)
	if err != nil {
		return nil, hostState{}, err
	}
	state := *s.state(v.host)
	v.facts, v.gathered = state.namespaced, state.facts.Has(GatheredMark)
	return listed, state, nil
}

// Raw returns a variable as it was written.
func (v *View) Raw(name string) (value.Value, bool, error) {
	if v.isWithheld(name) {
		return nil, true, v.store.Share.Refuse("'" + name + "'")
	}
	if magic, ok := v.magic(name); ok {
		return magic, true, nil
	}
	var found value.Value
	isFound := false
	for _, layer := range slices.Backward(v.layers) {
		lower, ok := layer.Find(name)
		switch {
		case !ok:
		case !bool(v.store.Merger):
			return lower, true, nil
		case !isFound:
			found, isFound = lower, true
		default:
			found = v.store.Combine(lower, found)
		}
	}
	if name == "ansible_facts" && !isFound && v.host != "" {
		return v.facts, true, nil
	}
	return found, isFound, nil
}

const magicNames = "groups hostvars omit playbook_dir ansible_search_path" +
	" environment role_name role_path role_uuid ansible_role_name ansible_collection_name ansible_parent_role_names ansible_parent_role_paths"

// magic returns the variables that Slipway itself sets, which nothing can override.
func (v *View) magic(name string) (value.Value, bool) {
	switch name {
	case "groups":
		return v.store.groupsAt(v.moment), true
	case "hostvars":
		return hostTable{v.store, v.playDir}, v.play != nil || v.host != ""
	case "omit":
		return v.store.Engine.Omit, true
	case "playbook_dir":
		return v.playDir, true
	case "ansible_search_path":
		if v.task != nil {
			return templar.Final{Value: value.StringList(v.task.SearchPath())}, true
		}
	case FileKind:
		return v.fileKind(), true
	case "environment":
		if v.task != nil {
			list := &value.List{}
			for _, node := range v.frame.Environment {
				list.Append(node.Value)
			}
			return list, true
		}
	}
	if !strings.HasPrefix(name, "ansible_") && !strings.HasPrefix(name, "role_") && name != "play_hosts" {
		return nil, false
	}
	if v.play == nil {
		return v.store.Options.Find(name)
	}
	if magic, ok := roleMagic(v.frame.Role, name); ok {
		return magic, true
	}
	if magic, ok := v.play.magic.Find(name); ok {
		return magic, true
	}
	return v.store.Options.Find(name)
}

// FileKind names the subfolder that first_found searches, or is empty. No template can spell it.
const FileKind = "(file kind)"

func (v *View) fileKind() string {
	release := v.store.Engine.Release
	isByModule := release.Has(rules.FirstFoundByModule) || v.task != nil && v.task.LoopLookup == "first_found"
	if !isByModule && release.Has(rules.FirstFoundInNoFolder) {
		return ""
	}
	for _, kind := range []string{"template", "var"} {
		if isByModule && v.task != nil && strings.Contains(value.Str(v.task.Action), kind) {
			return kind + "s"
		}
	}
	return "files"
}

func roleMagic(role *playbook.Role, name string) (value.Value, bool) {
	if role == nil {
		return nil, false
	}
	switch name {
	case "role_name":
		return role.ShortName, true
	case "ansible_role_name":
		return role.Name, true
	case "role_path":
		return role.Path, true
	case "role_uuid":
		return role.ID(), true
	case "ansible_collection_name":
		if role.Collection == "" {
			return nil, true
		}
		return role.Collection, true
	case "ansible_parent_role_names", "ansible_parent_role_paths":
		parents := &value.List{}
		for ; role.Parent != nil; role = role.Parent {
			if role.Included && strings.HasSuffix(name, "names") {
				parents.Append(role.Parent.Name)
			} else if role.Included {
				parents.Append(role.Parent.Path)
			}
		}
		return parents, len(parents.Items) > 0
	}
	return nil, false
}

// Names lists the variables.
func (v *View) Names() []string {
	var names []string
	seen := map[string]bool{"hostvars": v.play == nil}
	add := func(more []string) {
		for _, name := range more {
			if !seen[name] {
				seen[name], names = true, append(names, name)
			}
		}
	}
	for _, layer := range v.layers {
		add(layer.Names())
	}
	add(slices.DeleteFunc(strings.Fields(magicNames+" ansible_facts"), func(name string) bool {
		_, found, _ := v.Raw(name)
		return !found
	}))
	add(v.store.Options.Names())
	if v.play != nil {
		add(slices.DeleteFunc(v.play.magic.Names(), v.isWithheld))
	}
	return names
}

// hostTable is hostvars.
type hostTable struct {
	store   *Store
	playDir string
}

func (t hostTable) HostNames() []string {
	t.store.mu.Lock()
	defer t.store.mu.Unlock()
	return t.store.hostNames()
}

func (t hostTable) HostVars(name string) (templar.Vars, *sync.Map, bool, error) {
	s, key := t.store, hostInDir{name, t.playDir}
	s.mu.Lock()
	if s.rendered == nil {
		s.rendered = map[hostInDir]*renderedHost{}
	}
	// The table is dropped when a variable changes, so an entry that comes too late is simply lost.
	table, known, host := s.rendered, s.rendered[key], s.inventory.Host(name)
	s.mu.Unlock()
	if host == nil {
		return nil, nil, false, nil
	}
	if known == nil {
		view, err := s.HostView(host.Name, t.playDir)
		if err != nil {
			return nil, nil, false, err
		}
		if known = (&renderedHost{view: view}); s.Share != nil && !s.Share.Holds(host.Name) {
			known.view = foreignView{view}
		}
		s.mu.Lock()
		table[key] = known
		s.mu.Unlock()
	}
	return known.view, &known.values, true, nil
}

// Delegated is ansible_delegated_vars: a hostvars that holds only the delegate, as the task names it.
func (p *Play) Delegated(alias, host, address string) value.Value {
	return delegateTable{hostTable{p.store, p.play.Dir}, alias, host, address}
}

type delegateTable struct {
	hostTable
	alias, host, address string
}

func (t delegateTable) HostNames() []string { return []string{t.alias} }

func (t delegateTable) HostVars(name string) (templar.Vars, *sync.Map, bool, error) {
	if name != t.alias {
		return nil, nil, false, nil
	}
	view, err := t.store.HostView(t.host, t.playDir)
	return templar.Overlay(view, value.DictOf("ansible_host", t.address)), &sync.Map{}, true, err
}
