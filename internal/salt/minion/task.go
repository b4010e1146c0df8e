package minion

import (
	"errors"
	"fmt"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/salt/params"
	"github.com/slipway-project/slipway/internal/value"
)

// arguments are a state's, or a function's keywords. None counts as not given.
type arguments struct{ args *value.Dict }

func (a arguments) has(arg string) bool { return a.args.Get(arg) != nil }

func (a arguments) text(arg string) string { return a.textOr(arg, "") }

func (a arguments) textOr(arg, usual string) string {
	if !a.has(arg) {
		return usual
	}
	return value.Str(a.args.Get(arg))
}

func (a arguments) optional(arg string) *string {
	if !a.has(arg) {
		return nil
	}
	return new(a.text(arg))
}

func (a arguments) flag(arg string) bool { return value.Truthy(a.args.Get(arg)) }

// unlessOff is flag for an argument whose default is True.
func (a arguments) unlessOff(arg string) bool { return !a.args.Has(arg) || a.flag(arg) }

func (a arguments) number(arg string, usual int) (int, error) {
	if !a.has(arg) {
		return usual, nil
	}
	whole, err := value.ToInt(a.args.Get(arg))
	if err != nil {
		return 0, fmt.Errorf("'%s' must be an integer, not %s", arg, value.Repr(a.args.Get(arg)))
	}
	n, _ := value.AsIndex(whole)
	return n, nil
}

// list takes a single value as a list of one.
func (a arguments) list(arg string) []value.Value { return AsList(a.args.Get(arg)) }

func (a arguments) texts(arg string) []string { return textsOf(a.list(arg)) }

// commaList also splits a single text at its commas.
func (a arguments) commaList(arg string) []string {
	if text, ok := a.args.Get(arg).(string); ok {
		return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' })
	}
	return a.texts(arg)
}

// AsList returns a list's items, nothing for None, and any other value as the only item.
func AsList(v value.Value) []value.Value {
	if items, ok := value.AsSlice(v); ok || v == nil {
		return items
	}
	return []value.Value{v}
}

func textsOf(items []value.Value) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = value.Str(item)
	}
	return texts
}

// task is one call of a state function. An error from that function fails it, but keeps its changes.
type task struct {
	host
	arguments
	name     string
	result   value.Value
	comment  string
	changes  *value.Dict
	warnings []string
}

func newTask(on host, args *value.Dict) *task {
	return &task{host: on, arguments: arguments{args}, name: value.Str(args.Get("name")), result: true, changes: &value.Dict{}}
}

func (t *task) answer(run func(*task) error) *value.Dict {
	if err := run(t); err != nil {
		t.result, t.comment = false, diag.MaskPasswords(err.Error())
	}
	return value.DictOf("result", t.result, "comment", t.comment, "changes", t.changes, "warnings", t.warnings)
}

// warn tells of a failure that does not fail the state.
func (t *task) warn(err error) { t.warnings = append(t.warnings, diag.MaskPasswords(err.Error())) }

// made reports a change, for the states that report none under test=True.
func (t *task) made(key string, v value.Value) {
	if !t.test {
		t.changes.Set(key, v)
	}
}

// done ends a state that is as it should be.
func (t *task) done(format string, args ...any) error {
	t.result, t.comment = true, fmt.Sprintf(format, args...)
	return nil
}

// pending ends a state that, under test=True, has a change to make.
func (t *task) pending(format string, args ...any) error {
	t.result, t.comment = nil, fmt.Sprintf(format, args...)
	return nil
}

// changed ends a state that had a change to make, with the comment for a test or that for a real run.
func (t *task) changed(would, did string, args ...any) error {
	if t.test {
		return t.pending(would, args...)
	}
	return t.done(did, args...)
}

// change hands the door a change of several steps, whose later steps depend on the earlier ones having
// been made. Under test=True, predict ends the state in their place.
func (t *task) change(c change.Change, predict, apply func() error) error {
	_, err := change.ApplyOrPredict(t.ctx, c,
		func() (any, error) { return nil, apply() },
		func() (any, error) { return nil, predict() })
	return err
}

// would returns a prediction that ends the state as pending.
func (t *task) would(format string, args ...any) func() error {
	return func() error { return t.pending(format, args...) }
}

// call is one call of an execution function.
type call struct {
	host
	arguments
	function   string
	positional []value.Value
	// published says that the call came from a command line, or that cmd_safe is off.
	published bool
	code      int
}

func newCall(on host, name string, request *value.Dict) *call {
	return &call{
		host: on, arguments: arguments{request.GetDict("keywords").Copy()},
		function: name, positional: AsList(request.Get("args")), published: request.Get("published") == true,
	}
}

func (c *call) bind(signature string, targets ...any) error {
	return params.Bind(c.function, c.positional, c.args, signature, targets...)
}

// name turns the positional arguments into keywords, and refuses keywords that are not in the signature.
func (c *call) name(signature string) error {
	specs := strings.Fields(signature)
	given, targets := make([]value.Value, len(specs)), make([]any, len(specs))
	for i := range specs {
		targets[i] = &given[i]
	}
	err := c.bind(signature, targets...)
	for i, spec := range specs {
		if given[i] != nil {
			c.args.Set(strings.TrimRight(spec, "?"), given[i])
		}
	}
	return err
}

// with returns a function whose arguments are named by a signature, as for params.Bind.
func with(signature string, run function) function {
	return func(c *call) (value.Value, error) {
		if err := c.name(signature); err != nil {
			return nil, err
		}
		return run(c)
	}
}

func (c *call) answer(run function) *value.Dict {
	returned, err := run(c)
	if err == nil {
		return value.DictOf("value", returned, "code", c.code)
	}
	kind := "CommandExecutionError"
	if raised, ok := errors.AsType[*value.Error](err); ok {
		kind = raised.Kind
	}
	return value.DictOf("error", diag.MaskPasswords(err.Error()), "kind", kind)
}
