package playbook

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// The keywords of each kind of thing, each between spaces.
const (
	commonKeywords = " name connection port remote_user vars module_defaults environment no_log run_once ignore_errors" +
		" ignore_unreachable check_mode diff any_errors_fatal throttle timeout debugger become become_method become_user" +
		" become_flags become_exe tags collections "
	playKeywords = commonKeywords + "hosts gather_facts gather_subset gather_timeout fact_path vars_files vars_prompt roles" +
		" handlers pre_tasks post_tasks tasks force_handlers max_fail_percentage serial strategy order validate_argspec "
	roleKeywords  = commonKeywords + "when delegate_to delegate_facts role "
	blockKeywords = commonKeywords + "when delegate_to delegate_facts notify block rescue always "
	taskKeywords  = commonKeywords + "when delegate_to delegate_facts notify action local_action args async poll changed_when" +
		" failed_when until retries delay register loop loop_control "
	includeKeywords = " action args collections debugger ignore_errors loop loop_control name no_log register run_once tags" +
		" timeout vars when "
	loopKeywords = " loop_var index_var label pause extended extended_allitems break_when "

	debuggerChoices = " always never on_failed on_unreachable on_skipped "

	// An import has no result of its own, and does not hand these down.
	unimportedKeywords = " async poll changed_when failed_when until retries delay register loop_control listen "

	// structural keywords are read by the loader, and are not handed down.
	structuralKeywords = " name vars hosts vars_files vars_prompt roles handlers pre_tasks post_tasks tasks role block rescue" +
		" always action local_action args loop "
)

func has(keywords, name string) bool {
	return !strings.Contains(name, " ") && name != "" && strings.Contains(keywords, " "+name+" ")
}

// Frame is everything that applies at one place in a play: its own keywords laid over the inherited ones.
type Frame struct {
	Play *Play
	Role *Role
	// Vars are those of blocks and tasks. Params are those of includes, which rank higher.
	Vars, Params *value.Dict
	// These add up from the outside in.
	When, Tags, Environment []*yaml.Node
	Collections             []string

	settings       map[string]*Setting
	moduleDefaults []moduleDefault
	// includedFrom holds the files that include or import this place, outermost first.
	includedFrom []string
	// includeDirs are the folders in those files' names, as given, within the current role, innermost first.
	includeDirs []string
	// lastInclude is the length that includedFrom had after the innermost include.
	lastInclude int
}

// IsIncluded reports whether the place is within something that was included while the play ran.
func (f *Frame) IsIncluded() bool { return f.lastInclude > 0 }

// Setting is a keyword's value, and the one that it hides, which counts if this one renders to omit.
type Setting struct {
	*yaml.Node
	Outer *Setting
}

// Setting returns the innermost value of a keyword, or nil.
func (f *Frame) Setting(keyword string) *Setting { return f.settings[keyword] }

// List returns a keyword's items, taking a lone value as a list of one.
func (f *Frame) List(keyword string) []*yaml.Node {
	if setting := f.settings[keyword]; setting != nil {
		return AsList(setting.Node)
	}
	return nil
}

// AsList takes a lone value as a list of one, and null as an empty one.
func AsList(node *yaml.Node) []*yaml.Node {
	switch {
	case node.IsNull():
		return nil
	case node.IsList():
		return node.Items
	}
	return []*yaml.Node{node}
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// child returns the frame inside f that the entries describe. Each must be one of keywords.
func (l *Loader) child(f *Frame, entries []yaml.Entry, kind, keywords string) (*Frame, error) {
	inner, ownSettings := *f, false
	for _, entry := range entries {
		name, node := l.modernKeyword(entry)
		if !has(keywords, name) {
			return nil, diag.Errorf(entry.Key.Pos, "'%s' is not a valid attribute for a %s", name, kind).
				Suggesting(name, strings.Fields(keywords))
		}
		if err := l.checkKeyword(name, node); err != nil {
			return nil, err
		}
		switch {
		case node.IsNull():
		case name == "vars":
			vars, err := l.varsOf(node, kind)
			if err != nil {
				return nil, err
			}
			inner.Vars = l.Merge(f.Vars, vars)
		case name == "when":
			inner.When = slices.DeleteFunc(slices.Concat(inner.When, AsList(node)), (*yaml.Node).IsNull)
		case name == "environment":
			inner.Environment = slices.Concat(inner.Environment, AsList(node))
		case name == "module_defaults":
			if err := l.addDefaults(&inner, node); err != nil {
				return nil, err
			}
		case name == "tags":
			inner.Tags = slices.Concat(inner.Tags, splitTags(node))
		case name == "collections":
			inner.Collections = slices.Concat(texts(AsList(node)), inner.Collections)
		case !has(structuralKeywords, name):
			if !ownSettings {
				inner.settings, ownSettings = make(map[string]*Setting, len(f.settings)+1), true
				maps.Copy(inner.settings, f.settings)
			}
			inner.settings[name] = &Setting{node, f.settings[name]}
		}
	}
	return &inner, nil
}

func texts(nodes []*yaml.Node) []string {
	list := make([]string, len(nodes))
	for i, node := range nodes {
		list[i] = value.Str(node.Value)
	}
	return list
}

func splitTags(node *yaml.Node) (tags []*yaml.Node) {
	text, isText := value.AsString(node.Value)
	if !isText {
		return AsList(node)
	}
	for tag := range strings.SplitSeq(text, ",") {
		tags = append(tags, yaml.NodeOf(datafile.Mark(strings.TrimSpace(tag), node.Pos), node.Pos))
	}
	return tags
}

// checkKeyword finds the mistakes that need no variables to see.
func (l *Loader) checkKeyword(name string, node *yaml.Node) error {
	if _, isTemplate := node.Value.(*value.Template); node.IsNull() || (isTemplate && name != "register") {
		return nil
	}
	_, isText := value.AsString(node.Value)
	switch {
	case name == "register" && node.IsDict():
		return l.checkProjections(node)
	case has(textKeywords, name):
		return checkIsText(name, node)
	case name == "register" && !IsIdentifier(l.Config.Follows(), value.Str(node.Value)):
		return diag.Errorf(node.Pos, "Invalid variable name in 'register' specified: %s", value.Repr(node.Value)).
			WithHint(identifierHint)
	case name == "tags" && !node.IsList() && !isText:
		return diag.Errorf(node.Pos, "tags must be specified as a list").WithHint("write a number as a list or in quotes: [1] or '1'")
	case name == "debugger" && !has(debuggerChoices, value.Str(node.Value)):
		return diag.Errorf(node.Pos, "'%s' is not a valid value for debugger.", value.Str(node.Value)).
			WithHint("it is one of:%s", strings.TrimRight(debuggerChoices, " "))
	case name == "loop_control" && !node.IsDict():
		return diag.Errorf(node.Pos, "the `loop_control` value must be specified as a dictionary")
	case name == "loop_control":
		for _, entry := range node.Entries {
			if !has(loopKeywords, entry.Name()) {
				return diag.Errorf(entry.Key.Pos, "'%s' is not a valid attribute for a LoopControl", entry.Name()).
					Suggesting(entry.Name(), strings.Fields(loopKeywords))
			}
			if err := checkIsText(entry.Name(), entry.Value); err != nil && has(textKeywords, entry.Name()) {
				return err
			}
		}
	}
	return nil
}

// textKeywords cannot be written as a list or a dictionary.
const textKeywords = " become_exe become_flags become_method become_user connection delegate_to remote_user label loop_var index_var "

func checkIsText(keyword string, node *yaml.Node) error {
	switch node.Value.(type) {
	case *value.List, *value.Dict:
		return diag.Errorf(node.Pos, "The field '%s' is supposed to be a string type, however the incoming data structure is a %s",
			keyword, value.TypeName(node.Value)).WithHint("put it in quotes")
	}
	return nil
}

// needs refuses something that the release in force does not have.
func (l *Loader) needs(change rules.Change, what string, pos diag.Pos) error {
	if l.Config.Follows().Has(change) {
		return nil
	}
	return diag.Errorf(pos, "%s needs the rules of ansible-core %s, and those of %s are in force",
		what, rules.Release(change), l.Config.Follows()).
		WithHint("choose them with --compat %s", rules.Release(change))
}

func (l *Loader) checkProjections(node *yaml.Node) error {
	for _, entry := range node.Entries {
		if !IsIdentifier(l.Config.Follows(), entry.Name()) {
			return diag.Errorf(entry.Key.Pos, "Invalid variable name in 'register' specified: '%s'", entry.Name()).WithHint(identifierHint)
		}
		if value.IsTemplate(entry.Value.Value) {
			return diag.Errorf(entry.Value.Pos, "the values of 'register' are expressions").WithHint("remove the {{ }}")
		}
	}
	return l.needs(rules.RegisterProjections, "'register' as a mapping", node.Pos)
}

// varsOf reads "vars", which older playbooks give as a list of dictionaries.
func (l *Loader) varsOf(node *yaml.Node, kind string) (vars *value.Dict, err error) {
	for _, part := range AsList(node) {
		if !part.IsDict() {
			return nil, diag.Errorf(part.Pos, "Vars in a %s must be specified as a dictionary", kind).
				WithHint("write each variable as 'name: value'")
		}
		for _, entry := range part.Entries {
			if name := entry.Name(); !IsIdentifier(l.Config.Follows(), name) {
				return nil, diag.Errorf(entry.Key.Pos, "Invalid variable name in vars specified for %s: '%s' is not a valid variable name",
					kind, name).WithToken(name).WithHint(identifierHint)
			} else if warning := ReservedWarning(l.Config.Follows(), name, entry.Key.Pos); warning != "" {
				l.Warn(warning)
			}
		}
		vars = l.Merge(vars, part.Value.(*value.Dict))
	}
	return vars, nil
}

// modernKeyword translates the keywords that Ansible has removed.
func (l *Loader) modernKeyword(entry yaml.Entry) (string, *yaml.Node) {
	name, node := entry.Name(), entry.Value
	modern := legacyKeyword(name)
	if modern == "" {
		return name, node
	}
	spelling := modern + ":"
	if enabled, isBool := module.ToBool(node.Value); name == "always_run" && isBool {
		spelling, node = "check_mode: false", yaml.NodeOf(nil, node.Pos)
		if enabled {
			node.Value = false
		}
	} else if name == "always_run" {
		return name, node
	}
	l.outdated(name+":", spelling, entry.Key.Pos)
	return modern, node
}

func legacyKeyword(name string) (modern string) {
	switch name {
	case "sudo":
		return "become"
	case "sudo_user":
		return "become_user"
	case "always_run":
		return "check_mode"
	}
	return ""
}

// outdated warns once for each old spelling, however often it is used.
func (l *Loader) outdated(old, modern string, pos diag.Pos) {
	if _, warned := l.warned.LoadOrStore(old, true); !warned {
		l.Warn(fmt.Sprintf("'%s' has been removed from Ansible but still runs here; write '%s' (first used at %s)", old, modern, pos))
	}
}
