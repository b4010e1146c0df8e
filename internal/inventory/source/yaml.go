package source

import (
	"fmt"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/inventory"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

func (l *Loader) yamlGroups(root *yaml.Node) error {
	for _, entry := range root.Entries {
		if _, err := l.yamlGroup(entry); err != nil {
			return err
		}
	}
	return nil
}

// yamlGroup returns nil for something that is no group.
func (l *Loader) yamlGroup(definition yaml.Entry) (*inventory.Group, error) {
	if !definition.Value.IsNull() && !definition.Value.IsDict() {
		l.Warn(fmt.Sprintf("Skipping '%s' as this is not a valid group definition (%s)", definition.Name(), definition.Value.Pos))
		return nil, nil
	}
	group := l.addGroup(definition.Name())
	for _, section := range definition.Value.Entries {
		node := section.Value
		if name, ok := value.AsString(node.Value); ok {
			node = yaml.NodeOf(value.DictOf(name, nil), node.Pos)
		}
		var err error
		switch name := section.Name(); {
		case name != "hosts" && name != "vars" && name != "children":
			l.Warn(fmt.Sprintf(`Skipping unexpected key (%s) in group (%s), only "vars", "children" and "hosts" are valid (%s)`,
				name, group.Name, section.Key.Pos))
		case node.IsNull():
		case !node.IsDict():
			err = diag.Errorf(node.Pos, `Invalid "%s" entry for "%s" group, requires a dictionary, found a %s instead`,
				name, group.Name, value.TypeName(node.Value)).WithHint("write 'name:' on each line, with no dash before it")
		case name == "vars":
			err = l.setGroupVars(group, node.Value.(*value.Dict))
		case name == "hosts":
			err = l.yamlHosts(group, node)
		default:
			err = l.yamlChildren(group, node)
		}
		if err != nil {
			return nil, diag.At(node.Pos, err)
		}
	}
	return group, nil
}

func (l *Loader) yamlChildren(group *inventory.Group, children *yaml.Node) error {
	for _, entry := range children.Entries {
		child, err := l.yamlGroup(entry)
		if child != nil {
			err = group.AddChild(child)
		}
		if err != nil {
			return diag.At(entry.Key.Pos, err)
		}
	}
	return nil
}

func (l *Loader) yamlHosts(group *inventory.Group, hosts *yaml.Node) error {
	for _, entry := range hosts.Entries {
		pattern, ok := value.AsString(entry.Key.Value)
		if !ok {
			return diag.Errorf(entry.Key.Pos, "Host pattern %s must be a string", entry.Name()).WithHint("put it in quotes")
		}
		vars, ok := entry.Value.Value.(*value.Dict)
		if !ok && value.Truthy(entry.Value.Value) {
			return diag.Errorf(entry.Value.Pos, "the variables of host '%s' must be a dictionary", pattern).
				WithHint("write each as 'name: value' on its own line")
		}
		if err := l.addHosts(pattern, group, vars); err != nil {
			return diag.At(entry.Key.Pos, err)
		}
	}
	return nil
}
