package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/vault"
	"github.com/slipway-project/slipway/internal/pylib/shellwords"
)

func (v *vaultCommand) create(_ context.Context, paths []string) error {
	path := paths[0]
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s exists, please use 'edit' instead", path)
	}
	if !v.IsInteractive() && !v.skipTTYCheck {
		return exit{exitBadOptions, errors.New("not a tty, editor cannot be opened")}
	}
	// Trying the password and the folder first saves the user from typing in vain.
	if _, err := v.seal(v.keyring, nil); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	plain, err := v.inEditor(path, nil)
	if err == nil {
		plain, err = v.seal(v.keyring, plain)
	}
	if err != nil {
		return err
	}
	return v.write(path, plain)
}

func (v *vaultCommand) edit(_ context.Context, paths []string) error {
	for _, path := range paths {
		if err := v.editFile(path); err != nil {
			return fmt.Errorf("%w for %s", err, path)
		}
	}
	return nil
}

func (v *vaultCommand) editFile(path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	before, secret, err := v.keyring.Open(data)
	if err != nil {
		return err
	}
	after, err := v.inEditor(path, before)
	if err != nil || bytes.Equal(before, after) {
		return err
	}
	if data, err = vault.Encrypt(after, secret.Password, secret.ID, nil); err != nil {
		return err
	}
	return v.write(path, data)
}

// inEditor lets the user change text, in a folder that only they can read and that is then removed.
func (v *vaultCommand) inEditor(name string, text []byte) ([]byte, error) {
	words, err := shellwords.Split(v.config.String("EDITOR"))
	if err != nil || len(words) == 0 {
		return nil, errors.New("EDITOR does not name a command")
	}
	dir, err := os.MkdirTemp("", "slipway-vault-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, filepath.Base(name))
	if err := os.WriteFile(path, text, 0o600); err != nil {
		return nil, err
	}
	editor := exec.Command(words[0], append(words[1:], path)...)
	editor.Stdin, editor.Stdout, editor.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := editor.Run(); err != nil {
		return nil, fmt.Errorf("the editor failed, so nothing was changed: %w", err)
	}
	return os.ReadFile(path)
}

// namedText is a value to encrypt, and the name of its variable if it has one.
type namedText struct{ name, text string }

func (v *vaultCommand) encryptStrings(ctx context.Context, args []string) error {
	values, err := v.readStrings(ctx, args)
	if err != nil {
		return err
	}
	var out strings.Builder
	for _, each := range values {
		if each.text == "" {
			return exit{exitBadOptions, errors.New("The plaintext provided was empty, not encrypting")}
		}
		sealed, err := v.seal(v.keyring, []byte(each.text))
		if err != nil {
			return err
		}
		if each.name != "" {
			out.WriteString(each.name + ": ")
		}
		out.WriteString("!vault |\n")
		for line := range strings.Lines(string(sealed)) {
			out.WriteString("          " + line)
		}
	}
	return v.write(cmp.Or(v.output, standardStream), []byte(out.String()))
}

func (v *vaultCommand) readStrings(ctx context.Context, args []string) (values []namedText, err error) {
	fromInput := slices.Contains(args, standardStream) || v.stdinName != "" || (len(args) == 0 && !v.prompt)
	var first namedText
	switch {
	case v.prompt && fromInput:
		return nil, exit{exitBadOptions, errors.New("The --prompt option is not supported if also reading input from stdin")}
	case v.prompt && len(v.names) > 0:
		first.name, v.names = v.names[0], v.names[1:]
	case v.prompt:
		first.name, err = v.Ask(ctx, "Variable name (enter for no name): ", true)
	case fromInput:
		var data []byte
		data, err = readInput(standardStream)
		if first = (namedText{v.stdinName, string(data)}); first.name == "" && len(args) == 0 && len(v.names) > 0 {
			first.name = v.names[0]
		}
	}
	if v.prompt && err == nil {
		first.text, err = v.Ask(ctx, "String to encrypt: ", v.showInput)
	}
	if v.prompt || fromInput {
		values = append(values, first)
	}
	for i, text := range slices.DeleteFunc(args, func(arg string) bool { return arg == standardStream }) {
		values = append(values, namedText{append(v.names[min(i, len(v.names)):], "")[0], text})
	}
	return values, err
}
