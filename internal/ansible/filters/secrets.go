package filters

import (
	"crypto/sha1"
	"crypto/sha3"
	"crypto/sha512"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"strings"

	"golang.org/x/crypto/blake2b"
	"golang.org/x/crypto/blake2s"

	"github.com/slipway-project/slipway/internal/ansible/vault"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/value"
)

// secretFilters returns the filters that hash or encrypt.
func secretFilters() table {
	fixed := func(algorithm string) jinja.Func {
		return unary(func(v value.Value) (value.Value, error) { return digest(v, algorithm) })
	}
	return table{
		"md5": fixed("md5"), "sha1": fixed("sha1"), "checksum": fixed("sha1"), "hash": hashFilter, "to_uuid": toUUID,
		"password_hash": passwordHash, "vault": encrypt, "unvault": decrypt,
	}
}

func hashFilter(c *jinja.Call) (value.Value, error) {
	var v value.Value
	algorithm := "sha1"
	if err := c.Unpack("data hashtype?", &v, &algorithm); err != nil {
		return nil, err
	}
	return digest(v, algorithm)
}

func newHash(algorithm string) (hash.Hash, error) {
	name := strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(algorithm))
	if common, err := files.NewHash(name); err == nil {
		return common, nil
	}
	switch name {
	case "sha512224":
		return sha512.New512_224(), nil
	case "sha512256":
		return sha512.New512_256(), nil
	case "sha3224":
		return sha3.New224(), nil
	case "sha3256":
		return sha3.New256(), nil
	case "sha3384":
		return sha3.New384(), nil
	case "sha3512":
		return sha3.New512(), nil
	case "blake2b":
		return blake2b.New512(nil)
	case "blake2s":
		return blake2s.New256(nil)
	}
	return nil, filterError("unsupported hash type %s", algorithm)
}

func digest(v value.Value, algorithm string) (value.Value, error) {
	h, err := newHash(algorithm)
	if err != nil {
		return nil, err
	}
	data, err := text(v)
	h.Write([]byte(data))
	return hex.EncodeToString(h.Sum(nil)), err
}

// toUUID makes a version 5 UUID, by default in Ansible's namespace.
func toUUID(c *jinja.Call) (value.Value, error) {
	var v value.Value
	namespace := jinja.Printed("361E6D51-FAEC-444A-9079-341386DA8E2E")
	if err := c.Unpack("string namespace?", &v, &namespace); err != nil {
		return nil, err
	}
	prefix, err := hex.DecodeString(strings.NewReplacer("urn:", "", "uuid:", "", "-", "").Replace(strings.Trim(string(namespace), "{}")))
	if err != nil || len(prefix) != 16 {
		return nil, filterError("Invalid value '%s' for 'namespace': badly formed hexadecimal UUID string", namespace)
	}
	name, err := text(v)
	id := sha1.Sum(append(prefix, name...))
	id[6], id[8] = id[6]&0x0f|0x50, id[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:16]), err
}

// Vaulted is the text of a !vault value, which remembers how it was written.
type Vaulted struct{ Plain, Envelope string }

// Text returns the decrypted text.
func (v Vaulted) Text() string { return v.Plain }

// SealedError is why a !vault value could not be opened. Some filters need only its envelope.
type SealedError struct {
	Envelope string
	Cause    error
}

func (e *SealedError) Error() string { return e.Cause.Error() }
func (e *SealedError) Unwrap() error { return e.Cause }

// envelopeOf returns how a !vault value was written, whether or not it could be opened.
func envelopeOf(v value.Value) (string, bool) {
	switch v := v.(type) {
	case Vaulted:
		return v.Envelope, true
	case *value.Undefined:
		if sealed, ok := errors.AsType[*SealedError](v.Err()); ok {
			return sealed.Envelope, true
		}
	}
	return "", false
}

func isVaulted(c *jinja.Call) (value.Value, error) {
	var v jinja.Any
	err := c.Unpack("value", &v)
	_, vaulted := envelopeOf(v.Value)
	return vaulted, err
}

// secretBytes takes only text, where other filters would print any value.
func secretBytes(v value.Value, complaint string) ([]byte, error) {
	if _, isText := value.AsString(v); !isText && !is[value.Bytes](v) {
		return nil, typeError("%s, instead we got: %s", complaint, class(v))
	}
	s, err := text(v)
	return []byte(s), err
}

const secretComplaint = "Secret passed is required to be a string"

func encrypt(c *jinja.Call) (value.Value, error) {
	var data, secret, salt value.Value
	var wrap bool
	id := "filter_default"
	if err := c.Unpack("data secret salt? vault_id? wrap_object? vaultid??", &data, &secret, &salt, &id, &wrap, &id); err != nil {
		return nil, err
	}
	password, err := secretBytes(secret, secretComplaint)
	if err != nil {
		return nil, err
	}
	plain, err := secretBytes(data, "Can only vault strings")
	if err != nil {
		return nil, err
	}
	var saltBytes []byte
	if salt != nil {
		saltBytes = []byte(value.Str(salt))
	}
	envelope, err := vault.Encrypt(plain, password, id, saltBytes)
	if err != nil {
		return nil, filterError("Unable to encrypt: %v", err)
	} else if wrap {
		return Vaulted{string(plain), string(envelope)}, nil
	}
	return string(envelope), nil
}

func decrypt(c *jinja.Call) (value.Value, error) {
	var subject jinja.Any
	var secret, id value.Value
	if err := c.Unpack("vault secret vault_id? vaultid?", &subject, &secret, &id, &id); err != nil {
		return nil, err
	}
	password, err := secretBytes(secret, secretComplaint)
	if err != nil {
		return nil, err
	}
	data := subject.Value
	if written, ok := envelopeOf(data); ok {
		data = written
	} else if err := value.Defined(data); err != nil {
		return nil, err
	}
	envelope, err := secretBytes(data, "Vault should be in the form of a string")
	if err != nil || !vault.IsEncrypted(envelope) {
		return string(envelope), err
	}
	plain, err := vault.Decrypt(envelope, password)
	if err != nil {
		return nil, filterError("Unable to decrypt: %v", err)
	}
	return string(plain), nil
}

// exceptVaults makes a test false for a !vault value, which under the 2.18 rules is an object of its own kind.
func exceptVaults(test jinja.Func) jinja.Func {
	return func(c *jinja.Call) (value.Value, error) {
		if len(c.Args) > 0 && is[Vaulted](c.Args[0]) {
			return false, nil
		}
		return test(c)
	}
}
