package config

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/yaml"
)

// ApplySaltfile sets the flags that a Saltfile has for program, unless the command line has set them.
// With no path, it looks where Salt does.
func ApplySaltfile(path, program string, flags *pflag.FlagSet) error {
	root, err := findSaltfile(path)
	if err != nil || root.Get(program) == nil {
		return err
	}
	for _, entry := range root.Get(program).Entries {
		name := strings.ReplaceAll(strings.TrimPrefix(entry.Name(), "ssh_"), "_", "-")
		flag := flags.Lookup(name)
		switch {
		case slices.Contains([]string{"wipe", "log-file", "log-level-logfile", "rand-thin-dir", "regen-thin", "pki-dir", "cachedir"}, name):
		case flag == nil:
			return diag.Errorf(entry.Key.Pos, "the option '%s' is not supported in a Saltfile", entry.Name()).WithToken(entry.Name())
		case !flag.Changed:
			for _, text := range texts(entry.Value.Value) {
				if err := flags.Set(flag.Name, expandHome(text)); err != nil {
					return diag.At(entry.Value.Pos, err)
				}
			}
		}
	}
	return nil
}

func findSaltfile(named string) (*yaml.Node, error) {
	if named == "" {
		named = os.Getenv("SALT_SALTFILE")
	}
	if named != "" {
		return readDict(named)
	}
	for _, path := range []string{"Saltfile", expandHome("~/.salt/Saltfile")} {
		if root, err := readDict(path); !errors.Is(err, fs.ErrNotExist) {
			return root, err
		}
	}
	return nil, nil
}
