package release

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
)

// declaration is what a project says about the releases that it runs on.
type declaration struct {
	// minors are the releases that it allows, in ascending order.
	minors []int
	// sayings quote the requirements that narrowed it.
	sayings []string
}

func (d *declaration) String() string { return strings.Join(d.sayings, " and ") }

// findDeclaration returns the nearest declaration at or above one of dirs, or nil.
func findDeclaration(dirs []string) (*declaration, error) {
	var searched []string
	for _, start := range dirs {
		for _, dir := range projectFolders(start) {
			if slices.Contains(searched, dir) {
				continue
			}
			searched = append(searched, dir)
			if found, err := declarationIn(dir); found != nil || err != nil {
				return found, err
			}
		}
	}
	return nil, nil
}

// projectFolders lists start and the folders above it, up to the top of its repository.
// What lies in a shared folder such as /tmp, or loose in a home folder above the project, is no part of the project.
func projectFolders(start string) (dirs []string) {
	home, _ := os.UserHomeDir() // without one, the search ends at the root
	for dir := start; ; dir = filepath.Dir(dir) {
		info, err := os.Stat(dir)
		if err != nil || info.Mode()&fs.ModeSticky != 0 {
			return dirs
		}
		isOutermost := dir == home || dir == filepath.Dir(dir)
		if isOutermost && dir != start {
			return dirs
		}
		dirs = append(dirs, dir)
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil || isOutermost {
			return dirs
		}
	}
}

// declarationIn combines the files of one folder. Each narrows what the earlier ones allow, unless it contradicts them.
func declarationIn(dir string) (*declaration, error) {
	var all []requirement
	for _, source := range sources() {
		found, err := readRequirements(filepath.Join(dir, source.name), source.parse)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	var combined declaration
	for len(all) > 0 {
		// Several requirements of one package in one file are alternatives, as for different versions of Python.
		first := all[0]
		isAlternative := func(r requirement) bool { return r.pos.File == first.pos.File && r.pkg == first.pkg }
		alternatives := slices.DeleteFunc(slices.Clone(all), func(r requirement) bool { return !isAlternative(r) })
		all = slices.DeleteFunc(all, isAlternative)
		if err := combined.narrow(alternatives); err != nil {
			return nil, err
		}
	}
	if combined.minors == nil {
		return nil, nil
	}
	return &combined, nil
}

func (d *declaration) narrow(alternatives []requirement) error {
	var allowed []int
	var spellings []string
	for _, r := range alternatives {
		minors, err := minorsAllowed(r.pkg, r.specifier)
		if err != nil {
			return unreadable(r.pos, diag.Errorf(r.pos, "%w", err).WithToken(r.specifier))
		}
		if len(minors) <= lastMinor { // a name without bounds says nothing
			allowed = append(allowed, minors...)
			spellings = append(spellings, r.pkg+" "+r.specifier)
		}
	}
	slices.Sort(allowed)
	allowed = slices.Compact(allowed)
	if d.minors != nil {
		allowed = slices.DeleteFunc(allowed, func(minor int) bool { return !slices.Contains(d.minors, minor) })
	}
	if len(allowed) == 0 || len(allowed) == len(d.minors) {
		return nil
	}
	d.minors = allowed
	d.sayings = append(d.sayings, fmt.Sprintf("%s asks for %s", shortPath(alternatives[0].pos.File), strings.Join(spellings, " or ")))
	return nil
}

// shortPath shortens a path that is below the working folder.
func shortPath(path string) string {
	dir, _ := os.Getwd() // without one, paths stay whole
	if short, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(short) {
		return short
	}
	return path
}
