package reclass

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/pylib/pyjson"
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

// Format writes a report as the settings ask.
func (s *Settings) Format(report *value.Dict) (string, error) { return s.format(report, nil) }

func (s *Settings) format(report *value.Dict, memo *pyjson.Memo) (string, error) {
	switch {
	case s.Output == "json" && s.PrettyPrint:
		return pyjson.Encode(report, pyjson.Options{Multiline: true, Indent: "  ", Default: pyjson.AsText, Memo: memo})
	case s.Output == "json":
		return pyjson.Encode(report, pyjson.Options{ItemSeparator: ",", KeySeparator: ":", Default: pyjson.AsText, Memo: memo})
	case s.Output != "yaml":
		return "", fmt.Errorf("the output format '%s' is unknown: use yaml or json", s.Output)
	case s.PrettyPrint:
		return yaml.Dump(report, yaml.DumpOptions{NoAliases: true, EscapeUnicode: true})
	}
	return yaml.Dump(report, yaml.DumpOptions{NoAliases: true, EscapeUnicode: true, Layout: yaml.Flow})
}

// WriteInventory writes what "reclass --inventory" prints. That is some 100 KB for each node, so it
// is written a node at a time, into the place that an empty "nodes" has.
func (s *Settings) WriteInventory(w io.Writer, nodes []*Node, now time.Time) error {
	reports := &value.Dict{}
	whole := value.DictOf("__reclass__", value.DictOf("timestamp", now.Format(time.ANSIC)), "nodes", reports,
		"classes", members(nodes, func(n *Node) []string { return n.Classes }),
		"applications", members(nodes, func(n *Node) []string { return n.Applications }))
	frame, inPieces := s.nodesFrame()
	if !inPieces || len(nodes) == 0 {
		for _, node := range nodes {
			reports.Set(node.Name, node.Report(now))
		}
		nodes = nil
	}
	text, err := s.Format(whole)
	if err != nil {
		return err
	}
	out, memo := bufio.NewWriter(w), &pyjson.Memo{} // Flush reports the first write that failed
	before, after, _ := strings.Cut(text, frame.empty)
	for i, node := range nodes {
		one, err := s.format(value.DictOf("nodes", value.DictOf(node.Name, node.Report(now))), memo)
		if err != nil {
			return err
		}
		lead := frame.between
		if i == 0 {
			lead, text = before+frame.open, frame.end+after
		}
		_, _ = out.WriteString(lead)
		_, _ = out.WriteString(one[len(frame.documentOpen+frame.open) : len(one)-len(frame.end+frame.documentEnd)])
	}
	_, _ = out.WriteString(text + "\n")
	return out.Flush()
}

// frame is how a format spells "nodes" with nothing in it, and what it puts around and between them.
type frame struct{ empty, documentOpen, open, between, end, documentEnd string }

func (s *Settings) nodesFrame() (_ frame, known bool) {
	switch {
	case s.Output == "json" && s.PrettyPrint:
		return frame{`"nodes": {}`, "{\n  ", `"nodes": {`, ",", "\n  }", "\n}"}, true
	case s.Output == "json":
		return frame{`"nodes":{}`, "{", `"nodes":{`, ",", "}", "}"}, true
	}
	return frame{empty: "nodes: {}\n", open: "nodes:\n"}, s.PrettyPrint
}

func members(nodes []*Node, groupsOf func(*Node) []string) *value.Dict {
	byGroup := &value.Dict{}
	for _, node := range nodes {
		var name value.Value = node.Name
		for _, group := range groupsOf(node) {
			if !byGroup.Has(group) {
				byGroup.Set(group, &value.List{})
			}
			byGroup.Get(group).(*value.List).Append(name)
		}
	}
	return byGroup
}
