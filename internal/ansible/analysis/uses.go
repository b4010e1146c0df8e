package analysis

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/check"
	"github.com/slipway-project/slipway/internal/check/outline"
	"github.com/slipway-project/slipway/internal/diag"
)

// demand is how a name is used, all over the playbooks.
type demand struct {
	// places and files are where it is used without a guard.
	places map[*outline.Use]bool
	files  map[string]bool
	// isTested is set if some use allows for its absence. isCertain is set if a run is sure to render it whole.
	isTested, isCertain bool
}

// judge weighs the uses against the definitions.
type judge struct {
	*analysis
	demands map[string]*demand
	// tested holds each path that some template allows to be absent.
	tested  map[string]bool
	builtin map[string]bool
	known   []string
	nearest map[string]suggestion
	// offered is worked out only if something is undefined.
	offered map[string]bool
}

type suggestion struct {
	name   string
	isSlip bool
}

func (a *analysis) judgeUses() {
	j := &judge{analysis: a, demands: map[string]*demand{}, tested: map[string]bool{}, builtin: map[string]bool{}, nearest: map[string]suggestion{}}
	j.known = append(builtinNames(), a.Engine.Globals()...)
	for _, name := range j.known {
		j.builtin[name] = true
	}
	for _, r := range a.renderings {
		for i := range r.Uses {
			j.count(r, &r.Uses[i])
		}
	}
	for name, v := range a.variables {
		if v.isDefined() || v.isInput {
			j.known = append(j.known, name)
		}
	}
	j.known = append(j.known, "item")
	for _, r := range a.renderings {
		for _, use := range r.Uses {
			if !use.Tested && a.ctx.Err() == nil {
				j.judge(r, use)
			}
		}
	}
}

// direct returns the variable that a path reaches through vars or hostvars, and whether it goes that way.
func direct(path outline.Path) (_ outline.Path, isIndirect bool) {
	skipped := map[string]int{"vars": 1, "hostvars": 2}[path.Name]
	if skipped == 0 || len(path.Keys) < skipped || path.Keys[skipped-1] == outline.AnyKey {
		return path, false
	}
	return outline.Path{Name: path.Keys[skipped-1], Keys: path.Keys[skipped:]}, true
}

func (j *judge) demand(name string) *demand {
	if j.demands[name] == nil {
		j.demands[name] = &demand{places: map[*outline.Use]bool{}, files: map[string]bool{}}
	}
	return j.demands[name]
}

func (j *judge) count(r rendering, use *outline.Use) {
	path, _ := direct(use.Path)
	d := j.demand(path.Name)
	if use.OnlyLastKey && len(path.Keys) > 0 {
		j.tested[spell(path.Name, path.Keys)] = true
		return
	} else if use.Tested {
		d.isTested, j.variable(path.Name).isInput = true, true
		for i := range path.Keys {
			j.tested[spell(path.Name, path.Keys[:i+1])] = true
		}
		return
	}
	if !d.places[use] {
		d.places[use], d.files[r.Pos(0).File] = true, true
	}
	d.isCertain = d.isCertain || (r.reach == certain && use.Certain && len(path.Keys) == 0)
	if r.task == nil && r.variable == "" { // as in hosts, which only the command line can set
		d.isTested = true
	}
}

func (j *judge) judge(r rendering, use outline.Use) {
	path, isIndirect := direct(use.Path)
	name, v := path.Name, j.variables[path.Name]
	switch {
	case slices.Contains(r.Changed, use.Name):
		if !v.isDefined() && !j.builtin[name] && !slices.Contains(r.locals, name) {
			j.judgeUndefined(r, use, name, isIndirect)
		}
	case r.isLoopItem(name) && !isIndirect:
		j.judgeKeys(r, use, path)
	case slices.Contains(r.locals, name):
	case j.builtin[name]:
		j.judgeBuiltinKey(r, use, path)
	case v.isDefined():
		if !isIndirect && !r.sees(name, v) {
			j.judgeOutOfScope(r, use, v)
		}
		j.judgeKeys(r, use, path)
	case (v != nil && v.mayBeFact) || anyMatches(j.computedNames, name):
	default:
		j.judgeUndefined(r, use, name, isIndirect)
	}
}

// sees reports whether any of a variable's definitions applies at the site.
func (s site) sees(name string, v *variable) bool {
	_, isOwn := s.ownVariable(name)
	return isOwn || s.task == nil || s.reach == guessed || v.isGlobal || v.mayBeFact || slices.Contains(v.plays, s.play)
}

// isSure reports whether a run with this inventory and these extra variables would fail at a use of something undefined.
func (j *judge) isSure(r rendering, use outline.Use) bool {
	if !use.Certain || j.hasUnknownSource || j.hasUnreadFile {
		return false
	} else if r.variable != "" {
		return j.demand(r.variable).isCertain && len(j.variables[r.variable].values) == 1
	}
	return r.reach == certain
}

// isIdle reports whether the rendering is of a variable that nothing needs.
func (j *judge) isIdle(r rendering) bool {
	return r.variable != "" && len(j.demand(r.variable).places) == 0 && !strings.HasPrefix(r.variable, factPrefix)
}

func (j *judge) judgeOutOfScope(r rendering, use outline.Use, v *variable) {
	if v.isInput || anyMatches(j.computedNames, use.Name) {
		return
	}
	f := undefined(r, use, use.Name)
	f.Message, f.Severity = f.Message+" here", check.ErrorIf(j.isSure(r, use))
	f.Hint = "it is set only for other plays or tasks, as at " + check.Place(j.placeOf(use.Name))
	if use.Name == "item" {
		f.Severity, f.Hint = check.ErrorIf(r.reach >= hostless && use.Certain), itemHint(r)
	}
	j.keep(r.site, f)
}

func itemHint(r rendering) string {
	if r.task != nil && r.task.Loop != nil {
		return fmt.Sprintf("this loop calls its item '%s'", loopNames(r.task)[0])
	}
	return "the task has no loop"
}

func undefined(r rendering, use outline.Use, name string) check.Finding {
	return check.Finding{Rule: check.UndefinedVariable, Pos: r.Pos(use.At), Token: name, Message: fmt.Sprintf("'%s' is undefined", name)}
}

func (j *judge) suggest(r rendering, name string) suggestion {
	if local, isSlip := check.Nearest(name, slices.Concat(r.locals, r.Bound)); isSlip {
		return suggestion{local, true}
	}
	found, isKnown := j.nearest[name]
	if !isKnown {
		found.name, found.isSlip = check.Nearest(name, j.known)
		// Comments hold much else, so they count only for names that are in use.
		if other, isSlip := check.Nearest(name, slices.Collect(maps.Keys(j.offered))); isSlip && !found.isSlip && len(j.demand(other).places) > 0 {
			found = suggestion{other, true}
		}
		j.nearest[name] = found
	}
	return found
}

func (j *judge) judgeUndefined(r rendering, use outline.Use, name string, isIndirect bool) {
	d, f := j.demand(name), undefined(r, use, name)
	f.Severity, f.Hint = check.Warning, "nothing defines it; if it is an extra variable, give it to the check too, with -e"
	if j.offered == nil {
		j.offered = j.offeredNames()
	}
	if j.variable(name).isInput || d.isTested || (j.offered[name] && name != "item") {
		if r.task != nil && j.isSure(r, use) && !strings.HasPrefix(name, factPrefix) && j.isFirst("input "+name) {
			j.keep(r.site, f)
		}
		return
	}
	near := j.suggest(r, name)
	// A name that several files agree on is meant, unless the one that it resembles is never used and may be the slip.
	isEstablished := len(d.files) > 1 && len(d.places) > 2 && (len(j.demand(near.name).places) > 0 || strings.EqualFold(name, near.name))
	isOnlyGuarded := j.isIdle(r) && j.demand(r.variable).isTested
	switch {
	case near.isSlip && !isEstablished:
		f.Severity = check.ErrorIf(!j.hasUnreadFile && !isOnlyGuarded)
	case strings.HasPrefix(name, factPrefix) || isIndirect || j.isIdle(r): // a host may have any fact
		return
	case name == "item":
		f.Severity, f.Hint = check.ErrorIf(r.reach >= hostless && use.Certain), itemHint(r)
	case j.isSure(r, use) && len(d.places) == 1:
		f.Severity = check.Error
	case !j.isFirst("input " + name):
		return
	case len(d.places) > 1:
		f.Message += fmt.Sprintf(", in this first of %d uses", len(d.places))
	}
	if near.name != "" {
		f = f.Suggesting(near.name, j.nearPlace(r, near.name))
	}
	j.keep(r.site, f)
}

func (j *judge) nearPlace(r rendering, name string) diag.Pos {
	if slices.Contains(r.locals, name) || slices.Contains(r.Bound, name) || name == "item" {
		return diag.Pos{}
	}
	return j.placeOf(name)
}
