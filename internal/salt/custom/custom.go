// Package custom finds the Python that a tree of states adds to Salt, in folders such as _modules. Slipway
// runs none of it, so whatever that code would have changed is refused by name.
package custom

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/slipway-project/slipway/internal/bounded"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/salt"
)

// ErrNotRun is the cause of each of this package's refusals.
var ErrNotRun = errors.New("custom Python code is not run")

// Code is the custom Python of all environments. Its files are named as in "_modules/own.py".
type Code struct {
	// modules has the file behind each name that a module goes by.
	modules map[module]string
	grains  []grain
	// opaqueGrains is a file whose grains cannot be told without running it.
	opaqueGrains string
}

type module struct{ folder, name string }

// grain is one that a file may set. A name that ends in "*" stands for all that start so.
type grain struct{ name, file string }

// Scan reads the custom code below roots.
func Scan(roots salt.Roots) *Code {
	c := &Code{modules: map[module]string{}}
	for _, env := range roots.Environments() {
		for _, root := range roots.Folders[env] {
			for folder := range strings.FieldsSeq("_modules _states _grains _renderers _serializers _matchers") {
				c.scanFolder(root, folder)
			}
		}
	}
	return c
}

func (c *Code) scanFolder(root, folder string) {
	entries, _ := os.ReadDir(filepath.Join(root, folder)) // most trees have no such folder
	for _, entry := range entries {
		file := folder + "/" + entry.Name()
		name, isFile := strings.CutSuffix(entry.Name(), ".py")
		if !isFile {
			file += "/__init__.py"
		}
		if _, err := os.Stat(filepath.Join(root, file)); err != nil || strings.HasPrefix(name, "_") {
			continue // Salt loads neither
		}
		source, err := bounded.ReadFile(filepath.Join(root, file))
		for _, alias := range append(virtualNames(string(source)), name) {
			c.modules[module{folder, alias}] = file
		}
		if folder != "_grains" {
			continue
		}
		names, areAll := grainNames(string(source))
		for _, name := range names {
			c.grains = append(c.grains, grain{name, file})
		}
		if err != nil || !areAll {
			c.opaqueGrains = file
		}
	}
}

// virtualNames returns the names that a module asks to go by, in place of its file's.
func virtualNames(source string) (names []string) {
	assigned := regexp.MustCompile(`(?m)^\s*__virtualname__\s*=\s*u?['"](\w+)['"]`)
	returned := regexp.MustCompile(`(?:return|else)\s*\(?u?['"](\w+)['"]`)
	for _, match := range assigned.FindAllStringSubmatch(source, -1) {
		names = append(names, match[1])
	}
	for _, match := range returned.FindAllStringSubmatch(functionBodies(source)["__virtual__"], -1) {
		names = append(names, match[1])
	}
	return names
}

func refusal(what, file string) *diag.Error {
	message := fmt.Sprintf("%s custom Python code (%s), which Slipway does not run", what, file)
	return &diag.Error{Message: message, Cause: ErrNotRun}
}

const removeIt = "if Salt's own code will do, take that file out of the tree"

// CheckFunction refuses an execution function, such as "cmd.run", whose module is custom code.
func (c *Code) CheckFunction(function string) error {
	name, _, _ := strings.Cut(function, ".")
	if file := c.executionModule(name); file != "" {
		return refusal(fmt.Sprintf("'%s' is", function), file)
	}
	return nil
}

// executionModule also looks for a file that takes the place of one of Salt's own by having its name.
func (c *Code) executionModule(name string) string {
	if len(c.modules) == 0 {
		return ""
	}
	saltsFiles := map[string]string{
		"cmd": "cmdmod", "pkg": "aptpkg yumpkg zypperpkg pacmanpkg apkpkg", "lowpkg": "dpkg_lowpkg rpm_lowpkg",
		"service": "systemd_service linux_service debian_service rh_service", "user": "useradd", "group": "groupadd",
		"shadow": "linux_shadow", "sysctl": "linux_sysctl", "random": "mod_random", "log": "logmod", "sys": "sysmod",
	}
	return c.first("_modules", name+" "+saltsFiles[name])
}

// first returns the file behind the first of some names that is custom code.
func (c *Code) first(folder, names string) string {
	for name := range strings.FieldsSeq(names) {
		if file := c.modules[module{folder, name}]; file != "" {
			return file
		}
	}
	return ""
}

// CheckState refuses a state function that is custom code, or that Salt would carry out through custom code.
func (c *Code) CheckState(function string) error {
	if len(c.modules) == 0 {
		return nil
	}
	name, _, _ := strings.Cut(function, ".")
	saltsFiles := map[string]string{"pip": "pip_state"}
	if file := c.first("_states", name+" "+saltsFiles[name]); file != "" {
		return refusal(fmt.Sprintf("'%s' is", function), file)
	}
	file := ""
	switch {
	case name == "archive" || name == "x509":
		file = c.first("_states", "file")
	case function == "file.serialize":
		file = c.first("_serializers", "yaml json")
	}
	for used := range strings.FieldsSeq(modulesUsedBy(name)) {
		if file == "" {
			file = c.executionModule(used)
		}
	}
	if file != "" {
		return refusal(fmt.Sprintf("'%s' would work through", function), file).WithHint(removeIt)
	}
	return nil
}

// modulesUsedBy returns the execution modules that Salt's states of one module do their work with.
func modulesUsedBy(state string) string {
	if state == "test" || state == "module" {
		return ""
	}
	others := map[string]string{
		"file": "user group pillar grains", "pkg": "lowpkg", "pkgrepo": "pkg", "user": "group shadow", "group": "user",
		"host": "hosts", "ssh_auth": "ssh user",
	}
	return state + " cmd config cp file " + others[state]
}

// CheckCompiling refuses custom code that would change how states are chosen or rendered.
func (c *Code) CheckCompiling() error {
	if file := c.first("_renderers", "jinja yaml json"); file != "" {
		return refusal("the states would be rendered by", file).WithHint(removeIt)
	}
	const matchers = "confirm_top compound_match glob_match pcre_match list_match grain_match grain_pcre_match " +
		"pillar_match pillar_pcre_match pillar_exact_match ipcidr_match nodegroup_match"
	if file := c.first("_matchers", matchers); file != "" {
		return refusal("the top file would be matched by", file).WithHint(removeIt)
	}
	return nil
}
