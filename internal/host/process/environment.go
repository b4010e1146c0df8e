// Package process runs programs. Requests share one process, so each carries its own variables
// and working folder as an Environment.
package process

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/slipway-project/slipway/internal/host/account"
)

// Environment is laid over the process's own. The zero Environment changes nothing.
type Environment struct {
	Vars []string // NAME=value; the last one wins
	Dir  string
}

// Lookup returns a variable.
func (e Environment) Lookup(name string) (string, bool) {
	for _, pair := range slices.Backward(e.Vars) {
		if key, text, _ := strings.Cut(pair, "="); key == name {
			return text, true
		}
	}
	return os.LookupEnv(name)
}

// Get returns a variable, or "".
func (e Environment) Get(name string) string {
	text, _ := e.Lookup(name)
	return text
}

// All returns every NAME=value pair. Of two with one name, the later counts.
func (e Environment) All() []string { return append(os.Environ(), e.Vars...) }

// With returns e with more variables.
func (e Environment) With(pairs ...string) Environment {
	e.Vars = slices.Concat(e.Vars, pairs)
	return e
}

// Resolve returns the path by which this process reaches path. It does not clean the path, which
// would change the meaning of ".." after a link.
func (e Environment) Resolve(path string) string {
	if e.Dir == "" || path == "" || filepath.IsAbs(path) {
		return path
	}
	return strings.TrimSuffix(e.Dir, "/") + "/" + path
}

// Expand replaces $NAME and ${NAME}, then a leading ~ or ~user. What is unknown stays as it is.
func (e Environment) Expand(s string) string { return e.ExpandHome(e.expandVariables(s)) }

func (e Environment) expandVariables(s string) string {
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(s, "$")
		if out.WriteString(before); !found {
			return out.String()
		}
		after := strings.TrimLeft(rest, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")
		name := rest[:len(rest)-len(after)]
		if end := strings.IndexByte(rest, '}'); end > 0 && rest[0] == '{' {
			name, after = rest[1:end], rest[end+1:]
		}
		text, isSet := e.Lookup(name)
		if !isSet {
			text = "$" + rest[:len(rest)-len(after)]
		}
		out.WriteString(text)
		s = after
	}
}

// ExpandHome replaces a leading ~ or ~user.
func (e Environment) ExpandHome(s string) string {
	if !strings.HasPrefix(s, "~") {
		return s
	}
	name, _, _ := strings.Cut(s[1:], "/")
	var accounts account.Directory
	var owner account.User
	var found bool
	if name != "" {
		owner, found = accounts.UserByName(name)
	} else if owner.Home, found = e.Lookup("HOME"); !found {
		owner, found = accounts.UserByID(os.Getuid())
	}
	if !found {
		return s
	}
	if expanded := strings.TrimRight(owner.Home, "/") + s[1+len(name):]; expanded != "" {
		return expanded
	}
	return "/"
}

// TempDir returns the first folder for temporary files that can be written to.
func (e Environment) TempDir() string {
	for _, dir := range []string{e.Get("TMPDIR"), e.Get("TEMP"), e.Get("TMP"), "/tmp", "/var/tmp", "/usr/tmp"} {
		if dir = e.Resolve(dir); dir != "" && unix.Access(dir+"/.", unix.W_OK) == nil {
			return dir
		}
	}
	return e.Resolve(".")
}

// LookPath finds a program as execvp does.
func (e Environment) LookPath(name string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	path, isSet := e.Lookup("PATH")
	if !isSet {
		path = "/bin:/usr/bin"
	}
	return e.search(name, path)
}

// FindTool finds a system program, also in the sbin folders, which many users' PATH lacks.
func (e Environment) FindTool(name string) (string, bool) {
	path, err := e.search(name, strings.TrimPrefix(e.Get("PATH")+":/sbin:/usr/sbin:/usr/local/sbin", ":"))
	return path, err == nil
}

func (e Environment) search(name, path string) (string, error) {
	failure := syscall.ENOENT
	for dir := range strings.SplitSeq(path, ":") {
		candidate := filepath.Join(dir, name)
		if !filepath.IsAbs(candidate) {
			candidate = "./" + candidate
		}
		info, err := os.Stat(e.Resolve(candidate))
		if err != nil {
			continue
		}
		if info.Mode().IsRegular() && unix.Access(e.Resolve(candidate), unix.X_OK) == nil {
			return candidate, nil
		}
		failure = syscall.EACCES
	}
	return "", &fs.PathError{Op: "exec", Path: name, Err: failure}
}
