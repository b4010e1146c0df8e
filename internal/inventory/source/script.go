package source

import (
	"bytes"
	"fmt"
	"os/exec"
	"strings"

	"github.com/slipway-project/slipway/internal/inventory"
	"github.com/slipway-project/slipway/internal/value"
)

// script runs a program that answers --list, and --host unless its answer has _meta.hostvars.
func (l *Loader) script(path string) error {
	listing, err := l.ask(path, "--list")
	if err != nil {
		return err
	}
	var hosts []*inventory.Host
	for name, definition := range listing.All() {
		if name == "_meta" {
			continue
		}
		members, err := l.scriptGroup(l.addGroup(value.Str(name)), definition)
		if err != nil {
			return fmt.Errorf("the inventory script gave a bad group '%s': %w", value.Str(name), err)
		}
		hosts = append(hosts, members...)
	}
	known, done := listing.GetDict("_meta").GetDict("hostvars"), map[*inventory.Host]bool{}
	for _, host := range hosts {
		vars := known.GetDict(host.Name)
		if known == nil && !done[host] {
			if vars, err = l.ask(path, "--host", host.Name); err != nil {
				return err
			}
		}
		done[host] = true
		l.setHostVars(host, vars)
	}
	return nil
}

func (l *Loader) ask(path string, args ...string) (*value.Dict, error) {
	var stderr bytes.Buffer
	program := exec.Command(path, args...)
	program.Stderr = &stderr
	stdout, err := program.Output()
	complaint := strings.TrimSpace(stderr.String())
	if err != nil {
		return nil, fmt.Errorf("Inventory script (%s) had an execution error: %w: %s", path, err, complaint)
	} else if complaint != "" {
		l.Warn(complaint)
	}
	node, err := l.Files.Parse(stdout, "")
	if err != nil {
		return nil, fmt.Errorf("failed to parse executable inventory script results from %s: %w", path, err)
	}
	answer, ok := node.Value.(*value.Dict)
	if !ok && (args[0] == "--list" || !node.IsNull()) {
		return nil, fmt.Errorf("failed to parse executable inventory script results from %s: needs to be a json dict", path)
	}
	return answer, nil
}

func (l *Loader) scriptGroup(group *inventory.Group, definition value.Value) (members []*inventory.Host, err error) {
	fields, ok := definition.(*value.Dict)
	if !ok {
		fields = value.DictOf("hosts", definition)
	} else if fields.Len() > 0 && !fields.Has("hosts") && !fields.Has("vars") && !fields.Has("children") {
		fields = value.DictOf("hosts", []string{group.Name}, "vars", fields)
	}
	names, isList := value.AsSlice(fields.Get("hosts"))
	if (fields.Has("hosts") && !isList) || (fields.Has("vars") && fields.GetDict("vars") == nil) {
		return nil, fmt.Errorf("hosts must be a list and vars a dictionary, in %s", value.Repr(definition))
	}
	for _, name := range names {
		host := l.addHost(value.Str(name), 0)
		group.AddHost(host)
		members = append(members, host)
	}
	children, _ := value.AsSlice(fields.Get("children"))
	for _, child := range children {
		if err := group.AddChild(l.addGroup(value.Str(child))); err != nil {
			return nil, err
		}
	}
	return members, l.setGroupVars(group, fields.GetDict("vars"))
}
