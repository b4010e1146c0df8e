package reclass

import (
	"fmt"
	"time"

	"github.com/slipway-project/slipway/internal/pyjson"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

func (n *Node) identity() *value.Dict {
	return value.DictOf("node", n.Name, "name", n.Name, "uri", "yaml_fs://"+n.Path, "environment", n.Environment)
}

// Report is what "reclass --nodeinfo" prints.
func (n *Node) Report(now time.Time) *value.Dict {
	identity := n.identity()
	identity.Set("timestamp", now.Format(time.ANSIC))
	return value.DictOf("__reclass__", identity, "classes", n.Classes, "applications", n.Applications,
		"parameters", n.Parameters, "exports", n.Exports, "environment", n.Environment)
}

// Variables are the parameters with __reclass__, which holds what either of reclass's adapters puts there.
func (n *Node) Variables() *value.Dict {
	identity, variables := n.identity(), n.Parameters.Copy()
	identity.Update(value.DictOf("nodename", n.Name, "classes", n.Classes, "applications", n.Applications))
	variables.Set("__reclass__", identity)
	return variables
}

// Pillar is what reclass gives Salt.
func (n *Node) Pillar() *value.Dict {
	pillar := n.Parameters.Copy()
	pillar.Set("__reclass__", value.DictOf("nodename", n.Name, "applications", n.Applications, "classes", n.Classes, "environment", n.Environment))
	return pillar
}

// InventoryReport is what "reclass --inventory" prints.
func InventoryReport(nodes []*Node, now time.Time) *value.Dict {
	reports, classes, applications := value.NewDict(len(nodes)), &value.Dict{}, &value.Dict{}
	enlist := func(members *value.Dict, groups []string, node value.Value) {
		for _, group := range groups {
			if !members.Has(group) {
				members.Set(group, &value.List{})
			}
			members.Get(group).(*value.List).Append(node)
		}
	}
	for _, node := range nodes {
		reports.Set(node.Name, node.Report(now))
		enlist(classes, node.Classes, node.Name)
		enlist(applications, node.Applications, node.Name)
	}
	return value.DictOf("__reclass__", value.DictOf("timestamp", now.Format(time.ANSIC)),
		"nodes", reports, "classes", classes, "applications", applications)
}

// Format writes a report as the settings ask.
func (s *Settings) Format(report *value.Dict) (string, error) {
	switch {
	case s.Output == "json" && s.PrettyPrint:
		return pyjson.Encode(report, pyjson.Options{Multiline: true, Indent: "  ", Default: pyjson.AsText})
	case s.Output == "json":
		return pyjson.Encode(report, pyjson.Options{ItemSeparator: ",", KeySeparator: ":", Default: pyjson.AsText})
	case s.Output != "yaml":
		return "", fmt.Errorf("the output format '%s' is unknown: use yaml or json", s.Output)
	case s.PrettyPrint:
		return yaml.Dump(report, yaml.DumpOptions{NoAliases: true, EscapeUnicode: true})
	}
	return yaml.Dump(report, yaml.DumpOptions{NoAliases: true, EscapeUnicode: true, Layout: yaml.Flow})
}
