package external

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"sync"

	"github.com/slipway-project/slipway/internal/ansible/plugins"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/python"
	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/value"
)

// RoutePlugin is a connection or become plugin that has been loaded.
type RoutePlugin struct {
	corePlugin
	// Variables names those that set its options.
	Variables []string

	scope *templar.Scope
	about *value.Dict
	// configured holds what Connector and Become have returned, by their settings.
	configured sync.Map
}

var foreignHosts = regexp.MustCompile(`(?m)^class Connection\(NetworkConnectionBase\)|^    (?:force_persistence = True|name = ["']runas["'])|` +
	`^    module_implementation_preferences = \(["']\.ps1`)

// refusedRoute tells from a plugin's text that it is for network devices or Windows. Python has the last word when it is loaded.
func refusedRoute(kind plugins.Kind, plugin plugins.Located) error {
	text, _ := os.ReadFile(plugin.File) // Python says why it cannot be read
	if (kind == plugins.Connection || kind == plugins.Become) && foreignHosts.Match(text) {
		return fmt.Errorf("the %s plugin '%s' is not supported: it is for network devices or Windows", kind, plugin.Name)
	}
	return nil
}

// RoutePlugin loads a connection or become plugin, once.
func (r *Runtime) RoutePlugin(kind plugins.Kind, plugin plugins.Located, engine *templar.Engine) (*RoutePlugin, error) {
	load, _ := r.routePlugins.LoadOrStore([2]string{string(kind), plugin.File}, sync.OnceValues(func() (*RoutePlugin, error) {
		p := &RoutePlugin{corePlugin: corePlugin{plugin, kind, r}, scope: engine.Scope(templar.Overlay(nil, nil))}
		about, err := p.perform(r.ctx, "describe_"+string(kind))
		if err != nil {
			return nil, err
		}
		p.about = about.(*value.Dict)
		names, _ := value.AsSlice(p.about.Get("variables"))
		for _, name := range names {
			p.Variables = append(p.Variables, value.Str(name))
		}
		return p, nil
	}))
	return load.(func() (*RoutePlugin, error))()
}

func (p *RoutePlugin) perform(ctx context.Context, operation string, args ...value.Value) (value.Value, error) {
	return p.call(ctx, &p.runtime.routeWorker, p.runtime.newCodec(p.scope), operation, args...)
}

// Connector returns the connection with these keywords and variables. Equal settings give the same one.
func (p *RoutePlugin) Connector(keywords, variables *value.Dict) remote.Connector {
	settings := value.DictOf("keywords", keywords, "variables", variables)
	known, _ := p.configured.LoadOrStore(value.Repr(settings), &connector{p, settings})
	return known.(*connector)
}

// Become is like Connector. The password is the one that the plugin has chosen, from the settings or from sources of its own.
func (p *RoutePlugin) Become(keywords, variables *value.Dict) (plugin remote.BecomePlugin, password string, err error) {
	settings := value.DictOf("name", p.Name, "keywords", keywords, "variables", variables)
	known, isKnown := p.configured.Load(value.Repr(settings))
	if !isKnown {
		chosen, err := p.perform(p.runtime.ctx, "password_of", settings)
		if err != nil {
			return nil, "", err
		}
		known, _ = p.configured.LoadOrStore(value.Repr(settings), &become{p, settings, value.Str(chosen)})
	}
	return known.(*become), known.(*become).password, nil
}

type connector struct {
	plugin   *RoutePlugin
	settings *value.Dict
}

// lostConnection is an error of a plugin's that makes its host unreachable.
type lostConnection struct{ error }

func (e lostConnection) Unwrap() []error { return []error{e.error, remote.ErrConnector} }

func (c *connector) perform(ctx context.Context, operation string, args ...value.Value) (value.Value, error) {
	result, err := c.plugin.perform(ctx, operation, append([]value.Value{fmt.Sprintf("%p", c), c.settings}, args...)...)
	if exception, ok := errors.AsType[*python.Exception](err); ok && slices.Contains(exception.Families, "AnsibleConnectionFailure") {
		return nil, lostConnection{err}
	}
	return result, err
}

func (c *connector) TakesInput() bool { return c.plugin.about.Get("takes_input") == true }

func (c *connector) Run(ctx context.Context, b remote.Become, command string, input []byte) (exitCode int, stdout, stderr string, err error) {
	result, err := c.perform(ctx, "run_command", becomeSettings(b), command, value.Bytes(input))
	if err != nil {
		return 0, "", "", err
	}
	parts, _ := value.AsSlice(result)
	exitCode, _ = value.AsIndex(parts[0])
	return exitCode, string(parts[1].(value.Bytes)), string(parts[2].(value.Bytes)), nil
}

func (c *connector) Put(ctx context.Context, content []byte, path string) error {
	_, err := c.perform(ctx, "put_content", value.Bytes(content), path)
	return err
}

func (c *connector) Close(ctx context.Context) {
	if _, err := c.perform(ctx, "close_connection"); err != nil && ctx.Err() == nil {
		c.plugin.runtime.warn(err.Error())
	}
}

// connectionOption returns a list with the value of one of a connection's options. It is empty if the connection has no such option.
func connectionOption(ctx context.Context, target remote.Target, name string) (value.Value, error) {
	if c, isPlugin := target.Connector.(*connector); isPlugin {
		return c.perform(ctx, "connection_option", name)
	}
	known := value.DictOf("remote_addr", target.Address, "remote_user", target.User)
	if target.IsOverSSH() {
		known = value.DictOf("host", target.Address, "port", target.Port, "remote_user", target.User, "password", target.Password,
			"private_key_file", target.KeyFile, "timeout", int(target.Timeout.Seconds()))
	}
	v, isKnown := known.Find(name)
	switch {
	case target.Local && name != "pipelining":
		return value.NewList(), nil
	case !isKnown:
		return nil, fmt.Errorf("an action plugin's use of the connection's option '%s' is not supported", name)
	case !value.Truthy(v):
		return value.NewList(nil), nil
	}
	return value.NewList(v), nil
}

// becomeSettings lets a connection plugin change the user by itself, with Ansible's plugin for a method that is native here.
func becomeSettings(b remote.Become) value.Value {
	if plugin, isPlugin := b.Plugin.(*become); isPlugin {
		return plugin.settings
	}
	if b == (remote.Become{}) {
		return nil
	}
	return value.DictOf("name", b.Method, "keywords", BecomeKeywords(b), "variables", &value.Dict{})
}

// BecomeKeywords returns the settings that every become plugin has.
func BecomeKeywords(b remote.Become) *value.Dict {
	keywords := &value.Dict{}
	for name, text := range value.DictOf("become_user", b.User, "become_pass", b.Password, "become_exe", b.Program, "become_flags", b.Flags).All() {
		if text != "" {
			keywords.Set(name, text)
		}
	}
	return keywords
}

type become struct {
	plugin   *RoutePlugin
	settings *value.Dict
	password string
}

// NeedsTerminal also holds with a password, since most such programs read one only from a terminal.
func (b *become) NeedsTerminal() bool {
	return b.plugin.about.Get("needs_terminal") == true || b.password != ""
}

func (b *become) Wrap(ctx context.Context, command string) (line string, isPrompt func(string) bool, err error) {
	result, err := b.plugin.perform(ctx, "wrap_command", b.settings, command)
	if err != nil {
		return "", nil, err
	}
	wrapped := result.(*value.Dict)
	return wrapped.GetString("line"), func(output string) bool {
		if output == "" || !value.Truthy(wrapped.Get("prompt")) {
			return false
		}
		asks, err := b.plugin.perform(ctx, "is_prompt", b.settings, wrapped.Get("prompt"), value.Bytes(output))
		if err != nil && ctx.Err() == nil {
			b.plugin.runtime.warn(err.Error())
		}
		return asks == true
	}, nil
}
