package config

import (
	"path/filepath"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/salt/custom"
	"github.com/slipway-project/slipway/internal/salt/master"
	"github.com/slipway-project/slipway/internal/value"
)

// findPythonPillars finds the file of each ext_pillar that is not reclass, in extension_modules or in the tree's _pillar.
func (c *Config) findPythonPillars() error {
	library := &custom.Library{}
	if dir := c.entries.text("extension_modules"); dir != "" {
		library.Add(filepath.Join(c.belowRoot(dir), "pillar"))
	}
	for _, env := range c.Files.Environments() {
		for _, root := range c.Files.Folders[env] {
			if len(c.pythonPillars) > 0 {
				library.Add(filepath.Join(root, "_pillar"))
			}
		}
	}
	for _, source := range c.pythonPillars {
		files := library.Find(source.Name())
		if len(files) == 0 {
			return diag.Errorf(source.Key.Pos, "the ext_pillar '%s' is not supported", source.Name()).WithToken(source.Name()).
				WithHint("there are reclass, and the files in the tree's _pillar or in extension_modules")
		}
		if value.Truthy(c.entries.get("ext_pillar_first")) {
			return refusal(c.entries["ext_pillar_first"]).WithHint("it is supported only with reclass")
		}
		c.ExternalPillars = append(c.ExternalPillars, master.ExternalPillar{File: files[0], Settings: source.Value.Value})
	}
	return nil
}
