package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/ansible/galaxy"
)

// galaxyCommand is one run of a galaxy subcommand.
type galaxyCommand struct {
	*app
	galaxy.Client
	config *config.Config

	server, token, requirementsFile, outputDir, format string
	paths                                              []string
}

// galaxyAction declares a subcommand.
type galaxyAction struct {
	use, short, example string
	args                cobra.PositionalArgs
	flags               func(*pflag.FlagSet)
	// refused are ansible-galaxy's flags that Slipway lacks. Those that take a value end in "=".
	refused string
	run     func(context.Context, []string) error
}

func newGalaxyCommand(a *app) *cobra.Command {
	root := &cobra.Command{Use: "galaxy", Short: "Install roles and collections", Example: "  slipway galaxy install -r requirements.yml"}
	roles := &cobra.Command{Use: "role", Short: "Install, list and start roles", Example: "  slipway galaxy role list"}
	collections := &cobra.Command{Use: "collection", Short: "Install, list and build collections", Example: "  slipway galaxy collection list"}
	g := &galaxyCommand{app: a}
	g.Reporter = a.Console
	root.AddCommand(a.commandGroup(roles), a.commandGroup(collections))
	g.add(root, g.roleActions(true), "search", "info", "import", "delete", "setup")
	g.add(roles, g.roleActions(false), "search", "info", "import", "delete", "setup")
	g.add(collections, g.collectionActions(), "publish")
	return a.commandGroup(root)
}

func (g *galaxyCommand) add(group *cobra.Command, actions []galaxyAction, refused ...string) {
	for _, action := range actions {
		command := g.command(action)
		command.Example = "  slipway " + group.CommandPath() + " " + action.example
		group.AddCommand(command)
	}
	for _, name := range refused {
		group.AddCommand(&cobra.Command{Use: name, Hidden: true, DisableFlagParsing: true, RunE: func(command *cobra.Command, _ []string) error {
			return exit{exitBadOptions, fmt.Errorf("'%s' is not supported", command.CommandPath())}
		}})
	}
}

func (g *galaxyCommand) command(action galaxyAction) *cobra.Command {
	command := &cobra.Command{Use: action.use, Short: action.short, Args: checked(action.args)}
	flags := command.Flags()
	flags.StringVarP(&g.server, "server", "s", "", "the Galaxy server: a URL, or a name in server_list")
	flags.StringVar(&g.token, "token", "", "the token for that server")
	flags.StringVar(&g.token, "api-key", "", "the same as --token")
	flags.BoolP("ignore-certs", "c", false, "accept any TLS certificate")
	flags.Int("timeout", 60, "seconds to wait for a server")
	bind(flags, "ignore-certs", "GALAXY_IGNORE_CERTS")
	bind(flags, "timeout", "GALAXY_SERVER_TIMEOUT")
	action.flags(flags)
	var refused []string
	for field := range strings.FieldsSeq(action.refused) {
		name, takesValue := strings.CutSuffix(field, "=")
		if refused = append(refused, name); takesValue {
			flags.String(name, "", "")
		} else {
			flags.BoolP(name, map[string]string{"keep-scm-meta": "g"}[name], false, "")
		}
		flags.Lookup(name).Hidden = true
	}
	return g.ansibleCommand(command, func(ctx context.Context, settings *config.Config, args []string) (err error) {
		if at := slices.IndexFunc(refused, flags.Changed); at >= 0 {
			return exit{exitBadOptions, fmt.Errorf("--%s is not supported", refused[at])}
		}
		g.config, g.IgnoreCerts = settings, settings.Bool("GALAXY_IGNORE_CERTS")
		if g.Servers, err = galaxy.Servers(settings, g.server, g.token); err != nil {
			return err
		}
		defer g.Close()
		return action.run(ctx, args)
	})
}

func (g *galaxyCommand) forceFlag(flags *pflag.FlagSet) {
	flags.BoolVarP(&g.Force, "force", "f", false, "replace what is there already")
}

func (g *galaxyCommand) installFlags(flags *pflag.FlagSet) {
	g.forceFlag(flags)
	flags.BoolVar(&g.ForceWithDeps, "force-with-deps", false, "replace dependencies too")
	flags.BoolVarP(&g.NoDeps, "no-deps", "n", false, "leave dependencies out")
	flags.BoolVarP(&g.IgnoreErrors, "ignore-errors", "i", false, "go on after one fails")
}

func (g *galaxyCommand) initFlags(flags *pflag.FlagSet) {
	g.forceFlag(flags)
	flags.StringVar(&g.outputDir, "init-path", "", "the folder to create it in")
}

// refuseSettings fails if the user relies on one of the settings.
func (g *galaxyCommand) refuseSettings(names ...string) error {
	if at := slices.IndexFunc(names, g.config.IsSet); at >= 0 {
		return exit{exitBadOptions, fmt.Errorf("the setting %s is not supported", names[at])}
	}
	return nil
}

// searchPaths puts the folders of -p before those of a setting.
func (g *galaxyCommand) searchPaths(setting string) (paths []string, err error) {
	given := strings.FieldsFunc(strings.Join(g.paths, ":"), func(r rune) bool { return r == ':' })
	for _, path := range append(given, g.config.List(setting)...) {
		if path = config.ExpandPath(path, ""); !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	if len(paths) == 0 {
		return nil, exit{exitBadOptions, fmt.Errorf("the setting %s is empty, and -p gives no folder", setting)}
	}
	return paths, nil
}

func (g *galaxyCommand) readRequirements(allowList bool) (*galaxy.Requirements, error) {
	return galaxy.ReadRequirements(config.ExpandPath(g.requirementsFile, ""), allowList, g.Reporter)
}

func (g *galaxyCommand) checkDependencyFlags() error {
	if g.NoDeps && g.ForceWithDeps {
		return usageError{errors.New("--force-with-deps is not allowed with --no-deps")}
	}
	return nil
}
