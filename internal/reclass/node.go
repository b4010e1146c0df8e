package reclass

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

// Node is a resolved node. Its values are shared with other nodes: copy before changing.
type Node struct {
	Model                   *Model
	Name, Path, Environment string
	Classes, Applications   []string
	Parameters, Exports     *value.Dict
}

// Node resolves a node, in its own environment unless one is given. Its error is a diag.List.
func (m *Model) Node(name, environment string) (*Node, error) {
	if m.nodes[name] == nil {
		return nil, diag.Errorf(diag.Pos{}, "the node '%s' was %w in %s", name, ErrNotFound, m.NodesDir).Suggesting(name, m.Names())
	}
	a := m.assemble(name, environment)
	r := a.resolver()
	defer r.release()
	parameters, exports := r.resolveRoot(r.root, ""), r.resolveRoot(a.exports(), "exports")
	if mistakes := slices.Concat(a.mistakes, r.mistakes); len(mistakes) > 0 {
		if !m.GroupErrors {
			mistakes = mistakes[:1]
		}
		var all diag.List
		told := map[diag.Error]bool{}
		for _, mistake := range mistakes {
			if key := (diag.Error{Message: mistake.Message, Pos: mistake.Pos}); !told[key] {
				told[key], all = true, append(all, &nodeError{nodes: []string{name}, mistake: mistake})
			}
		}
		return nil, all
	}
	return &Node{
		Model: m, Name: name, Path: a.node.path, Environment: cmp.Or(environment, a.environment),
		Classes: a.classNames(), Applications: a.applications, Parameters: parameters.(*value.Dict), Exports: exports.(*value.Dict),
	}, nil
}

// nodeError is one mistake, and the nodes that it breaks.
type nodeError struct {
	nodes   []string
	mistake *diag.Error
}

func (e *nodeError) Unwrap() error { return e.mistake }

func (e *nodeError) Error() string {
	if len(e.nodes) > 1 {
		return fmt.Sprintf("%s and %d more: %s", e.nodes[0], len(e.nodes)-1, e.mistake.Message)
	}
	return e.nodes[0] + ": " + e.mistake.Message
}

func summarize(failures []error) error {
	var all diag.List
	seen := map[diag.Error]*nodeError{}
	for _, failed := range failures {
		list, _ := errors.AsType[diag.List](failed)
		for _, item := range list {
			own, _ := errors.AsType[*nodeError](item)
			key := diag.Error{Message: own.mistake.Message, Pos: own.mistake.Pos}
			if first := seen[key]; first != nil {
				first.nodes = append(first.nodes, own.nodes...)
			} else {
				seen[key], all = own, append(all, own)
			}
		}
	}
	if all == nil {
		return nil
	}
	return all
}

// assembly is a node's files, in the order in which they are merged.
type assembly struct {
	*Model
	node         *file
	environment  string
	files        []*file
	applications []string
	mistakes     []*diag.Error

	seen map[string]bool
	// including are the files that led to the one being read.
	including []*file
	// finished is how many of files belong to classes of the node that are wholly merged.
	finished int
}

func (m *Model) assemble(name, environment string) *assembly {
	node := m.read("node", name, m.nodes[name])
	a := &assembly{Model: m, node: node, environment: cmp.Or(node.environment, m.DefaultEnvironment), seen: map[string]bool{}}
	a.applications = a.visit(a.preamble(cmp.Or(environment, a.environment)), 0, nil)
	a.applications = a.visit(node, 0, a.applications)
	return a
}

// preamble is what comes before a node's own classes: the mapped ones, and the automatic parameters.
func (a *assembly) preamble(environment string) *file {
	f, name := &file{kind: "automatic"}, a.node.name
	matched := name
	if a.MappingsMatchPath {
		matched = a.nodes[name].relative
	}
	for _, mapping := range a.Mappings {
		classes, err := mapping.classesFor(matched)
		f.note(err)
		for _, class := range classes {
			f.include(a.Model, class, mapping.pos)
		}
	}
	if a.AutomaticParameters {
		short, _, _ := strings.Cut(name, ".")
		automatic := value.DictOf("name", value.DictOf("full", name, "short", short), "environment", environment)
		f.parameters = a.withPrefixesRead(cellOf(value.DictOf("_reclass_", automatic), diag.Pos{}))
	}
	if key := a.ScalarParameters; key != "" {
		early, part := newDict(), newDict()
		if own := a.node.parameters; own != nil && own.find(key) >= 0 {
			part = own.parts[own.find(key)]
		}
		early.put(key, part)
		f.parameters = a.merge(f.parameters, early)
	}
	return f
}

// visit adds f's classes and then f. The files from start on are those that f has brought so far.
// It returns applications with theirs, since a removal reaches no further than that.
func (a *assembly) visit(f *file, start int, applications []string) []string {
	a.mistakes, a.including = append(a.mistakes, f.mistakes...), append(a.including, f)
	for _, wanted := range f.includes {
		if f == a.node {
			a.finished = len(a.files)
		}
		if class := a.find(wanted, start); class != nil {
			applications = appendNew(applications, a.visit(class, len(a.files), nil)...)
			a.seen[class.name] = true
		}
	}
	a.files, a.including = append(a.files, f), a.including[:len(a.including)-1]
	return appendNew(without(applications, f.removedApplications...), f.applications...)
}

// find returns the class to merge, or nil if there is none.
func (a *assembly) find(wanted include, start int) *file {
	name := wanted.name
	if wanted.text != nil {
		var failed *failure
		if name, failed = a.resolveName(wanted, start); failed != nil {
			a.mistakes = append(a.mistakes, failed.err)
			return nil
		}
	}
	source := a.classes[name]
	switch {
	case a.seen[name]:
	case source == nil:
		a.noteMissing(name, wanted.pos)
	case slices.Contains(a.including, source.load()):
		a.mistakes = append(a.mistakes, diag.Errorf(wanted.pos, "classes include each other: %s", a.trail(name)).
			WithHint("move what they share to a third class"))
	default:
		return source.load()
	}
	return nil
}

func (a *assembly) trail(last string) string {
	var names []string
	for _, f := range a.including[1:] {
		names = append(names, f.name)
	}
	return strings.Join(append(names, last), " -> ")
}

func (a *assembly) noteMissing(name string, pos diag.Pos) {
	if match, _ := a.ignorable.Match(name); match != nil && a.IgnoreMissingClasses {
		if a.WarnOfMissingClasses {
			a.warn(fmt.Sprintf("Reclass class not found: '%s'. Skipped!", name))
		}
		return
	}
	a.seen[name] = true
	err := diag.Errorf(pos, "the class '%s' was not found", name)
	if len(a.including) > 1 {
		err.Message += ", through " + a.trail(name)
	}
	path := strings.ReplaceAll(name, ".", "/")
	a.mistakes = append(a.mistakes, err.WithHint("it would be %s.yml or %[1]s/init.yml in %s", path, a.ClassesDir).Suggesting(name, a.classes.names()))
}

// resolveName resolves the references in a class's name: from what its includer has merged so far,
// or else from the node's earlier classes.
func (a *assembly) resolveName(wanted include, start int) (name string, failed *failure) {
	for _, files := range [][]*file{a.files[start:], a.files[:a.finished]} {
		r := a.resolverOf(files)
		r.quiet, r.forExports, r.keys = true, true, []value.Value{"the class " + wanted.name}
		var problem *failure
		if name, problem = r.join(wanted.text, &cell{pos: wanted.pos}); problem == nil {
			return name, nil
		}
		failed = problem
	}
	if failed.missing && !strings.HasPrefix(failed.err.Hint, "did you mean") {
		failed.err.Hint = "a class's name sees the parameters of earlier classes, and not those of its own file"
	}
	return "", failed
}

func (a *assembly) resolver() *resolver { return a.resolverOf(a.files) }

func (a *assembly) resolverOf(files []*file) *resolver {
	root := a.mergeAll(files, func(f *file) *cell { return f.parameters })
	if root == nil {
		root = newDict()
	}
	return &resolver{Model: a.Model, root: root, environment: a.environment, workspace: a.workspaces.Get().(*workspace)}
}

func (a *assembly) exports() *cell {
	return a.mergeAll(a.files, func(f *file) *cell { return f.exports })
}

// mergeAll merges each run of classes by itself first, since other nodes have that run too.
func (a *assembly) mergeAll(files []*file, tree func(*file) *cell) *cell {
	var all, run *cell
	for _, f := range files {
		if f.kind == "class" {
			run = a.merge(run, tree(f))
		} else {
			all, run = a.merge(a.merge(all, run), tree(f)), nil
		}
	}
	return a.merge(all, run)
}

func (a *assembly) classNames() []string {
	names, listed := make([]string, 0, len(a.files)), make(map[string]bool, len(a.files))
	for _, f := range a.files {
		for _, included := range f.includes {
			if !listed[included.name] {
				listed[included.name], names = true, append(names, included.name)
			}
		}
	}
	return names
}
