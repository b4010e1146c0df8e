package playbook

import (
	"fmt"
	"slices"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// Loaded is what loading some steps adds to their play.
type Loaded struct {
	Steps    []Step
	Roles    []*Role
	Handlers [][]*Task
	// static is set while the play itself loads, when roles join it at once.
	static bool
	// asHandlers is set while handlers load.
	asHandlers bool
}

func (l *Loader) steps(f *Frame, list *yaml.Node, what string, out *Loaded) ([]Step, error) {
	if list.IsNull() {
		return nil, nil
	}
	if !list.IsList() {
		return nil, diag.Errorf(list.Pos, "A malformed block was encountered while loading %s: %s should be a list or None",
			what, summary(list)).WithHint("start each task with '- '").WithRedacted("A malformed block was encountered while loading " + what)
	}
	steps := make([]Step, 0, len(list.Items))
	for _, node := range list.Items {
		step, err := l.step(f, node, out)
		err = l.discreet(f, node, err)
		if l.tolerates(node, err) {
			step = &Block{}
		} else if err != nil {
			return nil, diag.At(node.Pos, err)
		}
		steps = append(steps, step)
	}
	return steps, nil
}

// summary names a value in a message without spelling out a whole structure.
func summary(node *yaml.Node) string {
	if node.IsDict() || node.IsList() {
		return "this " + value.TypeName(node.Value)
	}
	return value.Str(node.Value)
}

func (l *Loader) step(f *Frame, node *yaml.Node, out *Loaded) (Step, error) {
	if !node.IsDict() {
		return nil, diag.Errorf(node.Pos, "A malformed block was encountered while loading a block: %s is not a task", summary(node)).
			WithHint("a task is a dictionary, such as '- debug: msg=hello'").WithRedacted("this is not a task")
	}
	if isBlock(node) {
		return l.block(f, node, out)
	}
	task, err := l.newTask(f, node, out.asHandlers)
	if err != nil {
		return nil, err
	}
	switch meta := value.Str(task.Args.Get(module.RawParams)); {
	case out.asHandlers && (task.Is("include_role") || task.Is("import_role")):
		return nil, diag.Errorf(node.Pos, "Using '%s' as a handler is not supported.", value.Str(task.Action))
	case task.Is("meta") && meta == "end_role" && out.asHandlers:
		return nil, diag.Errorf(node.Pos, "Cannot execute 'end_role' from a handler")
	case task.Is("meta") && meta == "end_role" && f.Role == nil:
		return nil, diag.Errorf(node.Pos, "Cannot execute 'end_role' from outside of a role")
	case task.isImport():
		return l.importStatically(task, out)
	}
	return task, nil
}

func isBlock(node *yaml.Node) bool {
	return node.Get("block") != nil || node.Get("rescue") != nil || node.Get("always") != nil
}

func (l *Loader) block(outer *Frame, node *yaml.Node, out *Loaded) (*Block, error) {
	inner := AsList(node.Get("block"))
	if at := slices.IndexFunc(inner, isBlock); at >= 0 && out.asHandlers {
		return nil, diag.Errorf(inner[at].Pos, "Using a block as a handler is not supported.").
			WithHint("give several handlers the same 'listen' topic")
	}
	f, err := l.child(outer, node.Entries, "Block", blockKeywords)
	if err != nil {
		return nil, err
	}
	block := &Block{}
	for i, section := range []*[]Step{&block.Steps, &block.Rescue, &block.Always} {
		key := []string{"block", "rescue", "always"}[i]
		if *section, err = l.steps(f, node.Get(key), key, out); err != nil {
			return nil, err
		}
		if len(*section) > 0 && len(block.Steps) == 0 {
			return nil, diag.Errorf(node.Pos, "'%s' keyword cannot be used without 'block'", key)
		}
	}
	if out.asHandlers && len(block.Rescue)+len(block.Always) > 0 {
		l.Warn(fmt.Sprintf("'rescue' and 'always' have no effect among handlers, here as in Ansible (%s)", node.Pos))
		block.Rescue, block.Always = nil, nil
	}
	return block, nil
}

// handlers adds a group for each block in the list, and for each run of handlers between the blocks.
func (l *Loader) handlers(f *Frame, list *yaml.Node, out *Loaded) error {
	steps, err := l.steps(f, list, "handlers", &Loaded{asHandlers: true})
	start := 0
	for i := range steps {
		if next := i + 1; next == len(steps) || isBlock(list.Items[i]) || isBlock(list.Items[next]) {
			out.Handlers, start = append(out.Handlers, slices.Collect(Tasks(steps[start:next], true))), next
		}
	}
	return err
}
