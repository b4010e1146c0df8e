// Package knownhosts reads and writes the lines of OpenSSH's known_hosts files.
package knownhosts

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha1"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/pylib/pyre"
)

const hashedPrefix = "|1|"

// Entry is one line, without its comment.
type Entry struct {
	Marker    string // "@cert-authority", "@revoked" or ""
	Hosts     string
	Type, Key string
}

// Parse returns false for a comment, a blank line or one that is cut short.
func Parse(line string) (e Entry, ok bool) {
	fields := strings.Fields(line)
	if len(fields) > 0 && fields[0][0] == '@' {
		e.Marker, fields = fields[0], fields[1:]
	}
	if len(fields) < 3 || fields[0][0] == '#' {
		return Entry{}, false
	}
	e.Hosts, e.Type, e.Key = fields[0], fields[1], fields[2]
	return e, true
}

// Hashed reports whether the entry hides its host's name.
func (e Entry) Hashed() bool { return strings.HasPrefix(e.Hosts, hashedPrefix) }

// HasKnownType reports whether the entry names a kind of key that OpenSSH has.
func (e Entry) HasKnownType() bool {
	return slices.ContainsFunc([]string{"ssh-", "rsa-sha2-", "ecdsa-sha2-", "sk-", "webauthn-sk-"}, func(family string) bool {
		return strings.HasPrefix(e.Type, family)
	})
}

// Matches reports whether the entry is for host, which is "[name]:port" for a port other than 22.
func (e Entry) Matches(host string) bool {
	if e.Hashed() {
		encoded, _, _ := strings.Cut(e.Hosts[len(hashedPrefix):], "|")
		salt, err := base64.StdEncoding.DecodeString(encoded)
		return err == nil && hashWith(salt, host) == e.Hosts
	}
	matched := false
	for pattern := range strings.SplitSeq(strings.ToLower(e.Hosts), ",") {
		pattern, negated := strings.CutPrefix(pattern, "!")
		if pyre.Glob(strings.ReplaceAll(pattern, "[", "[[]"), host) {
			if matched = true; negated {
				return false
			}
		}
	}
	return matched
}

// Hash returns host as a hashed entry spells it, with a new salt.
func Hash(host string) string {
	salt := make([]byte, sha1.Size)
	_, _ = rand.Read(salt) // never fails
	return hashWith(salt, host)
}

func hashWith(salt []byte, host string) string {
	mac := hmac.New(sha1.New, salt)
	mac.Write([]byte(host))
	return hashedPrefix + base64.StdEncoding.EncodeToString(salt) + "|" + base64.StdEncoding.EncodeToString(mac.Sum(nil))
}
