package project

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/inventory"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

func (p *Project) runPlugin(inv *inventory.Inventory, name string, settings *yaml.Node) error {
	if slices.Contains([]string{"aws_ec2", "amazon.aws.aws_ec2"}, module.ShortName(name)) {
		return p.runEC2(inv, settings)
	}
	if module.ShortName(name) == "generator" {
		return p.runGenerator(inv, settings)
	}
	if module.ShortName(name) != "constructed" {
		return diag.Errorf(settings.Get("plugin").Pos, "the inventory plugin '%s' takes no file of settings", name).
			WithHint("name it in enable_plugins, and give -i the source itself")
	}
	if err := checkPluginOptions("constructed", settings, "use_vars_plugins"); err != nil {
		return err
	}
	c := constructor{Project: p, inv: inv, settings: settings, unsafe: unsafeInGroupName}
	for _, host := range inv.Hosts {
		if err := c.construct(host); err != nil {
			return err
		}
	}
	return nil
}

// checkPluginOptions refuses an option that is neither the plugin's own nor a constructor's.
func checkPluginOptions(plugin string, settings *yaml.Node, own ...string) error {
	known := append(strings.Fields("plugin strict compose groups keyed_groups leading_separator use_extra_vars"), own...)
	for _, entry := range settings.Entries {
		if !slices.Contains(known, entry.Name()) {
			return diag.Errorf(entry.Key.Pos, "%s has no option '%s'", plugin, entry.Name()).Suggesting(entry.Name(), known)
		}
	}
	return nil
}

// constructor makes variables and groups from the variables that hosts already have.
type constructor struct {
	*Project
	inv      *inventory.Inventory
	settings *yaml.Node
	// unsafe matches what becomes an underscore in a group's name.
	unsafe *regexp.Regexp
	// seesOwnGroups lets a keyed group's expression see the groups that the host has just joined.
	seesOwnGroups bool
}

func flagIn(node *yaml.Node, name string, fallback bool) bool {
	if setting := node.Get(name); setting != nil {
		fallback, _ = module.ToBool(setting.Value)
	}
	return fallback
}

func textIn(node *yaml.Node, name, fallback string) string {
	if setting := node.Get(name); !setting.IsNull() {
		return value.Str(setting.Value)
	}
	return fallback
}

func entriesIn(node *yaml.Node, name string) []yaml.Entry {
	if section := node.Get(name); section != nil {
		return section.Entries
	}
	return nil
}

func (c constructor) scope(host *inventory.Host) (*templar.Scope, error) {
	known, groups := c.inv.Group(inventory.All).Vars, []string{}
	for _, group := range host.Groups() {
		known, groups = c.Vars.Merge(known, group.Vars), append(groups, group.Name)
	}
	known = c.Vars.Merge(known, host.Vars)
	if flagIn(c.settings, "use_vars_plugins", false) {
		c.Vars.WithInventory(true, func(*inventory.Inventory) {}) // earlier hosts have changed it
		var err error
		if known, err = c.Vars.InventoryVars(host.Name, ""); err != nil {
			return nil, err
		}
	}
	_, facts := c.Vars.Expose(c.Vars.Cache.Load(host.Name))
	known = c.Vars.Merge(known, facts)
	if flagIn(c.settings, "use_extra_vars", c.Config.Bool("INVENTORY_USE_EXTRA_VARS")) {
		known = c.Vars.Merge(known, c.Vars.Extra)
	}
	short := inventory.ShortName(host.Name)
	slices.Sort(groups)
	magic := value.DictOf("inventory_hostname", host.Name, "inventory_hostname_short", short, "group_names", groups)
	return c.inventoryScope(templar.Overlay(templar.Overlay(nil, known.Copy()), magic)), nil
}

// lenient drops an expression's error, unless the source is strict.
func (c constructor) lenient(err error, what string, host *inventory.Host) error {
	if err == nil || !flagIn(c.settings, "strict", false) {
		return nil
	}
	return fmt.Errorf("Could not %s for host %s: %w", what, host.Name, err)
}

func (c constructor) construct(host *inventory.Host) error {
	scope, err := c.scope(host)
	if err != nil {
		return err
	}
	for _, entry := range entriesIn(c.settings, "compose") {
		var v value.Value
		tainted, err := scope.Traced(func() (err error) {
			v, err = scope.Render(&value.Template{Source: "{{ " + value.Str(entry.Value.Value) + " }}", Pos: entry.Value.Pos})
			return err
		})
		if err == nil {
			host.Vars.Set(entry.Name(), c.Engine.Store(v, tainted, entry.Value.Pos))
		} else if err := c.lenient(err, "set "+entry.Name(), host); err != nil {
			return err
		}
	}
	if scope, err = c.scope(host); err != nil { // only now are the composed variables known
		return err
	}
	for _, entry := range entriesIn(c.settings, "groups") {
		holds, err := scope.Condition(entry.Value.Value, entry.Value.Pos)
		if err := c.lenient(err, "decide on the group "+entry.Name(), host); err != nil {
			return err
		}
		if holds {
			c.group(entry.Name()).AddHost(host)
		}
	}
	if keyed := c.settings.Get("keyed_groups"); keyed != nil {
		for _, rule := range keyed.Items {
			if c.seesOwnGroups {
				if scope, err = c.scope(host); err != nil {
					return err
				}
			}
			if err := c.keyed(host, scope, rule); err != nil {
				return diag.At(rule.Pos, err)
			}
		}
	}
	return nil
}

func (c constructor) group(name string) *inventory.Group {
	return c.inv.AddGroup(c.unsafe.ReplaceAllString(name, "_"))
}

func (c constructor) keyed(host *inventory.Host, scope *templar.Scope, rule *yaml.Node) error {
	if rule.Get("key") == nil {
		return diag.Errorf(rule.Pos, "Invalid keyed group entry, it must be a dictionary with a 'key'")
	}
	if rule.Get("trailing_separator") != nil && rule.Get("default_value") != nil {
		return diag.Errorf(rule.Pos, "parameters are mutually exclusive for keyed groups: default_value|trailing_separator")
	}
	key, err := scope.Render(&value.Template{Source: "{{ " + textIn(rule, "key", "") + " }}", Pos: rule.Get("key").Pos})
	var parent value.Value
	if node := rule.Get("parent_group"); node != nil && err == nil {
		parent, err = scope.Render(node.Value)
	}
	if err != nil {
		return c.lenient(err, "generate a group", host)
	}
	if err := c.checkKey(key, host, rule); err != nil {
		return err
	}
	prefix, separator := textIn(rule, "prefix", ""), textIn(rule, "separator", "_")
	names := c.keyNames(key, separator, rule)
	if prefix != "" || flagIn(c.settings, "leading_separator", true) {
		prefix += separator
	}
	for _, name := range names {
		group := c.group(prefix + name)
		if group.AddHost(host); value.Truthy(parent) {
			if err := c.group(value.Str(parent)).AddChild(group); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkKey refuses a key that cannot name groups.
func (c constructor) checkKey(key value.Value, host *inventory.Host, rule *yaml.Node) error {
	switch key.(type) {
	case *value.List, *value.Dict:
		return nil
	}
	_, isText := value.AsString(key)
	switch {
	case value.Truthy(key) && !isText:
		return diag.Errorf(rule.Pos, "Invalid group name format, expected a string or a list of them or dictionary, got: %s",
			value.TypeName(key)).
			WithHint("add '| string' to the key")
	case len(c.keyNames(key, "", rule)) == 0 && flagIn(c.settings, "strict", false):
		return diag.Errorf(rule.Pos, "No key or key resulted empty for %s in host %s, invalid entry", textIn(rule, "key", ""), host.Name)
	}
	return nil
}

func (c constructor) keyNames(key value.Value, separator string, rule *yaml.Node) (names []string) {
	hasDefault := rule.Get("default_value") != nil
	isEmpty := func(v value.Value) bool {
		return value.Equal(v, "") || (v == nil && c.Config.Follows().Has(rules.NullKeysAreEmpty))
	}
	orDefault := func(v value.Value) string {
		if isEmpty(v) && hasDefault {
			return textIn(rule, "default_value", "")
		}
		return value.Str(v)
	}
	switch key := key.(type) {
	case *value.List:
		for _, item := range key.Items {
			names = append(names, orDefault(item))
		}
	case *value.Dict:
		for name, item := range key.All() {
			if isEmpty(item) && !flagIn(rule, "trailing_separator", true) {
				names = append(names, value.Str(name))
			} else {
				names = append(names, value.Str(name)+separator+orDefault(item))
			}
		}
	default:
		if value.Truthy(key) || (isEmpty(key) && hasDefault) {
			names = append(names, orDefault(key))
		}
	}
	return names
}
