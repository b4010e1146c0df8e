// Package minion holds Salt's spelling of the operations under host/. It runs in the agent.
package minion

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"github.com/slipway-project/slipway/internal/agent"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/process"
	"github.com/slipway-project/slipway/internal/salt/pyrun"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// A request's Op is one of these, followed by a name such as "file.managed".
const (
	Prefix     = "salt."
	ApplyOp    = Prefix + "apply:"
	ReactOp    = Prefix + "react:"
	FunctionOp = Prefix + "call:"
)

// State declares a state function. Its lists of arguments are separated by spaces.
type State struct {
	// Takes are the arguments that are honoured, here or by the controller, besides "name".
	Takes string
	// Refuses are the arguments that mean something to Salt, but not here. Each is accepted if it is
	// false or, where it is spelled NAME=DEFAULT, if it has that value.
	Refuses string
	// Lenient says that Salt ignores any other argument.
	Lenient bool
	// Traits say what the engine may assume about applying the state.
	Traits trait.Declaration

	// limit refuses the values that are not honoured, where the arguments alone show them.
	limit        func(args *value.Dict) error
	apply, react func(*task) error
}

// Unknowable are the traits of a state about which the engine may assume nothing, such as a command.
const Unknowable trait.Set = 0

// editUnless declares an edit of files that is safe to repeat unless the argument arg is set.
func editUnless(arg string) trait.Rule {
	return func(args *value.Dict) trait.Set {
		if value.Truthy(args.Get(arg)) {
			return trait.Gentle
		}
		return trait.FileEdit
	}
}

// Reacts reports whether the state has a mod_watch.
func (s *State) Reacts() bool { return s.react != nil }

// Vet refuses the arguments that are not honoured, and returns those that Salt would ignore too.
func (s *State) Vet(name string, args *value.Dict) (ignored []string, err error) {
	takes := strings.Fields(s.Takes)
	refused := map[string]string{}
	for entry := range strings.FieldsSeq(s.Refuses) {
		arg, usual, _ := strings.Cut(entry, "=")
		refused[arg] = usual
	}
	for _, arg := range args.Names() {
		given := args.Get(arg)
		switch usual, isRefused := refused[arg]; {
		case arg == "name" || slices.Contains(takes, arg):
		case isRefused && (usual == "" && !value.Truthy(given) || usual == value.Str(given)):
		case isRefused:
			return nil, fmt.Errorf("the argument '%s' of %s is not supported", arg, name)
		case s.Lenient && !strings.HasPrefix(arg, "_"):
			ignored = append(ignored, arg)
		default:
			message := fmt.Sprintf("the argument '%s' of %s is unknown or not supported", arg, name)
			if near, ok := diag.Nearest(arg, takes); ok {
				message += fmt.Sprintf("; did you mean '%s'?", near)
			}
			return nil, errors.New(message)
		}
	}
	if s.limit != nil {
		err = s.limit(args)
	}
	return ignored, err
}

// States returns the state functions that run on a host.
func States() map[string]*State {
	return merge(
		commandStates(), fileStates(), serviceStates(), packageStates(), kernelStates(), x509States(),
		entryStates(), editStates(), accountStates(), authorizationStates(), cronStates(), alternativeStates(),
		hostsStates(), mountStates(), archiveStates(), gitStates(), repositoryStates(), pipStates(),
		networkStates(), timezoneStates(), localeStates(), aliasStates(), debconfStates(), iniStates(),
		knownHostsStates(), gitConfigStates(),
	)
}

type function func(*call) (value.Value, error)

func functions() map[string]function {
	return merge(
		commandFunctions(), fileFunctions(), accountFunctions(), serviceFunctions(), packageFunctions(), x509Functions(),
		hostsFunctions(), networkFunctions(), mineFunctions(), systemFunctions(), digFunctions(), writingFunctions(),
		turnFunctions(), statusFunctions(),
		map[string]function{
			"pkg.list_upgrades": with("refresh? dist_upgrade?", listUpgrades),
			StaticGrains:        staticGrains,
			SetGrains:           with("path set delete", saveGrains),
			OwnSettings:         func(*call) (value.Value, error) { return ownSettings() },
		},
	)
}

// FunctionNames returns the names of the execution functions that run on a host.
func FunctionNames() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(functions())), func(name string) bool { return strings.Contains(name, "._") })
}

func merge[T any](groups ...map[string]T) map[string]T {
	all := map[string]T{}
	for _, group := range groups {
		maps.Copy(all, group)
	}
	return all
}

// NewHandler returns a handler for the requests whose Op starts with Prefix.
func NewHandler() wire.Handler {
	states, callable := sync.OnceValue(States), sync.OnceValue(functions)
	resolverChanged := agent.SnapshotOnFirstUse(agent.ResolverFiles())
	index, turns, relay := &packageIndex{}, &agent.Turns{}, pyrun.NewRelay()
	return func(ctx context.Context, request *wire.Request) (reply *value.Dict, err error) {
		defer func() { // a fault in one function must not end every other request
			if fault := recover(); fault != nil {
				err = fmt.Errorf("internal error in %s, please report it: %v\n%s", request.Op, fault, debug.Stack())
			}
		}()
		if looksUpNames(request.Args) && resolverChanged() {
			return nil, wire.ErrStale
		}
		if request.Op == pyrun.Op {
			return relay.Handle(ctx, request.Args, request.Env)
		}
		ctx = change.InCheckMode(ctx, request.Check)
		env := process.Environment{Vars: request.Env, Dir: request.Dir}
		on := host{
			ctx: ctx, env: env, test: request.Check, disk: &files.Editor{Env: env}, uploads: request.Files, index: index, turns: turns,
		}
		op, name, _ := strings.Cut(request.Op, ":")
		switch state, run := states()[name], callable()[name]; {
		case op+":" == FunctionOp && run != nil:
			return newCall(on, name, request.Args).answer(run), nil
		case op+":" == ApplyOp && state != nil:
			return newTask(on, request.Args).answer(state.apply), nil
		case op+":" == ReactOp && state != nil && state.Reacts():
			return newTask(on, request.Args).answer(state.react), nil
		}
		return nil, fmt.Errorf("this agent cannot answer '%s'", request.Op)
	}
}

func looksUpNames(args *value.Dict) bool {
	return slices.ContainsFunc([]string{"source", "source_hash", "key_url"}, func(arg string) bool { return IsWebAddress(args.GetString(arg)) })
}

// host is what one request works with.
type host struct {
	ctx context.Context
	env process.Environment
	// test is check mode. It is for wording results; the door in ctx is what holds changes back.
	test    bool
	disk    *files.Editor
	uploads []wire.File
	index   *packageIndex
	turns   *agent.Turns
}
