// Package keyring holds the keys with which API servers encrypt Secrets, and decides how a new one is brought in.
package keyring

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const (
	// File is where a control plane keeps its ring, from /etc/kubernetes. A backup holds it too.
	File = "pki/slipway/secrets.json"
	// plain names the key that encrypts nothing. It stays on a ring until no Secret is in plain text.
	plain   = "identity"
	keySize = 32
)

// keyName has a serial number, and a random part so that two keys never share a name.
var keyName = regexp.MustCompile(`^key-([0-9]{6})-[a-z0-9]{8}$`)

// Key is one of secretbox's. Its secret is in base64.
type Key struct {
	Name   string `json:"name"`
	Secret string `json:"secret"`
}

// Prefix starts every value in etcd that the key has encrypted.
func (k Key) Prefix() string { return "k8s:enc:secretbox:v1:" + k.Name + ":" }

// Ring is an API server's keys. It writes with the first, and reads with any.
type Ring []Key

// Plain is the ring of a server that has no configuration.
func Plain() Ring { return Ring{{Name: plain}} }

// Newest returns the key that was made last. Names sort by their serial numbers, and after that of plain text.
func (r Ring) Newest() Key {
	return slices.MaxFunc(r, func(a, b Key) int { return strings.Compare(a.Name, b.Name) })
}

// State says, without any secret, which key a server writes with and how far its reading reaches.
func (r Ring) State() string { return r[0].Name + "," + r.Newest().Name }

// withNewKey returns the ring with one more key, at its end.
func (r Ring) withNewKey() Ring {
	serial := 0
	if len(r) > 0 {
		_, _ = fmt.Sscanf(r.Newest().Name, "key-%d", &serial) // plain text has no number
	}
	secret := make([]byte, keySize)
	rand.Read(secret)
	name := fmt.Sprintf("key-%06d-%s", serial+1, strings.ToLower(rand.Text()[:8]))
	return append(slices.Clone(r), Key{name, base64.StdEncoding.EncodeToString(secret)})
}

// writingWith returns the same keys with that one first, and the others in the order of their names.
func (r Ring) writingWith(writer Key) Ring {
	others := slices.DeleteFunc(slices.Clone(r), func(k Key) bool { return k == writer })
	slices.SortFunc(others, func(a, b Key) int { return strings.Compare(a.Name, b.Name) })
	return append(Ring{writer}, others...)
}

type provider struct {
	Secretbox *secretbox `json:"secretbox,omitempty"`
	Identity  *struct{}  `json:"identity,omitempty"`
}

type secretbox struct {
	Keys []Key `json:"keys"`
}

type resource struct {
	Resources []string   `json:"resources"`
	Providers []provider `json:"providers"`
}

type configuration struct {
	APIVersion string     `json:"apiVersion"`
	Kind       string     `json:"kind"`
	Resources  []resource `json:"resources"`
}

// Text is the ring as an EncryptionConfiguration.
func (r Ring) Text() []byte {
	var providers []provider
	for _, key := range r {
		if key.Name == plain {
			providers = append(providers, provider{Identity: &struct{}{}})
		} else {
			providers = append(providers, provider{Secretbox: &secretbox{[]Key{key}}})
		}
	}
	whole := configuration{"apiserver.config.k8s.io/v1", "EncryptionConfiguration", []resource{{[]string{"secrets"}, providers}}}
	text, _ := json.MarshalIndent(whole, "", "  ") // it holds only text
	return append(text, '\n')
}

// Parse reads what Text wrote. It refuses any other text, since writing that anew could lose a key.
func Parse(text []byte) (Ring, error) {
	changed := errors.New("it is not as Slipway wrote it") // the parser's own error might quote a key
	var whole configuration
	if json.Unmarshal(text, &whole) != nil || len(whole.Resources) != 1 {
		return nil, changed
	}
	var r Ring
	for _, given := range whole.Resources[0].Providers {
		if given.Secretbox == nil {
			r = append(r, Plain()...)
			continue
		}
		for _, key := range given.Secretbox.Keys {
			if secret, _ := base64.StdEncoding.DecodeString(key.Secret); len(secret) != keySize || !keyName.MatchString(key.Name) {
				return nil, changed
			}
			r = append(r, key)
		}
	}
	if len(r) == 0 || !bytes.Equal(r.Text(), text) {
		return nil, changed
	}
	return r, nil
}
