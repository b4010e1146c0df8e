package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/ansible/galaxy"
	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

const signatureFlags = "keyring= signature= required-valid-signature-count= ignore-signature-status-code= ignore-signature-status-codes="

func (g *galaxyCommand) collectionActions() []galaxyAction {
	pathFlag := func(flags *pflag.FlagSet) {
		flags.StringArrayVarP(&g.paths, "collections-path", "p", nil, "the folder of collections")
	}
	fileFlag := func(flags *pflag.FlagSet) {
		flags.StringVarP(&g.requirementsFile, "requirements-file", "r", "", "a requirements file")
	}
	fetchFlags := func(flags *pflag.FlagSet) {
		fileFlag(flags)
		flags.BoolVar(&g.Pre, "pre", false, "consider pre-releases")
		flags.Bool("no-cache", false, "use no cached answers, which is always so")
		flags.Bool("clear-response-cache", false, "the same as --no-cache")
	}
	return []galaxyAction{
		{"install [COLLECTION[:RANGE]...]", "Install from a server, git, tarballs or folders", "install 'community.general:>=9.0.0'", cobra.ArbitraryArgs, func(flags *pflag.FlagSet) {
			pathFlag(flags)
			fetchFlags(flags)
			g.installFlags(flags)
			flags.BoolVarP(&g.Upgrade, "upgrade", "U", false, "take the newest versions that fit")
			flags.BoolVar(&g.Offline, "offline", false, "ask no Galaxy server")
			flags.Bool("disable-gpg-verify", false, "check no signatures, which is always so")
		}, signatureFlags, g.installCollections},
		{"download [COLLECTION[:RANGE]...]", "Save tarballs for an offline install", "download -r requirements.yml -p offline", cobra.ArbitraryArgs, func(flags *pflag.FlagSet) {
			fetchFlags(flags)
			flags.BoolVarP(&g.NoDeps, "no-deps", "n", false, "leave dependencies out")
			flags.StringVarP(&g.outputDir, "download-path", "p", "", "the folder to save them in (default ./collections)")
		}, "", g.downloadCollections},
		{"list [COLLECTION]", "List the installed collections", "list --format json", cobra.MaximumNArgs(1), func(flags *pflag.FlagSet) {
			pathFlag(flags)
			flags.StringVar(&g.format, "format", "human", "human, yaml or json")
		}, "", g.listCollections},
		{"verify --offline [COLLECTION...]", "Compare installed collections with their manifests", "verify --offline community.general", cobra.ArbitraryArgs, func(flags *pflag.FlagSet) {
			pathFlag(flags)
			fileFlag(flags)
			flags.BoolVar(&g.Offline, "offline", false, "ask no Galaxy server")
			flags.BoolVarP(&g.IgnoreErrors, "ignore-errors", "i", false, "go on after one cannot be checked")
		}, signatureFlags, g.verifyCollections},
		{"build [FOLDER...]", "Make a collection's tarball", "build --output-path dist", cobra.ArbitraryArgs, func(flags *pflag.FlagSet) {
			g.forceFlag(flags)
			flags.StringVar(&g.outputDir, "output-path", "", "the folder to write it in")
		}, "", g.buildCollections},
		{"init NAMESPACE.NAME", "Start a new collection", "init example.tools", cobra.ExactArgs(1), g.initFlags, "collection-skeleton= extra-vars=", g.initCollection},
	}
}

func (g *galaxyCommand) wantedCollections(args []string) (wanted []galaxy.Requirement, err error) {
	switch {
	case g.requirementsFile == "" && len(args) == 0:
		return nil, errors.New("You must specify a collection name or a requirements file.")
	case g.requirementsFile != "" && len(args) > 0:
		return nil, errors.New("The positional collection_name arg and --requirements-file are mutually exclusive.")
	case g.requirementsFile != "":
		listed, err := g.readRequirements(false)
		if err != nil {
			return nil, err
		} else if len(listed.Roles) > 0 {
			g.noteIgnored("role", false)
		}
		return listed.Collections, nil
	}
	for _, arg := range args {
		requirement, err := galaxy.ParseCollection(arg)
		if err != nil {
			return nil, err
		}
		wanted = append(wanted, requirement)
	}
	return wanted, nil
}

func (g *galaxyCommand) installCollections(ctx context.Context, args []string) error {
	if err := g.checkDependencyFlags(); err != nil {
		return err
	}
	wanted, err := g.wantedCollections(args)
	if err != nil {
		return err
	} else if len(wanted) == 0 {
		g.app.Say("Skipping install, no requirements found")
	}
	g.paths = g.paths[max(len(g.paths)-1, 0):] // there is one destination: the last given
	return g.installWantedCollections(ctx, wanted)
}

func (g *galaxyCommand) collectionPaths() ([]string, error) {
	if err := g.refuseSettings("GALAXY_GPG_KEYRING", "GALAXY_REQUIRED_VALID_SIGNATURE_COUNT"); err != nil {
		return nil, err
	}
	return g.searchPaths("COLLECTIONS_PATHS")
}

// withBundled adds the folder of the collections that came with the ansible package, which a play sees too.
func (g *galaxyCommand) withBundled(ctx context.Context, paths []string) []string {
	bundled := g.pythonRuntime(ctx, g.config).Catalog.BundledRoot()
	isListed := func(path string) bool { return galaxy.CollectionsRoot(path) == galaxy.CollectionsRoot(bundled) }
	if bundled == "" || slices.ContainsFunc(paths, isListed) {
		return paths
	}
	return append(paths, bundled)
}

func (g *galaxyCommand) installWantedCollections(ctx context.Context, wanted []galaxy.Requirement) error {
	if len(wanted) == 0 {
		return nil
	}
	paths, err := g.collectionPaths()
	if err != nil {
		return err
	}
	g.app.Say("Starting galaxy collection install process")
	configured := g.config.List("COLLECTIONS_PATHS")
	if !slices.ContainsFunc(configured, func(path string) bool { return galaxy.CollectionsRoot(path) == galaxy.CollectionsRoot(paths[0]) }) {
		g.app.Warn(fmt.Sprintf("The specified collections path '%s' is not part of the configured Ansible collections paths '%s'. "+
			"A play finds what is installed there only if it is the 'collections' folder beside the playbook.", paths[0], strings.Join(configured, ":")))
	}
	return g.InstallCollections(ctx, wanted, g.withBundled(ctx, paths))
}

func (g *galaxyCommand) downloadCollections(ctx context.Context, args []string) error {
	wanted, err := g.wantedCollections(args)
	if err != nil {
		return err
	}
	return g.DownloadCollections(ctx, wanted, config.ExpandPath(cmp.Or(g.outputDir, "collections"), ""))
}

func (g *galaxyCommand) verifyCollections(_ context.Context, args []string) error {
	if !g.Offline {
		return exit{exitBadOptions, errors.New("verifying against a server is not supported: add --offline")}
	}
	wanted, err := g.wantedCollections(args)
	if err != nil {
		return err
	}
	paths, err := g.collectionPaths()
	if err != nil {
		return err
	}
	if allMatch, err := g.Verify(wanted, paths); err != nil || !allMatch {
		return exit{exitError, err}
	}
	return nil
}

func (g *galaxyCommand) buildCollections(_ context.Context, dirs []string) error {
	if len(dirs) == 0 {
		dirs = []string{"."}
	}
	for _, dir := range dirs {
		if err := g.Build(config.ExpandPath(dir, ""), config.ExpandPath(g.outputDir, "")); err != nil {
			return err
		}
	}
	return nil
}

func (g *galaxyCommand) initCollection(_ context.Context, args []string) error {
	if err := g.refuseSettings("GALAXY_COLLECTION_SKELETON"); err != nil {
		return err
	}
	if err := galaxy.InitCollection(config.ExpandPath(g.outputDir, ""), args[0], g.Force); err != nil {
		return err
	}
	g.app.Say(fmt.Sprintf("- Collection %s was created successfully", args[0]))
	return nil
}

func (g *galaxyCommand) listCollections(ctx context.Context, args []string) error {
	if !slices.Contains([]string{"human", "yaml", "json"}, g.format) {
		return usageError{errors.New("--format must be one of: human yaml json")}
	}
	paths, err := g.searchPaths("COLLECTIONS_PATHS")
	if err != nil {
		return err
	}
	paths = g.withBundled(ctx, paths)
	if paths = slices.DeleteFunc(paths, func(path string) bool { _, err := os.Stat(path); return err != nil }); len(paths) == 0 {
		return exit{exitBadOptions, errors.New("- None of the provided paths were usable. Please specify a valid path with --collections-path")}
	}
	byRoot := &value.Dict{}
	for _, path := range paths {
		found := slices.DeleteFunc(galaxy.ListCollections(path, g.Reporter), func(c *galaxy.Collection) bool { return len(args) > 0 && c.Name != args[0] })
		if len(found) == 0 {
			continue
		}
		versions := &value.Dict{}
		for _, collection := range found {
			versions.Set(collection.Name, value.DictOf("version", collection.Version))
		}
		if byRoot.Set(galaxy.CollectionsRoot(path), versions); g.format == "human" {
			g.showCollections(galaxy.CollectionsRoot(path), found)
		}
	}
	var text string
	switch g.format {
	case "human":
		return nil
	case "json":
		text, err = pyjson.Encode(byRoot, pyjson.Options{})
	default:
		text, err = yaml.Dump(byRoot, yaml.DumpOptions{})
	}
	g.app.Say(text)
	return err
}

func (g *galaxyCommand) showCollections(root string, collections []*galaxy.Collection) {
	nameWidth, versionWidth := len("Collection"), len("Version")
	for _, collection := range collections {
		nameWidth, versionWidth = max(nameWidth, len(collection.Name)), max(versionWidth, len(collection.Version))
	}
	row := func(name, version string) {
		g.app.Say(fmt.Sprintf("%-*s %-*s", nameWidth, name, versionWidth, version))
	}
	g.app.Say("\n# " + root)
	row("Collection", "Version")
	row(strings.Repeat("-", nameWidth), strings.Repeat("-", versionWidth))
	for _, collection := range collections {
		row(collection.Name, collection.Version)
	}
}
