package salt

import (
	"maps"
	"slices"
)

// Roots are what a file server serves.
type Roots struct {
	// Folders are searched, in order, for each environment's files.
	Folders map[string][]string
	// Ignored are the tests of file_ignore_glob and file_ignore_regex. A path that passes one is not served.
	Ignored []func(path string) bool
}

// BaseRoots returns roots that have only the base environment.
func BaseRoots(folders ...string) Roots {
	return Roots{Folders: map[string][]string{BaseEnv: folders}}
}

// Environments returns the environments' names, sorted.
func (r Roots) Environments() []string { return slices.Sorted(maps.Keys(r.Folders)) }

// Ignores reports whether a path is kept from hosts.
func (r Roots) Ignores(path string) bool {
	return slices.ContainsFunc(r.Ignored, func(matches func(string) bool) bool { return matches(path) })
}
