package bridge

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/python"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/custom"
	"github.com/slipway-project/slipway/internal/salt/pyrun"
	"github.com/slipway-project/slipway/internal/salt/render"
	"github.com/slipway-project/slipway/internal/value"
)

// Site is where Python runs, and for whom.
type Site struct {
	Minion salt.Minion
	// Send sends the arguments of a pyrun.Op to the host. If it is nil, Python runs on the controller.
	Send func(ctx context.Context, args *value.Dict) (*value.Dict, error)
	// Vet refuses a call that Python must not make.
	Vet func(salt.Call) error
}

// call is one request to Python, while it runs.
type call struct {
	*Bridge
	Site
	ctx context.Context
	// variables are __grains__ and the like. Those that are missing are taken from the minion.
	variables *value.Dict
	// offered are the files that Python has been told of, and so may ask for, by their paths.
	offered map[string]*custom.File
	// task is set for a state.
	task *salt.Task
}

func (b *Bridge) newCall(ctx context.Context, site Site) *call {
	return &call{Bridge: b, Site: site, ctx: ctx, variables: &value.Dict{}, offered: map[string]*custom.File{}}
}

func (c *call) offer(f *custom.File) string {
	c.offered[f.Path] = f
	return f.Path
}

func (c *call) addVariables() error {
	for name, get := range map[string]func(context.Context, salt.Minion) (*value.Dict, error){
		"__grains__": render.Grains, "__pillar__": render.Pillar,
	} {
		if !c.variables.Has(name) {
			data, err := get(c.ctx, c.Minion)
			if err != nil {
				return err
			}
			c.variables.Set(name, data.Copy())
		}
	}
	options := render.Options(c.ctx, c.Minion).Copy()
	if c.task != nil {
		options.Set("test", c.task.Test) // a prereq tests a state in a run that is no test
	}
	c.variables.Set("__opts__", options)
	return nil
}

// perform makes a request of one of the kinds in pyrun's main.py.
func (c *call) perform(kind string, args ...value.Value) (value.Value, error) {
	if err := c.addVariables(); err != nil {
		return nil, err
	}
	codec := &python.Codec{}
	request := value.DictOf("kind", kind, "has_own_salt", c.Send == nil, "is_new_run", c.task != nil && c.task.Run.IsFirst("python"))
	for key, v := range map[string]value.Value{"variables": c.variables, "args": value.NewList(args...)} {
		encoded, err := codec.Encode(v)
		if err != nil {
			return nil, err
		}
		request.Set(key, encoded)
	}
	reply, err := c.exchange(request, codec.Answerer(c.answer))
	if err != nil {
		return nil, err
	}
	if !reply.Has("failure") {
		return codec.Decode(reply.Get("value"))
	}
	account, err := codec.Decode(reply.Get("failure"))
	if err != nil {
		return nil, err
	}
	failure, _ := account.(*value.Dict)
	return nil, c.exception(failure)
}

func (c *call) exchange(request *value.Dict, answer python.Answerer) (*value.Dict, error) {
	if c.Send == nil {
		return c.local.Call(c.ctx, request, answer)
	}
	return pyrun.Converse(request, answer, func(args *value.Dict) (*value.Dict, error) { return c.Send(c.ctx, args) })
}

// The causes of some exceptions.
var (
	// ErrNotLoaded means that a module's __virtual__ has declined.
	ErrNotLoaded = errors.New("the module does not load")
	// errLacksLibrary means that an import has failed, which it might not under Salt.
	errLacksLibrary = errors.New("a library is missing")
	errRaised       = errors.New("an exception was raised")
)

// exception words what Python has raised, at the last line of a module that it had reached.
func (c *call) exception(account *value.Dict) error {
	kind, message := account.GetString("kind"), account.GetString("message")
	if kind == "NotAvailable" {
		return &diag.Error{Message: message, Cause: ErrNotLoaded}
	}
	err := &diag.Error{Message: kind + ": " + message, Cause: errRaised}
	places, _ := value.AsSlice(account.Get("places"))
	for _, place := range slices.Backward(places) {
		if pair, _ := value.AsSlice(place); len(pair) == 2 && c.offered[value.Str(pair[0])] != nil {
			line, _ := value.AsIndex(pair[1])
			err.Pos = diag.Pos{File: value.Str(pair[0]), Line: line, Column: 1}
			break
		}
	}
	switch top, _, _ := strings.Cut(account.GetString("lacks"), "."); {
	case top == "":
	case top == "salt" && c.installed().folder == "":
		err.Cause, err.Hint = errLacksLibrary, "it needs Salt's package: install Salt on the controller, or set "+pythonVariable
	default:
		err.Cause, err.Hint = errLacksLibrary, fmt.Sprintf("install '%s' for the Python that runs it", top)
	}
	return err
}

// describe is a file as Python gets it.
func (c *call) describe(f *custom.File) *value.Dict {
	described := value.DictOf("path", f.Path, "name", f.Name, "text", value.Bytes(f.Text), "is_stock", false, "package", nil)
	if strings.HasPrefix(f.Shown, "_") {
		return described
	}
	if root := c.installed().folder; root != "" && strings.HasPrefix(f.Path, root+"/") {
		folder := strings.TrimPrefix(filepath.Dir(f.Path), root)
		described.Update(value.DictOf("is_stock", true, "package", "salt"+strings.ReplaceAll(folder, "/", ".")))
	}
	return described
}
