package lookup

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"math/big"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/ansible/filters"
	"github.com/slipway-project/slipway/internal/ansible/keyvalue"
	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/atomicfile"
	"github.com/slipway-project/slipway/internal/pylib/pyrandom"
	"github.com/slipway-project/slipway/internal/value"
)

const (
	passwordOptions = "length encrypt chars ident seed"

	lowercase = "abcdefghijklmnopqrstuvwxyz"
	uppercase = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	digits    = "0123456789"
)

// storedPassword is what a password file holds.
type storedPassword struct{ password, salt, ident string }

func (s storedPassword) String() string {
	text := s.password
	if s.salt != "" {
		text += " salt=" + s.salt
	}
	if s.ident != "" {
		text += " ident=" + s.ident
	}
	return text + "\n"
}

func password(c *call) ([]value.Value, error) {
	return c.each(func(term string) (value.Value, error) {
		name, rest, _ := strings.Cut(term, " ")
		more, inner, err := c.withInline(rest, passwordOptions)
		if err != nil {
			return nil, fmt.Errorf("Unrecognized parameter(s) given to password lookup: %w", err)
		}
		if inline, _ := keyvalue.Parse(rest, false); c.options.Len() > 0 && len(slices.DeleteFunc(inline.Names(), isRawParams)) > 0 {
			c.Engine().Warn("The lookup 'password' ignores its keyword options when the term has options too, as Ansible does: " +
				strings.Join(c.options.Names(), ", "))
			inner.options = inline
		}
		if more != "" {
			if name += " " + more; !strings.HasPrefix(term, name) {
				return nil, errors.New("Unrecognized value after key=value parameters given to password lookup")
			}
		}
		stored, err := inner.keepPassword(config.ExpandPath(name, c.BaseDir()))
		if scheme := inner.text("encrypt", ""); scheme != "" && err == nil {
			return filters.PasswordScheme{Algorithm: scheme, Salt: stored.salt, Ident: stored.ident}.Hash(stored.password)
		}
		return stored.password, err
	})
}

func isRawParams(name string) bool { return name == module.RawParams }

// keepPassword reads the file at path, filling in what it lacks. The folder is locked meanwhile, so
// that hosts and runs that share the file agree on one password.
func (c *call) keepPassword(path string) (stored storedPassword, err error) {
	if path == os.DevNull {
		return c.completePassword(stored, false)
	}
	refusal := c.mayAct("password", "would write "+path)
	if _, err := os.Stat(path); err != nil && refusal != nil {
		return stored, refusal
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return stored, err
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return stored, err
	}
	defer folder.Close()
	if err := unix.Flock(int(folder.Fd()), unix.LOCK_EX); err != nil {
		return stored, fmt.Errorf("cannot lock %s: %w", folder.Name(), err)
	}
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return stored, err
	}
	exists := err == nil
	stored.password = strings.TrimRightFunc(string(data), value.IsSpace)
	if at := strings.LastIndex(stored.password, " salt="); at >= 0 {
		stored.salt, stored.ident, _ = strings.Cut(stored.password[at+len(" salt="):], " ident=")
		stored.password = stored.password[:at]
	}
	complete, err := c.completePassword(stored, exists)
	if err != nil || (exists && complete == stored) {
		return complete, err
	}
	if refusal != nil {
		return stored, refusal
	}
	return complete, atomicfile.Write(path, []byte(complete.String()), 0o600)
}

func (c *call) completePassword(stored storedPassword, exists bool) (_ storedPassword, err error) {
	if !exists {
		if stored.password, err = c.newPassword(); err != nil {
			return stored, err
		}
	}
	scheme, ident := c.text("encrypt", ""), c.text("ident", "")
	if scheme != "" && stored.salt == "" {
		sizes := map[string]int{"sha256_crypt": 16, "sha512_crypt": 16, "bcrypt": 21, "des_crypt": 2}
		stored.salt = randomText([]rune(lowercase+uppercase+digits+"./"), cmp.Or(sizes[scheme], 8))
		if scheme == "bcrypt" {
			stored.salt += "." // the last character holds only two bits
		}
	}
	if ident != "" && stored.ident != "" && ident != stored.ident {
		return stored, fmt.Errorf("The ident parameter provided (%s) does not match the stored one (%s).", ident, stored.ident)
	}
	if scheme == "bcrypt" {
		stored.ident = cmp.Or(stored.ident, ident, "2b")
	}
	return stored, nil
}

func (c *call) newPassword() (string, error) {
	length, err := c.integer("length", 20)
	if err == nil {
		err = value.CheckTextSize(int(length), 1)
	}
	alphabet := c.alphabet()
	if err == nil && len(alphabet) == 0 {
		err = errors.New("chars names no characters")
	}
	if err != nil {
		return "", err
	}
	seed := c.options.Get("seed")
	if seed == nil {
		return randomText(alphabet, int(length)), nil
	}
	source, err := pyrandom.New(value.Str(seed))
	if err != nil {
		return "", err
	}
	return drawText(alphabet, int(length), source.Index), nil
}

func (c *call) alphabet() (alphabet []rune) {
	const punctuation = "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"
	named := map[string]string{
		"ascii_letters": lowercase + uppercase, "ascii_lowercase": lowercase, "ascii_uppercase": uppercase, "digits": digits,
		"hexdigits": digits + "abcdefABCDEF", "octdigits": digits[:8], "punctuation": punctuation, "whitespace": " \t\n\r\v\f",
		"printable": digits + lowercase + uppercase + punctuation + " \t\n\r\v\f",
	}
	sets, isList := value.AsSlice(c.options.Get("chars"))
	if text := c.text("chars", ""); !isList && c.options.Get("chars") == nil {
		sets = []value.Value{"ascii_letters", "digits", ".,:-_"}
	} else if !isList {
		if sets = value.StringList(strings.Split(text, ",")).Items; strings.Contains(text, ",,") {
			sets = append([]value.Value{","}, sets...)
		}
	}
	for _, set := range sets {
		alphabet = append(alphabet, []rune(cmp.Or(named[value.Str(set)], value.Str(set)))...)
	}
	return alphabet
}

func randomText(alphabet []rune, length int) string {
	return drawText(alphabet, length, func(size int) int {
		n, _ := rand.Int(rand.Reader, big.NewInt(int64(size))) // documented never to fail
		return int(n.Int64())
	})
}

func drawText(alphabet []rune, length int, pick func(size int) int) string {
	text := make([]rune, max(0, length))
	for i := range text {
		text[i] = alphabet[pick(len(alphabet))]
	}
	return string(text)
}
