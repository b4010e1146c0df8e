package reach

import (
	"time"

	"github.com/slipway-project/slipway/internal/ansible/external"
	"github.com/slipway-project/slipway/internal/ansible/plugins"
	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/value"
)

// locate finds a connection or become plugin. After an error, which it notes, the result is the zero value.
func (inv *Inventory) locate(kind plugins.Kind, name string, c Vars) plugins.Located {
	found, err := inv.Python.Usable(kind, name)
	if c.Note(err); err != nil {
		return plugins.Located{}
	}
	return found
}

// load returns a Python plugin with the variables that it asks for, or nil after an error.
func (inv *Inventory) load(kind plugins.Kind, found plugins.Located, c Vars) (*external.RoutePlugin, *value.Dict) {
	plugin, err := inv.Python.RoutePlugin(kind, found, inv.Engine)
	if c.Note(err); err != nil {
		return nil, nil
	}
	variables := &value.Dict{}
	for _, name := range plugin.Variables {
		if v := c.setting(name); v != nil {
			variables.Set(name, v)
		}
	}
	return plugin, variables
}

func (inv *Inventory) pluginTarget(found plugins.Located, name string, c Vars) remote.Target {
	login := inv.sshTarget(name, c)
	target := remote.Target{
		Name: name, Connection: found.Name, Address: login.Address, Port: login.Port, User: login.User, Password: login.Password,
		Timeout: login.Timeout, TempDir: login.TempDir,
	}
	if inv.Hosts.IsRehearsal() {
		return target // a lab's host takes its place
	}
	plugin, variables := inv.load(plugins.Connection, found, c)
	if plugin == nil {
		return target
	}
	// For a delegate, the scope has the name of the task's host.
	variables.Set("inventory_hostname", name)
	if !variables.Has("ansible_host") {
		variables.Set("ansible_host", login.Address)
	}
	keywords := value.DictOf("connection", found.Name, "remote_addr", login.Address, "timeout", int(login.Timeout/time.Second))
	optional := value.DictOf(
		"remote_user", login.User, "port", login.Port, "password", login.Password, "private_key_file", login.KeyFile,
		"ssh_common_args", inv.Config.String("SSH_COMMON_ARGS"), "ssh_extra_args", inv.Config.String("SSH_EXTRA_ARGS"),
	)
	for keyword, v := range optional.All() {
		if value.Truthy(v) {
			keywords.Set(keyword, v)
		}
	}
	target.Connector = plugin.Connector(keywords, variables)
	return target
}

// withPlugin gives a become the plugin that carries it out.
func (inv *Inventory) withPlugin(become remote.Become, found plugins.Located, c Vars) remote.Become {
	plugin, variables := inv.load(plugins.Become, found, c)
	if plugin != nil {
		var err error
		become.Plugin, become.Password, err = plugin.Become(external.BecomeKeywords(become), variables)
		c.Note(err)
	}
	return become
}
