// Package explain says how a host's variable gets its value, by Ansible's precedence.
package explain

import (
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/project"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/ansible/vars"
	"github.com/slipway-project/slipway/internal/ansible/vault"
	"github.com/slipway-project/slipway/internal/inventory"
	"github.com/slipway-project/slipway/internal/inventory/target"
	"github.com/slipway-project/slipway/internal/origin"
	"github.com/slipway-project/slipway/internal/reclass"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// Explainer explains one host's variables. Its project must have been opened with a Ledger.
type Explainer struct {
	*project.Project
	Host *inventory.Host
}

// tracer explains variables as one view has them.
type tracer struct {
	*Explainer
	view *vars.View
	// told keeps a variable that many others use from being explained each time.
	told map[string]*origin.Trace
}

// Trace returns the history of key: a variable, or a part of one after colons or dots.
func (e *Explainer) Trace(view *vars.View, key string) *origin.Trace {
	t := &tracer{Explainer: e, view: view, told: map[string]*origin.Trace{}}
	return t.trace(e.Path(view, key), key)
}

// Path cuts key into a variable's name and the keys below it.
func (e *Explainer) Path(view *vars.View, key string) []string {
	delimiter := ":"
	if e.Host.Node != nil {
		delimiter = e.Host.Node.Model.Delimiter
	}
	if _, whole, _ := view.Raw(key); whole {
		return []string{key}
	} else if strings.Contains(key, delimiter) {
		return strings.Split(key, delimiter)
	}
	return strings.Split(key, ".")
}

func (t *tracer) trace(path []string, label string) *origin.Trace {
	if told := t.told[label]; told != nil {
		return &origin.Trace{Key: label, Value: told.Value, Problem: told.Problem, Secret: told.Secret}
	}
	trace := &origin.Trace{Key: label}
	// Until its steps are followed, a variable that leads back to itself may yet prove secret.
	t.told[label], trace.Secret = trace, len(t.Keyring.Secrets) > 0
	whole, found, err := t.Engine.Scope(t.view).Var(path[0])
	if found && err == nil {
		trace.Value, found, err = target.Traverse(whole, path[1:])
	}
	if err != nil {
		trace.Problem = "cannot be worked out: " + err.Error()
	} else if !found {
		trace.Problem = "not set"
	}
	live, resolved := t.addSteps(trace, path)
	secret := len(t.Keyring.Secrets) > 0 && (path[0] == "vars" || path[0] == "hostvars")
	for i := live; i < len(trace.Steps); i++ {
		step := &trace.Steps[i]
		written, isResolved := resolved[i]
		if !isResolved {
			written = step.Written
		}
		secret = t.follow(step, written) || step.Secret || secret
	}
	if trace.Secret = secret; secret && err != nil && len(t.Keyring.Secrets) > 0 {
		trace.Problem = "cannot be worked out" // the reason may quote the secret
	}
	return trace
}

type mention struct {
	yaml.Entry
	level string
}

// mentions lists the places that set a variable. A role's come twice, and count where they come last.
func (t *tracer) mentions(name string) (all []mention) {
	for _, level := range t.view.Levels() {
		for _, entry := range t.Ledger.Mentions(level.Vars, name) {
			all = slices.DeleteFunc(all, func(earlier mention) bool { return earlier.Key == entry.Key })
			all = append(all, mention{entry, level.Name})
		}
		if v := level.Vars.Get(name); level.Vars == t.Host.Vars && isComputed(v) {
			if last := len(all) - 1; all[last].level == level.Name && all[last].Key.Pos.File == "" {
				all = all[:last]
			}
			all = append(all, mention{yaml.Entry{Key: &yaml.Node{Value: name}, Value: &yaml.Node{Value: v}}, composed})
		}
	}
	return all
}

// composed is the level of what the constructed plugin works out as the inventory is read.
const composed = "composed by an inventory plugin"

func isComputed(v value.Value) bool {
	switch v.(type) {
	case templar.Final, templar.Untrusted:
		return true
	}
	return false
}

// mayBeSecret says that a mention is in a vault's file, or was made from variables that we cannot name.
func (t *tracer) mayBeSecret(m mention) bool {
	return len(t.Keyring.Secrets) > 0 && (m.level == composed || datafile.IsEncrypted(m.Key.Pos.File))
}

// addSteps returns the first of the steps that the value is made of. A model's templates are only whole
// once its references are resolved, so resolved has the outcome, at the last of the model's steps that counts.
func (t *tracer) addSteps(trace *origin.Trace, path []string) (live int, resolved map[int]value.Value) {
	isSet, resolved := false, map[int]value.Value{}
	for _, m := range t.mentions(path[0]) {
		entry, reaches := descend(m.Entry, path[1:])
		_, isDict := m.Value.Value.(*value.Dict)
		merges := isDict && bool(t.Vars.Merger)
		steps := []origin.Step{{
			Pos: entry.Key.Pos, Effect: origin.Set, Source: m.level, Written: templar.Unwrap(entry.Value.Value),
			Secret: holdsVault(entry.Value.Value) || t.mayBeSecret(m),
		}}
		if node := t.Host.Node; node != nil && m.Key.Pos.File == node.Path && (reaches || !isSet) && path[0] != "__reclass__" {
			told := modelSteps(node, path, reaches)
			if !reaches {
				trace.Steps, live = append(trace.Steps, told...), len(trace.Steps)+len(told)
			} else if told != nil {
				last := len(told) - 1
				for last > 0 && told[last].Effect == origin.Ignored {
					last--
				}
				resolved[len(trace.Steps)+last], steps = steps[0].Written, told
			}
		}
		switch _, isStillDict := entry.Value.Value.(*value.Dict); {
		case !reaches && (merges || !isSet):
			continue
		case !reaches:
			steps[0].Effect, live = origin.Dropped, len(trace.Steps)+1
		case isSet && merges && isStillDict:
			steps[0].Effect = origin.Merged
		case isSet:
			steps[0].Effect, live = origin.Overrode, len(trace.Steps)
		}
		trace.Steps, isSet = append(trace.Steps, steps...), reaches
	}
	return live, resolved
}

// modelSteps is a parameter's history. An item of a list has that of the list.
func modelSteps(node *reclass.Node, path []string, exists bool) (steps []origin.Step) {
	for ; len(path) > 0; path = path[:len(path)-1] {
		if steps = node.Explain(path).Steps; steps != nil || !exists {
			break
		}
	}
	return steps
}

// descend goes down to the entry that sets keys. A template or a vault on the way may set anything below it.
func descend(entry yaml.Entry, keys []string) (_ yaml.Entry, reaches bool) {
	for _, key := range keys {
		switch written := templar.Unwrap(entry.Value.Value).(type) {
		case *value.Template, *vault.Value:
			return entry, true
		default:
			if inner := origin.EntryOf(entry.Value, key); inner != nil {
				entry = inner[0]
			} else if v, found, _ := target.Traverse(written, []string{key}); found {
				entry.Value = &yaml.Node{Value: v}
			} else {
				return entry, false
			}
		}
	}
	return entry, true
}

func holdsVault(v value.Value) bool {
	switch v := v.(type) {
	case *vault.Value:
		return true
	case *value.List:
		return slices.ContainsFunc(v.Items, holdsVault)
	case *value.Dict:
		for _, item := range v.All() {
			if holdsVault(item) {
				return true
			}
		}
	}
	return false
}

// follow explains the variables that a step's templates use, and reports whether a secret may be among them.
func (t *tracer) follow(step *origin.Step, written value.Value) (secret bool) {
	if !templar.HasTemplates(written) {
		return false
	}
	reads := &reads{Vars: t.view, scope: t.Engine.Scope(t.view)}
	_, usesLookup, _ := t.Engine.Scope(reads).RenderTraced(written) // the trace reports a failure
	for _, name := range reads.names {
		if name != "hostvars" && name != "groups" {
			followed := t.trace([]string{name}, "{{ "+name+" }}")
			step.Follows, secret = append(step.Follows, followed), secret || followed.Secret
		}
	}
	// A lookup or another host's variable can open a vault without our seeing which.
	return secret || (len(t.Keyring.Secrets) > 0 && (usesLookup || slices.Contains(reads.names, "hostvars")))
}

// reads notes the variables that a template asks for. It gives them rendered, so as to note no others.
type reads struct {
	templar.Vars
	scope *templar.Scope
	names []string
}

func (r *reads) Raw(name string) (value.Value, bool, error) {
	raw, found, err := r.Vars.Raw(name)
	if found && !slices.Contains(r.names, name) {
		r.names = append(r.names, name)
	}
	if !found || err != nil || !templar.HasTemplates(raw) {
		return raw, found, err
	}
	rendered, _, err := r.scope.Lookup(name)
	return templar.Final{Value: rendered}, true, err
}
