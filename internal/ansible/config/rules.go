package config

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/release"
	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/diag"
)

// Classic is the last release of Ansible before its templating changed.
const Classic = "2.18"

// ChooseRules follows the user's Ansible, unless a setting names the rules. Until it is called they are Classic.
// The project is sought around the first of a command's arguments that is a YAML file, and then around the working folder.
func (c *Config) ChooseRules(ctx context.Context, arguments []string) error {
	if c.IsSet("COMPAT") || c.chosen != nil {
		return nil
	}
	dirs := []string{ExpandPath(".", "")}
	if at := slices.IndexFunc(arguments, isYAMLFile); at >= 0 {
		dirs = slices.Insert(dirs, 0, filepath.Dir(ExpandPath(arguments[at], "")))
	}
	choice, err := release.Choose(ctx, dirs, ExpandHome(c.String("CONTROLLER_PYTHON")))
	if err != nil {
		return err
	}
	c.chosen = &choice
	return c.set(c.must("COMPAT").Setting, choice.Rules, "default", "", diag.Pos{})
}

func isYAMLFile(path string) bool {
	return slices.Contains([]string{".yml", ".yaml"}, filepath.Ext(path)) && datafile.IsFile(path)
}

// Release names the rules in force, such as "2.18". KeepRelease takes it back.
func (c *Config) Release() string { return c.String("COMPAT") }

// KeepRelease fixes the rules at those that a resumed run started with, whatever has been installed or set since.
func (c *Config) KeepRelease(name string) error {
	c.chosen = &release.Choice{Rules: name, Why: "the run started with them"}
	return c.set(c.must("COMPAT").Setting, name, "default", "", diag.Pos{})
}

// Rules returns the rules in force, with the reason.
func (c *Config) Rules() release.Choice {
	origin := c.must("COMPAT").Origin
	switch {
	case origin == "command line":
		return release.Choice{Rules: c.Release(), Why: "--compat says so"}
	case c.IsSet("COMPAT"):
		return release.Choice{Rules: c.Release(), Why: strings.TrimPrefix(origin, "env: ") + " says so"}
	case c.chosen != nil:
		return *c.chosen
	}
	return release.Choice{Rules: c.Release(), Why: "they are the default"}
}

// IsModern reports whether the templating rules are those of ansible-core 2.19 and later.
func (c *Config) IsModern() bool { return c.Follows().Has(rules.TypedTemplates) }

// Follows returns the release whose rules are in force.
func (c *Config) Follows() rules.Release { return rules.Parse(c.Release()) }

// AnsibleVersion is the release that ansible_version reports.
func (c *Config) AnsibleVersion() (major, minor, revision int) {
	return 2, int(c.Follows()), c.Follows().Patch()
}
