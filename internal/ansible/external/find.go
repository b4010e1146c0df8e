package external

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/plugins"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

// search is a name to find. The answer holds until more of the project's own files are known.
type search struct {
	kind     plugins.Kind
	name     string
	ownFiles int
}

type finding struct {
	plugin *templar.Plugin
	err    error
}

// Find implements templar.Finder.
func (r *Runtime) Find(kind plugins.Kind, name string, isNative func(string) bool) (*templar.Plugin, error) {
	key := search{kind, name, len(r.Catalog.OwnFiles(kind))}
	if key.ownFiles == 0 && isNative(name) {
		return nil, nil
	}
	known, ok := r.findings.Load(key)
	if !ok {
		plugin, err := r.find(kind, name, isNative)
		known, _ = r.findings.LoadOrStore(key, finding{plugin, err})
	}
	return known.(finding).plugin, known.(finding).err
}

func (r *Runtime) find(kind plugins.Kind, asked string, isNative func(string) bool) (*templar.Plugin, error) {
	name := module.ShortName(asked)
	if asked == templar.CoreConfigLookup {
		return r.coreConfigLookup(), nil
	}
	if !strings.HasPrefix(asked, "ansible.builtin.") && !plugins.IsQualified(name) {
		if own, err := r.findOwn(kind, name, isNative(name)); own != nil || err != nil {
			return own, err
		}
	}
	for range plugins.MaxRedirects {
		if isNative(name) {
			return &templar.Plugin{Native: name}, nil
		}
		var route plugins.Route
		var err error
		if plugins.IsQualified(name) {
			route, err = r.Catalog.Route(kind, name)
		} else {
			route.Redirect, err = r.Catalog.Moved(kind, name)
		}
		if route.Deprecation != "" && r.config.Bool("DEPRECATION_WARNINGS") {
			r.warn(route.Deprecation)
		}
		switch {
		case err != nil:
			return nil, err
		case route.Redirect != "":
			name = module.ShortName(route.Redirect)
		case plugins.IsQualified(name):
			return r.findInCollection(kind, name)
		default:
			return nil, nil
		}
	}
	return nil, diag.Errorf(diag.Pos{}, "plugin redirect loop resolving %s", asked).WithHint("see plugin_routing in its collection's meta/runtime.yml")
}

// coreConfigLookup returns nil if ansible-core is not installed.
func (r *Runtime) coreConfigLookup() *templar.Plugin {
	if r.Catalog.CoreDir() == "" {
		return nil
	}
	return r.file(plugins.Lookup, filepath.Join(r.Catalog.CoreDir(), "plugins", "lookup", "config.py"), "").plugin("config")
}

func (r *Runtime) findOwn(kind plugins.Kind, name string, isNative bool) (*templar.Plugin, error) {
	if kind == plugins.Lookup {
		if path := r.Catalog.Own(kind, name); path != "" {
			return r.file(kind, path, "").plugin(name), nil
		}
		return nil, nil
	}
	var suspect *pluginFile
	var broken error
	for _, path := range r.Catalog.OwnFiles(kind) {
		f := r.file(kind, path, "")
		names, err := f.names()
		switch {
		case slices.Contains(names, name):
			return f.plugin(name), nil
		case err == nil:
		case f.obstacle() != nil && f.mentions(name):
			suspect = f
		case f.obstacle() != nil && !isNative:
			broken = err
		default:
			// Ansible, too, goes on without a file that it cannot import.
			why := cmp.Or(diag.Locate(err).Hint, err.Error())
			if f.obstacle() != nil {
				why = err.Error()
			}
			r.warn(fmt.Sprintf("Skipping %s plugin (%s) as it seems to be invalid: %s", kind, path, why))
			if !isNative && f.mentions(name) {
				broken = err
			}
		}
	}
	if suspect != nil {
		return suspect.plugin(name), nil // so that its obstacle is known before the first task
	}
	return nil, broken
}

func (f *pluginFile) mentions(name string) bool {
	return slices.ContainsFunc([]string{`"` + name + `"`, "'" + name + "'", "def " + name + "(", name + "="}, func(spelling string) bool {
		return strings.Contains(string(f.text), spelling)
	})
}

func (r *Runtime) findInCollection(kind plugins.Kind, name string) (*templar.Plugin, error) {
	collection, _ := plugins.Split(name)
	if kind == plugins.Lookup {
		if path := r.Catalog.InCollection(kind, name); path != "" {
			return r.file(kind, path, collection).plugin(name), nil
		}
		return nil, nil
	}
	short := name[strings.LastIndexByte(name, '.')+1:]
	var likely, others []*pluginFile
	for _, path := range r.Catalog.FilesBeside(kind, name) {
		if f := r.file(kind, path, collection); filepath.Base(path) == short+".py" || slices.Contains(f.written, short) {
			likely = append(likely, f)
		} else {
			others = append(others, f)
		}
	}
	var broken error
	for _, f := range append(likely, others...) {
		names, err := f.names()
		if slices.Contains(names, short) {
			return f.plugin(short), nil
		} else if broken == nil && f.mentions(short) {
			broken = err
		}
	}
	return nil, broken
}

func (f *pluginFile) plugin(name string) *templar.Plugin {
	return &templar.Plugin{File: f.origin, Obstacle: f.obstacle, Call: func(s *templar.Scope, args []value.Value, kwargs *value.Dict) (value.Value, error) {
		if f.runtime.isInert {
			return nil, ErrInert
		}
		return f.call(s, name, args, kwargs)
	}}
}
