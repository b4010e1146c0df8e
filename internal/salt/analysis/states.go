package analysis

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/check"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/apply"
	"github.com/slipway-project/slipway/internal/salt/states"
	"github.com/slipway-project/slipway/internal/value"
)

var firstQuoted = regexp.MustCompile(`'([^']+)'`)

func (a *attempt) judgeStates() {
	for _, state := range apply.Inspect(a.host, a.states, a.chunks) {
		if a.ctx.Err() != nil {
			return
		}
		a.judgeRequisites(state)
		for _, refusal := range state.Refusals {
			message, hint, _ := strings.Cut(refusal, "\nhint: ")
			a.add(check.Finding{Rule: check.BadOption, Severity: check.ErrorIf(a.isMeant), Pos: state.Pos, Message: message, Hint: hint})
		}
		switch name := state.State + "." + state.Function; {
		case !a.hasState(name):
			a.add(a.unknownState(name, state.Pos, a.isMeant))
		case state.Fault != nil:
			a.refused(state)
		case a.declared[name] != nil:
			a.judgeIgnored(name, state)
			a.judgeSource(name, state)
		}
	}
}

func (a *attempt) judgeRequisites(state apply.Inspection) {
	if a.mistakes != nil { // the file that did not render may have them
		return
	}
	for _, lost := range state.Lost {
		f := check.FromError(check.UnknownTarget, check.ErrorIf(a.isSure()), &diag.Error{
			Pos: state.Pos, Token: lost.Pattern, Hint: lost.Hint,
			Message: fmt.Sprintf("%s names '%s: %s', which is not among the states", lost.Kind, lost.Module, lost.Pattern),
		})
		if f.Hint == "" && !a.isMeant {
			f.Hint = "include its sls, unless the two are always applied together"
		}
		a.add(f)
	}
}

// hasState also counts the states that Python answers for.
func (c *Checker) hasState(name string) bool {
	if len(c.minions) == 0 {
		return c.states[name] != nil
	}
	_, err := c.minions[0].(salt.Extensible).State(name)
	return err == nil
}

func (c *Checker) unknownState(name string, pos diag.Pos, isSure bool) check.Finding {
	f := check.Finding{
		Rule: check.UnknownModule, Severity: check.ErrorIf(isSure), Pos: pos, Token: name,
		Message: fmt.Sprintf("Slipway has no state function '%s'", name), Hint: "sys.list_state_functions lists those that it has",
	}
	nearest, _ := check.Nearest(name, slices.Collect(maps.Keys(c.states)))
	return f.Suggesting(nearest, diag.Pos{})
}

func (a *attempt) refused(state apply.Inspection) {
	if diag.Locate(state.Fault).Pos.IsKnown() { // a call in its template, whose text is read too
		a.judgeSource(state.State+"."+state.Function, state)
		return
	}
	f := check.FromError(check.BadOption, check.ErrorIf(a.isMeant), diag.At(state.Pos, state.Fault))
	if match := firstQuoted.FindStringSubmatch(f.Message); match != nil {
		f.Token = match[1]
	}
	if rule := ruleOf(state.Fault); rule == check.UnknownModule {
		f = unknownFunction(f.Token, state.Pos, a.isMeant, state.Fault)
	} else if rule == check.Unsupported && !strings.Contains(f.Message, "unknown") {
		f.Rule = rule
	}
	f.Message, _, _ = strings.Cut(f.Message, "; did you mean")
	a.add(f.Suggesting(f.Nearest, diag.Pos{}))
}

// judgeIgnored reports the arguments that Salt would pass over in silence.
func (a *attempt) judgeIgnored(name string, state apply.Inspection) {
	ignored, _ := a.declared[name].Vet(name, state.Own) // its Check has passed
	for _, argument := range ignored {
		nearest, isSlip := check.Nearest(argument, strings.Fields(a.declared[name].Takes+" name require watch onchanges onfail onlyif unless creates"))
		f := check.Finding{
			Rule: check.BadOption, Severity: check.Warning, Pos: state.Pos, Token: argument,
			Message: fmt.Sprintf("%s has no argument '%s', and would ignore it", name, argument),
		}.Suggesting(nearest, diag.Pos{})
		if !value.Truthy(state.Own.Get("template")) {
			a.add(f)
		} else if isSlip { // or else the template's variable
			a.report.Add(f)
		}
	}
}

func (c *Checker) missingSource(below string, pos diag.Pos) check.Finding {
	nearest, _ := check.Nearest(below, slices.Concat(c.listing().Files, c.listing().Folders))
	return check.Finding{Rule: check.MissingFile, Pos: pos, Token: below, Message: "there is no salt://" + below}.Suggesting(nearest, diag.Pos{})
}

func (a *attempt) judgeSource(name string, state apply.Inspection) {
	source, err := states.SourceOf(state.Task, a.declared[name], a.renderer)
	switch {
	case err != nil:
		a.add(check.FromError(check.BadOption, check.ErrorIf(a.isMeant), diag.At(state.Pos, err)))
	case source.Missing != "":
		f := a.missingSource(strings.TrimPrefix(source.Missing, "salt://"), state.Pos)
		f.Severity = check.ErrorIf(a.dialect.HasAllFiles && (a.isSure() || a.isWritten(f)))
		a.add(f)
	case source.Template != nil:
		path := source.Template.Path
		a.variables[path] = slices.Compact(slices.Sorted(slices.Values(append(a.variables[path], source.Template.Context.Names()...))))
		a.hasGuessed.Store(false)
		if _, err := a.renderer.Text(a.ctx, a.host, *source.Template); err != nil {
			rendering := *a
			// A state with a condition may never render it.
			rendering.isGuess = a.isGuess || a.hasGuessed.Load() || state.Args.Has("onlyif") || state.Args.Has("unless")
			rendering.failed(diag.At(diag.Pos{File: path}, err))
		}
	}
}
