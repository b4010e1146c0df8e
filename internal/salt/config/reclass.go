package config

import (
	"slices"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/reclass"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/master"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// Reclass is the models that ext_pillar and master_tops name. Either may be nil.
type Reclass struct{ Pillar, Top *reclass.Model }

func (c *Config) readExternal(setting yaml.Entry) error {
	sources := slices.Clone(setting.Value.Entries)
	for _, item := range setting.Value.Items {
		if sources = append(sources, item.Entries...); !item.IsDict() {
			return diag.Errorf(item.Pos, "each item of '%s' must be 'name: settings'", setting.Name())
		}
	}
	for i, source := range sources {
		if source.Name() != "reclass" && setting.Name() == "ext_pillar" {
			c.pythonPillars = append(c.pythonPillars, source)
			continue
		}
		if source.Name() != "reclass" || i > 0 {
			return diag.Errorf(source.Key.Pos, "the %s '%s' is not supported", setting.Name(), source.Name()).
				WithToken(source.Name()).WithHint("reclass must be the first source, and master_tops can have no other")
		}
		if propagate := source.Value.Get("propagate_pillar_data_to_reclass"); propagate != nil && value.Truthy(propagate.Value) {
			return diag.Errorf(propagate.Pos, "propagate_pillar_data_to_reclass is not supported")
		}
		settings := reclass.DefaultSettings()
		if dirs := texts(valueAt(c.entries["file_roots"].Value, salt.BaseEnv)); dirs != nil {
			settings.BaseDir = dirs[0] // as Salt's adapter does
		}
		if err := settings.Apply(source.Value, source.Key.Pos.File, c.warn); err != nil {
			return err
		}
		model, err := reclass.Open(settings, c.warn)
		if err != nil {
			return err
		}
		if c.Reclass == nil {
			c.Reclass = &Reclass{}
		}
		if setting.Name() == "ext_pillar" {
			c.Reclass.Pillar = model
		} else {
			c.Reclass.Top = model
		}
	}
	return nil
}

func valueAt(parent *yaml.Node, key string) value.Value {
	if node := parent.Get(key); node != nil {
		return node.Value
	}
	return nil
}

// addReclass gives a host what the models have for it.
func (c *Config) addReclass(host *master.Host) {
	if c.Reclass == nil {
		return
	}
	name := host.Name
	if model := c.Reclass.Pillar; model != nil {
		source := &host.ExternalPillar
		if value.Truthy(c.entries.get("ext_pillar_first")) {
			source = &host.Pillar
		}
		*source = func() (*value.Dict, error) {
			node, err := model.Node(name, "")
			if err != nil {
				return nil, err
			}
			return node.Pillar(), nil
		}
	}
	if model := c.Reclass.Top; model != nil {
		host.Top = func() (*value.Dict, error) {
			node, err := model.Node(name, "")
			if err != nil {
				return nil, err
			}
			return value.DictOf(node.Environment, node.Applications), nil
		}
	}
}
