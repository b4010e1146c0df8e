package playbook

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/slipway-project/slipway/internal/ansible/action"
	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/plugins"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// Loader turns files into plays and steps. It is safe for concurrent use.
type Loader struct {
	Config  *config.Config
	Files   *datafile.Reader
	Actions map[string]*action.Action
	// Refused says why some of the Actions may not run this time. A task that names one loads as unsupported.
	Refused map[*action.Action]error
	Plugins *plugins.Catalog
	// Render renders v with the variables that are known at frame before any host is.
	Render func(frame *Frame, v value.Value) (value.Value, error)
	// Merge lays one set of variables over another, changing neither.
	Merge func(under, over *value.Dict) *value.Dict
	Warn  func(string)
	// Tolerate, if set, is told of each play, role or task that will not load, and loading goes on without it.
	// A task whose module is unknown then loads, with Module.Unknown set.
	Tolerate func(node *yaml.Node, err error)

	warned sync.Map
}

// Load reads a playbook, given as a path or as namespace.collection.name.
func (l *Loader) Load(name string) (*Playbook, error) {
	path, _ := filepath.Abs(name) // fails only without a working folder, and then so does Stat
	if inCollection := l.collectionPlaybook(name, "."); inCollection != "" {
		path, name = inCollection, inCollection
	}
	if info, err := os.Stat(path); err != nil {
		return nil, notFound(diag.Pos{}, "the playbook: "+name+" could not be found").Suggesting(filepath.Base(name), namesIn(filepath.Dir(path)))
	} else if info.IsDir() {
		return nil, notFound(diag.Pos{}, "the playbook: "+name+" does not appear to be a file")
	}
	plays, err := l.plays(path, &Frame{Collections: collectionOf(path)})
	return &Playbook{Path: name, Plays: plays}, l.discreet(nil, nil, err)
}

func (l *Loader) tolerates(node *yaml.Node, err error) bool {
	if err == nil || l.Tolerate == nil {
		return false
	}
	l.Tolerate(node, diag.At(node.Pos, err))
	return true
}

func notFound(pos diag.Pos, message string) *diag.Error {
	return &diag.Error{Message: message, Pos: pos, Cause: fs.ErrNotExist}
}

func namesIn(dirs ...string) (names []string) {
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir) // a missing folder has no names
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
	}
	return names
}

// plays reads a file. imported holds what the import_playbook entries above it hand down.
func (l *Loader) plays(path string, imported *Frame) ([]*Play, error) {
	root, err := l.Files.Load(path)
	switch {
	case err != nil:
		return nil, err
	case root.IsNull():
		return nil, diag.Errorf(diag.Pos{File: path}, "Empty playbook, nothing to do: %s", path)
	case !root.IsList():
		return nil, diag.Errorf(root.Pos, "A playbook must be a list of plays, got a %s instead: %s", value.TypeName(root.Value), path).
			WithHint("start each play with '- '")
	case len(root.Items) == 0:
		return nil, diag.Errorf(root.Pos, "A playbook must contain at least one play: %s", path)
	}
	var plays []*Play
	for _, node := range root.Items {
		if !node.IsDict() {
			return nil, diag.Errorf(node.Pos, "playbook entries must be either valid plays or 'import_playbook' statements")
		}
		var more []*Play
		if at := slices.IndexFunc(node.Entries, isPlaybookImport); at >= 0 {
			more, err = l.importPlaybook(node, at, path, imported)
		} else {
			more = make([]*Play, 1)
			more[0], err = l.play(node, filepath.Dir(path), imported)
		}
		err = l.discreet(nil, node, err)
		if l.tolerates(node, err) {
			continue
		} else if err != nil {
			return nil, diag.At(node.Pos, err)
		}
		plays = append(plays, more...)
	}
	return plays, nil
}

func isPlaybookImport(entry yaml.Entry) bool {
	name := module.ShortName(entry.Name())
	return name == "import_playbook" || name == "include"
}

func (l *Loader) importPlaybook(node *yaml.Node, at int, from string, outer *Frame) ([]*Play, error) {
	target := node.Entries[at]
	keywords := slices.Delete(slices.Clone(node.Entries), at, at+1)
	keywords = slices.DeleteFunc(keywords, func(e yaml.Entry) bool { return e.Name() == "static" })
	frame, err := l.child(outer, keywords, "PlaybookInclude", " name vars tags when ")
	if err != nil {
		return nil, err
	}
	file := target.Value.Value
	if _, isText := value.AsString(file); !isText {
		return nil, diag.Errorf(target.Value.Pos, "playbook import parameter must be a string indicating a file path")
	}
	if module.ShortName(target.Name()) == "include" {
		l.outdated("include: (of plays)", "import_playbook:", target.Key.Pos)
		params, err := parseArgs(target.Value, false)
		if err != nil {
			return nil, err
		}
		file, _ = params.Delete(module.RawParams)
		frame.Vars = l.Merge(frame.Vars, params)
	}
	dir := filepath.Dir(from)
	probe := &Play{Dir: dir, PlayVars: frame.Vars}
	probe.Frame = &Frame{Play: probe}
	if file, err = l.Render(probe.Frame, file); err != nil {
		return nil, err
	}
	name := strings.TrimSpace(value.Str(file))
	path := l.collectionPlaybook(name, dir)
	if path == "" {
		path = config.ExpandPath(name, dir)
	}
	frame.Collections = collectionOf(path)
	if err := frame.enter(path, from, true); err != nil {
		return nil, diag.At(target.Value.Pos, err)
	}
	return l.plays(path, frame)
}

// AdHoc returns a play with the given definition, whose paths start from dir.
func (l *Loader) AdHoc(definition *value.Dict, dir string) (*Play, error) {
	return l.play(yaml.NodeOf(definition, diag.Pos{}), dir, &Frame{})
}

func (l *Loader) play(node *yaml.Node, dir string, imported *Frame) (*Play, error) {
	l.Plugins.Note(dir)
	entries := slices.Clone(node.Entries)
	if at := slices.IndexFunc(entries, func(e yaml.Entry) bool { return e.Name() == "user" }); at >= 0 {
		if node.Get("remote_user") != nil {
			return nil, diag.Errorf(entries[at].Key.Pos, "both 'user' and 'remote_user' are set for this play.").WithHint("remove 'user'")
		}
		entries[at].Key = yaml.NodeOf("remote_user", entries[at].Key.Pos)
	}
	p := &Play{Pos: node.Pos, Dir: dir, Hosts: node.Get("hosts"), VarsFiles: AsList(node.Get("vars_files"))}
	frame, err := l.child(&Frame{Play: p, When: imported.When, Tags: imported.Tags, Collections: imported.Collections}, entries, "Play", playKeywords)
	if err != nil {
		return nil, err
	}
	p.Frame, p.PlayVars, frame.Vars = frame, l.Merge(frame.Vars, imported.Vars), nil
	if err := checkHosts(p); err != nil {
		return nil, err
	}
	if name := node.Get("name"); !name.IsNull() {
		p.Name = name.Value
	}
	if p.VarsPrompts, err = prompts(node.Get("vars_prompt")); err != nil {
		return nil, err
	}
	if p.GatherFacts, err = l.gatherTask(p); err != nil {
		return nil, err
	}
	if err := l.sections(p, node); err != nil {
		return p, err
	}
	return p, l.addValidation(p)
}

func checkHosts(p *Play) error {
	if p.Hosts == nil {
		return diag.Errorf(p.Pos, "the field 'hosts' is required but was not set").WithHint("add 'hosts: all', or a group's name")
	}
	if !value.Truthy(p.Hosts.Value) {
		return diag.Errorf(p.Hosts.Pos, "Hosts list cannot be empty. Please check your playbook")
	}
	for _, entry := range AsList(p.Hosts) {
		if _, isText := value.AsString(entry.Value); !isText {
			return diag.Errorf(entry.Pos, "Hosts list contains an invalid host value: '%s'", value.Str(entry.Value)).
				WithHint("hosts is a string or a list of strings")
		}
	}
	return nil
}

func prompts(node *yaml.Node) ([]*yaml.Node, error) {
	const keys = " name prompt default private confirm encrypt salt_size salt unsafe "
	for _, prompt := range AsList(node) {
		if prompt.Get("name") == nil {
			return nil, diag.Errorf(prompt.Pos, "Invalid vars_prompt data structure, missing 'name' key")
		}
		for _, entry := range prompt.Entries {
			if !has(keys, entry.Name()) {
				return nil, diag.Errorf(entry.Key.Pos, "Invalid vars_prompt data structure, found unsupported key '%s'", entry.Name()).
					Suggesting(entry.Name(), strings.Fields(keys))
			}
		}
	}
	return AsList(node), nil
}

func (l *Loader) gatherTask(p *Play) (*Task, error) {
	args := &value.Dict{}
	for _, name := range []string{"gather_subset", "gather_timeout", "fact_path"} {
		if setting := p.Setting(name); setting != nil {
			args.Set(name, setting.Value)
		} else if key := "DEFAULT_" + strings.ToUpper(name); l.Config.IsSet(key) {
			args.Set(name, l.Config.Value(key))
		}
	}
	definition := value.DictOf("name", "Gathering Facts", "gather_facts", args, "run_once", false)
	if len(p.Tags) == 0 {
		definition.Set("tags", "always")
	}
	return l.newTask(p.Frame, yaml.NodeOf(definition, p.Pos), false)
}

// sections loads a play's lists in Ansible's order, which decides whose variables and handlers win.
func (l *Loader) sections(p *Play, node *yaml.Node) error {
	out := &Loaded{static: true}
	roles := node.Get("roles")
	if !roles.IsNull() && !roles.IsList() {
		return diag.Errorf(roles.Pos, "A malformed role declaration was encountered.").WithHint("roles is a list")
	}
	var roleSteps []Step
	for _, entry := range AsList(roles) {
		role, block, err := l.roleEntry(p.Frame, entry, out)
		err = l.discreet(p.Frame, entry, err)
		if l.tolerates(entry, err) {
			continue
		} else if err != nil {
			return diag.At(entry.Pos, err)
		}
		role.Public = !l.Config.Bool("DEFAULT_PRIVATE_ROLE_VARS")
		p.Roles, roleSteps = slices.Insert(p.Roles, len(roleSteps), role), append(roleSteps, block)
	}
	unconditional := *p.Frame
	unconditional.When = nil // that of import_playbook does not reach the play's own handlers
	if err := l.handlers(&unconditional, node.Get("handlers"), out); err != nil {
		return err
	}
	for _, section := range []struct {
		key   string
		index int
	}{{"pre_tasks", 0}, {"post_tasks", 2}, {"tasks", 1}} {
		steps, err := l.steps(p.Frame, node.Get(section.key), section.key, out)
		if err != nil {
			return err
		}
		p.Sections[section.index] = steps
	}
	p.Sections[1], p.Handlers = append(roleSteps, p.Sections[1]...), out.Handlers
	return nil
}
