package compile

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/render"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// firstOrder is the order of the first state that names none.
const firstOrder = 10000

// Request says which states to compile: Data, Template or SLS, or else those of the top file.
type Request struct {
	// SLS are names or globs.
	SLS []string
	// Data is states that are already rendered, as state.high takes them. They get no automatic order.
	Data *value.Dict
	// Template is one file or text outside the roots, as state.template takes it.
	Template *render.Template
	// Env is the environment. If it is empty, SLS are in base and the top files of all environments count.
	Env string
	// Top is the top file, if it is not top.sls.
	Top string
	// Matches, if set, are sls names by environment that stand in for what the top files give.
	Matches *value.Dict
	// Exclude holds globs of sls names, and dicts such as {"id": "x"} and {"sls": "y"}.
	Exclude []value.Value
	// Watcher may be nil.
	Watcher *Watcher
}

// Watcher follows a compilation for a check. With one, High returns what it could read in spite of mistakes.
type Watcher struct {
	File    func(path string)
	Mistake func(error)
	// Doubt is told of what has no effect, in place of the minion.
	Doubt func(*diag.Error)
}

// High renders the sls files that a request names, and all that they include. Its error is a
// diag.List of every mistake that was found.
func High(ctx context.Context, renderer *render.Renderer, minion salt.Minion, request Request) (*Highstate, error) {
	l := &loader{
		ctx: render.EnsureRun(ctx), renderer: renderer, minion: minion, seen: map[source]bool{}, order: firstOrder,
		high: &Highstate{byID: map[string]*declaration{}, warn: func(doubt *diag.Error) { minion.Warn(doubt.Message) }},
	}
	if l.watcher = request.Watcher; l.watcher != nil {
		l.high.warn = l.watcher.Doubt
	}
	env := cmp.Or(request.Env, salt.BaseEnv)
	switch {
	case request.Data != nil:
		l.declareAll(file{source{env, ""}, &render.Document{Root: yaml.NodeOf(value.DeepCopy(request.Data), diag.Pos{})}, false})
	case request.Template != nil:
		l.render(source{env, request.Template.Path}, *request.Template, false)
	case len(request.SLS) > 0:
		l.loadAll(env, request.SLS)
	default:
		matches := request.Matches
		if matches == nil {
			var err error
			if matches, err = TopOf(l.ctx, renderer, minion, request); err != nil {
				return nil, diag.List{err}
			}
		}
		for env, names := range matches.All() {
			l.loadAll(value.Str(env), value.Strings(names))
		}
	}
	l.high.exclusions = append(l.high.exclusions, request.Exclude...)
	if l.watcher != nil && l.mistakes != nil {
		l.watcher.Mistake(l.mistakes)
		return l.high, ctx.Err()
	}
	if err := cmp.Or(ctx.Err(), joined(l.mistakes)); err != nil {
		return nil, err
	}
	return l.high, nil
}

type source struct{ env, sls string }

func (s source) String() string { return s.env + ":" + s.sls }

// file is an sls that has been rendered.
type file struct {
	source
	*render.Document
	isInit bool
}

type loader struct {
	ctx      context.Context
	renderer *render.Renderer
	minion   salt.Minion
	high     *Highstate
	seen     map[source]bool
	order    int
	watcher  *Watcher
	report
}

func (l *loader) loadAll(env string, patterns []string) {
	roots := l.minion.Files()
	if _, exists := roots.Folders[env]; !exists {
		l.fail(diag.Pos{}, "No matching salt environment for environment '%s' found", env).suggest(env, render.Environments(roots))
		return
	}
	for _, pattern := range patterns {
		for _, sls := range l.renderer.Expand(roots, env, pattern) {
			if !l.load(source{env, sls}) {
				l.suggest(l.fail(diag.Pos{}, "No matching sls found for '%s' in env '%s'", sls, env), source{env, sls})
			}
		}
	}
}

func (l *loader) suggest(mistake advice, missing source) {
	name := strings.ReplaceAll(missing.sls, ".", "/")
	mistake.hint("there is no %s.sls or %s/init.sls in %s", name, name, strings.Join(l.minion.Files().Folders[missing.env], " or ")).
		suggest(missing.sls, l.renderer.List(l.minion.Files(), missing.env).States)
}

// load adds an sls, unless it has been added, and reports whether it exists.
func (l *loader) load(s source) bool {
	if l.seen[s] || l.ctx.Err() != nil {
		return true
	}
	path, isInit, found := render.FindSLS(l.minion.Files(), s.env, s.sls)
	if found {
		if l.seen[s] = true; l.watcher != nil {
			l.watcher.File(path)
		}
		l.render(s, render.Template{Path: path, Env: s.env, SLS: s.sls}, isInit)
	}
	return found
}

func (l *loader) render(s source, t render.Template, isInit bool) {
	document, err := l.renderer.Document(l.ctx, l.minion, t)
	if err != nil {
		l.mistakes = append(l.mistakes, &diag.Error{Message: fmt.Sprintf("Rendering SLS '%s' failed: %v", s, err), Cause: err})
		return
	}
	// A file's own states come first, but run after those that it includes.
	own := l.declareAll(file{s, document, isInit})
	if automatic, set := l.minion.Options().Find("state_auto_order"); set && !value.Truthy(automatic) {
		return
	}
	for _, d := range own {
		for _, s := range d.states {
			if s.index("order") < 0 {
				s.items = append(s.items, argument("order", l.order))
				l.order++
			}
		}
	}
}

// declareAll adds what a file declares and includes, and returns the former.
func (l *loader) declareAll(f file) (own []*declaration) {
	if !f.Root.IsDict() {
		l.fail(f.Pos(f.Root), "SLS %s does not render to a dictionary", f.sls).hint("an sls maps IDs to states")
		return nil
	}
	for _, entry := range f.Root.Entries {
		switch name := entry.Name(); name {
		case "include":
		case "extend":
			l.extend(f, entry)
		case "__extend__":
			for _, item := range entry.Value.Items {
				l.extend(f, yaml.Entry{Key: entry.Key, Value: item})
			}
		case "exclude", "__exclude__":
			if items, isList := value.AsSlice(entry.Value.Value); isList {
				l.high.exclusions = append(l.high.exclusions, items...)
			} else {
				l.fail(f.Pos(entry.Key), "Exclude Declaration in SLS %s is not formed as a list", f.sls)
			}
		default:
			if d := l.declare(f, entry); d != nil && l.add(d) {
				own = append(own, d)
			}
		}
	}
	if includes := f.Root.Get("include"); includes.IsList() {
		for _, item := range includes.Items {
			l.include(f, item)
		}
	} else if includes != nil {
		l.fail(f.Pos(includes), "Include Declaration in SLS %s is not formed as a list", f.sls).
			hint("list each sls after a dash, and leave 'include' out where there is none")
	}
	return own
}

func (l *loader) add(d *declaration) bool {
	if first := l.high.byID[d.id]; first != nil {
		l.fail(d.pos, "Detected conflicting IDs, SLS IDs need to be globally unique.\n    The conflicting ID is '%s' "+
			"and is found in SLS '%s:%s' and SLS '%s:%s'", d.id, first.env, first.sls, d.env, d.sls).
			underline(d.id).hint("the other is at %s; rename one, or change the first with 'extend'", first.pos)
		return false
	}
	l.high.declarations, l.high.byID[d.id] = append(l.high.declarations, d), d
	return true
}

func (l *loader) extend(f file, extend yaml.Entry) {
	if !extend.Value.IsDict() {
		l.fail(f.Pos(extend.Key), "Extension value in SLS '%s' is not a dictionary", f.sls)
	}
	for _, entry := range extend.Value.Entries {
		if !entry.Value.IsDict() {
			l.fail(f.Pos(entry.Key), "Extension name '%s' in SLS '%s' is not a dictionary", entry.Name(), f.sls)
		} else if d := l.read(f, entry); len(d.states) > 0 {
			l.high.extensions = append(l.high.extensions, d)
		}
	}
}

func (l *loader) include(f file, item *yaml.Node) {
	env, written := f.env, item.Value
	if key, v, ok := argumentOf(written); ok {
		env, written = key, v
	}
	pattern, isText := value.AsString(written)
	roots := l.minion.Files()
	if !isText {
		l.fail(f.Pos(item), "Badly formatted include %s found in include in SLS '%s'", value.Repr(item.Value), f.source)
		return
	} else if _, exists := roots.Folders[env]; !exists {
		l.fail(f.Pos(item), "Nonexistent saltenv '%s' found in include of '%s' within SLS '%s'", env, pattern, f.source).
			suggest(env, render.Environments(roots))
		return
	}
	if rest := strings.TrimLeft(pattern, "."); rest != pattern {
		parts := strings.Split(f.sls, ".")
		if f.isInit {
			parts = append(parts, "init")
		}
		kept := len(parts) - (len(pattern) - len(rest))
		if kept < 0 {
			l.fail(f.Pos(item), "Attempted relative include of '%s' within SLS '%s' goes beyond top level package ", pattern, f.source)
			return
		}
		pattern = strings.Join(slices.Concat(parts[:kept], []string{rest}), ".")
	}
	for _, sls := range l.renderer.Expand(roots, env, pattern) {
		if !l.load(source{env, sls}) {
			l.suggest(l.fail(f.Pos(item), "Specified SLS %s in saltenv %s is not available on the salt master or "+
				"through a configured fileserver", sls, env), source{env, sls})
		}
	}
}
