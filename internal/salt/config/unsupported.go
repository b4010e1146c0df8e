package config

import (
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// aboutID are the settings with which Salt works out an ID that is not written down.
const aboutID = "id_function append_domain minion_id_lowercase minion_id_remove_domain"

// refuseUnsupported refuses a setting with which Salt would give other results than Slipway does.
func refuseUnsupported(entry yaml.Entry) error {
	key, v := entry.Name(), entry.Value.Value
	differs := salt.IsUnsupportedSetting(key, v)
	if key == "extension_modules" && v != nil {
		differs = holdsCustomCode(value.Str(v))
	}
	if differs {
		return refusal(entry).WithHint("Slipway would give other results than Salt does with it")
	}
	return nil
}

func holdsCustomCode(dir string) bool {
	return slices.ContainsFunc([]string{"renderers"}, func(kind string) bool {
		entries, _ := os.ReadDir(filepath.Join(dir, kind)) // Salt makes these folders only when it needs them
		return slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return strings.HasSuffix(entry.Name(), ".py") })
	})
}

// checkIdentity refuses a minion's settings that would make salt-call another minion, or run it as another user.
func (c *Config) checkIdentity() error {
	for key := range strings.FieldsSeq(aboutID) {
		if c.ID == "" && value.Truthy(c.entries.get(key)) {
			return refusal(c.entries[key]).WithHint("write the minion's name in the setting 'id'")
		}
	}
	if name := c.entries.text("user"); name != "" && name != "root" && os.Geteuid() == 0 {
		if current, err := user.Current(); err != nil || current.Username != name {
			return refusal(c.entries["user"]).WithHint("Salt would give up root for '%s'; run the command as that user", name)
		}
	}
	return nil
}
