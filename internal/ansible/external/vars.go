package external

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/plugins"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/inventory"
	"github.com/slipway-project/slipway/internal/python"
	"github.com/slipway-project/slipway/internal/value"
)

// VarsPlugin is one turn of a vars plugin.
type VarsPlugin struct {
	// File is empty for host_group_vars, which is native.
	File string
	file *pluginFile
	name string
	// isListed is set for the turn that vars_plugins_enabled gives it.
	isListed bool
}

// VarsPlugins returns the vars plugins, lowest first: the project's own by name, and then those that are enabled.
func (r *Runtime) VarsPlugins() (found []VarsPlugin, err error) {
	var names []string
	for _, path := range r.Catalog.OwnFiles(plugins.Vars) {
		names = append(names, strings.TrimSuffix(filepath.Base(path), ".py"))
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		path := r.Catalog.Own(plugins.Vars, name)
		found = append(found, VarsPlugin{File: path, file: r.file(plugins.Vars, path, ""), name: name})
	}
	for _, name := range r.config.List("VARIABLE_PLUGINS_ENABLED") {
		name = module.ShortName(name)
		path, collection := r.Catalog.Own(plugins.Vars, name), ""
		if plugins.IsQualified(name) {
			collection, _ = plugins.Split(name)
			if path = r.Catalog.InCollection(plugins.Vars, name); path == "" {
				return nil, diag.Errorf(diag.Pos{File: r.config.File}, "the vars plugin '%s' is enabled, but was not found", name).
					WithHint("run 'slipway galaxy collection install %s'", collection)
			}
		}
		if path != "" {
			found = append(found, VarsPlugin{File: path, file: r.file(plugins.Vars, path, collection), name: name, isListed: true})
		} else if name == "host_group_vars" {
			found = append(found, VarsPlugin{})
		}
	}
	return found, nil
}

// Obstacle says why the plugin cannot be run here, if it cannot.
func (p VarsPlugin) Obstacle() error {
	if stage := p.file.runtime.config.String("RUN_VARS_PLUGINS"); stage != "demand" {
		return diag.Errorf(diag.Pos{File: p.File}, "a vars plugin is not supported with run_vars_plugins = %s", stage).
			WithHint("remove the setting")
	}
	return p.file.obstacle()
}

// Vars returns what the plugin finds in dir for a host or, if that is nil, for some groups.
func (p VarsPlugin) Vars(scope *templar.Scope, dir string, host *inventory.Host, groups []*inventory.Group) (*value.Dict, error) {
	if err := p.Obstacle(); err != nil {
		return nil, err
	}
	r := p.file.runtime
	c := r.newCodec(scope)
	args, err := c.Encode(value.NewList(dir, describeEntities(host, groups), p.isListed))
	if err != nil {
		return nil, err
	}
	request := value.DictOf("kind", string(plugins.Vars), "file", p.File, "module", p.file.name, "name", p.name, "args", args)
	reply, err := r.worker.Call(r.ctx, request, c.Answerer(c.answer))
	if err != nil {
		pos := diag.Pos{File: p.File}
		if exception, ok := errors.AsType[*python.Exception](err); ok {
			pos.Line = exception.Line
		}
		return nil, diag.Errorf(pos, "the vars plugin '%s' has failed: %w", p.name, err)
	}
	decoded, err := c.Decode(reply.Get("value"))
	if err != nil {
		return nil, err
	}
	if _, isDict := decoded.(*value.Dict); !isDict {
		return nil, diag.Errorf(diag.Pos{File: p.File}, "the vars plugin '%s' returned a %s, not a dict", p.name, value.TypeName(decoded))
	}
	marked, err := templar.MapLeaves(decoded, func(leaf value.Value) (value.Value, error) {
		if text, isText := leaf.(string); isText && c.mayRender(text) {
			return datafile.Mark(text, diag.Pos{File: p.File}), nil
		}
		return leaf, nil
	})
	return marked.(*value.Dict), err
}

// keyByKey keeps a dict on the controller, so that a vault in it is opened only if the plugin reads it.
type keyByKey struct{ *value.Dict }

func describeEntities(host *inventory.Host, groups []*inventory.Group) *value.List {
	described := &value.List{}
	for _, group := range groups {
		described.Append(value.DictOf("name", group.Name, "vars", keyByKey{group.Vars.Copy()}))
	}
	if host == nil {
		return described
	}
	groupsOf := describeEntities(nil, host.GroupsWithAll())
	return value.NewList(value.DictOf("name", host.Name, "vars", keyByKey{host.Vars.Copy()}, "groups", groupsOf))
}
