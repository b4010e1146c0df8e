package analysis

import (
	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/check/outline"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/value"
)

// maxValues bounds how many of a variable's values are followed into the variables that they name.
const maxValues = 2000

func (s site) isLoopItem(name string) bool {
	return s.task != nil && s.task.Loop != nil && len(s.locals) > 0 && name == loopNames(s.task)[0]
}

// rootValues returns all that a variable may hold at a site.
func (a *analysis) rootValues(name string, s site, depth int) []value.Value {
	if s.isLoopItem(name) {
		return a.loopItems(s, depth)
	} else if v := a.variables[name]; v.isDefined() && !v.mayBeFact && !anyMatches(a.computedNames, name) {
		return a.resolveAll(v.values, s, depth)
	}
	return []value.Value{unknown{}}
}

func (a *analysis) loopItems(s site, depth int) (items []value.Value) {
	t := s.task
	if t.LoopLookup == "dict" {
		return a.dictItems(s, depth)
	}
	if t.LoopLookup != "" && t.LoopLookup != "items" && t.LoopLookup != "list" {
		return []value.Value{unknown{}}
	}
	s.locals = nil
	for _, v := range a.resolve(t.Loop.Value, s, depth) {
		if list, isList := v.(*value.List); isList {
			items = append(items, a.resolveAll(list.Items, s, depth)...)
		} else {
			items = append(items, unknown{})
		}
	}
	return items
}

// dictItems returns an item of with_dict for each key that it may meet.
func (a *analysis) dictItems(s site, depth int) (items []value.Value) {
	s.locals = nil
	keys := &value.Dict{}
	for _, v := range a.resolve(s.task.Loop.Value, s, depth) {
		if dict, isDict := v.(*value.Dict); isDict {
			keys.Update(dict)
		} else {
			items = append(items, unknown{})
		}
	}
	for key := range keys.All() {
		items = append(items, value.DictOf("key", key, "value", unknown{}))
	}
	return items
}

func (a *analysis) resolveAll(values []value.Value, s site, depth int) (resolved []value.Value) {
	for _, v := range values {
		if resolved = append(resolved, a.resolve(v, s, depth)...); len(resolved) > maxValues {
			return append(resolved, unknown{})
		}
	}
	return resolved
}

// resolve follows a template that only stands for another variable, or a part of one.
func (a *analysis) resolve(v value.Value, s site, depth int) []value.Value {
	if template, isTemplate := v.(*value.Template); isTemplate && depth <= maxDepth {
		if t, err := a.Engine.Parse(template); err == nil {
			if path, isPath := outline.PathOf(a.outline(t).Sole()); isPath && !isOneOf(path.Name, magicNames) {
				return a.pathValues(path, s, depth+1)
			}
		}
	}
	return []value.Value{v}
}

func (a *analysis) pathValues(path outline.Path, s site, depth int) []value.Value {
	values := a.rootValues(path.Name, s, depth)
	for _, key := range path.Keys {
		values = a.resolveAll(partsOf(values, key), s, depth)
	}
	return values
}

// partsOf returns what each of the values holds under a key.
func partsOf(values []value.Value, key string) (parts []value.Value) {
	for _, v := range values {
		dict, isDict := v.(*value.Dict)
		list, isList := v.(*value.List)
		switch {
		case isDict && (key == outline.AnyKey || hasComputedKey(dict)):
			for _, item := range dict.All() {
				parts = append(parts, item)
			}
		case isDict && dict.Has(key):
			parts = append(parts, dict.Get(key))
		case isList && key == outline.AnyKey:
			parts = append(parts, list.Items...)
		case !isDict && v != nil:
			parts = append(parts, unknown{})
		}
	}
	return parts
}

func hasComputedKey(dict *value.Dict) bool {
	for key := range dict.All() {
		if text, _ := value.AsString(key); datafile.HasTemplate(text) {
			return true
		}
	}
	return false
}

// exprValues returns what an expression may be, where it is a variable or a literal.
func (a *analysis) exprValues(e jinja.Expr, s site, depth int) (values []value.Value) {
	if path, isPath := outline.PathOf(e); isPath {
		if own, isOwn := s.ownVariable(path.Name); isOwn && len(path.Keys) == 0 {
			return []value.Value{own}
		}
		return a.pathValues(path, s, depth+1)
	} else if text, isText := outline.Text(e); isText {
		return []value.Value{datafile.Mark(text, diag.Pos{})}
	} else if list, isList := e.(*jinja.Sequence); isList {
		for _, item := range list.Items {
			values = append(values, a.exprValues(item, s, depth)...)
		}
		return values
	}
	return []value.Value{unknown{}}
}

// ownVariable returns a variable of the task, or of the blocks and includes around it.
func (s site) ownVariable(name string) (value.Value, bool) {
	if s.task == nil {
		return nil, false
	} else if v, found := s.task.Params.Find(name); found {
		return v, true
	}
	return s.task.Vars.Find(name)
}
