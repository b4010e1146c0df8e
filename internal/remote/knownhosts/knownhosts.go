// Package knownhosts reads and adds to OpenSSH's known_hosts files. Unlike the package of that name
// in x/crypto, it lists a host's keys before connecting, tells authorities from keys, and has an index.
package knownhosts

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/remote/sshconfig"
)

// Entry is a line about a host.
type Entry struct {
	Key                ssh.PublicKey
	Authority, Revoked bool
	Pos                diag.Pos
}

// Is reports whether the entry is about key.
func (e Entry) Is(key ssh.PublicKey) bool { return bytes.Equal(e.Key.Marshal(), key.Marshal()) }

// Name is what a host is called in the files.
func Name(host string, port int) string {
	if port == 22 {
		return host
	}
	return fmt.Sprintf("[%s]:%d", host, port)
}

// Store reads each file once. The zero Store is ready, and safe for concurrent use.
type Store struct {
	mu    sync.Mutex
	files map[string]*file
}

type file struct {
	lines    int
	byName   map[string][]Entry
	patterns []patternEntry // never changed after reading
}

// patternEntry is a line with wildcards or a hashed name, which no index can find.
type patternEntry struct {
	Entry
	matches func(name string) bool
}

// Lookup returns what the files say about name. A file that does not exist says nothing.
func (s *Store) Lookup(paths []string, name string) ([]Entry, error) {
	var entries []Entry
	for _, path := range paths {
		s.mu.Lock()
		f, err := s.load(path)
		if err == nil {
			entries = append(entries, f.byName[name]...)
		}
		s.mu.Unlock()
		if err != nil {
			return nil, err
		}
		for _, candidate := range f.patterns {
			if candidate.matches(name) {
				entries = append(entries, candidate.Entry)
			}
		}
	}
	return entries, nil
}

// Add records a host's key. The store remembers it even if the file cannot be written.
func (s *Store) Add(path, name string, key ssh.PublicKey, hashed bool) error {
	if path == os.DevNull {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	f, err := s.load(path)
	if err != nil {
		return err
	}
	for _, entry := range f.byName[name] {
		if entry.Is(key) {
			return nil
		}
	}
	f.lines++
	f.byName[name] = append(f.byName[name], Entry{Key: key, Pos: diag.Pos{File: path, Line: f.lines}})
	if hashed {
		name = knownhosts.HashHostname(name)
	}
	return appendLine(path, name+" "+string(ssh.MarshalAuthorizedKey(key)))
}

func appendLine(path, line string) error {
	if dir := filepath.Dir(path); filepath.Base(dir) == ".ssh" {
		_ = os.Mkdir(dir, 0o700) // opening the file reports what matters
	}
	out, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	last := []byte{'\n'}
	if info, err := out.Stat(); err == nil && info.Size() > 0 {
		_, _ = out.ReadAt(last, info.Size()-1)
	}
	if last[0] != '\n' {
		line = "\n" + line
	}
	_, err = out.WriteString(line)
	return errors.Join(err, out.Close())
}

func (s *Store) load(path string) (*file, error) {
	if f := s.files[path]; f != nil {
		return f, nil
	}
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read the known hosts: %w", err)
	}
	f := &file{byName: map[string][]Entry{}}
	for line := range bytes.Lines(bytes.TrimPrefix(data, []byte("\ufeff"))) {
		f.lines++
		f.add(string(line), diag.Pos{File: path, Line: f.lines})
	}
	if s.files == nil {
		s.files = map[string]*file{}
	}
	s.files[path] = f
	return f, nil
}

// add skips a line that it cannot read, as ssh does.
func (f *file) add(line string, pos diag.Pos) {
	fields := strings.Fields(line)
	entry := Entry{Pos: pos}
	if len(fields) > 0 && (fields[0] == "@cert-authority" || fields[0] == "@revoked") {
		entry.Authority, entry.Revoked = fields[0] == "@cert-authority", fields[0] == "@revoked"
		fields = fields[1:]
	}
	if len(fields) < 3 || fields[0][0] == '#' || fields[0][0] == '@' {
		return
	}
	blob, err := base64.StdEncoding.DecodeString(fields[2])
	if err != nil {
		return
	}
	if entry.Key, err = ssh.ParsePublicKey(blob); err != nil {
		return
	}
	names := strings.Split(strings.ToLower(fields[0]), ",")
	switch {
	case fields[0][0] == '|':
		f.patterns = append(f.patterns, patternEntry{entry, hashMatcher(fields[0])})
	case strings.ContainsAny(fields[0], "*?!"):
		f.patterns = append(f.patterns, patternEntry{entry, func(name string) bool { return sshconfig.MatchList(names, name) }})
	default:
		for _, name := range names {
			f.byName[name] = append(f.byName[name], entry)
		}
	}
}

// hashMatcher reads |1|SALT|HASH. A damaged one matches nothing.
func hashMatcher(field string) func(string) bool {
	encodedSalt, encodedHash, _ := strings.Cut(strings.TrimPrefix(field, "|1|"), "|")
	salt, _ := base64.StdEncoding.DecodeString(encodedSalt)
	want, _ := base64.StdEncoding.DecodeString(encodedHash)
	return func(name string) bool {
		mac := hmac.New(sha1.New, salt)
		mac.Write([]byte(name))
		return hmac.Equal(mac.Sum(nil), want)
	}
}
