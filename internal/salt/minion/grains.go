package minion

import (
	"path/filepath"

	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/grains"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// SetGrains is the controller's way to save grains. It takes those to set, and the names to delete.
const SetGrains = "grains._save"

// StaticGrains is the controller's way to read the saved grains, which win over those of a tree's _grains.
const StaticGrains = "grains._static"

func staticGrains(*call) (value.Value, error) { return readSettingsFile(grains.StaticFile) }

func saveGrains(c *call) (value.Value, error) {
	if _, _, err := c.disk.MakeDirs(c.ctx, filepath.Dir(grains.StaticFile), files.Attributes{}); err != nil {
		return nil, err
	}
	defer files.LockEdits(c.ctx, grains.StaticFile)()
	saved, err := readMapping(grains.StaticFile)
	if err != nil {
		return nil, err
	}
	saved.Update(c.args.GetDict("set"))
	for _, name := range c.list("delete") {
		saved.Delete(name)
	}
	text, err := yaml.Dump(saved, yaml.DumpOptions{NoAliases: true})
	if err != nil {
		return nil, err
	}
	return saved, c.disk.WriteSettings(c.ctx, grains.StaticFile, text)
}
