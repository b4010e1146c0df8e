package external

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/slipway-project/slipway/internal/ansible/plugins"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/python"
	"github.com/slipway-project/slipway/internal/value"
)

// corePlugin is of a kind that runs only on ansible-core: a callback, inventory, cache, connection or become plugin.
type corePlugin struct {
	plugins.Located
	kind    plugins.Kind
	runtime *Runtime
}

// CoreObstacle says why a plugin of such a kind cannot be run here, if it cannot.
func (r *Runtime) CoreObstacle(kind plugins.Kind, plugin plugins.Located) error {
	if r.installation().core != "" {
		return nil
	}
	return diag.Errorf(diag.Pos{}, "the %s plugin %s needs ansible-core on the controller", kind, plugin.File).
		WithHint("install it ('pipx install ansible-core'), or set SLIPWAY_PYTHON to a Python that has it")
}

// Usable finds a plugin of such a kind, or says why there is none that can be run here.
func (r *Runtime) Usable(kind plugins.Kind, name string) (plugins.Located, error) {
	found, err := r.Catalog.Locate(kind, name)
	switch {
	case err != nil || found.IsNative():
		return found, err
	case found.Name == "":
		return found, plugins.NotFound(kind, name)
	}
	if err := r.CoreObstacle(kind, found); err != nil {
		return found, err
	}
	return found, refusedRoute(kind, found)
}

// coreProgram describes a process that runs such plugins.
func (r *Runtime) coreProgram(isSerial bool) func() (python.Program, error) {
	return func() (python.Program, error) {
		program, err := r.program()
		if err != nil {
			return program, err
		}
		commandLine, err := new(python.Codec).Encode(r.CommandLine.Copy())
		program.Settings.Update(value.DictOf("command_line", commandLine, "argv", os.Args))
		program.Main, program.IsSerial = "slipway_plugins.core_main", isSerial
		return program, err
	}
}

// sealedCodec returns a codec that opens a vault's value only if the plugin reads it.
func (r *Runtime) sealedCodec(scope *templar.Scope) *codec {
	c := r.newCodec(scope)
	c.keepsVaults = true
	return c
}

// request asks for one of the operations in lib/slipway_plugins/core_main.py.
func (p corePlugin) request(c *codec, operation string, args ...value.Value) (*value.Dict, error) {
	encoded, err := c.Encode(value.NewList(args...))
	request := value.DictOf("operation", operation, "args", encoded, "name", p.Name, "file", p.File, "bases", p.runtime.Catalog.Bases())
	return request, err
}

// call carries out an operation. Its error has the plugin's file and line, and wraps any *python.Exception.
func (p corePlugin) call(ctx context.Context, worker *python.Worker, c *codec, operation string, args ...value.Value) (value.Value, error) {
	if err := p.runtime.CoreObstacle(p.kind, p.Located); err != nil {
		return nil, err
	}
	request, err := p.request(c, operation, args...)
	if err != nil {
		return nil, err
	}
	reply, err := worker.Call(ctx, request, c.Answerer(c.answer))
	if err == nil {
		return c.Decode(reply.Get("value"))
	}
	pos := diag.Pos{File: p.File}
	if exception, ok := errors.AsType[*python.Exception](err); ok {
		pos.Line = exception.Line
	}
	return nil, fmt.Errorf("the %s plugin '%s' has failed (%s): %w", p.kind, p.Name, pos, err)
}
