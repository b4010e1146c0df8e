package analysis

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/ansible/datafile"
)

// folder is a place where files are sought.
type folder struct {
	path string
	// isDedicated is set if it holds only the kind of file that is sought, as a role's templates does.
	isDedicated bool
}

// match is a file that a name may stand for.
type match struct {
	path    string
	isExact bool
}

// maxListing bounds the files that are looked at in one folder.
const maxListing = 5000

// folders returns where a kind of file, such as "templates", is sought at a site.
func (a *analysis) folders(s site, kind string) (folders []folder) {
	var bases []string
	if s.task != nil {
		bases = s.task.SearchPath()
	} else if s.play != nil {
		bases = []string{s.play.Dir}
	} else {
		bases = a.everyBase()
	}
	for _, base := range bases {
		folders = append(folders, folder{filepath.Join(base, kind), true}, folder{path: base})
	}
	return folders
}

// everyBase returns the folders of all roles and plays, since a variable may be used in any.
func (a *analysis) everyBase() (bases []string) {
	for _, t := range a.tasks {
		base := t.Play.Dir
		if t.Role != nil {
			base = t.Role.Path
		}
		if !slices.Contains(bases, base) {
			bases = append(bases, base)
		}
	}
	return bases
}

func besideFile(path string) []folder {
	return []folder{{filepath.Join(filepath.Dir(path), "templates"), true}, {path: filepath.Dir(path)}}
}

// matching returns the first file or folder of each exact name, and every file that fits any other.
func (a *analysis) matching(names []pattern, folders []folder) (found []match) {
	add := func(path string, isExact bool) {
		if !slices.ContainsFunc(found, func(m match) bool { return m.path == path }) {
			found = append(found, match{path, isExact})
		}
	}
	for _, name := range names {
		for i := 0; i < len(folders) && name.isExact() && name != ""; i++ {
			if path := config.ExpandPath(string(name), folders[i].path); exists(path) {
				add(path, len(names) == 1 || !slices.ContainsFunc(names, func(p pattern) bool { return !p.isExact() }))
				break
			}
		}
	}
	for _, name := range names {
		for i := 0; i < len(folders) && !name.isExact(); i++ {
			for _, path := range a.fitting(name, folders[i]) {
				add(path, false)
			}
		}
	}
	return found
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (a *analysis) fitting(name pattern, in folder) (paths []string) {
	if in.isDedicated {
		for _, below := range a.listing(in.path) {
			if name.matches(below) {
				paths = append(paths, filepath.Join(in.path, below))
			}
		}
	}
	// Elsewhere, a name must say something of itself, and not leave its first folder open.
	first, _, hasFolder := strings.Cut(strings.TrimPrefix(string(name), "/"), "/")
	if name.literal() == "" || (hasFolder && !pattern(first).isExact()) {
		return paths
	}
	whole := string(name)
	if !filepath.IsAbs(whole) {
		whole = filepath.Join(in.path, whole)
	}
	glob := strings.NewReplacer(wildcard, "*", "*", `\*`, "?", `\?`, "[", `\[`, `\`, `\\`).Replace(whole)
	if _, isKnown := a.listings[glob]; !isKnown {
		globbed, _ := filepath.Glob(glob) // it is well formed
		a.listings[glob] = slices.DeleteFunc(globbed[:min(len(globbed), maxListing)], datafile.IsDir)
	}
	return append(paths, a.listings[glob]...)
}

// listing returns the files below a folder, as paths from it.
func (a *analysis) listing(dir string) []string {
	names, isKnown := a.listings[dir]
	if isKnown {
		return names
	}
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error { // what cannot be read is left out
		if len(names) >= maxListing {
			return fs.SkipAll
		} else if err == nil && !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") && !strings.HasSuffix(name, "~") {
			names = append(names, name)
		}
		return nil
	})
	a.listings[dir] = names
	return names
}
