package plugins

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/diag"
)

// Located is where a plugin's name leads. The zero value means nowhere.
type Located struct {
	// Name is the one that any redirects end at.
	Name string
	// File is empty for a native plugin.
	File string
}

// IsNative reports whether Slipway has the plugin itself.
func (l Located) IsNative() bool { return l.Name != "" && l.File == "" }

// Locate finds a plugin of a kind that has one to a file. The project's own comes first, then the native one,
// and then that of a collection or of ansible-core.
func (c *Catalog) Locate(kind Kind, asked string) (Located, error) {
	name := module.ShortName(asked)
	if path := c.Own(kind, name); path != "" && !strings.HasPrefix(asked, "ansible.builtin.") && name != RunnerCallback {
		return Located{name, path}, nil
	}
	for range MaxRedirects {
		if slices.Contains(Native(kind), name) {
			return Located{Name: name}, nil
		}
		file, redirect, err := c.installed(kind, name)
		switch {
		case err != nil:
			return Located{}, err
		case redirect != "":
			name = module.ShortName(redirect)
		case file == "":
			return Located{}, nil
		case IsQualified(name):
			return Located{name, file}, nil
		default:
			return Located{"ansible.builtin." + name, file}, nil
		}
	}
	return Located{}, diag.Errorf(diag.Pos{}, "plugin redirect loop resolving %s", asked).
		WithHint("see plugin_routing in its collection's meta/runtime.yml")
}

// installed returns the file that a collection or ansible-core has for a name, or the name to use instead.
func (c *Catalog) installed(kind Kind, name string) (file, redirect string, err error) {
	if IsQualified(name) {
		route, err := c.Route(kind, name)
		return c.InCollection(kind, name), route.Redirect, err
	}
	if core := c.CoreDir(); core != "" && filepath.Base(name) == name {
		if file := filepath.Join(core, "plugins", string(kind), name+".py"); datafile.IsFile(file) {
			return file, "", nil
		}
	}
	redirect, err = c.Moved(kind, name)
	return "", redirect, err
}

// NotFound is the error for a name that Locate has not found.
func NotFound(kind Kind, name string) *diag.Error {
	err := diag.Errorf(diag.Pos{}, "the %s plugin '%s' was not found", kind, name)
	if name = module.ShortName(name); IsQualified(name) {
		collection, _ := Split(name)
		return err.WithHint("if its collection is missing, run 'slipway galaxy collection install %s'", collection)
	}
	own := slices.DeleteFunc(Native(kind), IsQualified)
	return err.WithHint("Slipway has %s; any other needs ansible-core on the controller", strings.Join(own, ", ")).Suggesting(name, own)
}

var waitsToBeNamed = regexp.MustCompile(`(?m)^\s+CALLBACK_(?:NEEDS_(?:ENABLED|WHITELIST) *= *True|TYPE *= *["']stdout["'])`)

// MayEnableItself reports whether a callback plugin's file may do something without a setting that names it.
// Python need not be started for one that plainly does not.
func MayEnableItself(file string) bool {
	text, _ := os.ReadFile(file) // Python says why it cannot be read
	return !waitsToBeNamed.Match(text) || bytes.Count(text, []byte("CALLBACK_TYPE")) > 1
}
