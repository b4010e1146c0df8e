package project

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/amazon"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/inventory"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// runEC2 adds the hosts of an aws_ec2 source.
func (p *Project) runEC2(inv *inventory.Inventory, settings *yaml.Node) error {
	const keepDashes = "use_contrib_script_compatible_sanitization"
	plugin := settings.Get("plugin").Pos
	if !strings.HasSuffix(plugin.File, "aws_ec2.yml") && !strings.HasSuffix(plugin.File, "aws_ec2.yaml") {
		return diag.Errorf(plugin, "the name of an aws_ec2 source must end in aws_ec2.yml or aws_ec2.yaml").WithHint("rename the file")
	}
	if err := checkPluginOptions("aws_ec2", settings, append(amazon.SourceOptions(), keepDashes)...); err != nil {
		return err
	}
	hosts, err := p.ec2Hosts(settings)
	if err != nil {
		if option := settings.Get(diag.Locate(err).Token); option != nil {
			plugin = option.Pos
		}
		return diag.At(plugin, err)
	}
	c := constructor{Project: p, inv: inv, settings: settings, unsafe: unsafeInGroupName, seesOwnGroups: true}
	if flagIn(settings, keepDashes, false) {
		c.unsafe = regexp.MustCompile(`[^A-Za-z0-9_-]`)
	}
	group := inv.AddGroup("aws_ec2")
	for _, found := range hosts {
		if strings.Contains(found.Name, ":") {
			found.Name = c.unsafe.ReplaceAllString(found.Name, "_")
		}
		host, added := inv.AddHost(found.Name)
		if added {
			host.Vars.Update(value.DictOf("inventory_file", plugin.File, "inventory_dir", filepath.Dir(plugin.File)))
		}
		for name, v := range found.Vars.All() { // whoever can tag an instance wrote these
			host.Vars.Set(name, templar.Untrusted{Value: v})
		}
		group.AddHost(host)
		if err := c.construct(host); err != nil {
			return err
		}
	}
	return nil
}

func (p *Project) ec2Hosts(settings *yaml.Node) ([]amazon.Host, error) {
	scope, rendered := p.inventoryScope(templar.Overlay(nil, p.Vars.Extra)), &value.Dict{}
	for _, entry := range settings.Entries {
		if slices.Contains(amazon.SourceOptions(), entry.Name()) {
			v, err := scope.Render(entry.Value.Value)
			if err != nil {
				return nil, err
			}
			rendered.Set(entry.Name(), v)
		}
	}
	filter := func(v value.Value, filters string) (value.Value, error) {
		return scope.With(value.DictOf("_name", templar.Untrusted{Value: v})).Evaluate("_name |"+filters, settings.Get("hostnames").Pos)
	}
	source := amazon.Source{Dial: p.AWS, Settings: rendered, Filter: filter, Warn: p.Warn}
	return source.Hosts(p.Context)
}
