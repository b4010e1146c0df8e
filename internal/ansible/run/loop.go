package run

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/slipway-project/slipway/internal/ansible/control"
	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/ansible/keyword"
	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// loop is a task's items and its loop_control.
type loop struct {
	items   []value.Value
	tainted bool
	// trusted marks the items of a list written in place that owe nothing to a host or a lookup.
	trusted            []bool
	variable, indexVar string
	extended, allItems bool
	pause              time.Duration
	label, breakWhen   *yaml.Node
	repeats            map[string]int
	// parts name the items so far in the record.
	parts []string
}

// loop runs the task for each item, and sums them up in whole.
func (x *execution) loop(ctx context.Context, whole *attempt) {
	whole.begin()
	l, err := x.readLoop(whole.scope)
	if err != nil {
		// A loop over something undefined is no mistake on a host that skips the task.
		if unmet, whenErr := firstFalse(whole.scope, x.task.When); jinja.IsUndefined(err) && unmet != nil && whenErr == nil {
			whole.skip(unmet)
			return
		}
		whole.failWith(diag.At(x.task.Loop.Pos, err))
		if !jinja.IsUndefined(err) {
			whole.data.Set("msg", err.Error()) // the task itself has not begun
		}
		return
	}
	whole.memory.Keep()
	var unworkable *attempt
	goOn, together := true, x.mayTravelTogether(l)
	finish := func(item *attempt) bool {
		x.worked, x.replayed, x.inFlight = x.worked || item.worked, x.replayed || item.replayed, x.inFlight || item.inFlight
		if item.unworkable && !x.Engine.Modern {
			unworkable, goOn = item, false
			return false
		}
		x.finishItem(ctx, item, l, len(x.items))
		goOn = !item.endsLoop
		return goOn
	}
	for i := 0; goOn && i < len(l.items) && ctx.Err() == nil; i = len(x.items) {
		if together {
			group := x.workAhead(ctx, l, i)
			together = x.sendTogether(ctx, group, finish) == len(group.items) && !group.isLast
			continue
		}
		if isFresh := i > 0 && !x.halted && !x.items[i-1].isOld() && x.Journal.Plan() == nil; isFresh && l.pause > 0 && control.Sleep(ctx, l.pause) != nil {
			break
		}
		item := x.newItem(l, i)
		item.run(ctx)
		finish(item)
	}
	if item := unworkable; item != nil {
		// Under the 2.18 rules this ends the loop, and the earlier items' results are lost.
		whole.data, whole.mistake, whole.ignoreErrors, whole.delegate = item.data, item.mistake, item.ignoreErrors, item.delegate
		whole.noLog, x.items = item.noLog, nil
		whole.place, whole.memory, whole.inFlight = item.place, item.memory, item.inFlight
		return
	}
	whole.sumUp(x.items)
}

func (x *execution) readLoop(scope *templar.Scope) (*loop, error) {
	l := &loop{variable: "item", allItems: true, repeats: map[string]int{}}
	if err := l.find(scope, x.task); err != nil {
		return nil, err
	}
	if setting := x.task.Setting("loop_control"); setting != nil {
		for _, entry := range setting.Entries {
			if err := l.control(scope, entry); err != nil {
				return nil, diag.At(entry.Value.Pos, err)
			}
		}
	}
	if _, taken, _ := x.view.Raw(l.variable); taken && len(l.items) > 0 {
		x.Warn(fmt.Sprintf("TASK: %s: The loop variable '%s' is already in use. You should set the `loop_var` value in the `loop_control` "+
			"option for the task to something else to avoid variable collisions and unexpected behavior.", x.started.Label, l.variable))
	}
	return l, nil
}

func (l *loop) control(scope *templar.Scope, entry yaml.Entry) error {
	switch entry.Name() {
	case "label":
		if value.Truthy(entry.Value.Value) {
			l.label = entry.Value
		}
		return nil
	case "break_when":
		l.breakWhen = entry.Value
		return nil
	}
	v, err := scope.Render(entry.Value.Value)
	if err != nil || v == nil || keyword.IsOmit(scope, v) {
		return err
	}
	switch entry.Name() {
	case "loop_var":
		l.variable = value.Str(v)
	case "index_var":
		l.indexVar = value.Str(v)
	case "extended":
		l.extended, _ = module.ToBool(v)
	case "extended_allitems":
		l.allItems, _ = module.ToBool(v)
	case "pause":
		seconds, err := strconv.ParseFloat(value.Str(v), 64)
		if err != nil {
			return fmt.Errorf("loop_control's pause must be a number of seconds, not %s", value.Repr(v))
		}
		l.pause = time.Duration(seconds * float64(time.Second))
	}
	return nil
}

const listHint = "use query() rather than lookup(), or dict2items on a dictionary"

func (l *loop) find(scope *templar.Scope, task *playbook.Task) (err error) {
	render := func(v value.Value) (value.Value, error) {
		written, isList := v.(*value.List)
		if !isList {
			rendered, _, err := scope.RenderToKeep(v)
			return rendered, err
		}
		return l.renderEach(scope, written)
	}
	if task.LoopLookup != "" {
		render = scope.Render
	}
	if task.LoopLookup == "first_found" {
		render = scope.RenderLenient // a name that cannot be rendered is simply not found
	}
	var rendered value.Value
	if l.tainted, err = scope.Traced(func() (err error) {
		rendered, err = render(task.Loop.Value)
		return err
	}); err != nil {
		return err
	}
	list, isList := rendered.(*value.List)
	switch {
	case task.LoopLookup != "":
		l.items, err = lookUp(scope, task.LoopLookup, rendered)
		l.tainted = true
	case isList:
		l.items = list.Items
	case scope.Engine().Release.Has(rules.NewWording):
		err = diag.Errorf(task.Loop.Pos, "The `loop` value must resolve to a 'list', not '%s'.", value.TypeName(rendered)).WithHint(listHint)
	default:
		err = diag.Errorf(task.Loop.Pos, "Invalid data passed to 'loop', it requires a list, got this instead: %s.", value.Str(rendered)).
			WithHint(listHint)
	}
	l.items = slices.DeleteFunc(slices.Clone(l.items), func(item value.Value) bool { return scope.Engine().Modern && keyword.IsOmit(scope, item) })
	for i, item := range l.items {
		if pair, isTuple := item.(value.Tuple); isTuple {
			l.items[i] = value.NewList(pair...)
		}
	}
	return err
}

// renderEach renders a list that is written in place, and notes which of its items are trusted.
func (l *loop) renderEach(scope *templar.Scope, written *value.List) (value.Value, error) {
	items := &value.List{}
	for _, raw := range written.Items {
		item, tainted, err := scope.RenderToKeep(raw)
		if err != nil {
			return nil, err
		}
		if !scope.Engine().Modern || !keyword.IsOmit(scope, item) {
			items.Append(item)
			l.trusted = append(l.trusted, !tainted)
		}
	}
	return items, nil
}

func lookUp(scope *templar.Scope, name string, rendered value.Value) ([]value.Value, error) {
	terms, isList := value.AsSlice(rendered)
	switch mapping, isDict := rendered.(*value.Dict); {
	case isDict && name == "items" && !scope.Engine().Modern:
		terms = mapping.Keys()
	case isDict && (name == "indexed_items" || name == "list") && !scope.Engine().Modern:
		return nil, fmt.Errorf("with_%s expects a list", name)
	case !isList:
		terms = []value.Value{rendered}
	}
	found, err := scope.RunLookup(name, terms, &value.Dict{})
	if err != nil {
		return nil, err
	}
	return value.Items(found)
}

// plainVars returns the variables of item i, as results show them.
func (l *loop) plainVars(i int) *value.Dict {
	vars := value.DictOf(l.variable, l.items[i], "ansible_loop_var", l.variable)
	if l.indexVar != "" {
		vars.Update(value.DictOf(l.indexVar, i, "ansible_index_var", l.indexVar))
	}
	if !l.extended {
		return vars
	}
	n := len(l.items)
	place := value.DictOf("index", i+1, "index0", i, "first", i == 0, "last", i == n-1, "length", n, "revindex", n-i, "revindex0", n-i-1)
	if l.allItems {
		place.Set("allitems", l.items)
	}
	if i < n-1 {
		place.Set("nextitem", l.items[i+1])
	}
	if i > 0 {
		place.Set("previtem", l.items[i-1])
	}
	vars.Set("ansible_loop", place)
	return vars
}

func (x *execution) newItem(l *loop, i int) *attempt {
	plain, stored := l.plainVars(i), &value.Dict{}
	for name, v := range plain.All() {
		tainted := l.tainted && (name == "ansible_loop" || (name == l.variable && (l.trusted == nil || !l.trusted[i])))
		stored.Set(name, x.Engine.Store(v, tainted, x.task.Loop.Pos))
	}
	item := x.newAttempt(stored, x.itemPlace(l, i))
	item.label = plain.Get(l.variable)
	return item
}

// finishItem applies label and break_when to an item that has run, and shows it.
func (x *execution) finishItem(ctx context.Context, item *attempt, l *loop, i int) {
	item.data.Update(l.plainVars(i))
	x.learnResult(item.data) // for the label, break_when and the next item
	if l.label != nil {
		label, err := x.scopeWith(item.loopVars).Render(l.label.Value)
		if err != nil && x.follows(rules.LabelsOnlyWarn) {
			item.scope.Warn("Failed to template loop_control label: " + err.Error())
		} else if err != nil {
			item.data.Update(value.DictOf("failed", true, "msg", "Failed to template loop_control.label: "+err.Error()))
			item.data.Delete("skipped")
			item.data.Delete("failed_when_result")
			item.mistake = err
		} else {
			item.label = label
		}
	}
	if l.breakWhen != nil {
		unmet, err := firstFalse(x.scopeWith(item.loopVars), playbook.AsList(l.breakWhen))
		item.endsLoop = unmet == nil || err != nil
		if x.follows(rules.ConditionResults) {
			item.data.Set("break_when_result", item.endsLoop)
		}
		if err != nil {
			item.data.Update(value.DictOf("failed", true, "break_when_result", err.Error()))
			if !x.follows(rules.NamedConditions) || !value.Truthy(item.data.Get("msg")) {
				item.data.Set("msg", err.Error())
			}
			item.suppressException("break_when")
			item.markException()
			item.data.Delete("failed_when_result")
		}
	}
	item.notices.MoveTo(item.data)
	if item.factsFor != "" && !x.follows(rules.DelegatedFactsStayApart) {
		// Later items build on these, although neither the item's own conditions nor the host get them.
		x.learn(item.effects.IncludedVars)
		x.learn(item.effects.SetVars)
	}
	x.items = append(x.items, item)
	if ctx.Err() == nil {
		item.settle()
		result := item.report()
		result.IsItem = true
		x.emit(result)
	}
}

// sumUp makes a the result of a whole loop.
func (a *attempt) sumUp(items []*attempt) {
	results := &value.List{}
	if len(items) == 0 {
		a.data = value.DictOf("changed", false, "skipped", true, "skipped_reason", "No items in the list", "results", results)
		return
	}
	a.data = value.DictOf("results", results, "skipped", true, "changed", false, "msg", "All items skipped")
	a.ignoreErrors, a.ignoreUnreachable, a.noLog = true, true, false
	failed := false
	for _, item := range items {
		results.Append(item.data)
		a.noLog, a.delegate = a.noLog || item.noLog || item.effects.NoLog, item.delegate
		if value.Truthy(item.data.Get("changed")) {
			a.data.Set("changed", true)
		}
		switch item.status() {
		case event.Skipped:
			continue
		case event.Failed:
			failed, a.ignoreErrors = true, a.ignoreErrors && item.ignoreErrors
		case event.Unreachable:
			a.ignoreUnreachable = a.ignoreUnreachable && item.ignoreUnreachable
			a.data.Set("unreachable", true)
		case event.OK:
		}
		a.data.Update(value.DictOf("skipped", false, "msg", "All items completed"))
	}
	if a.x.follows(rules.AnyItemIgnoresErrors) {
		a.ignoreErrors = slices.ContainsFunc(items, func(item *attempt) bool { return item.ignoreErrors })
		a.ignoreUnreachable = slices.ContainsFunc(items, func(item *attempt) bool { return item.ignoreUnreachable })
	}
	if a.x.follows(rules.LeanLoopResults) && a.data.Get("skipped") == false {
		a.data.Delete("skipped")
		a.data.Set("failed", false)
	}
	if failed {
		a.data.Update(value.DictOf("failed", true, "msg", "One or more items failed"))
	}
}
