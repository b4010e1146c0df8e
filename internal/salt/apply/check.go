package apply

import (
	"maps"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/pylib/pyre"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/value"
)

// isRuntimeKey reports whether an argument is meant for the runtime rather than for the state function.
func isRuntimeKey(key string) bool {
	switch key {
	case require, requireAny, watch, watchAny, prereq, onFail, onFailAny, onFailAll, onChanges, onChangesAny, prerequired, listen, listenIn,
		"require_in", "watch_in", "prereq_in", "onfail_in", "onchanges_in", "use", "use_in", "onfail_stop",
		"onlyif", "unless", "creates", "check_cmd", "cmd_opts_exclude", "retry", "failhard", "order", "parallel", "aggregate", "saltenv",
		"reload_modules", "force_reload_modules", "reload_grains", "reload_pillar", "fire_event", "runas", "runas_password", "umask":
		return true
	}
	return false
}

// check notes all that would keep n from running as it does on Salt.
func (r *run) check(n *node, disabled []string) {
	name := n.State + "." + n.Function
	if n.state == nil {
		n.refuse("State '%s' was not found in SLS '%s'\nReason: %s", name, n.SLS, r.whyUnknown(n))
		return
	}
	if err := r.custom.CheckState(name); err != nil && n.state == r.states[name] {
		n.refuse("%s", describe(err))
	}
	if _, isText := value.AsString(n.Name); !isText && value.Truthy(n.Name) {
		n.refuse("ID '%s' in SLS '%s' is not formed as a string, but is a %s", value.Str(n.Name), n.SLS, value.TypeName(n.Name))
	}
	if i := slices.IndexFunc(disabled, func(pattern string) bool { return pyre.Glob(pattern, name) }); i >= 0 {
		n.refuse(`The state function "%s" is currently disabled by "%s", to re-enable, run state.enable %[2]s.`, name, disabled[i])
	}
	n.own = value.NewDict(n.Args.Len())
	for key, v := range n.Args.All() {
		if word := value.Str(key); !isRuntimeKey(word) || n.handles(word) {
			n.own.Set(key, v)
		}
		if slot := findSlot(v); slot != "" {
			n.refuse("Slots are not supported: %s: %s\nhint: call the function in Jinja, or in a state of its own", value.Str(key), slot)
		}
	}
	for _, key := range []string{"aggregate", "fire_event", "runas", "runas_password", "umask"} {
		if v := n.Args.Get(key); v != nil && v != false && !n.handles(key) {
			n.refuse("'%s' is not supported for %s", key, name)
		}
	}
	r.checkConditions(n)
	n.retry = n.readRetry()
	if n.state.Check != nil {
		if n.fault = n.state.Check(r.task(n, r.test)); n.fault != nil {
			n.refuse("%s", describe(n.fault))
		}
	}
}

func (n *node) handles(key string) bool { return slices.Contains(n.state.Handles, key) }

func (r *run) whyUnknown(n *node) string {
	name := n.State + "." + n.Function
	reason, hint := n.whyUnknown.Error(), diag.Locate(n.whyUnknown).Hint
	if nearest, found := diag.Nearest(name, slices.Sorted(maps.Keys(r.states))); found && nearest != name {
		reason += "\nhint: did you mean '" + nearest + "'?"
	}
	if hint != "" {
		reason += "\nhint: " + hint
	}
	return reason
}

func findSlot(v value.Value) string {
	if text, isText := value.AsString(v); isText && strings.HasPrefix(text, "__slot__:") {
		return text
	}
	items, _ := value.AsSlice(v)
	if d, isDict := v.(*value.Dict); isDict {
		for _, item := range d.All() {
			items = append(items, item)
		}
	}
	for _, item := range items {
		if slot := findSlot(item); slot != "" {
			return slot
		}
	}
	return ""
}

// describe words an error for a comment: its message, and then any position and hint.
func describe(err error) string {
	return strings.TrimSpace(err.Error() + "\n" + diag.Context(err))
}

// refusals returns a failed result for each state that has a mistake. Scripts look for failed
// states, so they would miss a mistake that was reported in any other way.
func (r *run) refusals() (records []*record) {
	for _, n := range r.nodes {
		if n.mistakes == nil {
			continue
		}
		comment := strings.Join(slices.Compact(n.mistakes), "\n")
		if n.Pos.IsKnown() && !strings.Contains(comment, "--> ") {
			comment += "\n  --> " + n.Pos.String()
		}
		rec := r.newRecord(n, salt.Result{Outcome: salt.Failed, Comment: comment + "\nNo state was run on this host."})
		rec.number = len(records)
		records = append(records, rec)
	}
	return records
}
