// Package custom finds the Python that a tree of states adds to Salt, in folders such as _modules, and
// refuses by name what would go otherwise under Salt because of it. The package bridge runs that Python.
package custom

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/salt"
)

// ErrNotRun is the cause of each of this package's refusals.
var ErrNotRun = errors.New("custom Python code is not run")

// Code is the custom Python of all environments.
type Code struct{ libraries map[string]*Library }

// Scan reads the custom code below roots.
func Scan(roots salt.Roots) *Code {
	c := &Code{libraries: map[string]*Library{}}
	for folder := range strings.FieldsSeq("modules states grains utils renderers serializers matchers") {
		c.libraries[folder] = &Library{}
		for _, env := range roots.Environments() {
			for _, root := range roots.Folders[env] {
				c.libraries[folder].Add(filepath.Join(root, "_"+folder))
			}
		}
	}
	return c
}

// Library returns the modules of a folder, which is named without its "_".
func (c *Code) Library(folder string) *Library { return c.libraries[folder] }

func refusal(what, file string) *diag.Error {
	message := fmt.Sprintf("%s custom Python code (%s), which Slipway cannot use for that", what, file)
	return &diag.Error{Message: message, Cause: ErrNotRun}
}

const removeIt = "if Salt's own code will do, take that file out of the tree"

// saltsFiles returns the names of the files in which Salt has a module.
func saltsFiles(folder, module string) []string {
	others := map[string]string{
		"modules cmd": "cmdmod", "modules pkg": "aptpkg yumpkg zypperpkg pacmanpkg apkpkg", "modules lowpkg": "dpkg_lowpkg rpm_lowpkg",
		"modules service": "systemd_service linux_service debian_service rh_service", "modules user": "useradd",
		"modules group": "groupadd", "modules shadow": "linux_shadow", "modules sysctl": "linux_sysctl", "modules random": "mod_random",
		"modules log": "logmod", "modules sys": "sysmod", "modules ip": "debian_ip", "modules locale": "localemod",
		"modules ini": "ini_manage", "modules debconf": "debconfmod",
		"states pip": "pip_state", "states ini": "ini_manage", "states debconf": "debconfmod",
	}
	return strings.Fields(module + " " + others[folder+" "+module])
}

// Replacement returns the file that takes the place of one of Salt's own by having its name, or nil.
func (c *Code) Replacement(folder, module string) *File {
	for _, name := range saltsFiles(folder, module) {
		for _, file := range c.Library(folder).Find(name) {
			if file.Name == name {
				return file
			}
		}
	}
	return nil
}

// first returns the file behind the first of some names that is custom code.
func (c *Code) first(folder string, names ...string) string {
	for _, name := range names {
		if files := c.Library(folder).Find(name); len(files) > 0 {
			return files[0].Shown
		}
	}
	return ""
}

// CheckState refuses one of Slipway's own states if Salt would carry it out through custom code.
func (c *Code) CheckState(function string) error {
	name, _, _ := strings.Cut(function, ".")
	file := ""
	switch {
	case name == "archive" || name == "x509":
		file = c.first("states", "file")
	case function == "file.serialize":
		file = c.first("serializers", "yaml", "json")
	}
	if len(c.Library("modules").Files) > 0 {
		for used := range strings.FieldsSeq(modulesUsedBy(name)) {
			file = cmp.Or(file, c.first("modules", saltsFiles("modules", used)...))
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
		"host": "hosts", "ssh_auth": "ssh user", "ssh_known_hosts": "ssh user", "network": "ip service", "alias": "aliases",
	}
	return state + " cmd config cp file " + others[state]
}

// CheckCompiling refuses custom code that would change how states are chosen or rendered.
func (c *Code) CheckCompiling() error {
	if file := c.first("renderers", "jinja", "yaml", "json", "py", "gpg"); file != "" {
		return refusal("the states would be rendered by", file).WithHint(removeIt)
	}
	const matchers = "confirm_top compound_match glob_match pcre_match list_match grain_match grain_pcre_match " +
		"pillar_match pillar_pcre_match pillar_exact_match ipcidr_match nodegroup_match"
	if file := c.first("matchers", strings.Fields(matchers)...); file != "" {
		return refusal("the top file would be matched by", file).WithHint(removeIt)
	}
	return nil
}
