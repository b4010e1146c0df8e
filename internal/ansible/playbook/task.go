package playbook

import (
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/keyvalue"
	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

func (l *Loader) newTask(outer *Frame, node *yaml.Node, isHandler bool) (*Task, error) {
	t := &Task{Pos: node.Pos, Source: node, IsHandler: isHandler, outer: outer}
	allowed, kind := taskKeywords, "Task"
	if isHandler {
		allowed, kind = allowed+"listen ", "Handler"
	}
	keywords, candidates, err := t.sortEntries(allowed)
	if err != nil {
		return nil, diag.Within(t.Pos, err)
	}
	collections := slices.Concat(texts(AsList(node.Get("collections"))), outer.Collections)
	if err := l.readAction(t, candidates, collections, allowed); err != nil {
		return nil, diag.Within(t.Pos, err)
	}
	legacyInclude := t.Is("include")
	if legacyInclude {
		if keywords, err = l.modernInclude(t, keywords); err != nil {
			return nil, err
		}
	}
	if t.IsInclude() && !legacyInclude {
		allowed, kind = includeKeywords+"listen ", "TaskInclude"
		if t.Is("include_role") {
			kind = "IncludeRole"
		}
	}
	if t.isImport() {
		keywords = l.importedKeywords(t, keywords)
	}
	if t.Frame, err = l.child(outer, keywords, kind, allowed); err != nil {
		return nil, err
	}
	if name := node.Get("name"); !name.IsNull() {
		t.Name = name.Value
	}
	if at := slices.IndexFunc(keywords, named("vars")); at >= 0 {
		t.ownVars, _ = l.varsOf(keywords[at].Value, kind) // child has just accepted them
	}
	if t.IsInclude() || legacyInclude {
		t.Params = l.Merge(t.Params, t.ownVars)
	}
	return t, checkInclude(t)
}

func (l *Loader) importedKeywords(t *Task, keywords []yaml.Entry) []yaml.Entry {
	return slices.DeleteFunc(keywords, func(e yaml.Entry) bool {
		idle := has(unimportedKeywords, e.Name())
		if idle {
			l.Warn(fmt.Sprintf("'%s' has no effect on %s, here as in Ansible (%s)", e.Name(), t.Module.Name, e.Key.Pos))
		}
		return idle
	})
}

func named(name string) func(yaml.Entry) bool {
	return func(e yaml.Entry) bool { return e.Name() == name }
}

func entryOf(name string, v value.Value, pos diag.Pos) yaml.Entry {
	return yaml.Entry{Key: yaml.NodeOf(name, pos), Value: yaml.NodeOf(v, pos)}
}

// sortEntries takes the loop, and parts the keywords from the keys that may name a module.
func (t *Task) sortEntries(allowed string) (keywords, candidates []yaml.Entry, err error) {
	for _, entry := range t.Source.Entries {
		name := entry.Name()
		lookup, isWith := strings.CutPrefix(name, "with_")
		switch {
		case (isWith || name == "loop") && t.Loop != nil:
			return nil, nil, diag.Errorf(entry.Key.Pos, "duplicate loop in task: %s", lookup).WithToken(name)
		case isWith && entry.Value.IsNull():
			return nil, nil, diag.Errorf(entry.Key.Pos, "you must specify a value when using %s", name)
		case isWith:
			t.Loop, t.LoopLookup = entry.Value, lookup
		case name == "loop" && !entry.Value.IsNull():
			t.Loop = entry.Value
		case name == "local_action":
			keywords = append(keywords, entryOf("delegate_to", "localhost", entry.Key.Pos))
			candidates = append(candidates, entry)
		case name == "static":
		case name != "action" && (has(allowed, name) || legacyKeyword(name) != ""):
			keywords = append(keywords, entry)
		default:
			candidates = append(candidates, entry)
		}
	}
	return keywords, candidates, nil
}

func (l *Loader) readAction(t *Task, candidates []yaml.Entry, collections []string, allowed string) error {
	entry, err := l.chooseAction(t, candidates, collections, allowed)
	if err != nil {
		return err
	}
	t.Action, t.argsPos = entry.Name(), entry.Value
	if t.Action == "action" || t.Action == "local_action" {
		if t.Action, t.argsPos, err = splitAction(entry.Value); err != nil {
			return err
		}
	}
	if name, isPlain := t.Action.(string); isPlain {
		if t.Module, err = l.Resolve(name, collections); err != nil && l.Tolerate != nil {
			t.Module = unsupported(name, "", "")
			t.Module.Unsupported, t.Module.Unknown = diag.At(entry.Key.Pos, err), true
		} else if err != nil {
			return diag.At(entry.Key.Pos, err)
		}
	}
	return l.readArgs(t)
}

func (l *Loader) chooseAction(t *Task, candidates []yaml.Entry, collections []string, allowed string) (yaml.Entry, error) {
	switch len(candidates) {
	case 0:
		return yaml.Entry{}, diag.Errorf(t.Pos, "no module/action detected in task.").WithHint("a task names one module, such as 'command:'")
	case 1:
		return candidates[0], nil
	}
	isAction := func(e yaml.Entry) bool {
		_, err := l.Resolve(e.Name(), collections)
		return err == nil || e.Name() == "action" || e.Name() == "local_action"
	}
	first := slices.IndexFunc(candidates, isAction)
	if first < 0 {
		return candidates[0], nil // so that resolving it says why
	}
	chosen := candidates[first]
	for i, other := range candidates {
		if i == first {
			continue
		}
		mistake := diag.Errorf(other.Key.Pos, "conflicting action statements: %s, %s",
			candidates[min(i, first)].Name(), candidates[max(i, first)].Name())
		if !isAction(other) && !l.Config.Bool("INVALID_TASK_ATTRIBUTE_FAILED") {
			l.Warn("Ignoring invalid attribute: " + other.Name())
			continue
		}
		return chosen, mistake.WithHint("a task names one module; if '%s' is an option of %s, indent it further", other.Name(), chosen.Name()).
			Suggesting(other.Name(), append(strings.Fields(allowed), "with_items"))
	}
	return chosen, nil
}

// splitAction reads "action: copy src=a" or "action: {module: copy, src: a}".
func splitAction(node *yaml.Node) (action value.Value, args *yaml.Node, err error) {
	line := node
	if node.IsDict() {
		line = node.Get("module")
	}
	text, isText := "", false
	if line != nil {
		text, isText = value.AsString(line.Value)
	}
	if text = strings.TrimSpace(text); !isText || text == "" {
		return nil, nil, diag.Errorf(node.Pos, "no module/action detected in task.").WithHint("action is 'module key=value', or has a 'module' key")
	}
	end := strings.IndexAny(text+" ", " \t\n")
	if closing := strings.Index(text, "}}"); strings.Contains(text[:end], "{{") && closing >= end {
		end = closing + strings.IndexAny(text[closing:]+" ", " \t\n")
	}
	action = datafile.Mark(text[:end], line.Pos)
	args = yaml.NodeOf(datafile.Mark(strings.TrimSpace(text[end:]), line.Pos), line.Pos)
	if !node.IsDict() {
		return action, args, nil
	}
	inline, err := parseArgs(args, false)
	if err != nil {
		return nil, nil, err
	}
	merged := node.Value.(*value.Dict).Copy()
	merged.Update(inline)
	merged.Delete("module")
	if nested, ok := merged.Delete("args"); ok {
		more, err := parseArgs(yaml.NodeOf(nested, node.Pos), false)
		if err != nil {
			return nil, nil, err
		}
		merged.Update(more)
	}
	return action, &yaml.Node{Pos: node.Pos, Value: merged, Entries: node.Entries}, nil
}

// parseArgs returns a new dict of the arguments that a dictionary or a line of text gives.
func parseArgs(node *yaml.Node, isCommand bool) (*value.Dict, error) {
	if args, isDict := node.Value.(*value.Dict); isDict || node.IsNull() {
		return args.Copy(), nil
	}
	text, isText := value.AsString(node.Value)
	if !isText {
		return nil, diag.Errorf(node.Pos, "unexpected parameter type in action: %s", value.TypeName(node.Value)).
			WithHint("a module's arguments are a dictionary or a string; quote a word such as true")
	}
	args, err := keyvalue.Parse(text, isCommand)
	if template, ok := node.Value.(*value.Template); ok && err == nil {
		return datafile.MarkAll(args, template.Pos).(*value.Dict), nil
	}
	return args, diag.At(node.Pos, err)
}

func (l *Loader) readArgs(t *Task) error {
	isCommand := t.Is("command") || t.Is("shell") || t.Is("raw") || t.Is("script")
	args, err := parseArgs(t.argsPos, isCommand || (t.Module != nil && t.Module.PluginName != "" && t.Module.FreeForm))
	if err != nil {
		return err
	}
	switch more := t.Source.Get("args"); {
	case more.IsDict():
		t.Args = more.Value.(*value.Dict).Copy()
		t.Args.Update(args)
	case more.IsNull():
		t.Args = args
	case value.IsTemplate(more.Value):
		t.Args, t.ArgsFrom = args, more.Value
	default:
		return diag.Errorf(more.Pos, "args must be a dictionary, or a template that gives one").WithHint(`write "{{ name }}"`)
	}
	if isCommand && t.Args.Has("warn") {
		l.outdated("warn:", "nothing in its place", t.ArgPos("warn"))
		t.Args.Delete("warn")
	}
	if free, ok := t.Args.Find(module.RawParams); ok && t.Module != nil && t.Module.Unsupported == nil &&
		(!t.Module.FreeForm || (t.Is("add_host") && value.IsTemplate(free))) {
		switch {
		case value.IsTemplate(free) && t.ArgsFrom != nil:
			t.MoreArgsFrom = free
		case value.IsTemplate(free):
			t.ArgsFrom = free
		case l.Config.Follows().Has(rules.RawParamsAtRun) && l.Tolerate == nil && !t.isImport():
			t.MoreArgsFrom = free
		default:
			return diag.Errorf(t.argsPos.Pos, "this task '%s' has extra params: %s", value.Str(t.Action), value.Repr(free)).
				WithHint("write each argument as name=value, and quote a value that has spaces").
				WithRedacted(fmt.Sprintf("this task '%s' has extra params", value.Str(t.Action)))
		}
		t.Args.Delete(module.RawParams)
	}
	for _, name := range t.Args.Names() {
		if strings.HasPrefix(name, "_ansible_") {
			return diag.Errorf(t.ArgPos(name), "invalid parameter specified for action '%s': '%s': the prefix is reserved for internal use only.",
				value.Str(t.Action), name)
		}
	}
	return nil
}

// modernInclude turns a bare include into import_tasks or, if it must wait for variables, into an
// include_tasks that hands its keywords down. Its other arguments are variables.
func (l *Loader) modernInclude(t *Task, keywords []yaml.Entry) ([]yaml.Entry, error) {
	l.outdated("include:", "import_tasks: or include_tasks:", t.Pos)
	file, _ := t.Args.Delete(module.RawParams)
	if file == nil {
		file, _ = t.Args.Delete("file")
	}
	if tags, ok := t.Args.Delete("tags"); ok {
		keywords = append(keywords, entryOf("tags", tags, t.Pos))
	}
	vars, err := l.varsOf(t.Source.Get("vars"), "Task")
	if err != nil {
		return nil, err
	}
	keywords = append(slices.DeleteFunc(keywords, named("vars")), entryOf("vars", l.Merge(vars, t.Args), t.Pos))
	t.Args = value.DictOf(module.RawParams, file)

	static := t.Loop == nil && !value.IsTemplate(file) && !t.IsHandler && datafile.IsFile(findTasks(t.outer, t, value.Str(file)))
	if declared := t.Source.Get("static"); declared != nil {
		l.outdated("static:", "import_tasks: or include_tasks:", declared.Pos)
		static, _ = module.ToBool(declared.Value)
	}
	if static {
		t.Module = &Module{Action: l.Actions["import_tasks"]}
		return keywords, nil
	}
	t.Module = &Module{Action: l.Actions["include_tasks"]}
	handedDown := &value.Dict{}
	for _, entry := range keywords {
		if name, node := l.modernKeyword(entry); has(blockKeywords, name) && !has(" name vars when ", name) {
			handedDown.Set(name, node.Value)
		}
	}
	t.Args.Set("apply", handedDown)
	return keywords, nil
}

// IsArgInert reports whether an argument is tagged !unsafe.
func (t *Task) IsArgInert(name string) bool {
	node := t.argsPos.Get(name)
	return node != nil && node.IsInert
}
