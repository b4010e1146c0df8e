package filters

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/GehirnInc/crypt/md5_crypt"
	"github.com/GehirnInc/crypt/sha256_crypt"
	"github.com/GehirnInc/crypt/sha512_crypt"
	"golang.org/x/crypto/blowfish" //nolint:staticcheck // x/crypto/bcrypt cannot be given a salt

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/pylib/pyrandom"
	"github.com/slipway-project/slipway/internal/value"
)

const saltAlphabet = "./ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

// passlibFamilies are the first words of the names of passlib's schemes.
const passlibFamilies = "apr argon2 atlassian bcrypt bigcrypt bsd bsdi cisco crypt16 cta des django dlitz fshp grub hex htdigest ldap " +
	"lmhash md5 msdcc msdcc2 mssql2000 mssql2005 mysql323 mysql41 nthash oracle10 oracle11 pbkdf2 phpass plaintext " +
	"postgres roundup scram scrypt sha1 sha256 sha512 sun unix "

// PasswordScheme says how to hash a password. Zero values mean the defaults of Ansible with passlib.
type PasswordScheme struct {
	// Algorithm is md5, sha256, sha512 or blowfish, or passlib's name for one of them.
	Algorithm        string
	Salt, Ident      string
	SaltSize, Rounds int
}

func passwordHash(c *jinja.Call) (value.Value, error) {
	var password string
	var salt jinja.Printed
	scheme := PasswordScheme{Algorithm: "sha512"}
	if size := c.Kwargs.Get("salt_size"); size != nil && value.TypeName(size) != "int" {
		return nil, filterError("salt_size must be an integer")
	}
	if err := c.Unpack("password hashtype? salt?? salt_size?? rounds?? ident??",
		&password, &scheme.Algorithm, &salt, &scheme.SaltSize, &scheme.Rounds, &scheme.Ident); err != nil {
		return nil, err
	}
	scheme.Salt = string(salt)
	return scheme.Hash(password)
}

// Hash returns the password as crypt(3) stores it.
func (s PasswordScheme) Hash(password string) (string, error) {
	switch s.Algorithm {
	case "md5", "md5_crypt":
		salt, err := s.salt(8)
		if err != nil {
			return "", err
		}
		return md5_crypt.New().Generate([]byte(password), []byte("$1$"+salt))
	case "sha256", "sha256_crypt":
		return s.shaCrypt(sha256_crypt.New().Generate, "$5$", 535000, password)
	case "sha512", "sha512_crypt":
		return s.shaCrypt(sha512_crypt.New().Generate, "$6$", 656000, password)
	case "blowfish", "bcrypt":
		return s.bcrypt(password)
	}
	if hashed, isKnown, err := s.hashOtherwise(password); isKnown {
		return hashed, err
	}
	if family, _, _ := strings.Cut(s.Algorithm, "_"); !slices.Contains(strings.Fields(passlibFamilies), family) {
		return "", filterError("passlib does not support '%s' algorithm: it is not in the list of supported passlib algorithms", s.Algorithm)
	}
	refusal := filterError("%s is not in the list of supported passlib algorithms: md5, blowfish, sha256, sha512", s.Algorithm)
	return "", diag.Errorf(diag.Pos{}, "%w", refusal).WithHint("Slipway also has %s", otherSchemes)
}

func (s PasswordScheme) salt(longest int) (string, error) {
	if len(s.Salt) > longest || s.SaltSize > longest || s.SaltSize < 0 {
		return "", filterError("Could not hash the secret: salt too large (%s requires <= %d chars)", s.Algorithm, longest)
	} else if strings.Trim(s.Salt, saltAlphabet) != "" {
		return "", filterError("Could not hash the secret: invalid characters in %s salt", s.Algorithm)
	} else if s.Salt != "" {
		return s.Salt, nil
	}
	var source pyrandom.Random
	salt := make([]byte, cmp.Or(s.SaltSize, longest))
	for i := range salt {
		salt[i] = saltAlphabet[source.Index(len(saltAlphabet))]
	}
	return string(salt), nil
}

func (s PasswordScheme) shaCrypt(generate func(key, salt []byte) (string, error), prefix string, defaultRounds int, password string) (string, error) {
	const fewestRounds, implicitRounds, mostRounds = 1000, 5000, 999_999_999
	salt, err := s.salt(16)
	rounds := cmp.Or(s.Rounds, defaultRounds)
	switch {
	case err != nil:
		return "", err
	case rounds < fewestRounds || rounds > mostRounds:
		return "", filterError("Could not hash the secret: rounds must be from %d to %d", fewestRounds, mostRounds)
	case rounds != implicitRounds:
		prefix += fmt.Sprintf("rounds=%d$", rounds)
	}
	return generate([]byte(password), []byte(prefix+salt))
}

func (s PasswordScheme) bcrypt(password string) (string, error) {
	const saltChars, longestKey = 22, 72
	written, err := s.salt(saltChars)
	if err != nil {
		return "", err
	}
	encoding := base64.NewEncoding(saltAlphabet).WithPadding(base64.NoPadding)
	salt, err := encoding.DecodeString(written)
	cost, ident := cmp.Or(s.Rounds, 12), cmp.Or(s.Ident, "2b")
	if err != nil || len(written) != saltChars || cost < 4 || cost > 31 || !slices.Contains([]string{"2", "2a", "2y", "2b"}, ident) {
		return "", filterError("Could not hash the secret: bcrypt needs a salt of exactly %d characters, "+
			"4 to 31 rounds, and an ident of 2, 2a, 2y or 2b", saltChars)
	}
	key := []byte(password)
	if ident != "2" || password == "" {
		key = append(key, 0)
	}
	key = key[:min(len(key), longestKey)]
	cipher, err := blowfish.NewSaltedCipher(key, salt)
	if err != nil {
		return "", err
	}
	for range 1 << cost {
		blowfish.ExpandKey(key, cipher)
		blowfish.ExpandKey(salt, cipher)
	}
	sum := []byte("OrpheanBeholderScryDoubt")
	for block := range slices.Chunk(sum, blowfish.BlockSize) {
		for range 64 {
			cipher.Encrypt(block, block)
		}
	}
	return fmt.Sprintf("$%s$%02d$%s%s", ident, cost, encoding.EncodeToString(salt), encoding.EncodeToString(sum[:23])), nil
}
