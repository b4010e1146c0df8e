package source

import (
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/reclass"
	"github.com/slipway-project/slipway/internal/value"
)

// model adds the nodes of a reclass model. Their groups keep the names that the classes have.
func (l *Loader) model(dir string) error {
	model, err := reclass.OpenDir(dir, l.Warn)
	if err != nil {
		return err
	}
	nodes, err := model.Nodes()
	if err != nil {
		return err
	}
	marked := map[value.Value]value.Value{}
	for _, node := range nodes {
		l.current, l.pos = node.Path, diag.Pos{File: node.Path}
		host := l.addHost(node.Name, 0)
		host.Node = node
		host.Vars.Set("inventory_dir", dir)
		l.setHostVars(host, l.markShared(node.Variables(), marked).(*value.Dict))
		for _, class := range node.Classes {
			l.Inventory.AddGroup(class).AddHost(host)
		}
		for _, application := range node.Applications {
			l.Inventory.AddGroup(application + model.ApplicationsPostfix).AddHost(host)
		}
	}
	return nil
}

// markShared is Mark for values that nodes share. It copies only what Mark changes.
func (l *Loader) markShared(v value.Value, marked map[value.Value]value.Value) value.Value {
	if text, isText := v.(string); isText {
		if result := l.Mark(v, l.pos); result != text {
			return result
		}
		return v
	}
	dict, isDict := v.(*value.Dict)
	list, isList := v.(*value.List)
	if !isDict && !isList {
		return v
	} else if known := marked[v]; known != nil {
		return known
	}
	result := v
	for key, item := range dict.All() {
		if next := l.markShared(item, marked); differs(next, item) {
			if result == v {
				result = dict.Copy()
			}
			result.(*value.Dict).Set(key, next)
		}
	}
	for i := 0; isList && i < len(list.Items); i++ {
		if next := l.markShared(list.Items[i], marked); differs(next, list.Items[i]) {
			if result == v {
				result = value.NewList(append([]value.Value(nil), list.Items...)...)
			}
			result.(*value.List).Items[i] = next
		}
	}
	marked[v] = result
	return result
}

func differs(marked, original value.Value) bool {
	switch original.(type) {
	case string, *value.Dict, *value.List:
		return marked != original
	}
	return false
}
