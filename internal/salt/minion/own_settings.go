package minion

import (
	"errors"
	"io/fs"
	"slices"

	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/salt/data"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// OwnSettings is the controller's way to read the configuration of a host's minion. Few hosts have one.
const OwnSettings = "config._own"

// ConfigFile is where a minion is configured. The folder with ".d" after that name adds to it.
const ConfigFile = "/etc/salt/minion"

func ownSettings() (*value.Dict, error) {
	settings, err := readSettingsFile(ConfigFile)
	if err != nil {
		return nil, err
	}
	additions := &value.Dict{}
	for _, path := range slices.Sorted(slices.Values(files.Glob("/", ConfigFile+".d/*.conf"))) {
		more, err := readSettingsFile(path)
		if err != nil {
			return nil, err
		}
		if additions, err = data.MergeBy("recurse", additions, more, true); err != nil {
			return nil, err
		}
	}
	settings.Update(additions)
	return settings, nil
}

// readSettingsFile finds nothing in a file that is closed to this user, since a minion that ran as this user would not either.
func readSettingsFile(path string) (*value.Dict, error) {
	settings, err := readMapping(path)
	if errors.Is(err, fs.ErrPermission) {
		return &value.Dict{}, nil
	}
	return settings, err
}

// readMapping reads a YAML mapping. A file that is missing or empty gives an empty one.
func readMapping(path string) (*value.Dict, error) {
	text, err := files.ReadSettings(path)
	if err != nil {
		return nil, err
	}
	parsed, err := yaml.Parse([]byte(text), path, yaml.Dialect{})
	if err != nil {
		return nil, err
	}
	if !parsed.IsDict() {
		return &value.Dict{}, nil
	}
	return parsed.Value.(*value.Dict), nil
}
