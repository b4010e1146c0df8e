package playbook

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/plugins"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// Role is one use of a role.
type Role struct {
	// Name has the collection in front of ShortName, if there is one.
	Name, ShortName, Collection, Path string
	// Parent is the role that depends on this one or includes it.
	Parent       *Role
	Dependencies []*Role
	// Key is equal for uses that count as the same, of which a host runs only the first.
	Key             string
	AllowDuplicates bool
	// Public roles show Exported and ExportedDefaults to the whole play.
	Public, Included           bool
	Exported, ExportedDefaults *value.Dict
	// Defaults, Vars and Params are what the role's own tasks see.
	Defaults, Vars, Params *value.Dict

	// These are what it hands to its dependencies and to the roles that it includes.
	chainDefaults, chainVars *value.Dict
}

// roleUse is how a role is asked for.
type roleUse struct {
	name         string
	pos          diag.Pos
	vars, params *value.Dict
	// from names the file to read, instead of main, in a subfolder.
	from map[string]string
	// conditions are the entry's own when and tags, which tell two uses apart.
	conditions                       string
	included, static, skipValidation bool
}

// roleEntry loads one entry of a play's roles or of a role's dependencies.
func (l *Loader) roleEntry(outer *Frame, node *yaml.Node, out *Loaded) (*Role, *Block, error) {
	name, use := node, roleUse{pos: node.Pos, params: &value.Dict{}, static: true}
	var keywords []yaml.Entry
	if node.IsDict() {
		if name = node.Get("role"); name == nil {
			name = node.Get("name")
		}
		for _, entry := range node.Entries {
			switch key := entry.Name(); {
			case key == "vars":
			case has(roleKeywords, key) || legacyKeyword(key) != "":
				keywords = append(keywords, entry)
			default:
				use.params.Set(entry.Key.Value, entry.Value.Value)
				l.Files.Ledger.Note(use.params, value.DictOf(entry.Key.Value, entry.Value.Value), entry.Key.Pos)
			}
		}
	}
	if name.IsNull() || name.IsList() || name.IsDict() {
		return nil, nil, diag.Errorf(node.Pos, "role definitions must contain a role name").WithHint("write '- role: NAME'")
	}
	if text, isPlain := name.Value.(string); isPlain && strings.Contains(text, ",") {
		return nil, nil, diag.Errorf(name.Pos, "Invalid old style role requirement: %s", text)
	}
	f, err := l.child(outer, keywords, "RoleInclude", roleKeywords)
	if err != nil {
		return nil, nil, err
	}
	if use.vars, err = l.varsOf(node.Get("vars"), "RoleInclude"); err != nil {
		return nil, nil, err
	}
	rendered, err := l.Render(outer, name.Value)
	if err != nil {
		return nil, nil, err
	}
	use.name = value.Str(rendered)
	use.conditions = fmt.Sprint(texts(AsList(node.Get("when"))), texts(f.Tags[len(outer.Tags):]))
	return l.loadRole(f, use, out)
}

func (l *Loader) findRole(f *Frame, use roleUse) (*Role, error) {
	for _, name := range qualified(use.name, f.Collections) {
		collection, short := plugins.Split(name)
		if dir := l.Plugins.CollectionDir(collection, f.Play.Dir); dir != "" {
			if path := filepath.Join(dir, "roles", strings.ReplaceAll(short, ".", "/")); datafile.IsDir(path) {
				return &Role{Name: name, ShortName: short, Collection: collection, Path: path}, nil
			}
		}
	}
	dirs := append([]string{filepath.Join(f.Play.Dir, "roles")}, l.Config.List("DEFAULT_ROLES_PATH")...)
	if f.Role != nil {
		dirs = append(dirs, filepath.Dir(f.Role.Path))
	}
	dirs = append(dirs, f.Play.Dir)
	for _, dir := range dirs {
		if path := config.ExpandPath(use.name, dir); datafile.IsDir(path) && use.name != "" {
			return &Role{Name: use.name, ShortName: use.name, Path: path}, nil
		}
	}
	if path := config.ExpandPath(use.name, ""); datafile.IsDir(path) && use.name != "" {
		return &Role{Name: filepath.Base(path), ShortName: filepath.Base(path), Path: path}, nil
	}
	return nil, notFound(use.pos, fmt.Sprintf("the role '%s' was not found in %s", use.name, strings.Join(dirs, ":"))).
		WithHint("check roles_path, or install it with 'slipway galaxy install'").Suggesting(use.name, namesIn(dirs...))
}

// loadRole returns a role, and a block of its dependencies' tasks followed by its own.
func (l *Loader) loadRole(outer *Frame, use roleUse, out *Loaded) (*Role, *Block, error) {
	role, err := l.findRole(outer, use)
	if err != nil {
		return nil, nil, err
	}
	l.Plugins.Note(role.Path)
	role.Parent, role.Included = outer.Role, use.included
	role.Key = fmt.Sprint([]string{role.Name, role.Path}, use.included, use.conditions, use.from, sortedRepr(use.params), sortedRepr(use.vars))
	f := *outer
	f.Role, f.includeDirs = role, nil
	identity := filepath.Join(role.Path, "tasks", use.from["tasks"])
	if err := f.enter(identity, use.pos.File, use.static); err != nil {
		return nil, nil, err
	}
	f.includedFrom = append(f.includedFrom, identity)

	meta, err := l.roleMeta(&f)
	if err != nil {
		return nil, nil, err
	}
	whole := &Block{}
	if whole.Steps, err = l.roleVarsAndDependencies(&f, use, meta, out); err != nil {
		return nil, nil, err
	}
	own, err := l.roleTasks(&f, use, meta, out)
	whole.Steps = append(whole.Steps, &Block{Steps: own, Role: role})
	return role, whole, err
}

func sortedRepr(vars *value.Dict) string {
	var pairs []string
	for name, v := range vars.All() {
		pairs = append(pairs, value.Repr(value.Tuple{name, v}))
	}
	slices.Sort(pairs)
	return strings.Join(pairs, "")
}

func (l *Loader) roleMeta(f *Frame) (*yaml.Node, error) {
	meta, err := l.roleFile(f.Role, "meta", "")
	if err != nil {
		return nil, err
	}
	if !meta.IsNull() && !meta.IsDict() && value.Truthy(meta.Value) {
		return nil, diag.Errorf(meta.Pos, "the 'meta/main.yml' for role %s is not a dictionary", f.Role.Name)
	}
	const keys = commonKeywords + "allow_duplicates dependencies galaxy_info argument_specs "
	for _, entry := range meta.Entries {
		if !has(keys, entry.Name()) {
			return nil, diag.Errorf(entry.Key.Pos, "'%s' is not a valid attribute for a RoleMetadata", entry.Name()).
				Suggesting(entry.Name(), strings.Fields(keys))
		}
	}
	if allow := meta.Get("allow_duplicates"); allow != nil {
		f.Role.AllowDuplicates = value.Truthy(allow.Value)
	}
	f.Collections = texts(AsList(meta.Get("collections")))
	if f.Role.Collection != "" {
		f.Collections = append([]string{f.Role.Collection}, f.Collections...)
	}
	return meta, nil
}

func (l *Loader) roleVarsAndDependencies(f *Frame, use roleUse, meta *yaml.Node, out *Loaded) (steps []Step, err error) {
	role, parent := f.Role, f.Role.Parent
	if parent == nil {
		parent = &Role{}
	}
	defaults, err := l.roleVars(role, "defaults", use.from["defaults"])
	if err != nil {
		return nil, err
	}
	vars, err := l.roleVars(role, "vars", use.from["vars"])
	if err != nil {
		return nil, err
	}
	role.Params = l.Merge(parent.Params, use.params)
	role.chainDefaults = l.Merge(parent.chainDefaults, defaults)
	role.chainVars = l.Merge(l.Merge(parent.chainVars, use.vars), vars)

	dependencies := meta.Get("dependencies")
	if !dependencies.IsNull() && !dependencies.IsList() && value.Truthy(dependencies.Value) {
		return nil, diag.Errorf(dependencies.Pos, "Expected role dependencies to be a list.")
	}
	var inheritedDefaults, inheritedVars *value.Dict
	if dependencies.IsList() {
		for _, entry := range dependencies.Items {
			dependency, block, err := l.roleEntry(f, asRoleEntry(entry), out)
			if err != nil {
				return nil, diag.At(entry.Pos, err)
			}
			role.Dependencies, steps = append(role.Dependencies, dependency), append(steps, block)
			inheritedDefaults = l.Merge(inheritedDefaults, dependency.ExportedDefaults)
			inheritedVars = l.Merge(inheritedVars, dependency.Exported)
		}
	}
	role.ExportedDefaults, role.Exported = l.Merge(inheritedDefaults, defaults), l.Merge(inheritedVars, vars)
	role.Defaults = l.Merge(inheritedDefaults, role.chainDefaults)
	role.Vars = l.Merge(l.Merge(parent.chainVars, role.Exported), use.vars)
	return steps, nil
}

// asRoleEntry names a dependency that is given only as a Galaxy source.
func asRoleEntry(entry *yaml.Node) *yaml.Node {
	source := entry.Get("src")
	if source == nil || entry.Get("role") != nil || entry.Get("name") != nil {
		return entry
	}
	fields := entry.Value.(*value.Dict).Copy()
	fields.Set("role", RoleNameOf(value.Str(source.Value)))
	return yaml.NodeOf(fields, entry.Pos)
}

// RoleNameOf returns the name under which a role from that URL or Galaxy name is installed.
func RoleNameOf(source string) string {
	source, _, _ = strings.Cut(source, ",")
	return strings.TrimSuffix(strings.TrimSuffix(filepath.Base(source), ".git"), ".tar.gz")
}

func (l *Loader) roleTasks(f *Frame, use roleUse, meta *yaml.Node, out *Loaded) ([]Step, error) {
	handlers, err := l.roleFile(f.Role, "handlers", use.from["handlers"])
	if err == nil {
		err = l.handlers(f, handlers, out)
	}
	if err != nil {
		return nil, err
	}
	tasks, err := l.roleFile(f.Role, "tasks", use.from["tasks"])
	if err != nil {
		return nil, err
	}
	steps, err := l.steps(f, tasks, "tasks", out)
	if err != nil || use.skipValidation {
		return steps, err
	}
	validation, err := l.validationTask(f, use, meta)
	if validation != nil {
		steps = slices.Insert(steps, 0, Step(validation))
	}
	return steps, err
}

func (l *Loader) validationTask(f *Frame, use roleUse, meta *yaml.Node) (*Task, error) {
	if files := l.Files.VarsFiles(filepath.Join(f.Role.Path, "meta"), "argument_specs"); len(files) > 0 {
		var err error
		if meta, err = l.Files.Load(files[0]); err != nil {
			return nil, err
		}
	}
	entry := use.from["tasks"]
	if entry == "" {
		entry = "main"
	}
	spec := meta.Get("argument_specs").Get(entry)
	if !spec.IsDict() || len(spec.Entries) == 0 {
		return nil, nil
	}
	fields := spec.Value.(*value.Dict)
	name := fmt.Sprintf("Validating arguments against arg spec '%s'", entry)
	if fields.Has("short_description") {
		name += " - " + value.Str(fields.Get("short_description"))
	}
	return l.newTask(f, yaml.NodeOf(value.DictOf("name", name, "tags", "always", "ansible.builtin.validate_argument_spec", value.DictOf(
		"argument_spec", fields.GetDict("options").Copy(),
		"provided_arguments", use.params.Copy(),
		"validate_args_context", value.DictOf("type", "role", "name", f.Role.ShortName, "argument_spec_name", entry, "path", f.Role.Path),
	)), spec.Pos), false)
}

// rolePaths finds a subfolder's main file, or the one called from. Only variables may fill a folder.
func (l *Loader) rolePaths(role *Role, subfolder, from string) ([]string, error) {
	dir, name, extensions := filepath.Join(role.Path, subfolder), "main", []string{".yml", ".yaml", ".json", ""}
	if from != "" {
		name, extensions = from, []string{"", ".yml", ".yaml", ".json"}
	}
	for _, extension := range extensions {
		path := filepath.Join(dir, name+extension)
		if filepath.IsAbs(name) {
			path = name + extension
		}
		isVars := datafile.IsDir(path) && (subfolder == "vars" || subfolder == "defaults")
		switch {
		case !isVars && !datafile.IsFile(path):
		case !strings.HasPrefix(path, dir+"/"):
			return nil, fmt.Errorf("Failed loading '%s' for role (%s) as it is not inside the expected role path: '%s'", path, role.Name, dir)
		case isVars:
			return l.Files.VarsFiles(filepath.Dir(path), filepath.Base(path)), nil
		default:
			return []string{path}, nil
		}
	}
	if from != "" {
		missing := diag.Errorf(diag.Pos{}, "Could not find specified file in role: %s/%s", subfolder, from)
		missing.Cause = ErrNoRoleFile
		return nil, missing.Suggesting(from, namesIn(dir))
	}
	return nil, nil
}

func (l *Loader) roleFile(role *Role, subfolder, from string) (*yaml.Node, error) {
	paths, err := l.rolePaths(role, subfolder, from)
	if len(paths) == 0 {
		return &yaml.Node{}, err
	}
	return l.Files.Load(paths[0])
}

func (l *Loader) roleVars(role *Role, subfolder, from string) (vars *value.Dict, err error) {
	paths, err := l.rolePaths(role, subfolder, from)
	for _, path := range paths {
		more, err := l.Files.LoadVars(path)
		if err != nil {
			return nil, err
		}
		vars = l.Merge(vars, more)
	}
	return vars, err
}

// ID identifies the use in the form of a UUID.
func (r *Role) ID() string { return uuidOf(r.Key) }

func uuidOf(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
}

// ErrNoRoleFile is the cause when a role lacks the file that tasks_from or its kind names.
var ErrNoRoleFile = errors.New("no such file in the role")
