// Package bridge is the controller's side of Python that is not ours: a tree's own, and Salt's stock modules.
// It decides which code answers for a name, sends that code, and answers what it asks of __salt__.
package bridge

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/python"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/custom"
	"github.com/slipway-project/slipway/internal/salt/pyrun"
)

// The folders of modules, as Salt's package names them. A tree puts "_" before each.
const (
	Modules     = "modules"
	States      = "states"
	utils       = "utils"
	serializers = "serializers"
)

// Bridge is safe for concurrent use. It starts no Python, and does not look for Salt, until a name needs that.
type Bridge struct {
	tree      func() *custom.Code
	functions salt.Functions
	states    salt.States
	// installed finds Salt on the controller, and stock reads one folder of its modules.
	installed func() installation
	stock     map[string]func() *custom.Library
	local     *python.Worker
}

// installation is a Python with Salt. Its folder is empty if there is none.
type installation struct{ interpreter, folder string }

// New returns a bridge between a tree and Slipway's own functions and states.
func New(tree func() *custom.Code, functions salt.Functions, states salt.States) *Bridge {
	b := &Bridge{tree: tree, functions: functions, states: states, installed: sync.OnceValue(findSalt)}
	b.stock = map[string]func() *custom.Library{}
	for _, folder := range []string{Modules, States, utils, serializers} {
		b.stock[folder] = sync.OnceValue(func() *custom.Library {
			library := &custom.Library{}
			if root := b.installed().folder; root != "" {
				library.Add(filepath.Join(root, folder))
			}
			return library
		})
	}
	b.local = pyrun.NewWorker(func() []string { return []string{b.installed().interpreter, os.Getenv(pythonVariable), "python3"} })
	return b
}

// pythonVariable names the only Python in which to look for Salt.
const pythonVariable = "SLIPWAY_SALT_PYTHON"

func findSalt() installation {
	candidates := pyrun.SaltPythons()
	if chosen := os.Getenv(pythonVariable); chosen != "" {
		candidates = []string{chosen}
	}
	for _, interpreter := range candidates {
		if _, folder, err := python.Ask(context.Background(), interpreter, "salt"); err == nil && folder != "" {
			return installation{interpreter, folder}
		}
	}
	return installation{}
}

// needsDaemons reports whether a stock module works through a minion's or a master's own machinery,
// which is not there. It would act on an empty stand-in, and so give a wrong result.
func needsDaemons(folder, module string) bool {
	names := map[string]string{
		Modules: "state saltutil publish event schedule beacons mine cp pillar grains config sys match defaults slsutil ret sdb " +
			"minion key data vault saltcheck test x509",
		States: "salt module test event schedule beacon stateconf x509",
	}
	return slices.Contains(strings.Fields(names[folder]), module)
}

// source says which code answers for a name.
type source struct {
	isNative bool
	// files are tried in order, until one loads and has the function.
	files   []*custom.File
	isStock bool
}

func (b *Bridge) isNative(folder, name string) bool {
	return folder == Modules && b.functions[name] != nil || folder == States && b.states[name] != nil
}

// find prefers the tree's code to Slipway's, and that to Salt's.
func (b *Bridge) find(folder, name string) (source, error) {
	module, function, _ := strings.Cut(name, ".")
	defining := func(files []*custom.File) []*custom.File {
		return slices.DeleteFunc(slices.Clone(files), func(f *custom.File) bool { return !f.Defines(function) })
	}
	tree := b.tree()
	if own := defining(tree.Library(folder).Find(module)); len(own) > 0 {
		return source{files: own}, nil
	}
	if file := tree.Replacement(folder, module); file != nil {
		if file.Defines(function) {
			return source{files: []*custom.File{file}}, nil
		}
		return source{}, diag.Errorf(diag.Pos{}, "'%s' is not available.", name).
			WithHint("%s takes the place of its module", file.Shown)
	}
	if b.isNative(folder, name) {
		return source{isNative: true}, nil
	}
	if library := b.stock[folder]; library != nil && !needsDaemons(folder, module) {
		// The templates in Salt's package are not sent, and a module that misses them writes nothing and says nothing.
		needsTemplates := func(f *custom.File) bool { return strings.Contains(f.Text, "TEMPLATE_DIRNAME") }
		if stock := defining(library().Find(module)); len(stock) > 0 && !slices.ContainsFunc(stock, needsTemplates) {
			return source{files: stock, isStock: true}, nil
		}
	}
	return source{}, fmt.Errorf("'%s' is not available.", name)
}

// Runs reports whether Python answers for a function or a state. The error says that nothing does.
func (b *Bridge) Runs(folder, name string) (bool, error) {
	found, err := b.find(folder, name)
	return found.files != nil, err
}

// IsStock reports whether one of Salt's own modules answers for a name.
func (b *Bridge) IsStock(folder, name string) bool {
	found, _ := b.find(folder, name) // what is not found is not stock
	return found.isStock
}

// Advice tells what could bring a function or a state that nothing answers for, if anything could.
func (b *Bridge) Advice(folder, name string) string {
	if module, _, _ := strings.Cut(name, "."); needsDaemons(folder, module) || b.installed().folder != "" {
		return ""
	}
	return "if it is one of Salt's own, install Salt on the controller, or set " + pythonVariable + " to a Python that has it"
}
