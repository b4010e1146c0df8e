// Package playbook loads plays, roles and tasks into a tree that does not change while it runs.
package playbook

import (
	"cmp"
	"fmt"
	"iter"
	"path/filepath"

	"github.com/slipway-project/slipway/internal/ansible/action"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// Playbook is a file of plays, with those that it imports.
type Playbook struct {
	Path  string
	Plays []*Play
}

// Play applies tasks to hosts.
type Play struct {
	// Frame holds what the play's tasks inherit. Its Vars are empty: PlayVars rank differently.
	*Frame
	Pos diag.Pos
	// Dir is the folder of the play's file, which relative paths start from.
	Dir         string
	Name        value.Value
	Hosts       *yaml.Node
	PlayVars    *value.Dict
	VarsFiles   []*yaml.Node
	VarsPrompts []*yaml.Node
	// Roles are those that the play lists, then those that it imports.
	Roles       []*Role
	GatherFacts *Task
	// Validation is the task that validate_argspec has put first, if it has.
	Validation *Task
	// Sections are pre_tasks, roles with tasks, and post_tasks. Handlers run after each.
	Sections [3][]Step
	// Handlers has one entry for each role, list or block, in the order in which they run.
	Handlers [][]*Task
}

// Step is a *Task or a *Block.
type Step interface{ isStep() }

// Block is a run of steps: one that the user wrote, an imported file, or a role's tasks.
type Block struct {
	Steps, Rescue, Always []Step
	// Role is set if Steps are exactly that role's tasks.
	Role *Role
}

// Task is one use of a module.
type Task struct {
	*Frame
	Pos  diag.Pos
	Name value.Value // nil if it has none
	// Action is the module as the user wrote it, which may be a template.
	Action value.Value
	// Module is nil only if Action is a template.
	Module *Module
	Args   *value.Dict
	// ArgsFrom is a template that gives a dictionary of more arguments.
	ArgsFrom value.Value
	// MoreArgsFrom is the free text beside a module that takes none, if ArgsFrom is not that. It ranks above ArgsFrom.
	MoreArgsFrom value.Value
	// Source is the task as it was written.
	Source *yaml.Node
	// LoopLookup is the x of with_x, or empty for loop.
	Loop       *yaml.Node
	LoopLookup string
	IsHandler  bool
	// outer is what an included file inherits: the task's frame without the task's own keywords.
	outer   *Frame
	ownVars *value.Dict
	argsPos *yaml.Node
}

// Module is what a task's action resolves to.
type Module struct {
	*action.Action
	// File is set for a module that is not native. It holds the code that the host runs.
	File string
	// PluginName is set if File is an action plugin instead, which runs on the controller. It is its qualified name.
	PluginName string
	// Unsupported is set for a module that Ansible would find but Slipway cannot run.
	Unsupported error
	// Unknown says that Ansible would not find it either. See Loader.Tolerate.
	Unknown bool
}

func (*Task) isStep()  {}
func (*Block) isStep() {}

// Is reports whether the task's module is the built-in one of that name.
func (t *Task) Is(name string) bool { return t.Module != nil && t.Module.Name == name }

// IsInclude reports whether the task brings in more tasks while the play runs.
func (t *Task) IsInclude() bool { return t.Is("include_tasks") || t.Is("include_role") }

func (t *Task) isImport() bool { return t.Is("import_tasks") || t.Is("import_role") }

// Label is what Ansible calls the task, given its rendered name.
func (t *Task) Label(name string) string {
	if t.Is("include_role") {
		return cmp.Or(name, value.Str(t.Action)+" : "+value.Str(roleNameIn(t.Args)))
	}
	name = cmp.Or(name, value.Str(t.Action))
	if t.Role != nil {
		return t.Role.Name + " : " + name
	}
	return name
}

// WrittenName is the task's name with any template still in it.
func (t *Task) WrittenName() string {
	if t.Name == nil {
		return ""
	}
	return value.Str(t.Name)
}

// ArgPos returns where the argument called name was written, or else where the task was.
func (t *Task) ArgPos(name string) diag.Pos {
	for _, node := range []*yaml.Node{t.argsPos, t.Source.Get("args")} {
		if node.IsDict() {
			for _, entry := range node.Entries {
				if entry.Name() == name {
					return entry.Key.Pos
				}
			}
		}
	}
	return t.Pos
}

// SearchPath lists the folders in which the task's files are sought, best first.
func (t *Task) SearchPath() []string {
	var dirs []string
	for role := t.Role; role != nil; role = role.Parent {
		dirs = append(dirs, role.Path)
	}
	if t.Pos.File != "" {
		dirs = appendNew(dirs, filepath.Dir(t.Pos.File))
	}
	return appendNew(dirs, t.Play.Dir)
}

// Tasks yields the tasks in steps. With onlyMain, it leaves out rescue and always sections.
func Tasks(steps []Step, onlyMain bool) iter.Seq[*Task] {
	return func(yield func(*Task) bool) { walk(steps, onlyMain, yield) }
}

func walk(steps []Step, onlyMain bool, yield func(*Task) bool) bool {
	for _, step := range steps {
		switch step := step.(type) {
		case *Task:
			if !yield(step) {
				return false
			}
		case *Block:
			if !walk(step.Steps, onlyMain, yield) {
				return false
			}
			if !onlyMain && (!walk(step.Rescue, false, yield) || !walk(step.Always, false, yield)) {
				return false
			}
		}
	}
	return true
}

// ID identifies the task in the form of a UUID.
func (t *Task) ID() string { return uuidOf(fmt.Sprintf("%p", t)) }

// ID identifies the play in the form of a UUID.
func (p *Play) ID() string { return uuidOf(fmt.Sprintf("%p", p)) }
