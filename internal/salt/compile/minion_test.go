package compile_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/matcher"
	onhost "github.com/slipway-project/slipway/internal/salt/minion"
	"github.com/slipway-project/slipway/internal/salt/render"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// minion has the local functions, and answers those of a host from a table.
type minion struct {
	salt.Minion
	folder      string
	renderer    *render.Renderer
	functions   salt.Functions
	options     *value.Dict
	hostAnswers *value.Dict
	peers       []*minion

	mutex    sync.Mutex
	warnings []string
	asked    int
}

func (m *minion) ID() string           { return m.options.GetString("id") }
func (m *minion) Options() *value.Dict { return m.options }
func (m *minion) Files() salt.Roots    { return m.roots("file_roots") }

func (m *minion) Grains(context.Context) (*value.Dict, error) {
	return m.options.GetDict("grains"), nil
}
func (m *minion) Pillar(context.Context) (*value.Dict, error) {
	return m.options.GetDict("pillar"), nil
}

func (m *minion) Warn(message string) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.warnings = append(m.warnings, message)
}

func (m *minion) roots(option string) salt.Roots {
	roots := salt.Roots{Folders: map[string][]string{}}
	for env, folders := range m.options.GetDict(option).All() {
		for _, folder := range folders.(*value.List).Items {
			roots.Folders[value.Str(env)] = append(roots.Folders[value.Str(env)], value.Str(folder))
		}
	}
	return roots
}

func (m *minion) Knows(function string) error {
	if m.functions[function] == nil && !slices.ContainsFunc(m.hostAnswers.Names(), func(call string) bool { return strings.HasPrefix(call, function+" ") }) {
		return fmt.Errorf("'%s' is not available.", function)
	}
	return nil
}

func (m *minion) Call(ctx context.Context, call salt.Call) (salt.Return, error) {
	if local := m.functions[call.Function]; local != nil {
		return local(ctx, m, call)
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.asked++
	key := call.Function + " " + value.Repr(value.Tuple(call.Args)) + " " + value.Repr(call.Keywords.Copy())
	if answer, found := m.hostAnswers.Find(key); found {
		return salt.Return{Value: value.DeepCopy(answer)}, nil
	}
	return salt.Return{}, errors.New("the host was not expected to be asked " + key)
}

// Request goes to a real agent's handler, which keeps what the mine is sent.
func (m *minion) Request(ctx context.Context, request *wire.Request) (*value.Dict, error) {
	return onhost.NewHandler()(ctx, request)
}

func (m *minion) Peers(ctx context.Context, target value.Value, kind string) (picked []salt.Minion, _ error) {
	for _, peer := range m.peers {
		if matches, err := matcher.Matches(ctx, peer, matcher.Target{Expression: target, Kind: kind}); err != nil {
			return nil, err
		} else if matches {
			picked = append(picked, peer)
		}
	}
	return picked, nil
}
