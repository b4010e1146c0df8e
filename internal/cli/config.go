package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/ui"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// configCommand is one run of a config subcommand.
type configCommand struct {
	*app
	*config.Config
	format, kind          string
	onlyChanged, disabled bool
}

func newConfigCommand(a *app) *cobra.Command {
	root := &cobra.Command{Use: "config", Short: "Show the settings that Slipway reads", Example: "  slipway config dump --only-changed"}
	c := &configCommand{app: a}
	for _, sub := range []struct {
		use, short, example, formats string
		run                          func() error
	}{
		{"list", "List every setting, with its variables and keys", "list --format json", "yaml json", c.list},
		{"dump", "Show each setting's value and where it came from", "dump --only-changed", "display yaml json", c.dump},
		{"view", "Show the configuration file", "view", "", c.view},
		{"init", "Print a configuration with every default", "init --disabled >ansible.cfg", "ini env", c.init},
		{"validate", "Look for misspelt keys in the configuration file", "validate -c ansible.cfg", "", c.validate},
	} {
		command := &cobra.Command{Use: sub.use, Short: sub.short, Example: "  slipway config " + sub.example, Args: checked(cobra.NoArgs)}
		flags, formats := command.Flags(), strings.Fields(sub.formats)
		flags.StringP("config", "c", "", "read this file, rather than search for one")
		flags.StringVarP(&c.kind, "type", "t", "base", "base or all, which are the same here")
		if len(formats) > 0 {
			flags.StringVarP(&c.format, "format", "f", "", "one of: "+sub.formats)
		}
		switch sub.use {
		case "dump":
			flags.BoolVar(&c.onlyChanged, "only-changed", false, "leave out the settings that have their default")
		case "init":
			flags.BoolVar(&c.disabled, "disabled", false, "comment every line out")
		}
		root.AddCommand(a.ansibleCommand(command, func(_ context.Context, settings *config.Config, _ []string) error {
			if c.Config = settings; c.format != "" && !slices.Contains(formats, c.format) {
				return usageError{fmt.Errorf("--format must be one of: %s", sub.formats)}
			} else if c.kind != "base" && c.kind != "all" {
				return exit{exitBadOptions, fmt.Errorf("--type %s is not supported: Slipway keeps all its settings in one list", c.kind)}
			}
			return sub.run()
		}))
	}
	return a.commandGroup(root)
}

func (c *configCommand) show(data value.Value) error {
	if c.format == "json" {
		c.Say(pyjson.Show(data, 4))
		return nil
	}
	text, err := yaml.Dump(data, yaml.DumpOptions{})
	c.Say(text)
	return err
}

func (c *configCommand) list() error {
	all := &value.Dict{}
	for _, setting := range config.Settings() {
		env, ini := &value.List{}, &value.List{}
		for _, name := range setting.Variables() {
			env.Append(value.DictOf("name", name))
		}
		for _, key := range setting.Keys() {
			ini.Append(value.DictOf("section", key[0], "key", key[1]))
		}
		entry := value.DictOf("default", setting.DefaultValue(), "env", env, "ini", ini, "type", setting.Kind.String())
		if len(setting.Choices) > 0 {
			entry.Set("choices", setting.Choices)
		}
		all.Set(setting.Name, entry)
	}
	return c.show(all)
}

func (c *configCommand) dump() error {
	if err := c.chooseRules(context.Background(), c.Config); err != nil {
		return err
	}
	file := config.Resolved{Setting: config.Setting{Name: "CONFIG_FILE"}}
	if c.File != "" {
		file.Value = c.File
	}
	all := []config.Resolved{file}
	for _, setting := range config.Settings() {
		if resolved, _ := c.Find(setting.Name); c.IsSet(setting.Name) || !c.onlyChanged {
			all = append(all, resolved)
		}
	}
	slices.SortFunc(all, func(a, b config.Resolved) int { return cmp.Compare(a.Name, b.Name) })
	entries := &value.List{}
	for _, r := range all {
		if c.format == "" || c.format == "display" {
			c.Say(fmt.Sprintf("%s(%s) = %s", r.Name, r.Origin, value.Str(r.Value)))
		} else {
			entries.Append(value.DictOf("name", r.Name, "origin", r.Origin, "value", r.Value))
		}
	}
	if len(entries.Items) == 0 {
		return nil
	}
	return c.show(entries)
}

func (c *configCommand) view() error {
	if c.File == "" {
		return errors.New("Invalid or no config file was supplied")
	}
	data, err := os.ReadFile(c.File)
	c.Say(string(data))
	return err
}

func (c *configCommand) init() error {
	sections := map[string][]string{}
	for _, setting := range config.Settings() {
		keys, variables := setting.Keys(), setting.Variables()
		section, line := keys[len(keys)-1][0], keys[len(keys)-1][1]+"="+setting.Default
		if c.format == "env" && len(variables) == 0 {
			continue
		} else if c.format == "env" {
			section, line = "", variables[len(variables)-1]+"="+setting.Default
		}
		// Writing forks or compat down changes a run, even at the default value.
		if c.disabled || setting.Default == "" || setting.Name == "DEFAULT_FORKS" || setting.Name == "COMPAT" {
			line = "#" + line
		}
		sections[section] = append(sections[section], fmt.Sprintf("# %s (%s)\n%s\n", setting.Name, setting.Kind, line))
	}
	for _, section := range slices.Sorted(maps.Keys(sections)) {
		if section != "" {
			c.Say("[" + section + "]")
		}
		c.Say(strings.Join(sections[section], "\n") + "\n")
	}
	return nil
}

func (c *configCommand) validate() error {
	mistakes := c.Unknown()
	for _, mistake := range mistakes {
		c.PrintError(ui.Red, c.describe(mistake))
	}
	if len(mistakes) > 0 {
		return exit{code: exitError}
	}
	c.Say("All configurations seem valid!")
	return nil
}
