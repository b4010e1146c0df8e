package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/ui"
	"github.com/slipway-project/slipway/internal/value"
)

// chooseRules settles whose templating rules hold.
func (a *app) chooseRules(ctx context.Context, settings *config.Config) error {
	if err := settings.ChooseRules(ctx, a.arguments); err != nil {
		return exit{exitBadOptions, err}
	}
	return nil
}

func describeRules(settings *config.Config) string {
	rules := settings.Rules()
	return fmt.Sprintf("ansible-core %s, because %s", rules.Rules, rules.Why)
}

// announceRules says which rules a play follows. A shim prints what Ansible would, so it speaks only if they may be wrong.
func (a *app) announceRules(settings *config.Config) {
	line := "Following the rules of " + describeRules(settings)
	if a.tool == "" {
		a.PrintError(ui.Faint, line)
	} else if settings.Rules().IsTooNew {
		a.Warn(line)
	}
}

// showVersion answers --version in the form of Ansible's commands.
func (a *app) showVersion(command *cobra.Command, settings *config.Config) error {
	if err := a.chooseRules(command.Context(), settings); err != nil {
		return err
	}
	major, minor, revision := settings.AnsibleVersion()
	program, _ := os.Executable() // only shown
	a.Say(strings.Join([]string{
		fmt.Sprintf("%s [core %d.%d.%d]", command.Root().Name(), major, minor, revision),
		"config file = " + cmp.Or(settings.File, "None"),
		"configured module search path = " + value.Repr(settings.Value("DEFAULT_MODULE_PATH")),
		"ansible collection location = " + strings.Join(settings.List("COLLECTIONS_PATHS"), ":"),
		"executable location = " + program,
		"slipway version = " + version(),
		"rules = " + describeRules(settings),
	}, "\n  "))
	return nil
}

// addVersionFlag makes 'slipway --version' name the rules too. Cobra's own flag could print only a fixed text.
func (a *app) addVersionFlag(root *cobra.Command) {
	isAsked := root.Flags().BoolP("version", "v", false, "show the version and the templating rules")
	root.RunE = func(command *cobra.Command, _ []string) error {
		if !*isAsked {
			return command.Help()
		}
		a.Say("slipway version " + version())
		settings, err := config.Load("")
		if err == nil {
			err = a.chooseRules(command.Context(), settings)
		}
		if err != nil {
			a.Warn("The rules are unknown: " + err.Error())
			return nil
		}
		a.Say("rules: " + describeRules(settings))
		return nil
	}
}
