// Package vault reads and writes Ansible's encrypted files and values, formats 1.1 and 1.2.
package vault

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"github.com/slipway-project/slipway/internal/diag"
	"slices"
	"strings"
)

const (
	magic      = "$ANSIBLE_VAULT"
	iterations = 10000
	keySize    = 32
	lineWidth  = 80
	// DefaultID labels a password that was given no label.
	DefaultID = "default"
)

// The ways in which a vault fails to open.
var (
	ErrNoSecret    = errors.New("Attempting to decrypt but no vault secrets found")
	ErrWrongSecret = errors.New("Decryption failed (no vault secrets were found that could decrypt)")
	ErrDamaged     = errors.New("Vault format")
)

// IsError reports whether err comes from a vault that would not open.
func IsError(err error) bool {
	return errors.Is(err, ErrNoSecret) || errors.Is(err, ErrWrongSecret) || errors.Is(err, ErrDamaged)
}

// IsEncrypted reports whether data is a vault.
func IsEncrypted(data []byte) bool {
	return bytes.HasPrefix(bytes.TrimPrefix(data, []byte("\ufeff")), []byte(magic))
}

// Encrypt seals plain with secret. An empty salt is replaced by a random one.
func Encrypt(plain, secret []byte, id string, salt []byte) ([]byte, error) {
	if strings.ContainsAny(id, "\r\n") { // the vault would never open again
		return nil, fmt.Errorf("a vault's ID cannot hold a line break: %q", id)
	}
	if len(salt) == 0 {
		salt = make([]byte, keySize)
		_, _ = rand.Read(salt) // documented never to fail
	}
	stream, sign, err := deriveKeys(secret, salt)
	if err != nil {
		return nil, err
	}
	padding := aes.BlockSize - len(plain)%aes.BlockSize
	sealed := slices.Concat(plain, bytes.Repeat([]byte{byte(padding)}, padding))
	stream.XORKeyStream(sealed, sealed)

	out := []byte(magic + ";1.1;AES256\n")
	if id != "" && id != DefaultID {
		out = []byte(magic + ";1.2;AES256;" + id + "\n")
	}
	body := hex.AppendEncode(nil, fmt.Appendf(nil, "%x\n%x\n%x", salt, sign(sealed), sealed))
	for line := range slices.Chunk(body, lineWidth) {
		out = append(append(out, line...), '\n')
	}
	return out, nil
}

// Decrypt opens a vault with secret.
func Decrypt(data, secret []byte) ([]byte, error) {
	e, err := parseEnvelope(data)
	if err != nil {
		return nil, err
	}
	return e.open(secret)
}

type envelope struct {
	id                      string
	salt, signature, sealed []byte
}

func parseEnvelope(data []byte) (*envelope, error) {
	if !IsEncrypted(data) {
		return nil, errors.New("input is not vault encrypted data")
	}
	header, body, _ := strings.Cut(string(data), "\n")
	fields := strings.Split(strings.TrimSpace(header), ";")
	if len(fields) < 3 || strings.TrimSpace(fields[2]) != "AES256" {
		return nil, fmt.Errorf("%w error: the first line should read $ANSIBLE_VAULT;1.1;AES256", ErrDamaged)
	}
	e := &envelope{id: DefaultID}
	if len(fields) > 3 {
		e.id = strings.TrimSpace(fields[3])
	}
	inner, err := hex.DecodeString(strings.Join(strings.Fields(body), ""))
	parts := strings.Split(string(inner), "\n")
	if err == nil && len(parts) != 3 {
		err = errors.New("it does not have three parts")
	}
	for i, field := range []*[]byte{&e.salt, &e.signature, &e.sealed} {
		if err == nil {
			*field, err = hex.DecodeString(parts[i])
		}
	}
	if err == nil {
		return e, nil
	}
	problem := err.Error()
	if errors.Is(err, hex.ErrLength) {
		problem = "Odd-length string"
	} else if _, invalid := errors.AsType[hex.InvalidByteError](err); invalid {
		problem = "Non-hexadecimal digit found"
	}
	return nil, diag.Errorf(diag.Pos{}, "%w unhexlify error: %s", ErrDamaged, problem).WithHint("the vault is damaged; restore it from a copy")
}

func (e *envelope) open(secret []byte) ([]byte, error) {
	stream, sign, err := deriveKeys(secret, e.salt)
	if err != nil {
		return nil, err
	}
	if !hmac.Equal(sign(e.sealed), e.signature) || len(e.sealed) == 0 {
		return nil, ErrWrongSecret
	}
	plain := make([]byte, len(e.sealed))
	stream.XORKeyStream(plain, e.sealed)
	padding := int(plain[len(plain)-1])
	if padding == 0 || padding > min(aes.BlockSize, len(plain)) {
		return nil, fmt.Errorf("%w error: invalid padding", ErrDamaged)
	}
	return plain[:len(plain)-padding], nil
}

func deriveKeys(secret, salt []byte) (stream cipher.Stream, sign func([]byte) []byte, err error) {
	keys, err := pbkdf2.Key(sha256.New, string(secret), salt, iterations, 2*keySize+aes.BlockSize)
	if err != nil {
		return nil, nil, err
	}
	block, err := aes.NewCipher(keys[:keySize])
	if err != nil {
		return nil, nil, err
	}
	return cipher.NewCTR(block, keys[2*keySize:]), func(data []byte) []byte {
		mac := hmac.New(sha256.New, keys[keySize:2*keySize])
		mac.Write(data)
		return mac.Sum(nil)
	}, nil
}
