package states_test

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/slipway-project/slipway/internal/pylib/pyre"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/minion"
	"github.com/slipway-project/slipway/internal/salt/render"
	"github.com/slipway-project/slipway/internal/salt/states"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
	"github.com/slipway-project/slipway/internal/yaml"
)

// localMinion is this machine, with the agent's handler in the test's own process.
type localMinion struct {
	salt.Minion
	id        string
	options   *value.Dict
	pillar    *value.Dict
	peers     []salt.Minion
	run       *salt.Run
	handler   wire.Handler
	states    salt.States
	functions salt.Functions
	// traffic is every request and reply, as text.
	traffic  []string
	warnings []string
}

func newMinion(id string) *localMinion {
	renderer := render.New()
	return &localMinion{
		id: id, run: &salt.Run{}, options: &value.Dict{}, pillar: &value.Dict{},
		handler: minion.NewHandler(), states: states.All(renderer), functions: states.Functions(renderer),
	}
}

func (m *localMinion) ID() string                                  { return m.id }
func (m *localMinion) Grains(context.Context) (*value.Dict, error) { return &value.Dict{}, nil }
func (m *localMinion) Pillar(context.Context) (*value.Dict, error) { return m.pillar, nil }
func (m *localMinion) Options() *value.Dict                        { return m.options }
func (m *localMinion) Files() salt.Roots                           { return salt.BaseRoots("testdata/roots") }
func (m *localMinion) Warn(message string)                         { m.warnings = append(m.warnings, message) }

func (m *localMinion) Knows(function string) error {
	if m.functions[function] == nil {
		return fmt.Errorf("no %s", function)
	}
	return nil
}

func (m *localMinion) Call(ctx context.Context, call salt.Call) (salt.Return, error) {
	return m.functions[call.Function](ctx, m, call)
}

func (m *localMinion) Request(ctx context.Context, request *wire.Request) (*value.Dict, error) {
	reply, err := m.handler(ctx, request)
	m.traffic = append(m.traffic, value.Repr(request.Args)+value.Repr(reply))
	return reply, err
}

func (m *localMinion) Peers(_ context.Context, target value.Value, _ string) ([]salt.Minion, error) {
	return slices.DeleteFunc(append([]salt.Minion{m}, m.peers...), func(peer salt.Minion) bool {
		return !pyre.Glob(value.Str(minion.AsList(target)[0]), peer.ID())
	}), nil
}

func decode(t *testing.T, text string) *value.Dict {
	t.Helper()
	parsed, err := yaml.Parse([]byte(text), "case", yaml.Dialect{})
	if err != nil {
		t.Fatal(err)
	}
	return parsed.Value.(*value.Dict)
}

// apply checks and runs one declaration, such as {file.touch: [name: /x]}. The error is Check's.
func (m *localMinion) apply(ctx context.Context, id string, declaration *value.Dict, test bool) (salt.Result, error) {
	name, own := declaration.Names()[0], &value.Dict{}
	for _, arg := range minion.AsList(declaration.Get(name)) {
		own.Update(arg.(*value.Dict))
	}
	chunk := &salt.Chunk{ID: id, Env: salt.BaseEnv, Name: cmp.Or[value.Value](own.Get("name"), id), Args: own}
	chunk.State, chunk.Function, _ = strings.Cut(name, ".")
	own.Delete("name")
	state, task := m.states[name], salt.Task{Minion: m, Chunk: chunk, Own: own, Test: test, Run: m.run}
	if state.Check != nil {
		if err := state.Check(task); err != nil {
			return salt.Result{}, err
		}
	}
	result, err := state.Apply(ctx, task)
	if err != nil {
		result = salt.Result{Outcome: salt.Failed, Comment: err.Error()}
	}
	return result, nil
}
