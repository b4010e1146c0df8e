package reclass

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/bounded"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// maxFileSize is the largest class or node file.
const maxFileSize = 64 << 20

// file is a class or a node, as written.
type file struct {
	// kind is "class" or "node".
	kind, name, path    string
	includes            []include
	applications        []string
	removedApplications []string
	parameters, exports *cell
	environment         string
	mistakes            []*diag.Error
}

type include struct {
	name string
	// text is set if the name has references.
	text *text
	pos  diag.Pos
}

func (f *file) label() string { return strings.TrimSpace(f.kind + " " + f.name) }

func (f *file) note(err error) {
	if err != nil {
		f.mistakes = append(f.mistakes, new(diag.Locate(diag.At(diag.Pos{File: f.path}, err))))
	}
}

func (m *Model) read(kind, name string, source *entry) *file {
	f := &file{kind: kind, name: name, path: source.paths[0]}
	for _, other := range source.paths[1:] {
		f.note(diag.Errorf(diag.Pos{File: other}, "the %s '%s' has two files: %s and %s", kind, name, f.path, other).
			WithHint("remove or rename one of them"))
	}
	root, err := parseFile(f.path)
	if err != nil {
		f.note(err)
		return f
	}
	for _, item := range f.names(root, "classes") {
		f.include(m, absoluteName(value.Str(item.Value), name), item.Pos)
	}
	for _, item := range f.names(root, "applications") {
		application := value.Str(item.Value)
		if removed, isRemoval := strings.CutPrefix(application, "~"); isRemoval {
			f.applications, f.removedApplications = without(f.applications, removed), append(f.removedApplications, removed)
		} else {
			f.applications = appendNew(f.applications, application)
		}
	}
	f.parameters, f.exports = f.tree(m, root, "parameters"), f.tree(m, root, "exports")
	if environment := root.Get("environment"); !environment.IsNull() {
		f.environment = value.Str(environment.Value)
	}
	for _, entry := range root.Entries {
		known := []string{"classes", "applications", "parameters", "exports", "environment"}
		if nearest, found := diag.Nearest(entry.Name(), known); found && !slices.Contains(known, entry.Name()) {
			m.warn(fmt.Sprintf("%s: the key '%s' has no effect. Did you mean '%s'?", entry.Key.Pos, entry.Name(), nearest))
		}
	}
	return f
}

func parseFile(path string) (*yaml.Node, error) {
	source, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	data, err := bounded.Read(source, maxFileSize)
	if err != nil {
		return nil, err
	}
	root, err := yaml.Parse(data, path, yaml.Dialect{})
	if err == nil && !root.IsNull() && !root.IsDict() {
		err = diag.Errorf(root.Pos, "the file must hold a dictionary, but this is a %s", value.TypeName(root.Value)).
			WithHint("its keys are classes, applications, parameters and exports")
	}
	return root, err
}

func (f *file) names(root *yaml.Node, key string) (names []*yaml.Node) {
	node := root.Get(key)
	if node.IsNull() {
		return nil
	}
	if !node.IsList() && value.Truthy(node.Value) {
		f.note(diag.Errorf(node.Pos, "'%s' must be a list", key).WithHint("put each name on its own line, after '- '"))
	}
	for _, item := range node.Items {
		if name, _ := item.Value.(string); name == "" {
			f.note(diag.Errorf(item.Pos, "an item of '%s' must be a name, not %s", key, value.Repr(item.Value)).WithHint("put it in quotes, or remove it"))
		} else {
			names = append(names, item)
		}
	}
	return names
}

func (f *file) include(m *Model, name string, pos diag.Pos) {
	parsed, _, err := m.parseText(name)
	switch {
	case strings.ContainsAny(name, " /"):
		f.note(diag.Errorf(pos, "the class name '%s' has a space or a slash", name).WithHint("dots separate the folders, as in 'system.linux'"))
	case err != nil:
		f.note(diag.At(pos, err))
	default:
		f.includes = append(f.includes, include{name, parsed, pos})
	}
}

// absoluteName drops one part of the includer's name for each leading dot.
func absoluteName(name, includer string) string {
	rest := strings.TrimLeft(name, ".")
	if rest == name {
		return name
	}
	parts := strings.Split(includer, ".")
	return strings.Join(append(parts[:max(0, len(parts)-len(name)+len(rest))], rest), ".")
}

func (f *file) tree(m *Model, root *yaml.Node, key string) *cell {
	node := root.Get(key)
	if node.IsNull() {
		return nil
	}
	if !node.IsDict() {
		f.note(diag.Errorf(node.Pos, "'%s' must be a dictionary, but this is a %s", key, value.TypeName(node.Value)).
			WithHint("write each as 'name: value', with no dash before it"))
		return nil
	}
	if writtenSize(node, map[*yaml.Node]int{}) > maxSize {
		f.note(tooLarge(node.Pos))
		return nil
	}
	return m.withPrefixesRead(m.build(node, node.Pos, f, map[*yaml.Node]*cell{}))
}

// build makes the cell for node. built keeps YAML's aliases from being built again and again.
func (m *Model) build(node *yaml.Node, pos diag.Pos, f *file, built map[*yaml.Node]*cell) *cell {
	if known := built[node]; known != nil {
		return known
	}
	c := &cell{pos: pos, literal: node.Value, static: true, shared: f.kind == "class"}
	switch written, isText := node.Value.(string); {
	case node.IsDict():
		c.kind, c.keySet, built[node] = dictCell, &keySet{}, c
		for _, entry := range node.Entries {
			c.put(entry.Key.Value, m.build(entry.Value, entry.Key.Pos, f, built))
		}
	case node.IsList():
		c.kind, built[node] = listCell, c
		for _, item := range node.Items {
			c.add(m.build(item, item.Pos, f, built))
		}
	case isText:
		parsed, plain, err := m.parseText(written)
		if f.note(diag.At(node.Pos, err)); parsed != nil {
			c.kind, c.text, c.static = textCell, parsed, false
		} else {
			c.literal = plain
		}
	}
	return c
}

func appendNew(names []string, more ...string) []string {
	for _, name := range more {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func without(names []string, unwanted ...string) []string {
	return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(unwanted, name) })
}
