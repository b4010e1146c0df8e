package external

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/ansible/plugins"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/python"
	"github.com/slipway-project/slipway/internal/value"
)

// call runs the plugin called name. With no name and no scope, it lists the file's filters or tests.
func (f *pluginFile) call(scope *templar.Scope, name string, args []value.Value, kwargs *value.Dict) (value.Value, error) {
	if err := f.obstacle(); err != nil {
		return nil, err
	}
	c, ctx := f.runtime.newCodec(scope), f.runtime.ctx
	request := value.DictOf("kind", string(f.kind), "file", f.origin, "module", f.name, "name", name)
	if scope != nil {
		// A lookup sees variables as they were written.
		c.Lazy = []value.Mapping{variables{scope, f.kind == plugins.Lookup}}
		request.Set("base", scope.BaseDir())
		ctx = scope.Context()
	}
	for key, v := range value.DictOf("args", value.NewList(args...), "kwargs", kwargs.Copy()).All() {
		encoded, err := c.Encode(v)
		if err != nil {
			return nil, err
		}
		request.Set(key, encoded)
	}
	request.Set("has_marked_text", len(c.inert) > 0)
	reply, err := f.runtime.worker.Call(ctx, request, c.Answerer(c.answer))
	if exception, ok := errors.AsType[*python.Exception](err); ok {
		return nil, f.raised(name, exception, scope != nil && scope.Engine().Modern)
	}
	if err != nil {
		return nil, diag.Errorf(diag.Pos{}, "%w", err).WithHint("it was running %s", f.origin)
	}
	if reply.Get("unsafe") == true && scope != nil {
		scope.Distrust()
	}
	return c.Decode(reply.Get("value"))
}

// raised returns a plugin's exception. It has no position, so that it gets that of the template.
func (f *pluginFile) raised(name string, e *python.Exception, isModern bool) error {
	kind, message := e.Families[0], e.Message
	hint := fmt.Sprintf("%s raised %s: %s", diag.Pos{File: f.origin, Line: e.Line}, kind, message)
	switch {
	case slices.Contains(e.Families, "UndefinedError") || slices.Contains(e.Families, "AnsibleUndefinedVariable"):
		kind = value.UndefinedError
	case f.kind == plugins.Lookup && kind != "AnsibleLookupError" && !isModern:
		message = fmt.Sprintf("An unhandled exception occurred while running the lookup plugin '%s'. Error was a %s, original message: %s",
			name, e.Class, message)
	}
	return &diag.Error{Message: message, Hint: hint, Cause: &value.Error{Kind: kind, Message: message}}
}

// answer serves the questions that lib/slipway_plugins asks.
func (c *codec) answer(question string, args []value.Value) (value.Value, error) {
	switch question {
	case "template":
		return c.template(args[0], args[1].(*value.Dict), args[2] == true, args[3].(*value.Dict))
	case "decrypt":
		sealed, isBytes := args[0].(value.Bytes)
		if !isBytes {
			sealed = value.Bytes(value.Str(args[0]))
		}
		plain, _, err := c.files.Keyring.Open([]byte(sealed))
		return value.Bytes(plain), err
	case "yaml":
		node, err := (&datafile.Reader{DuplicateKeys: "ignore"}).Parse([]byte(value.Str(args[0])), "DOCUMENTATION")
		if err != nil || node.IsNull() {
			return nil, err
		}
		return node.Value, nil
	}
	return nil, fmt.Errorf("the controller cannot answer the question '%s'", question)
}

// template renders a plugin's data with the task's variables and extra, or with only the latter.
// manner holds the options that lib/slipway_plugins/templating.py names.
func (c *codec) template(data value.Value, extra *value.Dict, only bool, manner *value.Dict) (value.Value, error) {
	marked, err := c.mark(value.Tuple{data, extra})
	if err != nil {
		return nil, err
	}
	data, extra = marked.(value.Tuple)[0], marked.(value.Tuple)[1].(*value.Dict)
	scope := c.scope.With(extra)
	if only {
		scope = c.scope.Only(extra)
	}
	options := templar.TemplateOptions{
		KeepText: manner.Get("keep_text") == true, AsJinja: manner.Has("is_jinja"),
		Overrides: manner.GetDict("syntax"), Escapes: manner.Get("plain_backslashes") == true,
	}
	folders, _ := value.AsSlice(manner.Get("folders"))
	for _, folder := range folders {
		options.SearchPath = append(options.SearchPath, value.Str(folder))
	}
	if text, isText := data.(string); isText && options.Overrides.Len() > 0 && c.mayRender(text) {
		data = &value.Template{Source: text} // it may have other delimiters
	}
	return templar.MapLeaves(data, func(leaf value.Value) (value.Value, error) {
		t, isTemplate := leaf.(*value.Template)
		if !isTemplate {
			return scope.Render(leaf)
		}
		rendered, err := scope.Template(t, options)
		if jinja.IsUndefined(err) && manner.Get("lenient") == true {
			return t.Source, nil
		}
		return rendered, err
	})
}

// mark makes templates of a plugin's text, except of what it was given as mere data.
func (c *codec) mark(data value.Value) (value.Value, error) {
	return templar.MapLeaves(data, func(leaf value.Value) (value.Value, error) {
		text, isText := leaf.(string)
		if !isText || !datafile.HasTemplate(text) || !c.mayRender(text) {
			return leaf, nil
		}
		if !slices.Contains(c.written, text) && slices.ContainsFunc(c.inert, func(inert string) bool { return strings.Contains(text, inert) || strings.Contains(inert, text) }) {
			return nil, errors.New("a plugin asked to render text that came from a host or was marked unsafe")
		}
		return &value.Template{Source: text}, nil
	})
}

// variables are a scope's, as a plugin reads them.
type variables struct {
	scope *templar.Scope
	raw   bool
}

func (v variables) Len() int            { return len(v.scope.Names()) }
func (v variables) Keys() []value.Value { return value.StringList(v.scope.Names()).Items }

func (v variables) Lookup(key value.Value) (value.Value, bool, error) {
	if v.raw && key != "vars" {
		return v.scope.Vars().Raw(value.Str(key))
	}
	return v.scope.Lookup(value.Str(key))
}
