package render

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/pylib/pyre"
	"github.com/slipway-project/slipway/internal/salt"
)

// missing is the error for a file that no root holds. It is an fs.ErrNotExist.
type missing struct{ name, env string }

func (m missing) Error() string {
	return fmt.Sprintf("Source file salt://%s not found in saltenv '%s'", m.name, m.env)
}

func (missing) Unwrap() error { return fs.ErrNotExist }

// Find returns the file that a salt:// URL, or a path below the roots, names. The URL may pick another
// environment with ?saltenv=. The error is an fs.ErrNotExist if there is no such file.
// Links inside the roots are followed, as Salt's file server does.
func Find(roots salt.Roots, env, address string) (string, error) {
	name, env := SplitURL(address, env)
	if below := strings.TrimLeft(name, "/"); filepath.IsLocal(below) {
		for _, root := range roots.Folders[env] {
			file := filepath.Join(root, below)
			if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() && !roots.Ignores(file) {
				return file, nil
			}
		}
	}
	return "", missing{name, env}
}

// SplitURL returns the path in a salt:// URL, and the environment that it names with ?saltenv=, or else usualEnv.
func SplitURL(address, usualEnv string) (name, env string) {
	name, isURL := strings.CutPrefix(address, "salt://")
	if isURL {
		name, _, _ = strings.Cut(name, "?env=") // Salt no longer heeds that, and any other ? is a part of the name
		name, env, _ = strings.Cut(name, "?saltenv=")
		name = strings.TrimPrefix(name, "|") // it marks a name with odd characters
	}
	return name, cmp.Or(env, usualEnv, salt.BaseEnv)
}

// FindSLS returns the file of an sls such as "a.b": a/b.sls, or else a/b/init.sls.
func FindSLS(roots salt.Roots, env, sls string) (file string, isInit, found bool) {
	name := strings.ReplaceAll(sls, ".", "/")
	if file, err := Find(roots, env, name+".sls"); err == nil {
		return file, false, true
	}
	file, err := Find(roots, env, name+"/init.sls")
	return file, true, err == nil
}

// Environments returns the names of the environments, with base first.
func Environments(roots salt.Roots) []string {
	names := roots.Environments()
	if i := slices.Index(names, salt.BaseEnv); i > 0 {
		names = slices.Insert(slices.Delete(names, i, i+1), 0, salt.BaseEnv)
	}
	return names
}

// Listing is what an environment holds, as sorted paths below its roots. It must not be changed.
type Listing struct {
	Files, Folders, States []string
	// Links has the target of each link that stays within its root.
	Links map[string]string
}

// List returns what an environment holds.
func (r *Renderer) List(roots salt.Roots, env string) Listing {
	listing, _ := r.listings.get(fmt.Sprint(len(roots.Ignored), strings.Join(roots.Folders[env], "\x00")), func() (Listing, error) {
		l := Listing{Links: map[string]string{}}
		for _, root := range roots.Folders[env] {
			l.walk(root, "", nil)
		}
		// As in Salt, a listing tests the path below the root, and Find the whole path.
		l.Files, l.Folders = slices.DeleteFunc(l.Files, roots.Ignores), slices.DeleteFunc(l.Folders, roots.Ignores)
		maps.DeleteFunc(l.Links, func(link, _ string) bool { return roots.Ignores(link) })
		for _, file := range l.Files {
			if name, isSLS := strings.CutSuffix(file, ".sls"); isSLS {
				l.States = append(l.States, strings.ReplaceAll(strings.TrimSuffix(name, "/init"), "/", "."))
			}
		}
		for _, names := range []*[]string{&l.Files, &l.Folders, &l.States} {
			slices.Sort(*names)
			*names = slices.Compact(*names)
		}
		return l, nil
	})
	return listing
}

// walk follows links, other than to a folder that it is inside. What cannot be read is not served.
func (l *Listing) walk(root, name string, inside []fs.FileInfo) {
	if target, err := os.Readlink(filepath.Join(root, name)); err == nil && name != "" && l.Links[name] == "" {
		if !filepath.IsAbs(target) && filepath.IsLocal(path.Join(path.Dir(name), target)) {
			l.Links[name] = target
		}
	}
	info, err := os.Stat(filepath.Join(root, name))
	switch {
	case err != nil || slices.ContainsFunc(inside, func(outer fs.FileInfo) bool { return os.SameFile(outer, info) }):
	case info.IsDir():
		if name != "" {
			l.Folders = append(l.Folders, name)
		}
		entries, _ := os.ReadDir(filepath.Join(root, name))
		for _, entry := range entries {
			l.walk(root, path.Join(name, entry.Name()), append(inside, info))
		}
	case info.Mode().IsRegular():
		l.Files = append(l.Files, name)
	}
}

// Expand returns the sls names that a glob matches, or else the pattern itself.
func (r *Renderer) Expand(roots salt.Roots, env, pattern string) []string {
	var names []string
	if strings.ContainsAny(pattern, "*?[") {
		for _, name := range r.List(roots, env).States {
			if pyre.Glob(pattern, name) {
				names = append(names, name)
			}
		}
	}
	if names == nil {
		return []string{pattern}
	}
	return names
}
