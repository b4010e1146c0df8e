package vault

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/slipway-project/slipway/internal/diag"
)

// Secret is a password and its label.
type Secret struct {
	ID       string
	Password []byte
}

// Keyring holds the passwords of one run.
type Keyring struct {
	Secrets []Secret
	// MatchID tries only the passwords whose label the vault names.
	MatchID bool
	// Opened, if set, hears of all that is decrypted, from any goroutine.
	Opened func(plain []byte)
}

// Open decrypts data with whichever password fits, and returns that one under the vault's own label.
func (k *Keyring) Open(data []byte) ([]byte, Secret, error) {
	e, err := parseEnvelope(data)
	if err != nil {
		return nil, Secret{}, err
	}
	if len(k.Secrets) == 0 {
		return nil, Secret{}, diag.Errorf(diag.Pos{}, "%w", ErrNoSecret).
			WithHint("give --ask-vault-pass, --vault-password-file or --vault-id")
	}
	for _, secret := range k.Secrets {
		if k.MatchID && secret.ID != e.id {
			continue
		}
		if plain, err := e.open(secret.Password); !errors.Is(err, ErrWrongSecret) {
			if err == nil && k.Opened != nil {
				k.Opened(plain)
			}
			return plain, Secret{ID: e.id, Password: secret.Password}, err
		}
	}
	return nil, Secret{}, diag.Errorf(diag.Pos{}, "%w", ErrWrongSecret).
		WithHint("check the password for the vault id '%s'; if it is right, the file has been altered", e.id)
}

// ReadPassword reads a password file, or runs it if it is a program.
func (k *Keyring) ReadPassword(path, id string) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("The vault password file %s was not found", path)
	}
	var password []byte
	if info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
		password, err = runPasswordScript(path, id)
	} else if password, err = os.ReadFile(path); err == nil {
		password = bytes.TrimSpace(password)
		if IsEncrypted(password) {
			password, _, err = k.Open(password)
		}
	}
	if password = bytes.Trim(password, "\r\n"); err == nil && len(password) == 0 {
		err = errors.New("it is empty")
	}
	if err != nil {
		return nil, fmt.Errorf("Invalid vault password was provided from %s: %w", path, err)
	}
	return password, nil
}

func runPasswordScript(path, id string) ([]byte, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	script := exec.Command(path)
	if strings.HasSuffix(strings.TrimSuffix(path, filepath.Ext(path)), "-client") {
		script.Args = append(script.Args, "--vault-id", id)
	}
	script.Stdin, script.Stderr = os.Stdin, os.Stderr
	return script.Output()
}

// Value is a !vault string, which is decrypted when it is first used.
type Value struct {
	Envelope string
	open     func() (string, error)
}

// NewValue returns the encrypted value found at pos.
func (k *Keyring) NewValue(envelope string, pos diag.Pos) *Value {
	return &Value{Envelope: envelope, open: sync.OnceValues(func() (string, error) {
		plain, _, err := k.Open([]byte(strings.TrimSpace(envelope)))
		return string(plain), diag.At(pos, err)
	})}
}

// Open returns the decrypted text.
func (v *Value) Open() (string, error) { return v.open() }

// Repr keeps the secret out of messages.
func (v *Value) Repr() string { return "<vault>" }
