// Package authkeys edits the files that say which SSH keys may log in.
package authkeys

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-project/slipway/internal/host/account"
	"github.com/slipway-project/slipway/internal/host/files"
)

// Key is a line of authorized_keys. A line that is no key has an empty Type, and its text as Blob.
type Key struct {
	Options             []string
	Type, Blob, Comment string
}

func isKeyType(word string) bool {
	word = strings.TrimSuffix(strings.TrimSuffix(word, "@openssh.com"), "-cert-v01")
	return slices.Contains([]string{
		"ssh-ed25519", "ssh-rsa", "ssh-dss", "ssh-xmss", "rsa-sha2-256", "rsa-sha2-512", "ecdsa-sha2-nistp256", "ecdsa-sha2-nistp384",
		"ecdsa-sha2-nistp521", "sk-ssh-ed25519", "sk-ecdsa-sha2-nistp256", "webauthn-sk-ecdsa-sha2-nistp256",
	}, word)
}

// ParseOptions splits a key's options at the commas that are outside quotes.
func ParseOptions(text string) []string {
	if text == "" {
		return nil
	}
	return regexp.MustCompile(`(?:"(?:\\"|[^"])*"|'[^']*'|[^,])+`).FindAllString(text, -1)
}

// ParseKey reads a line.
func ParseKey(line string) Key {
	options, rest := "", strings.TrimSpace(line)
	// A quoted option, such as a forced command, is one word whatever it holds.
	for word := regexp.MustCompile(`^(?:"(?:\\"|[^"])*"|\S)+\s*`); rest != "" && rest[0] != '#'; {
		if fields := strings.Fields(rest); len(fields) > 1 && isKeyType(fields[0]) {
			return Key{ParseOptions(strings.TrimSpace(options)), fields[0], fields[1], strings.Join(fields[2:], " ")}
		}
		end := max(len(word.FindString(rest)), 1)
		options, rest = options+rest[:end], strings.TrimSpace(rest[end:])
	}
	return Key{Blob: strings.TrimRight(line, "\r\n")}
}

func (k Key) String() string {
	if k.Type == "" {
		return k.Blob
	}
	return strings.TrimPrefix(strings.Join(k.Options, ",")+" ", " ") + k.Type + " " + k.Blob + " " + k.Comment
}

// Equal ignores the order of the options.
func (k Key) Equal(other Key) bool {
	return k.Type == other.Type && k.Blob == other.Blob && k.Comment == other.Comment &&
		slices.Equal(slices.Sorted(slices.Values(k.Options)), slices.Sorted(slices.Values(other.Options)))
}

// File is the lines of a file.
type File []Key

// Parse reads a file.
func Parse(text string) (f File) {
	for line := range strings.Lines(text) {
		f = append(f, ParseKey(line))
	}
	return f
}

// Add puts key last, in place of other lines for it, unless the last of those is already equal to it.
func (f *File) Add(key Key) (changed bool) {
	for _, have := range slices.Backward(*f) {
		if have.Blob == key.Blob {
			if have.Equal(key) {
				return false
			}
			break
		}
	}
	f.Remove(func(have Key) bool { return have.Blob == key.Blob })
	*f = append(*f, key)
	return true
}

// Remove drops the lines that drop picks.
func (f *File) Remove(drop func(Key) bool) (changed bool) {
	count := len(*f)
	*f = slices.DeleteFunc(*f, drop)
	return len(*f) < count
}

// WithoutRepeats keeps only the last line for each key, so that an older copy with fewer limits does not stay in force.
func (f File) WithoutRepeats() (kept File) {
	last := map[string]int{}
	for i, key := range f {
		last[key.Blob] = i
	}
	for i, key := range f {
		if last[key.Blob] == i {
			kept = append(kept, key)
		}
	}
	return kept
}

func (f File) String() string {
	var out strings.Builder
	for _, key := range f {
		out.WriteString(key.String() + "\n")
	}
	return out.String()
}

// SecureFolder creates the folder of a user's keys if need be, and makes it private to the user.
func SecureFolder(ctx context.Context, disk *files.Editor, dir string, owner account.User) error {
	if _, _, err := disk.MakeDirs(ctx, dir, files.Attributes{}); err != nil {
		return err
	}
	_, err := disk.SetAttributes(ctx, dir, private(owner, 0o700))
	return err
}

// Save writes the file, private to its owner.
func (f File) Save(ctx context.Context, disk *files.Editor, path string, owner account.User) error {
	dir, _ := files.Split(path)
	if _, _, err := disk.MakeDirs(ctx, dir, files.Attributes{}); err != nil {
		return err
	}
	_, err := disk.Put(ctx, path, files.Replacement{Write: files.FromText(f.String()), Attributes: private(owner, 0o600)})
	return err
}

func private(owner account.User, mode uint32) files.Attributes {
	return files.Attributes{Owner: strconv.Itoa(owner.UID), Group: strconv.Itoa(owner.GID), Mode: files.ExactMode(mode)}
}
