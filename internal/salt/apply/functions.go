package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/compile"
	"github.com/slipway-project/slipway/internal/salt/output"
	"github.com/slipway-project/slipway/internal/salt/render"
	"github.com/slipway-project/slipway/internal/value"
)

// runtime is what the state.* functions of all hosts share.
type runtime struct {
	renderer    *render.Renderer
	states      salt.States
	externalTop func(id string) (*value.Dict, error)
	turns       turns
}

// Functions returns state.*. externalTop gives the states, by environment, that a host has beyond the top file's.
func Functions(renderer *render.Renderer, states salt.States, externalTop func(id string) (*value.Dict, error)) salt.Functions {
	rt := &runtime{renderer: renderer, states: states, externalTop: externalTop}
	functions := salt.Functions{}
	for name, f := range map[string]function{
		"apply":          {"mods? test? exclude? queue?", true, (*request).apply},
		"sls":            {"mods test? exclude? queue?", true, (*request).apply},
		"highstate":      {"test? queue?", true, (*request).apply},
		"test":           {"mods?", true, (*request).rehearse},
		"top":            {"topfn test? queue?", true, (*request).apply},
		"sls_id":         {"id_ mods test? queue?", true, (*request).applyID},
		"single":         {"fun name test? queue?", true, (*request).applySingle},
		"high":           {"data test? queue?", true, (*request).apply},
		"show_top":       {"queue?", false, (*request).showTop},
		"show_sls":       {"mods test? queue?", false, (*request).showHigh},
		"show_highstate": {"queue?", false, (*request).showHigh},
		"show_low_sls":   {"mods test? queue?", false, (*request).showLow},
		"show_lowstate":  {"queue?", false, (*request).showLow},
		"show_states":    {"queue?", false, (*request).showStates},
		"sls_exists":     {"mods test? queue?", false, (*request).slsExists},
		"id_exists":      {"ids mods test? queue?", false, (*request).idExists},
	} {
		functions["state."+name] = func(ctx context.Context, minion salt.Minion, call salt.Call) (salt.Return, error) {
			return rt.call(ctx, minion, call, f)
		}
	}
	return functions
}

// function is one of state.*.
type function struct {
	signature string
	changes   bool
	do        func(*request, context.Context) (salt.Return, error)
}

func (rt *runtime) call(ctx context.Context, minion salt.Minion, call salt.Call, f function) (returned salt.Return, err error) {
	r, err := newRequest(rt, minion, call, f.signature)
	if err != nil {
		return returned, err
	}
	if err := rt.renderer.Custom(minion.Files()).CheckCompiling(); err != nil {
		return mistakes(err, codeNotCompiled, f), nil
	}
	if f.changes && !value.Truthy(r.args.Get("concurrent")) {
		var release func()
		if ctx, release, err = rt.turns.take(ctx, minion, call.Function, value.Truthy(r.option("queue", "state_queue"))); err != nil {
			return mistakes(err, codeNotCompiled, f), context.Cause(ctx)
		}
		defer release()
	}
	if _, err := r.minion.Pillar(ctx); err != nil {
		return mistakes(diag.List{errors.New("Pillar failed to render with the following messages:"), err}, codeBadPillar, f), context.Cause(ctx)
	}
	returned, err = f.do(r, render.BeginRun(ctx))
	if list, notCompiled := errors.AsType[diag.List](err); notCompiled {
		return mistakes(list, codeNotCompiled, f), context.Cause(ctx)
	} else if f.changes {
		returned.Outputter = output.Highstate
	}
	return returned, err
}

// mistakes returns errors as Salt does: as a list of texts in place of the results.
func mistakes(err error, code int, f function) salt.Return {
	returned := salt.Return{Value: value.StringList(describeEach(err)), Code: code}
	if f.changes {
		returned.Outputter = output.Highstate
	}
	return returned
}

func describeEach(err error) (texts []string) {
	list, isList := err.(diag.List) //nolint:errorlint // a list that is wrapped has a message of its own
	if !isList {
		return []string{describe(err)}
	}
	for _, each := range list {
		texts = append(texts, describeEach(each)...)
	}
	return texts
}

func notCompiled(err error) error {
	if err == nil {
		return nil
	}
	return diag.List{err}
}

// noTop says that neither the top file nor master_tops gives the host any state.
const noTop = "No Top file or master_tops data matches found. Please see master log for details."

func (r *request) top(ctx context.Context) (*value.Dict, error) {
	matches, err := compile.TopOf(ctx, r.renderer, r.minion, r.Request)
	if err != nil {
		return nil, notCompiled(err)
	}
	external, err := r.externalTop(r.minion.ID())
	for env, names := range external.All() {
		if r.Env == "" || r.Env == env {
			own, _ := value.AsSlice(matches.Get(value.Str(env)))
			matches.Set(env, value.NewList(slices.Concat(own, listOf(names))...))
		}
	}
	return matches, notCompiled(err)
}

func (r *request) compile(ctx context.Context) (*compile.Highstate, error) {
	wanted := r.Request
	if len(r.minion.Files().Folders) == 0 && wanted.Data == nil {
		return nil, notCompiled(diag.Errorf(diag.Pos{}, "there is no folder of states").WithHint("name one with --states, or in file_roots"))
	}
	if wanted.SLS == nil && wanted.Data == nil {
		var err error
		if wanted.Matches, err = r.top(ctx); err != nil {
			return nil, err
		}
		if allowed := words(r.args.Get("whitelist")); allowed != nil {
			for env, names := range wanted.Matches.Copy().All() {
				wanted.Matches.Set(env, value.NewList(slices.DeleteFunc(slices.Clone(listOf(names)), func(name value.Value) bool {
					return !slices.Contains(allowed, value.Str(name))
				})...))
			}
		}
		r.hasNoTop = wanted.Matches.Len() == 0
	}
	high, err := compile.High(ctx, r.renderer, r.minion, wanted)
	return high, notCompiled(err)
}

func (r *request) chunks(ctx context.Context, asDeclared bool) (chunks []*salt.Chunk, err error) {
	high, err := r.compile(ctx)
	if err != nil {
		return nil, err
	} else if asDeclared {
		chunks, err = high.DeclaredChunks()
	} else {
		chunks, err = high.Chunks()
	}
	return chunks, notCompiled(err)
}

func (r *request) rehearse(ctx context.Context) (salt.Return, error) {
	r.args.Set("test", true)
	return r.apply(ctx)
}

func (r *request) apply(ctx context.Context) (salt.Return, error) {
	options, err := r.runOptions(ctx)
	if err != nil {
		return salt.Return{}, err
	}
	chunks, err := r.chunks(ctx, false)
	if err != nil {
		return salt.Return{}, err
	}
	if len(chunks) == 0 && r.SLS == nil && r.Data == nil && r.Exclude == nil || r.hasNoTop {
		comment := "No states found for this minion"
		if r.hasNoTop {
			comment = noTop
		}
		result := value.DictOf("result", false, "comment", comment, "name", "No States", "changes", &value.Dict{}, "__run_num__", 0)
		return salt.Return{Value: value.DictOf("no_|-states_|-states_|-None", result), Code: codeStateFailed}, nil
	}
	return r.run(ctx, chunks, options)
}

func (r *request) run(ctx context.Context, chunks []*salt.Chunk, options Options) (salt.Return, error) {
	results, code, err := Run(ctx, r.minion, r.states, chunks, options)
	if value.Truthy(r.args.Get("terse")) {
		for _, tag := range results.Names() {
			if result := results.GetDict(tag); result.Get("result") == true && !value.Truthy(result.Get("changes")) {
				results.Delete(tag)
			}
		}
	}
	return salt.Return{Value: results, Code: code}, err
}

func (r *request) applyID(ctx context.Context) (salt.Return, error) {
	options, err := r.runOptions(ctx)
	if err != nil {
		return salt.Return{}, err
	}
	chunks, err := r.chunks(ctx, false)
	if options.OnlyID = value.Str(r.args.Get("id_")); err != nil {
		return salt.Return{}, err
	} else if options.OnlyID == "" || !slices.ContainsFunc(chunks, func(c *salt.Chunk) bool { return c.ID == options.OnlyID }) {
		return salt.Return{}, value.Errorf("SaltInvocationError", "No matches for ID '%s' found in SLS '%s' within saltenv '%s'",
			options.OnlyID, value.Str(r.args.Get("mods")), cmp.Or(r.Env, salt.BaseEnv))
	}
	return r.run(ctx, chunks, options)
}

func (r *request) applySingle(ctx context.Context) (salt.Return, error) {
	options, err := r.runOptions(ctx)
	if err != nil {
		return salt.Return{}, err
	}
	name := r.args.Get("name")
	module, function, hasDot := strings.Cut(value.Str(r.args.Get("fun")), ".")
	if !hasDot {
		return salt.Return{Value: "Invalid function passed", Code: codeNotCompiled}, nil
	}
	chunk := &salt.Chunk{ID: value.Str(name), Name: name, Env: cmp.Or(r.Env, salt.BaseEnv), State: module, Function: function, Args: r.stateArgs}
	if _, err := findState(r.minion, r.states, module+"."+function); err != nil {
		return salt.Return{}, notCompiled(fmt.Errorf("Specified state '%s.%s' was not found", module, function))
	}
	return r.run(ctx, []*salt.Chunk{chunk}, options)
}
