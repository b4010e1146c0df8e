package python

import (
	"bytes"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// launcherPattern finds Python in a script's first line, or in the shell prelude that pip writes for a long path.
var launcherPattern = regexp.MustCompile(`\A#!(?:/bin/sh\n'''exec' ["']?|\s*(?:\S*/env\s+)?)([^\s"']*python[^\s"'/]*)["'\s]`)

// Behind returns the interpreters of the Python scripts on PATH that have one of these names, in the order of PATH.
// Slipway's shims are not scripts, so they are passed over.
func Behind(commands ...string) (interpreters []string) {
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if !filepath.IsAbs(dir) {
			continue
		}
		for _, command := range commands {
			if match := launcherPattern.FindSubmatch(head(filepath.Join(dir, command))); match != nil {
				interpreters = append(interpreters, string(match[1]))
				break
			}
		}
	}
	return interpreters
}

// head returns the start of a file, or nothing if it cannot be read.
func head(path string) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 1024))
	return start
}

const locatePackage = `import sys; sys.path[:] = [p for p in sys.path if p]
import importlib.util as u; s = u.find_spec(sys.argv[1]); print(sys.executable); print(s and s.origin or "")`

// Ask starts an interpreter to learn its full path, and the folder of a package. The folder is empty if it has none.
func Ask(ctx context.Context, interpreter, pkg string) (executable, folder string, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	output, err := exec.CommandContext(ctx, interpreter, "-c", locatePackage, pkg).Output()
	if err != nil {
		return "", "", err
	}
	executable, origin, _ := strings.Cut(strings.TrimSpace(string(output)), "\n")
	if origin == "" {
		return executable, "", nil
	}
	return executable, filepath.Dir(origin), nil
}

// PackageFolder returns the folder from which an interpreter would import a package, or "" if it has none.
// It looks at files, which is far quicker than Ask. It starts the interpreter only where files cannot tell:
// for a wrapper script, such as pyenv's, and for a package that is installed in editable mode.
func PackageFolder(ctx context.Context, interpreter, pkg string) string {
	path, err := exec.LookPath(interpreter)
	if err != nil {
		return ""
	}
	ask := func() string {
		_, folder, _ := Ask(ctx, path, pkg) // an interpreter that cannot start has no packages
		return folder
	}
	if bytes.HasPrefix(head(path), []byte("#!")) {
		return ask()
	}
	for _, dir := range importPath(path) {
		if _, err := os.Stat(filepath.Join(dir, pkg, "__init__.py")); err == nil {
			return filepath.Join(dir, pkg)
		}
		if editable, _ := filepath.Glob(filepath.Join(dir, "__editable__."+pkg+"*.pth")); editable != nil {
			return ask()
		}
	}
	return ""
}

var (
	versionedName    = regexp.MustCompile(`^python\d\.\d+`)
	seesSystemFolder = regexp.MustCompile(`(?mi)^include-system-site-packages\s*=\s*true`)
	environmentHome  = regexp.MustCompile(`(?m)^home\s*=\s*(.*\S)`)
)

// importPath lists the folders in which an interpreter finds installed packages, in the order in which it searches them.
func importPath(interpreter string) []string {
	dirs := strings.FieldsFunc(os.Getenv("PYTHONPATH"), func(r rune) bool { return r == os.PathListSeparator })
	program, err := filepath.EvalSymlinks(interpreter)
	if err != nil {
		return dirs
	}
	version := versionedName.FindString(filepath.Base(program))
	if version == "" {
		version = "python3*"
	}
	prefix := filepath.Dir(filepath.Dir(program))

	// A virtual environment is known by the place of its link, and not by where that leads.
	environment := filepath.Dir(filepath.Dir(interpreter))
	if settings, err := os.ReadFile(filepath.Join(environment, "pyvenv.cfg")); err == nil {
		dirs = append(dirs, siteFolders(environment, version)...)
		if !seesSystemFolder.Match(settings) {
			return dirs
		}
		if home := environmentHome.FindSubmatch(settings); home != nil {
			prefix = filepath.Dir(string(home[1]))
		}
	}
	if base := userBase(); base != "" {
		dirs = append(dirs, siteFolders(base, version)...)
	}
	dirs = append(dirs, siteFolders(filepath.Join(prefix, "local"), version)...)
	return append(dirs, siteFolders(prefix, version)...)
}

// userBase is where 'pip install --user' installs.
func userBase() string {
	if os.Getenv("PYTHONNOUSERSITE") != "" {
		return ""
	}
	if base := os.Getenv("PYTHONUSERBASE"); base != "" {
		return base
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(home, ".local")
}

// siteFolders covers the layouts of CPython, Red Hat and Debian.
func siteFolders(prefix, version string) (dirs []string) {
	for _, pattern := range []string{"lib*/" + version + "/*-packages", "lib/python3/dist-packages"} {
		found, _ := filepath.Glob(filepath.Join(prefix, pattern)) // a prefix that is no valid pattern has no matches
		dirs = append(dirs, found...)
	}
	return dirs
}
