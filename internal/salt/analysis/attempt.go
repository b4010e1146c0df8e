package analysis

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/check"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/compile"
	"github.com/slipway-project/slipway/internal/salt/render"
	"github.com/slipway-project/slipway/internal/value"
)

// attempt is one compilation for one host.
type attempt struct {
	*Checker
	ctx  context.Context
	host salt.Minion
	// isMeant says that a run would give the host these states, and no others with them.
	isMeant bool
	// isGuess says that the stand-in had a part in them.
	isGuess bool
	// asked is where the states were asked for, which is the place of a mistake that has no other.
	asked diag.Pos

	files    []string
	chunks   []*salt.Chunk
	mistakes []error
	doubts   []*diag.Error
}

// begin returns nil if the host's pillar does not render.
func (c *Checker) begin(ctx context.Context, host salt.Minion, isMeant bool) *attempt {
	a := &attempt{Checker: c, ctx: render.BeginRun(ctx), host: host, isMeant: isMeant}
	c.hasGuessed.Store(false)
	_, err := host.Pillar(ctx)
	a.isGuess = c.guessedPillars[host.ID()] || c.hasGuessed.Load()
	if c.guessedPillars[host.ID()] = a.isGuess; err == nil {
		return a
	}
	pillar := *a
	pillar.isMeant = !c.isBlind
	pillar.failed(err)
	return nil
}

func (a *attempt) isSure() bool { return a.isMeant && !a.isGuess }

func (a *attempt) highstate() {
	matches, err := compile.Top(a.ctx, a.renderer, a.host)
	var external *value.Dict
	if top := a.tops[a.host.ID()]; top != nil && err == nil {
		external, err = top()
	}
	if a.isGuess = a.isGuess || a.hasGuessed.Load(); err != nil {
		a.failed(err)
		return
	}
	for env, names := range external.All() {
		own, _ := value.AsSlice(matches.Get(value.Str(env)))
		more, _ := value.AsSlice(names)
		matches.Set(env, value.NewList(slices.Concat(own, more)...))
	}
	if path, err := render.Find(a.roots, salt.BaseEnv, "top.sls"); err == nil {
		a.asked, a.reached[path] = diag.Pos{File: path}, true
	}
	a.compile(compile.Request{Matches: matches})
	a.judge()
}

func (a *attempt) compile(request compile.Request) {
	if request.SLS != nil {
		a.host = a.host.(salt.Adjustable).WithOptions(value.DictOf("saltenv", salt.BaseEnv))
	}
	request.Watcher = &compile.Watcher{
		File:    func(path string) { a.files = append(a.files, path) },
		Mistake: func(err error) { a.mistakes = append(a.mistakes, err) },
		Doubt:   func(doubt *diag.Error) { a.doubts = append(a.doubts, doubt) },
	}
	high, err := compile.High(a.ctx, a.renderer, a.host, request)
	if err == nil && a.mistakes == nil {
		a.chunks, err = high.Chunks()
	}
	if high != nil && a.chunks == nil { // what has been declared can still be looked at
		var more error
		a.chunks, more = high.DeclaredChunks()
		err = cmp.Or(err, more)
	}
	if a.isGuess = a.isGuess || a.hasGuessed.Load(); err != nil {
		a.mistakes = append(a.mistakes, err)
	}
}

func (a *attempt) suitsBetter(other *attempt) bool {
	isWhole := func(a *attempt) bool { return a.mistakes == nil && a.chunks != nil }
	if isWhole(a) != isWhole(other) {
		return isWhole(a)
	}
	return cmp.Or(len(a.chunks)-len(other.chunks), len(other.mistakes)-len(a.mistakes)) > 0
}

func (a *attempt) judge() {
	for _, path := range a.files {
		a.reached[path] = true
	}
	for _, err := range a.mistakes {
		a.failed(err)
	}
	for i := 0; i < len(a.doubts) && a.mistakes == nil; i++ {
		a.add(check.FromError(check.UnknownTarget, check.Warning, a.doubts[i]))
	}
	a.judgeStates()
}

// add reports a finding, as an error if its name is a slip for a known one.
func (a *attempt) add(f check.Finding) {
	if !f.Pos.IsKnown() {
		f.Pos = a.asked
	}
	if a.isSlip(f) {
		f.Severity = check.Error
	}
	if f.Severity == check.Warning && f.Hint == "" && a.isMeant && a.isGuess && f.Rule != check.BadOption {
		f.Hint = "this is so with a stand-in's grains; the variable 'grains' can give the host's own"
	}
	a.report.Add(f)
}

// isSlip reports whether the finding's name is mistyped, rather than one that other data or states would supply.
func (a *attempt) isSlip(f check.Finding) bool {
	switch {
	case !check.IsSlip(f.Token, f.Nearest) || !a.isWritten(f):
		return false
	case f.Rule == check.MissingKey:
		return !a.isBlind || asksForGrains(f.Pos)
	case f.Rule == check.UnknownTarget:
		return !a.mayBeDeclared(f.Token)
	}
	return true
}

// isWritten reports whether the file holds the finding's name as it is, so that no host's data made it.
func (a *attempt) isWritten(f check.Finding) bool {
	text, _ := a.renderer.Read(f.Pos.File) // what cannot be read holds nothing
	return f.Token != "" && strings.Contains(text, f.Token)
}

// failed reports why something did not render or compile.
func (a *attempt) failed(err error) {
	if list, isList := err.(diag.List); isList { //nolint:errorlint // a list that is wrapped has a message of its own
		for _, each := range list {
			a.failed(each)
		}
		return
	}
	f := check.FromError(ruleOf(err), check.ErrorIf(a.isSure()), err)
	f.Message = plainMessage(f.Message)
	_, isThrown := errors.AsType[*value.Error](err)
	dependsOnData := isThrown && f.Rule != check.UnknownFilter && f.Rule != check.UndefinedVariable
	switch {
	case errors.Is(err, errNoHost):
		f.Rule, f.Severity, f.Message = check.Unchecked, check.Note, "only a host can answer this call, so the rest of the file is checked only as text"
	case f.Rule == check.MissingFile:
		f.Severity = check.ErrorIf(a.dialect.HasAllFiles && (a.isSure() || a.isWritten(f)))
	case dependsOnData && !a.isSlip(f) && (!a.isMeant || (a.isGuess && asksForGrains(f.Pos))):
		f.Rule, f.Severity, f.Token = check.Unchecked, check.Note, ""
		f.Message, f.Hint = "the rest of the file is checked only as text, since it needs other pillar or grains: "+f.Message, ""
	case dependsOnData && !a.isBlind:
		f.Message += " (for " + a.host.ID() + ")"
	}
	a.add(f)
}

func asksForGrains(pos diag.Pos) bool {
	lines := diag.SourceLines(pos.File)
	return pos.Line > 0 && pos.Line <= len(lines) && strings.Contains(lines[pos.Line-1], "grains")
}

// plainMessage drops what Salt puts in front of a template's error, since a finding has a place.
func plainMessage(message string) string {
	for _, prefix := range []string{"' failed: ", "Jinja variable ", "Jinja syntax error: ", "Jinja error: "} {
		if _, rest, found := strings.Cut(message, prefix); found {
			message = rest
		}
	}
	return message
}

func ruleOf(err error) check.Rule {
	says := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(err.Error(), part) })
	}
	switch {
	case errors.Is(err, fs.ErrNotExist), says("No matching sls", "Specified SLS"):
		return check.MissingFile
	case says("No filter named", "No test named"):
		return check.UnknownFilter
	case says("' is not available"):
		return check.UnknownModule
	case says("' is undefined", "does not export"):
		return check.UndefinedVariable
	case says("has no attribute", "has no element"):
		return check.MissingKey
	case says("Cannot extend ID"):
		return check.UnknownTarget
	case says("not supported"):
		return check.Unsupported
	}
	return check.Syntax
}
