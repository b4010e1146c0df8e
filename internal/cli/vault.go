package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/ansible/vault"
	"github.com/slipway-project/slipway/internal/atomicfile"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/ui"
	"github.com/slipway-project/slipway/internal/value"
)

// standardStream is the name that means standard input or output.
const standardStream = "-"

// vaultCommand is one run of a vault subcommand.
type vaultCommand struct {
	*app
	vaultFlags
	config  *config.Config
	keyring *vault.Keyring

	output, newID, newFile, stdinName string
	names                             []string
	prompt, showInput, skipTTYCheck   bool
}

func newVaultCommand(a *app) *cobra.Command {
	root := &cobra.Command{
		Use: "vault", Short: "Encrypt and decrypt files and values, in Ansible's format",
		Example: "  slipway vault encrypt --vault-password-file ~/.vault-pass group_vars/all/secrets.yml",
	}
	v := &vaultCommand{app: a}
	for _, sub := range []struct {
		use, short, example string
		args                cobra.PositionalArgs
		newSecret           bool
		run                 func(context.Context, []string) error
	}{
		{"create FILE", "Write a new vault in your editor", "create secrets.yml", cobra.ExactArgs(1), true, v.create},
		{"decrypt [FILE...]", "Turn vaults into plain files", "decrypt secrets.yml --output plain.yml", cobra.ArbitraryArgs, false, v.decrypt},
		{"edit FILE...", "Change vaults in your editor", "edit secrets.yml", cobra.MinimumNArgs(1), false, v.edit},
		{"view FILE...", "Show what vaults hold", "view --vault-password-file ~/.vault-pass secrets.yml", cobra.MinimumNArgs(1), false, v.view},
		{"encrypt [FILE...]", "Turn plain files into vaults", "encrypt --vault-id production@prompt secrets.yml", cobra.ArbitraryArgs, true, v.encrypt},
		{"encrypt_string [TEXT...]", "Print values as !vault YAML", "encrypt_string --stdin-name db_password <password.txt", cobra.ArbitraryArgs, true, v.encryptStrings},
		{"rekey FILE...", "Give vaults a new password", "rekey secrets.yml", cobra.MinimumNArgs(1), false, v.rekey},
	} {
		command := &cobra.Command{Use: sub.use, Short: sub.short, Example: "  slipway vault " + sub.example, Args: checked(sub.args)}
		v.register(command)
		root.AddCommand(a.ansibleCommand(command, func(ctx context.Context, settings *config.Config, args []string) (err error) {
			if v.output != "" && len(args) > 1 && command.Name() != "encrypt_string" {
				return exit{exitBadOptions, errors.New("At most one input file may be used with the --output option")}
			}
			sources := v.sources(settings)
			if v.config = settings; len(sources) == 0 {
				sources = []string{"@prompt"}
			}
			if v.keyring, err = a.keyring(ctx, settings, sources, sub.newSecret); err != nil {
				return err
			}
			return sub.run(ctx, args)
		}))
	}
	return a.commandGroup(root)
}

func (v *vaultCommand) register(command *cobra.Command) {
	flags := command.Flags()
	v.vaultFlags.register(flags)
	name := command.Name()
	if name != "view" && name != "decrypt" {
		flags.String("encrypt-vault-id", "", "the label of the password to encrypt with, if there are several")
		bind(flags, "encrypt-vault-id", "DEFAULT_VAULT_ENCRYPT_IDENTITY")
	}
	switch name {
	case "create":
		flags.BoolVar(&v.skipTTYCheck, "skip-tty-check", false, "start the editor even without a terminal")
	case "rekey":
		flags.StringVar(&v.newID, "new-vault-id", "", "the new password, as for --vault-id")
		flags.StringVar(&v.newFile, "new-vault-password-file", "", "a file or program that gives the new password")
	case "encrypt_string":
		flags.StringArrayVarP(&v.names, "name", "n", nil, "the variable's name, once for each value")
		flags.StringVar(&v.stdinName, "stdin-name", "", "the name for the value read from standard input")
		flags.BoolVarP(&v.prompt, "prompt", "p", false, "ask for the value")
		flags.BoolVar(&v.showInput, "show-input", false, "show the value as it is typed")
		fallthrough
	case "encrypt", "decrypt":
		flags.StringVar(&v.output, "output", "", "write here instead; - is standard output")
	}
}

// seal encrypts with the keyring's only password, or the one that the user picked.
func (v *vaultCommand) seal(keyring *vault.Keyring, plain []byte) ([]byte, error) {
	var ids []string
	for _, secret := range keyring.Secrets {
		ids = append(ids, secret.ID)
	}
	wanted, at := v.config.String("DEFAULT_VAULT_ENCRYPT_IDENTITY"), 0
	if wanted != "" {
		at = slices.Index(ids, wanted)
	}
	switch {
	case at < 0:
		return nil, fmt.Errorf("Did not find a match for --encrypt-vault-id=%s in the known vault-ids %s", wanted, value.Repr(value.StringList(ids)))
	case wanted == "" && len(ids) > 1:
		return nil, exit{exitBadOptions, fmt.Errorf(
			"The vault-ids %s are available to encrypt. Specify the vault-id to encrypt with --encrypt-vault-id", strings.Join(ids, ","))}
	}
	return vault.Encrypt(plain, keyring.Secrets[at].Password, ids[at], []byte(v.config.String("VAULT_ENCRYPT_SALT")))
}

func readInput(path string) ([]byte, error) {
	if path == standardStream {
		return io.ReadAll(os.Stdin)
	}
	return os.ReadFile(path)
}

func (v *vaultCommand) write(path string, data []byte) error {
	if path == standardStream {
		_, err := v.Out.Write(data) // the user's own bytes, exactly
		return err
	}
	return atomicfile.Write(path, data, 0o600)
}

// convert works out every file's new contents before it writes any, so that one bad file leaves all untouched.
func (v *vaultCommand) convert(paths []string, done string, change func([]byte) ([]byte, error)) error {
	if len(paths) == 0 {
		paths = []string{standardStream}
	}
	results := make([][]byte, len(paths))
	for i, path := range paths {
		data, err := readInput(path)
		if err == nil {
			results[i], err = change(data)
		}
		if err != nil {
			return fmt.Errorf("%w for %s", err, path)
		}
	}
	for i, path := range paths {
		if v.output != "" {
			path = v.output
		}
		if err := v.write(path, results[i]); err != nil {
			return err
		}
	}
	if done != "" && v.IsInteractive() {
		v.PrintError(ui.Plain, done)
	}
	return nil
}

func (v *vaultCommand) open(data []byte) ([]byte, error) {
	plain, _, err := v.keyring.Open(data)
	return plain, err
}

func (v *vaultCommand) encrypt(_ context.Context, paths []string) error {
	return v.convert(paths, "Encryption successful", func(plain []byte) ([]byte, error) {
		if vault.IsEncrypted(plain) {
			return nil, diag.Errorf(diag.Pos{}, "input is already encrypted").WithHint("rekey gives it a new password")
		}
		return v.seal(v.keyring, plain)
	})
}

func (v *vaultCommand) decrypt(_ context.Context, paths []string) error {
	return v.convert(paths, "Decryption successful", v.open)
}

func (v *vaultCommand) view(_ context.Context, paths []string) error {
	v.output = standardStream
	return v.convert(paths, "", func(data []byte) ([]byte, error) {
		plain, err := v.open(data)
		if len(plain) > 0 && plain[len(plain)-1] != '\n' {
			plain = append(plain, '\n')
		}
		return plain, err
	})
}

func (v *vaultCommand) rekey(ctx context.Context, paths []string) error {
	source := "@prompt"
	switch label := v.config.String("DEFAULT_VAULT_ENCRYPT_IDENTITY"); {
	case v.newID != "" && v.newFile != "":
		return usageError{errors.New("--new-vault-id is not allowed with --new-vault-password-file")}
	case v.newID != "":
		source = v.newID
	case v.newFile != "":
		source = label + "@" + v.newFile
	}
	next, err := v.app.keyring(ctx, v.config, []string{source}, true)
	if err != nil {
		return err
	}
	err = v.convert(paths, "", func(data []byte) ([]byte, error) {
		plain, err := v.open(data)
		if err != nil {
			return nil, err
		}
		return v.seal(next, plain)
	})
	if err == nil {
		v.PrintError(ui.Plain, "Rekey successful")
	}
	return err
}
