package lab

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/slipway-project/slipway/internal/lab/boot"
)

// usualKind is that of the key for logging in, and of the host key that clients are told of.
const usualKind = "ed25519"

func newKey(kind string) (crypto.PrivateKey, error) {
	switch kind {
	case "rsa":
		return rsa.GenerateKey(rand.Reader, 2048) // Debian's 3072 bits would take longer than the boot
	case "ecdsa":
		return ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	}
	_, key, err := ed25519.GenerateKey(rand.Reader)
	return key, err
}

func writeNewKey(path, kind string) ([]byte, error) {
	key, err := newKey(kind)
	if err != nil {
		return nil, err
	}
	block, err := ssh.MarshalPrivateKey(key, "")
	if err != nil {
		return nil, err
	}
	content := pem.EncodeToMemory(block)
	return content, replaceFile(path, content, 0o600)
}

// keyPair returns the key at path, which it makes if there is none.
func keyPair(path, kind string) (private, public string, err error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		content, err = writeNewKey(path, kind)
	}
	if err != nil {
		return "", "", err
	}
	signer, err := ssh.ParsePrivateKey(content)
	if err != nil {
		return "", "", fmt.Errorf("%s: %w", path, err)
	}
	return string(content), string(ssh.MarshalAuthorizedKey(signer.PublicKey())), nil
}

func (l *Lab) hostKeyFile(h Host, kind string) string {
	if kind == usualKind {
		return filepath.Join(l.hostDir(h), "host_key")
	}
	return filepath.Join(l.hostDir(h), "host_key_"+kind)
}

// writeKeys makes the keys that are missing. Whoever ran sudo can then use the lab without it.
func (l *Lab) writeKeys() error {
	if _, _, err := keyPair(l.KeyFile(), usualKind); err != nil {
		return err
	}
	if caller, err := strconv.Atoi(os.Getenv("SUDO_UID")); err == nil {
		if err := os.Chown(l.KeyFile(), caller, -1); err != nil {
			return err
		}
	}
	var known strings.Builder
	for _, host := range l.Hosts {
		if err := os.MkdirAll(l.hostDir(host), 0o755); err != nil {
			return err
		}
		_, public, err := keyPair(l.hostKeyFile(host, usualKind), usualKind)
		if err != nil {
			return err
		}
		fmt.Fprint(&known, l.Address(host), " ", public)
	}
	return replaceFile(l.KnownHostsFile(), []byte(known.String()), 0o644)
}

// hostKeys returns the keys that installing sshd makes, since hardening roles name each of them.
func (l *Lab) hostKeys(h Host) (files []boot.File, err error) {
	for _, kind := range []string{usualKind, "ecdsa", "rsa"} {
		private, public, err := keyPair(l.hostKeyFile(h, kind), kind)
		if err != nil {
			return nil, err
		}
		path := "/etc/ssh/ssh_host_" + kind + "_key"
		files = append(files, boot.File{Path: path, Content: private, Mode: 0o600}, boot.File{Path: path + ".pub", Content: public, Mode: 0o644})
	}
	return files, nil
}
