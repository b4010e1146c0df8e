package filters

import (
	"cmp"
	"crypto/pbkdf2"
	"encoding/base64"
	"fmt"
	"hash"
	"slices"
	"strings"

	"github.com/GehirnInc/crypt/apr1_crypt"
)

// otherSchemes are passlib's schemes for directories and web servers, beside those of crypt(3).
const otherSchemes = "apr_md5_crypt, ldap_md5, ldap_sha1, ldap_salted_md5, ldap_salted_sha1, ldap_salted_sha256, " +
	"ldap_salted_sha512, ldap_md5_crypt, ldap_sha256_crypt, ldap_sha512_crypt, ldap_bcrypt, pbkdf2_sha256, pbkdf2_sha512"

// hashOtherwise hashes by one of otherSchemes.
func (s PasswordScheme) hashOtherwise(password string) (hashed string, isKnown bool, err error) {
	if !slices.Contains(strings.Split(otherSchemes, ", "), s.Algorithm) {
		return "", false, nil
	}
	family, rest, _ := strings.Cut(s.Algorithm, "_")
	switch {
	case family == "apr":
		var salt string
		if salt, err = s.salt(8); err == nil {
			hashed, err = apr1_crypt.New().Generate([]byte(password), []byte("$apr1$"+salt))
		}
	case family == "pbkdf2":
		hashed, err = s.derivedKey(rest, password)
	case strings.HasSuffix(rest, "crypt"):
		s.Algorithm = rest
		hashed, err = s.Hash(password)
		hashed = "{CRYPT}" + hashed
	default:
		hashed, err = s.ldapDigest(rest, password)
	}
	return hashed, true, err
}

// rawSalt is for a scheme whose salt may be any bytes.
func (s PasswordScheme) rawSalt(size int) (string, error) {
	if s.Salt != "" {
		return s.Salt, nil
	}
	return s.salt(cmp.Or(s.SaltSize, size))
}

// ldapDigest follows RFC 2307: a label, then the digest and any salt in base64.
func (s PasswordScheme) ldapDigest(name, password string) (string, error) {
	algorithm, isSalted := strings.CutPrefix(name, "salted_")
	label, salt := strings.ToUpper(strings.TrimSuffix(algorithm, "1")), ""
	if isSalted {
		label = "S" + label
		var err error
		if salt, err = s.rawSalt(8); err != nil || len(salt) < 4 || len(salt) > 16 {
			return "", filterError("Could not hash the secret: %s needs a salt of 4 to 16 bytes", s.Algorithm)
		}
	}
	digest, err := newHash(algorithm)
	if err != nil {
		return "", err
	}
	digest.Write([]byte(password + salt))
	return "{" + label + "}" + base64.StdEncoding.EncodeToString(append(digest.Sum(nil), salt...)), nil
}

func (s PasswordScheme) derivedKey(algorithm, password string) (string, error) {
	salt, err := s.rawSalt(16)
	if err != nil {
		return "", err
	}
	newDigest := func() hash.Hash {
		digest, _ := newHash(algorithm) // it is one of otherSchemes
		return digest
	}
	rounds := cmp.Or(s.Rounds, map[string]int{"sha256": 29000, "sha512": 25000}[algorithm])
	key, err := pbkdf2.Key(newDigest, password, []byte(salt), rounds, newDigest().Size())
	encode := func(data []byte) string {
		return strings.ReplaceAll(base64.RawStdEncoding.EncodeToString(data), "+", ".")
	}
	return fmt.Sprintf("$pbkdf2-%s$%d$%s$%s", algorithm, rounds, encode([]byte(salt)), encode(key)), err
}
