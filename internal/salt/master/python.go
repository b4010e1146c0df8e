package master

import (
	"context"
	"errors"
	"fmt"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/apply"
	"github.com/slipway-project/slipway/internal/salt/bridge"
	"github.com/slipway-project/slipway/internal/salt/custom"
	onhost "github.com/slipway-project/slipway/internal/salt/minion"
	"github.com/slipway-project/slipway/internal/salt/pyrun"
	"github.com/slipway-project/slipway/internal/salt/render"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// ExternalPillar is an ext_pillar that is written in Python.
type ExternalPillar struct {
	File     *custom.File
	Settings value.Value
}

// site is the host, or for the pillar, the controller.
func (m minion) site() bridge.Site {
	site := bridge.Site{Minion: m, Vet: checkRestricted}
	if !m.isPillarOwner || m.settings.KeepsPythonOff {
		site.Send = func(ctx context.Context, args *value.Dict) (*value.Dict, error) {
			return m.send(ctx, &wire.Request{Op: pyrun.Op, Args: args})
		}
	}
	return site
}

type pythonCall func(context.Context) (value.Value, error)

// inPython makes one memory of a whole call of Python, since a resumed run could not take it up halfway.
func (m minion) inPython(ctx context.Context, question value.Tuple, ask pythonCall) (value.Value, error) {
	if m.isPillarOwner {
		return ask(apply.WithRecording(ctx, apply.Recording{}))
	}
	return m.remembered(ctx, question, func() (value.Value, error) { return ask(apply.WithRecording(ctx, apply.Recording{})) })
}

func (m minion) callPython(ctx context.Context, call salt.Call) (salt.Return, error) {
	if m.isPillarOwner && !m.settings.IsMinion && m.python.IsStock(bridge.Modules, call.Function) {
		return salt.Return{}, errOnMaster()
	}
	question := value.Tuple{call.Function, call.Args, call.Keywords.Copy()}
	answer, err := m.inPython(ctx, question, func(ctx context.Context) (value.Value, error) {
		returned, err := m.python.Call(ctx, m.site(), call)
		return value.DictOf("value", returned.Value, "code", returned.Code), err
	})
	returned, _ := answer.(*value.Dict)
	code, _ := value.AsIndex(returned.Get("code"))
	return salt.Return{Value: returned.Get("value"), Code: code}, err
}

// Loads makes the minion a salt.Extensible.
func (m minion) Loads(ctx context.Context, function string) (bool, error) {
	if runs, err := m.python.Runs(bridge.Modules, function); !runs {
		return err == nil, nil
	}
	loads, err := m.inPython(ctx, value.Tuple{"loads", function}, func(ctx context.Context) (value.Value, error) {
		return m.python.Loads(ctx, m.site(), function)
	})
	return loads == true, err
}

// State makes the minion a salt.Extensible.
func (m minion) State(name string) (*salt.State, error) {
	if m.host.isOrchestrator {
		return m.orchestrationState(name)
	}
	runs, err := m.python.Runs(bridge.States, name)
	if err != nil {
		return nil, m.advise(err, bridge.States, name)
	} else if !runs {
		return m.states[name], nil
	}
	return m.python.State(name, func(on salt.Minion) bridge.Site { return on.(minion).site() }), nil
}

func (m minion) advise(err error, folder, name string) error {
	if diag.Locate(err).Hint == "" {
		return diag.Errorf(diag.Pos{}, "%w", err).WithHint("%s", m.python.Advice(folder, name))
	}
	return err
}

// RenderPython makes the minion a render.PythonRenderer.
func (m minion) RenderPython(ctx context.Context, t render.Template, text string) (value.Value, error) {
	return m.inPython(ctx, value.Tuple{"py", t.Path, text}, func(ctx context.Context) (value.Value, error) {
		return m.python.Render(ctx, m.site(), t, text)
	})
}

// withCustomGrains lays what the tree's _grains find over the grains that a host has told, and its own file over those.
func (m minion) withCustomGrains(ctx context.Context, told *value.Dict) (*value.Dict, error) {
	tree := m.renderer.Custom(m.Files())
	if len(tree.Library("grains").Files) == 0 {
		return told, nil
	}
	all, err := m.host.givenGrains(told)
	if err != nil {
		return nil, err
	}
	onHost := minion{session: m.session, host: m.host, lost: m.lost}
	unrun, err := m.python.Grains(ctx, onHost.site(), all)
	if err != nil {
		return nil, err
	}
	if m.host.unrunGrains.Store(tree.Grains(unrun)); len(unrun) == len(tree.Library("grains").Files) {
		return told, nil
	}
	reply, err := m.send(ctx, &wire.Request{Op: onhost.FunctionOp + onhost.StaticGrains, Args: &value.Dict{}})
	if reply.Has("error") {
		return nil, errors.New(reply.GetString("error"))
	}
	all.Update(reply.GetDict("value"))
	return all, err
}

// doubtfulGrains are those that the tree's _grains may set, and that have not been found on this host.
func (m minion) doubtfulGrains() *custom.Grains {
	if unrun := m.host.unrunGrains.Load(); unrun != nil {
		return unrun
	}
	tree, all := m.renderer.Custom(m.Files()), map[*custom.File]error{}
	for _, file := range tree.Library("grains").Files {
		all[file] = errors.New("the host has not been asked")
	}
	return tree.Grains(all)
}

func (m minion) withPythonPillars(ctx context.Context, owner minion, pillar *value.Dict) (*value.Dict, error) {
	ctx = apply.WithRecording(ctx, apply.Recording{})
	for _, source := range m.settings.ExternalPillars {
		more, err := m.python.ExternalPillar(ctx, owner.site(), source.File, source.Settings, pillar)
		if err != nil {
			return nil, err
		}
		if pillar, err = m.mergePillars(pillar, more); err != nil {
			return nil, fmt.Errorf("ext_pillar %s: %w", source.File.Name, err)
		}
	}
	return pillar, nil
}
