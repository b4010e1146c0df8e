package files

import (
	"os"
	"strings"

	"github.com/slipway-project/slipway/internal/pylib/pyre"
)

// Glob returns the paths that match a shell pattern, as Python's glob does. A relative pattern
// starts from dir, whose own name is not a pattern.
func Glob(dir, pattern string) []string {
	if strings.HasPrefix(pattern, "/") {
		dir, pattern = "/", strings.TrimLeft(pattern, "/")
	} else if dir == "" {
		dir = "."
	}
	paths := []string{dir}
	for part := range strings.SplitSeq(pattern, "/") {
		var next []string
		for _, path := range paths {
			next = append(next, matchesIn(path, part)...)
		}
		paths = next
	}
	return paths
}

func matchesIn(dir, pattern string) (paths []string) {
	if !strings.ContainsAny(pattern, "*?[") {
		if _, err := Lstat(Join(dir, pattern)); err != nil {
			return nil
		}
		return []string{Join(dir, pattern)}
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if name := entry.Name(); (name[0] != '.' || pattern[0] == '.') && pyre.Glob(pattern, name) {
			paths = append(paths, Join(dir, name))
		}
	}
	return paths
}
