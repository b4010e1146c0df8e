package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/ansible/galaxy"
)

// roleActions are implicit when "role" is left out, in which case install takes collections too.
func (g *galaxyCommand) roleActions(implicit bool) []galaxyAction {
	pathFlag := func(flags *pflag.FlagSet) {
		flags.StringArrayVarP(&g.paths, "roles-path", "p", nil, "the folder of roles")
	}
	return []galaxyAction{
		{"install [ROLE[,VERSION[,NAME]]...]", "Install from a server, git, tarballs or a requirements file", "install -r requirements.yml -p roles", cobra.ArbitraryArgs, func(flags *pflag.FlagSet) {
			pathFlag(flags)
			g.installFlags(flags)
			flags.StringVarP(&g.requirementsFile, "role-file", "r", "", "a requirements file")
		}, "keep-scm-meta", func(ctx context.Context, args []string) error { return g.installRoles(ctx, args, implicit) }},
		{"list [ROLE]", "List the installed roles", "list -p roles", cobra.MaximumNArgs(1), pathFlag, "", g.listRoles},
		{"remove ROLE...", "Delete installed roles", "remove -p roles webserver", cobra.MinimumNArgs(1), pathFlag, "", g.removeRoles},
		{"init ROLE", "Start a new role", "init webserver", cobra.ExactArgs(1), func(flags *pflag.FlagSet) {
			g.initFlags(flags)
			flags.BoolVar(&g.Offline, "offline", false, "ask no server, which init never does")
		}, "role-skeleton= type= extra-vars=", g.initRole},
	}
}

func (g *galaxyCommand) wantedRoles(args []string) (*galaxy.Requirements, error) {
	switch file := g.requirementsFile; {
	case file == "" && len(args) == 0:
		return nil, exit{exitBadOptions, errors.New("- you must specify a user/role name or a roles file")}
	case file != "" && len(args) > 0:
		return nil, errors.New("The positional role name and --role-file are mutually exclusive.")
	case strings.HasSuffix(file, ".yml") || strings.HasSuffix(file, ".yaml"):
		return g.readRequirements(true)
	case file != "":
		return nil, errors.New("Invalid role requirements file, it must end with a .yml or .yaml extension")
	}
	wanted := &galaxy.Requirements{}
	for _, arg := range args {
		role, err := galaxy.ParseRole(arg)
		if err != nil {
			return nil, err
		}
		wanted.Roles = append(wanted.Roles, role)
	}
	return wanted, nil
}

func (g *galaxyCommand) installRoles(ctx context.Context, args []string, implicit bool) error {
	if err := g.checkDependencyFlags(); err != nil {
		return err
	}
	wanted, err := g.wantedRoles(args)
	if err != nil {
		return err
	}
	paths, err := g.searchPaths("DEFAULT_ROLES_PATH")
	if err != nil {
		return err
	}
	if len(wanted.Collections) > 0 && (!implicit || len(g.paths) > 0) {
		wanted.Collections = nil
		g.noteIgnored("collection", implicit)
	}
	if len(wanted.Roles)+len(wanted.Collections) == 0 {
		g.app.Say("Skipping install, no requirements found")
	}
	if len(wanted.Roles) > 0 {
		g.app.Say("Starting galaxy role install process")
		if err := g.InstallRoles(ctx, wanted.Roles, paths[0]); err != nil {
			return err
		}
	}
	return g.installWantedCollections(ctx, wanted.Collections)
}

// noteIgnored says that a requirements file also holds the other kind of thing.
func (g *galaxyCommand) noteIgnored(kind string, surprising bool) {
	say := g.note(g.config, 3)
	if surprising {
		say = g.app.Warn
	}
	say(fmt.Sprintf("The requirements file '%s' contains %ss which will be ignored. To install these %[2]ss run 'ansible-galaxy %[2]s install -r' "+
		"or to install both at the same time run 'ansible-galaxy install -r' without a custom install path.", config.ExpandPath(g.requirementsFile, ""), kind))
}

func (g *galaxyCommand) listRoles(_ context.Context, args []string) error {
	paths, err := g.searchPaths("DEFAULT_ROLES_PATH")
	if err != nil {
		return err
	}
	usable := false
	for _, path := range paths {
		roles, err := galaxy.ListRoles(path)
		if err != nil {
			g.app.Warn(fmt.Sprintf("- the configured path %s does not exist.", path))
			continue
		}
		if usable = true; len(args) == 0 {
			g.app.Say("# " + path)
		}
		for _, role := range roles {
			if line := "- " + role.Name + ", " + cmp.Or(role.Version, "(unknown version)"); len(args) == 0 {
				g.app.Say(line)
			} else if role.Name == args[0] {
				g.app.Say("# " + path + "\n" + line)
				return nil
			}
		}
	}
	if len(args) > 0 {
		g.app.Warn(fmt.Sprintf("- the role %s was not found", args[0]))
	}
	if !usable {
		return exit{exitBadOptions, errors.New("- None of the provided paths were usable. Please specify a valid path with --roles-path")}
	}
	return nil
}

func (g *galaxyCommand) removeRoles(_ context.Context, names []string) error {
	paths, err := g.searchPaths("DEFAULT_ROLES_PATH")
	if err != nil {
		return err
	}
	for _, name := range names {
		switch removed, err := galaxy.RemoveRole(paths[0], name); {
		case err != nil:
			return fmt.Errorf("Failed to remove role %s: %w", name, err)
		case removed:
			g.app.Say("- successfully removed " + name)
		default:
			g.app.Say(fmt.Sprintf("- %s is not installed, skipping.", name))
		}
	}
	return nil
}

func (g *galaxyCommand) initRole(_ context.Context, args []string) error {
	if err := g.refuseSettings("GALAXY_ROLE_SKELETON"); err != nil {
		return err
	}
	if err := galaxy.InitRole(config.ExpandPath(g.outputDir, ""), args[0], g.Force); err != nil {
		return err
	}
	g.app.Say(fmt.Sprintf("- Role %s was created successfully", args[0]))
	return nil
}
