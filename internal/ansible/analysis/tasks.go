package analysis

import (
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

const (
	conditionKeywords = "changed_when failed_when until"
	templatedKeywords = "connection port remote_user no_log run_once ignore_errors ignore_unreachable check_mode diff any_errors_fatal " +
		"throttle timeout become become_method become_user become_flags become_exe delegate_to delegate_facts notify async poll retries delay"
)

func (a *analysis) walkTask(t *playbook.Task, s site) {
	s.task, a.tasks = t, append(a.tasks, t)
	isNever := func(tag *yaml.Node) bool { return tag.Value == "never" }
	s = s.within(!s.play.mayHaveEnded && t.Setting("ignore_errors") == nil && !slices.ContainsFunc(t.Tags, isNever))
	a.defineAll(t.Vars, source{isLocal: true})
	a.defineAll(t.Params, source{isLocal: true})
	if t.Loop != nil {
		// The choices of first_found may use what is undefined.
		a.scan(t.Loop.Value, s.within(len(t.When) == 0 && t.LoopLookup != "first_found"))
		if t.LoopLookup != "" {
			a.later(func() { a.judgeLookup(t.LoopLookup, t.Pos, s) })
		}
		s.locals = loopNames(t)
		for _, name := range s.locals {
			a.define(name, unknown{}, source{isLocal: true, pos: t.Loop.Pos})
		}
		s = s.within(len(t.Loop.Items) > 0)
	}
	for _, condition := range t.When {
		a.scanCondition(condition.Value, condition.Pos, s)
		s = s.atMost(possible)
	}
	a.scanKeywords(t, s.atMost(possible))
	a.scanArguments(t, s)
	a.noteDefinitions(t, s)
	a.noteHandlers(t, s)
	a.judgeModule(t, s)
	a.followFiles(t, s)
}

// loopNames returns the item's variable, and then the index's if there is one.
func loopNames(t *playbook.Task) []string {
	names := []string{"item"}
	if control := t.Setting("loop_control"); control != nil {
		if name := control.Get("loop_var"); !name.IsNull() {
			names[0] = value.Str(name.Value)
		}
		if name := control.Get("index_var"); !name.IsNull() {
			names = append(names, value.Str(name.Value))
		}
	}
	return names
}

func (a *analysis) scanKeywords(t *playbook.Task, s site) {
	a.scan(t.Name, s)
	a.scan(t.Action, s)
	for _, node := range slices.Concat(t.Environment, t.Tags) {
		a.scanInherited(node, s)
	}
	for keyword := range strings.FieldsSeq(templatedKeywords) {
		if setting := t.Setting(keyword); setting != nil {
			a.scanInherited(setting.Node, s)
		}
	}
	for keyword := range strings.FieldsSeq(conditionKeywords) {
		for _, condition := range t.List(keyword) {
			a.scanCondition(condition.Value, condition.Pos, s)
		}
	}
	if control := t.Setting("loop_control"); control != nil {
		for _, entry := range control.Entries {
			if entry.Name() != "break_when" {
				a.scan(entry.Value.Value, s)
				continue
			}
			for _, condition := range playbook.AsList(entry.Value) {
				a.scanCondition(condition.Value, condition.Pos, s)
			}
		}
	}
}

// scanInherited reads a keyword once, however many tasks it applies to.
func (a *analysis) scanInherited(node *yaml.Node, s site) {
	if a.isFirst(node) {
		a.scan(node.Value, s)
	}
}

func (a *analysis) scanArguments(t *playbook.Task, s site) {
	a.scan(t.ArgsFrom, s)
	if t.Module != nil {
		for _, defaults := range t.DefaultsFor(t.Module.Name) {
			a.scan(defaults, s.atMost(possible))
		}
	}
	for _, name := range t.Args.Names() {
		switch argument := t.Args.Get(name); {
		case t.Is("assert") && name == "that":
			for _, condition := range playbook.AsList(argumentNode(t, name)) {
				a.scanCondition(condition.Value, condition.Pos, s)
				s = s.atMost(possible)
			}
		case t.Is("debug") && name == "var": // it prints that a variable is undefined, and goes on
			a.scanCondition(argument, argumentNode(t, name).Pos, s.atMost(possible))
		case t.Is("validate_argument_spec") && name == "argument_spec":
			for _, option := range t.Args.GetDict(name).Names() {
				a.variable(option).isInput = true
			}
		case t.IsInclude() && name == "apply": // the included tasks inherit it
		default:
			a.scan(argument, s)
			a.scan(datafile.Mark(name, t.ArgPos(name)), s)
		}
	}
}

// argumentNode returns an argument with the places of its parts, as far as they are known.
func argumentNode(t *playbook.Task, name string) *yaml.Node {
	for _, key := range []string{value.Str(t.Action), "action", "local_action", "args"} {
		if node := t.Source.Get(key).Get(name); node != nil {
			return node
		}
	}
	return yaml.NodeOf(t.Args.Get(name), t.ArgPos(name))
}

// noteDefinitions records the variables and groups that a task makes.
func (a *analysis) noteDefinitions(t *playbook.Task, s site) {
	if register := t.Setting("register"); register != nil {
		a.define(value.Str(register.Value), unknown{}, source{pos: register.Pos})
	}
	switch {
	case t.Module == nil || t.Module.Unsupported != nil:
		// Nothing says which facts it returns.
		a.hasUnknownSource = a.hasUnknownSource || t.Module == nil || strings.Contains(value.Str(t.Action), "fact")
	case t.Module.File != "":
		a.defineFactsOf(t.Module.File)
	case t.Is("set_fact"), t.Is("add_host"):
		a.hasUnknownSource = a.hasUnknownSource || t.ArgsFrom != nil
		for _, name := range t.Args.Names() {
			a.defineNamed(name, t.Args.Get(name), t.ArgPos(name), s)
		}
	case t.Is("getent"):
		a.defineNamed("getent_"+value.Str(t.Args.Get("database")), unknown{}, t.Pos, s)
	case t.Is("meta") && strings.HasPrefix(value.Str(t.Args.Get(module.RawParams)), "end_"):
		s.play.mayHaveEnded = true
	default:
		for _, name := range factsOf(t.Module.Name) {
			a.define(name, unknown{}, source{pos: t.Pos})
		}
	}
}

// defineNamed defines a host's variable whose name may be a template.
func (a *analysis) defineNamed(name string, v value.Value, pos diag.Pos, s site) {
	if !datafile.HasTemplate(name) {
		a.variable(name).add(v, source{pos: pos})
		return
	}
	a.later(func() {
		for _, computed := range a.patterns(datafile.Mark(name, pos), s) {
			switch {
			case computed.isExact():
				a.define(string(computed), unknown{}, source{pos: pos})
			case computed.literal() == "":
				a.hasUnknownSource = true
			default:
				a.computedNames = append(a.computedNames, computed)
			}
		}
	})
}

var word = regexp.MustCompile(`[A-Za-z_]\w*`)

// defineFactsOf takes each word of a module that returns facts for the name of one.
func (a *analysis) defineFactsOf(file string) {
	if !a.isFirst("facts of " + file) {
		return
	}
	code, _ := os.ReadFile(file) // judgeModule reports one that cannot be read
	if strings.Contains(string(code), "ansible_facts") {
		a.hasUnknownSource = true
		for _, name := range word.FindAllString(string(code), -1) {
			a.variable(name).mayBeFact = true
		}
	}
}
