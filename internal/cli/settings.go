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
	"github.com/slipway-project/slipway/internal/ansible/vault"
	"github.com/slipway-project/slipway/internal/ui"
)

// settingAnnotation marks a flag that stands for one of the settings.
const settingAnnotation = "setting"

// bind makes the flag called name override a setting.
func bind(flags *pflag.FlagSet, name, setting string) {
	flags.Lookup(name).Annotations = map[string][]string{settingAnnotation: {setting}}
}

// ansibleCommand gives a command the flags that all of Ansible's have, and runs it with the settings.
func (a *app) ansibleCommand(command *cobra.Command, run func(context.Context, *config.Config, []string) error) *cobra.Command {
	flags := command.Flags()
	flags.CountP("verbose", "v", "say more; repeat it for yet more")
	flags.String("compat", "", "follow the rules of this ansible-core, from 2.18 to 2.21 (default: the project's)")
	showVersion := flags.Bool("version", false, "show the version, the configuration file and the templating rules")
	bind(flags, "verbose", "DEFAULT_VERBOSITY")
	bind(flags, "compat", "COMPAT")
	abbreviate(command, map[string]string{
		"inventory-file": "inventory", "key-file": "private-key", "ask-vault-pass": "ask-vault-password",
		"vault-pass-file": "vault-password-file", "conn-pass-file": "connection-password-file", "become-pass-file": "become-password-file",
	})
	command.RunE = func(command *cobra.Command, args []string) error {
		settings, err := a.settings(flags)
		if err != nil {
			return exit{exitBadOptions, err}
		}
		if *showVersion {
			return a.showVersion(command, settings)
		}
		return run(command.Context(), settings, args)
	}
	return command
}

// commandGroup finishes a command that only holds others. By itself it answers --version.
func (a *app) commandGroup(command *cobra.Command) *cobra.Command {
	command.Args = cobra.ArbitraryArgs
	return a.ansibleCommand(command, func(context.Context, *config.Config, []string) error {
		var names []string
		for _, sub := range command.Commands() {
			names = append(names, sub.Name())
		}
		return usageError{fmt.Errorf("choose an action from: %s", strings.Join(names, ", "))}
	})
}

func (a *app) settings(flags *pflag.FlagSet) (*config.Config, error) {
	a.arguments = flags.Args()
	var file string
	if flag := flags.Lookup("config"); flag != nil && flag.Name == "config" && flag.Changed {
		file = config.ExpandPath(flag.Value.String(), "")
	}
	settings, err := config.Load(file)
	if err != nil {
		return nil, err
	}
	flags.Visit(func(flag *pflag.Flag) {
		for _, setting := range flag.Annotations[settingAnnotation] {
			err = errors.Join(err, settings.Override(setting, flag.Value.String()))
		}
	})
	a.UseColor = (a.UseColor && !settings.Bool("ANSIBLE_NOCOLOR")) || settings.Bool("ANSIBLE_FORCE_COLOR")
	for _, warning := range settings.Warnings {
		a.Warn(warning)
	}
	if path := settings.String("DEFAULT_LOG_PATH"); path != "" {
		if log, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err == nil {
			a.Log = log
		} else {
			a.Warn("The log is not kept: " + err.Error())
		}
	}
	return settings, err
}

// note returns a function that prints only with at least so many -v.
func (a *app) note(settings *config.Config, verbosity int) func(string) {
	return func(text string) {
		if settings.Int("DEFAULT_VERBOSITY") >= verbosity {
			a.Print(ui.Blue, text)
		}
	}
}

// vaultFlags say where vault passwords come from.
type vaultFlags struct{ ids, files []string }

func (f *vaultFlags) register(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.ids, "vault-id", nil, "a vault password, as FILE, LABEL@FILE or LABEL@prompt")
	flags.StringArrayVar(&f.files, "vault-password-file", nil, "a file or program that gives the vault password")
	flags.BoolP("ask-vault-password", "J", false, "ask for the vault password")
	bind(flags, "ask-vault-password", "DEFAULT_ASK_VAULT_PASS")
}

// sources lists the passwords' sources, the configured ones included.
func (f *vaultFlags) sources(settings *config.Config) []string {
	files := f.files
	if file := settings.String("DEFAULT_VAULT_PASSWORD_FILE"); file != "" {
		files = append(slices.Clone(files), file)
	}
	sources := slices.Concat(settings.List("DEFAULT_VAULT_IDENTITY_LIST"), f.ids)
	for _, file := range files {
		sources = append(sources, "@"+file)
	}
	if settings.Bool("DEFAULT_ASK_VAULT_PASS") {
		sources = append(sources, "@prompt")
	}
	return sources
}

// keyring reads the passwords. A new one that is typed must be typed twice.
func (a *app) keyring(ctx context.Context, settings *config.Config, sources []string, isNew bool) (*vault.Keyring, error) {
	keyring := &vault.Keyring{MatchID: settings.Bool("DEFAULT_VAULT_ID_MATCH"), Opened: a.concealVault}
	var failures []error
	for _, source := range sources {
		label, from, labelled := strings.Cut(source, "@")
		if !labelled {
			label, from = "", source
		}
		secret := vault.Secret{ID: cmp.Or(label, settings.String("DEFAULT_VAULT_IDENTITY"))}
		var err error
		if from == "prompt" || from == "prompt_ask_vault_pass" {
			secret.Password, err = a.askVaultPassword(ctx, label, isNew)
		} else {
			secret.Password, err = keyring.ReadPassword(config.ExpandPath(from, ""), secret.ID)
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("Error getting vault password file (%s): %w", secret.ID, err))
			continue
		}
		keyring.Secrets = append(keyring.Secrets, secret)
	}
	if len(keyring.Secrets) == 0 || ctx.Err() != nil {
		return keyring, errors.Join(failures...)
	}
	for _, failure := range failures {
		a.Warn(failure.Error())
	}
	return keyring, nil
}

func (a *app) askVaultPassword(ctx context.Context, label string, isNew bool) ([]byte, error) {
	prompt := "Vault password: "
	if label != "" {
		prompt = "Vault password (" + label + "): "
	}
	if isNew {
		prompt = "New " + prompt
	}
	password, err := a.Ask(ctx, prompt, false)
	if isNew && err == nil {
		if again, err := a.Ask(ctx, "Confirm "+prompt, false); err != nil || again != password {
			return nil, errors.Join(errors.New("Passwords do not match"), err)
		}
	}
	if password = strings.TrimSpace(password); password == "" {
		return nil, errors.Join(errors.New("Invalid vault password was provided"), err)
	}
	return []byte(password), err
}
