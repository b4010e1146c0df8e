package minion

import (
	"path/filepath"

	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/grains"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// SetGrains is the controller's way to save grains. It takes the file, those to set, and the names to delete.
const SetGrains = "grains._save"

// StaticGrains is the controller's way to read the saved grains, which win over those of a tree's _grains.
const StaticGrains = "grains._static"

func staticGrains(*call) (value.Value, error) { return readSettingsFile(grains.StaticFile) }

func saveGrains(c *call) (value.Value, error) {
	path := c.text("path")
	if _, _, err := c.disk.MakeDirs(c.ctx, filepath.Dir(path), files.Attributes{}); err != nil {
		return nil, err
	}
	defer files.LockEdits(c.ctx, path)()
	saved, err := readMapping(path)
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
	return saved, c.disk.WriteSettings(c.ctx, path, text)
}
