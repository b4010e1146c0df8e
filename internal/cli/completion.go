package cli

import (
	"bytes"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/plugins"
	"github.com/slipway-project/slipway/internal/ansible/project"
	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/ansible/vault"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/engine"
	"github.com/slipway-project/slipway/internal/inventory"
	"github.com/slipway-project/slipway/internal/lab"
	"github.com/slipway-project/slipway/internal/record"
	"github.com/slipway-project/slipway/internal/salt/master"
)

// addCompletion adds the commands "help" and "completion", and teaches the others what their arguments can be.
func addCompletion(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	examples := map[string]string{
		"help":                  "slipway help cluster up",
		"completion":            "source <(slipway completion bash)",
		"completion bash":       "slipway completion bash >~/.local/share/bash-completion/completions/slipway",
		"completion zsh":        `slipway completion zsh >"${fpath[1]}/_slipway"`,
		"completion fish":       "slipway completion fish >~/.config/fish/completions/slipway.fish",
		"completion powershell": "slipway completion powershell | Out-String | Invoke-Expression",
	}
	walkCommands(root, func(command *cobra.Command) {
		path := strings.TrimPrefix(command.CommandPath(), root.Name()+" ")
		if example, isCobras := examples[path]; isCobras {
			command.Example = "  " + example
		}
		if complete := argumentValues(path); complete != nil {
			command.ValidArgsFunction = complete
		}
		for _, flags := range []*pflag.FlagSet{command.Flags(), command.PersistentFlags()} {
			flags.VisitAll(func(flag *pflag.Flag) {
				if complete := flagValues(path, flag.Name); complete != nil {
					_ = command.RegisterFlagCompletionFunc(flag.Name, complete) // it only refuses a flag that it has already
				}
			})
		}
	})
}

func walkCommands(command *cobra.Command, visit func(*cobra.Command)) {
	visit(command)
	for _, sub := range command.Commands() {
		walkCommands(sub, visit)
	}
}

func argumentValues(path string) cobra.CompletionFunc {
	switch path {
	case "play", "steps", "drift":
		return cobra.FixedCompletions([]string{"yml", "yaml"}, cobra.ShellCompDirectiveFilterFileExt)
	case "resume":
		return byPosition(runIDs(func(run record.Summary) bool { return run.Status != record.OK && run.Obstacle == "" }))
	case "report", "runs show":
		return byPosition(runIDs(func(record.Summary) bool { return true }))
	case "exec", "hosts", "explain":
		return byPosition(offer(hostNames))
	case "salt":
		return byPosition(offer(hostNames), offer(saltFunctions))
	case "salt-ssh":
		return byPosition(cobra.NoFileCompletions, offer(saltFunctions))
	case "salt-call":
		return byPosition(offer(saltFunctions))
	case "doc":
		return offer(moduleNames)
	case "shims":
		return folders
	}
	return nil
}

func flagValues(path, flag string) cobra.CompletionFunc {
	first, _, _ := strings.Cut(path, " ")
	switch first + " --" + flag {
	case "doc --type":
		return choices("module lookup filter test")
	case "reclass --output":
		return choices("yaml json")
	case "galaxy --format":
		return choices("human yaml json")
	case "check --format":
		return choices("text json sarif")
	case "check --language":
		return choices("playbook states steps")
	case "lab --name":
		return offer(labNames)
	case "inventory --host":
		return offer(hostNames)
	}
	switch flag {
	case "limit":
		return offer(hostNames)
	case "module-name":
		return offer(moduleNames)
	case "lab":
		return offer(labNames)
	case "compat":
		return choices(strings.Join(rules.Names(), " "))
	case "connection":
		return choices("ssh local")
	case "become-method":
		return choices("sudo su")
	case "in-flight":
		return choices(string(engine.Repeat) + " " + string(engine.Skip))
	case "out":
		return choices("nested highstate json yaml txt raw pprint quiet newline_values_only")
	case "state-output":
		return choices("full terse mixed changes full_id terse_id mixed_id changes_id")
	case "log-level":
		return choices("warning error critical quiet")
	case "states", "pillar", "file-root", "pillar-root", "config-dir", "playbook-dir", "module-path", "roles-path", "inventory-base-uri":
		return folders
	}
	return nil
}

func folders(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveFilterDirs
}

func choices(words string) cobra.CompletionFunc {
	return offer(func(*cobra.Command) []string { return strings.Fields(words) })
}

// offer leaves out a name that the shell would take for more than a word, since some come from files.
func offer(list func(*cobra.Command) []string) cobra.CompletionFunc {
	return func(command *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return slices.DeleteFunc(list(command), func(name string) bool {
			return !strings.HasPrefix(name, typed) || diag.Printable(name) != name || strings.ContainsAny(name, " \t\n$`'\"\\;&|<>()")
		}), cobra.ShellCompDirectiveNoFileComp
	}
}

func byPosition(each ...cobra.CompletionFunc) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) >= len(each) {
			return nil, cobra.ShellCompDirectiveDefault
		}
		return each[len(args)](command, args, typed)
	}
}

func runIDs(fits func(record.Summary) bool) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) (ids []string, _ cobra.ShellCompDirective) {
		var runs []record.Summary
		if store, err := record.UserStore(); err == nil {
			runs, _ = store.List() // a shell has no place for an error
		}
		for _, run := range runs {
			if run.Err == nil && fits(run) && strings.HasPrefix(run.ID, typed) {
				ids = append(ids, fmt.Sprintf("%s\t%s: %s", run.ID, run.Status, diag.Printable(firstLine(run.Title))))
			}
		}
		return ids, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}

func moduleNames(*cobra.Command) (names []string) {
	for _, spec := range moduleSpecs() {
		names = append(names, spec.Name)
	}
	return names
}

func saltFunctions(*cobra.Command) []string {
	return master.New(nil, nil, master.Settings{}).FunctionNames()
}

func labNames(*cobra.Command) []string {
	names, _ := lab.DefaultStore().Names() // as for runs
	return names
}

// hostNames reads only plain files, so that pressing Tab runs no program, calls no cloud and asks for no password.
func hostNames(command *cobra.Command) (names []string) {
	settings, err := config.Load("")
	if err != nil {
		return nil
	}
	sources, _ := command.Flags().GetStringArray("inventory") // without the flag, the setting counts
	if len(sources) == 0 {
		sources = settings.List("DEFAULT_HOST_LIST")
	}
	if sources = slices.DeleteFunc(sources, func(path string) bool { return !isPlainInventory(path) }); len(sources) == 0 {
		return nil
	}
	// Completion runs no plugin.
	isPlugin := func(name string) bool {
		return !slices.Contains(plugins.Native(plugins.Inventory), module.ShortName(name))
	}
	formats := slices.DeleteFunc(settings.List("INVENTORY_ENABLED"), isPlugin)
	if settings.Override("INVENTORY_ENABLED", strings.Join(formats, ",")) != nil || settings.Override("CACHE_PLUGIN", "memory") != nil {
		return nil
	}
	ignore := func(string) {}
	p, err := project.Open(project.Options{Config: settings, Keyring: &vault.Keyring{}, Sources: sources, Context: command.Context(), Warn: ignore, Note: ignore})
	if err != nil {
		return nil
	}
	p.Vars.WithInventory(false, func(inv *inventory.Inventory) { names = append(inv.GroupNames(), inventory.Names(inv.Hosts)...) })
	return names
}

func isPlainInventory(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 != 0 {
		return false
	}
	text, err := os.ReadFile(path)
	return err == nil && !bytes.HasPrefix(text, []byte("#!")) && !pluginKey.Match(text)
}

var pluginKey = regexp.MustCompile(`\bplugin["']?\s*:`)
