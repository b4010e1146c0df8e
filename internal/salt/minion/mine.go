package minion

import (
	"fmt"
	"net/url"
	"path/filepath"

	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// The controller's ways to keep on a host what that host has sent to the mine. Both take the minion's
// cachedir and ID. SaveMine then takes the entries to set, and the names to delete.
const (
	LoadMine = "mine._load"
	SaveMine = "mine._save"
)

const mineFormat = 1

func mineFunctions() map[string]function {
	return map[string]function{
		LoadMine: with("cachedir id", func(c *call) (value.Value, error) { return c.loadMine() }),
		SaveMine: with("cachedir id set delete", saveMine),
	}
}

func (c *call) minePath() string {
	return filepath.Join(c.text("cachedir"), "slipway-mine-"+url.PathEscape(c.text("id"))+".yaml")
}

func (c *call) loadMine() (*value.Dict, error) {
	stored, err := readSettingsFile(c.minePath())
	if err != nil {
		return nil, err
	}
	if stored.Len() > 0 && stored.Get("format") != int64(mineFormat) {
		return nil, fmt.Errorf("%s has format %s, and this Slipway reads only %d",
			c.minePath(), value.Repr(stored.Get("format")), mineFormat)
	}
	return stored.GetDict("entries").Copy(), nil
}

func saveMine(c *call) (value.Value, error) {
	defer files.LockEdits(c.ctx, c.minePath())()
	entries, err := c.loadMine()
	if err != nil {
		return nil, err
	}
	entries.Update(c.args.GetDict("set"))
	for _, name := range c.list("delete") {
		entries.Delete(name)
	}
	return nil, c.savePrivately(c.minePath(), value.DictOf("format", mineFormat, "entries", entries))
}

// savePrivately writes a YAML file that only its owner can read, with the folders above it.
func (h host) savePrivately(path string, content *value.Dict) error {
	text, err := yaml.Dump(content, yaml.DumpOptions{NoAliases: true, KeepOrder: true})
	if err != nil {
		return err
	}
	if _, _, err := h.disk.MakeDirs(h.ctx, filepath.Dir(path), files.Attributes{}); err != nil {
		return err
	}
	private := files.Attributes{Mode: files.ExactMode(0o600)}
	_, err = h.disk.Put(h.ctx, path, files.Replacement{Write: files.FromText(text), Attributes: private})
	return err
}
