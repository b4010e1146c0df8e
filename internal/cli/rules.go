package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/spf13/cobra"

	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/external"
	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/ui"
	"github.com/slipway-project/slipway/internal/value"
)

// chooseRules settles whose templating rules hold.
func (a *app) chooseRules(ctx context.Context, settings *config.Config) error {
	if err := settings.ChooseRules(ctx, a.arguments); err != nil {
		return exit{exitBadOptions, err}
	}
	a.showsOrigins = settings.Follows().Has(rules.ErrorOrigins)
	return nil
}

func describeRules(settings *config.Config) string {
	choice := settings.Rules()
	return fmt.Sprintf("ansible-core %s, because %s", choice.Rules, choice.Why)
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
	python, core := a.pythonRuntime(command.Context(), settings).Installed()
	a.Say(strings.Join([]string{
		fmt.Sprintf("%s [core %d.%d.%d]", command.Root().Name(), major, minor, revision),
		"config file = " + cmp.Or(settings.File, "None"),
		"configured module search path = " + value.Repr(settings.Value("DEFAULT_MODULE_PATH")),
		"ansible python module location = " + cmp.Or(core, "None"),
		"ansible collection location = " + strings.Join(settings.List("COLLECTIONS_PATHS"), ":"),
		"executable location = " + program,
		"python version = " + describePython(command.Context(), python),
		"jinja version = " + jinjaRelease,
		describeYAML(settings),
		"slipway version = " + version(),
		"rules = " + describeRules(settings),
	}, "\n  "))
	return nil
}

// jinjaRelease is the release of Jinja2 whose behaviour Slipway's templates have. Roles test for it.
const jinjaRelease = "3.1.6"

func describePython(ctx context.Context, python string) string {
	full, err := exec.CommandContext(ctx, python, "-I", "-c", "import sys; print(*sys.version.split())").Output()
	if err != nil {
		return "None"
	}
	return fmt.Sprintf("%s (%s)", strings.TrimSpace(string(full)), python)
}

// describeYAML has the name of the last line that Ansible prints. Slipway uses neither library.
func describeYAML(settings *config.Config) string {
	if settings.IsModern() {
		return "pyyaml version = None"
	}
	return "libyaml = False"
}

// pythonRuntime is for a command that looks at what is installed, without opening a project.
func (a *app) pythonRuntime(ctx context.Context, settings *config.Config) *external.Runtime {
	return external.New(ctx, settings, &datafile.Reader{DuplicateKeys: "ignore", Warn: a.Warn}, a.Warn)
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
