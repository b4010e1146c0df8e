package cli

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/project"
	"github.com/slipway-project/slipway/internal/ansible/vault"
	"github.com/slipway-project/slipway/internal/origin"
)

// projectFlags are those of every command that reads an inventory.
type projectFlags struct {
	vaultFlags
	sources, extraVars []string
	limit              string
	onlyTags, skipTags []string
	check, flushCache  bool
	// playbooks are set by a command that has some.
	playbooks []string
	// lab names the lab of a rehearsal, for the commands that have --lab.
	lab         string
	allowsLocal bool
	// ledger is set by a command that says where variables come from.
	ledger *origin.Ledger
	// inert is set by a command that must have no side effects.
	inert bool
	// planHooks are set by the command that makes a plan.
	planHooks *project.PlanHooks
	// keyring is kept, so that opening the project again asks for no password.
	keyring *vault.Keyring
}

func (f *projectFlags) register(flags *pflag.FlagSet) {
	f.vaultFlags.register(flags)
	flags.StringArrayVarP(&f.sources, "inventory", "i", nil, "an inventory file, folder, reclass model or program, or hosts separated by commas")
	flags.StringArrayVarP(&f.extraVars, "extra-vars", "e", nil, "variables, as name=value, YAML, JSON or @FILE")
	flags.StringVarP(&f.limit, "limit", "l", "", "use only the hosts that match this pattern")
}

func (f *projectFlags) isConfined() bool { return f.lab != "" && !f.allowsLocal }

func (a *app) openProject(ctx context.Context, settings *config.Config, f *projectFlags) (*project.Project, error) {
	if err := a.chooseRules(ctx, settings); err != nil {
		return nil, err
	}
	if f.keyring == nil {
		keyring, err := a.keyring(ctx, settings, f.vaultFlags.sources(settings), false)
		if err != nil {
			return nil, err
		}
		f.keyring = keyring
	}
	return project.Open(project.Options{
		Config: settings, Keyring: f.keyring, Sources: f.sources, ExtraVars: f.extraVars, Limit: f.limit, CheckMode: f.check,
		OnlyTags: splitTags(settings.List("TAGS_RUN"), f.onlyTags), SkipTags: splitTags(settings.List("TAGS_SKIP"), f.skipTags),
		StrictInventory: a.tool == "", Ledger: f.ledger, Inert: f.inert, AWS: dialAWS, Context: ctx, Warn: a.Warn, Note: a.note(settings, 3),
		Confined: f.isConfined(), Plan: f.planHooks, StaysInLab: staysInLab(f.lab),
		PluginDirs: f.pluginDirs(settings), CommandLine: a.commandLine(settings, f), FlushCache: f.flushCache,
	})
}

func (f *projectFlags) pluginDirs(settings *config.Config) (dirs []string) {
	for _, name := range f.playbooks {
		if path := config.ExpandPath(name, ""); datafile.IsFile(path) {
			dirs = append(dirs, filepath.Dir(path))
		}
	}
	if f.playbooks == nil && settings.String("PLAYBOOK_DIR") != "" {
		dirs = append(dirs, playbookDir(settings))
	}
	return dirs
}

func splitTags(configured, given []string) (tags []string) {
	for _, list := range slices.Concat(configured, given) {
		for tag := range strings.SplitSeq(list, ",") {
			if tag = strings.TrimSpace(tag); !slices.Contains(tags, tag) {
				tags = append(tags, tag)
			}
		}
	}
	return tags
}
