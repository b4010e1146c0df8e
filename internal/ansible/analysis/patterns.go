package analysis

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/datafile"
	"github.com/slipway-project/slipway/internal/check/outline"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/value"
)

// pattern is a text that a template may give, with a wildcard for each part that is not known.
type pattern string

const (
	wildcard = "\x00"
	// maxPatterns and maxDepth bound the work on one name. Beyond them, less is known of it.
	maxPatterns = 200
	maxDepth    = 5
)

func anything() []pattern { return []pattern{wildcard} }

func (p pattern) isExact() bool   { return !strings.Contains(string(p), wildcard) }
func (p pattern) literal() string { return strings.ReplaceAll(string(p), wildcard, "") }

func (p pattern) matches(text string) bool {
	parts := strings.Split(string(p), wildcard)
	rest, ok := strings.CutPrefix(text, parts[0])
	if len(parts) == 1 {
		return ok && rest == ""
	}
	for i := 1; ok && i < len(parts)-1; i++ {
		_, rest, ok = strings.Cut(rest, parts[i])
	}
	return ok && strings.HasSuffix(rest, parts[len(parts)-1])
}

func anyMatches(patterns []pattern, text string) bool {
	return slices.ContainsFunc(patterns, func(p pattern) bool { return p.matches(text) })
}

func product(starts, ends []pattern) (joined []pattern) {
	if len(starts)*len(ends) > maxPatterns && len(ends) > 1 {
		ends = anything()
	}
	for _, start := range starts {
		for _, end := range ends {
			joined = append(joined, start+end)
		}
	}
	return distinct(joined)
}

func distinct(patterns []pattern) []pattern {
	return slices.Compact(slices.Sorted(slices.Values(patterns)))
}

// patterns returns the texts that v may render to.
func (a *analysis) patterns(v value.Value, s site) []pattern { return a.valuePatterns(v, s, 0) }

func (a *analysis) valuePatterns(v value.Value, s site, depth int) []pattern {
	template, isTemplate := v.(*value.Template)
	if !isTemplate {
		if text, isText := v.(string); isText || value.IsNumber(v) {
			return []pattern{pattern(strings.TrimSpace(text + numberText(v)))}
		}
		return anything()
	}
	t, err := a.Engine.Parse(template)
	if err != nil || depth > maxDepth {
		return anything()
	}
	whole := []pattern{""}
	for _, statement := range t.Body {
		switch statement := statement.(type) {
		case *jinja.Data:
			whole = product(whole, []pattern{pattern(strings.Trim(value.Str(statement.Text), "\n"))})
		case *jinja.Output:
			whole = product(whole, a.exprPatterns(statement.Value, s, depth+1))
		default:
			whole = product(whole, anything())
		}
	}
	return whole
}

func numberText(v value.Value) string {
	if value.IsNumber(v) {
		return value.Str(v)
	}
	return ""
}

func (a *analysis) exprPatterns(e jinja.Expr, s site, depth int) (found []pattern) {
	of := func(e jinja.Expr) []pattern { return a.exprPatterns(e, s, depth) }
	if path, isPath := outline.PathOf(e); isPath {
		return a.pathPatterns(path, s, depth)
	} else if name, call := lookupIn(e); name == "first_found" {
		for _, term := range call.Args[1:] {
			found = append(found, a.choicesIn(a.exprValues(term, s, depth), s, depth)...)
		}
		return found
	}
	switch e := e.(type) {
	case *jinja.Const:
		if text, isText := e.Value.(string); isText {
			return a.valuePatterns(datafile.Mark(text, diag.Pos{}), s, depth+1)
		}
	case *jinja.Concat:
		found = []pattern{""}
		for _, part := range e.Parts {
			found = product(found, of(part))
		}
		return found
	case *jinja.Binary:
		if e.Op == "+" {
			return product(of(e.Left), of(e.Right))
		}
	case *jinja.Conditional:
		return append(of(e.Then), of(e.Else)...)
	case *jinja.Sequence:
		for _, item := range e.Items {
			found = append(found, of(item)...)
		}
		return found
	}
	return anything()
}

func (a *analysis) pathPatterns(path outline.Path, s site, depth int) (found []pattern) {
	switch {
	case path.Name == "playbook_dir" && s.play != nil:
		return []pattern{pattern(s.play.Dir)}
	case path.Name == "role_path" && s.task != nil && s.task.Role != nil:
		return []pattern{pattern(s.task.Role.Path)}
	case path.Name == "inventory_dir":
		for _, dir := range a.Vars.SourceDirs() {
			found = append(found, pattern(dir))
		}
		return append(found, wildcard)
	case s.isLoopItem(path.Name) && s.task.LoopLookup == "first_found":
		return a.choicesIn([]value.Value{s.task.Loop.Value}, s, depth)
	case s.isLoopItem(path.Name) && s.task.LoopLookup == "fileglob":
		for _, glob := range a.choicesIn([]value.Value{s.task.Loop.Value}, s, depth) {
			found = append(found, pattern(strings.ReplaceAll(string(glob), "*", wildcard)))
		}
		return found
	}
	values := a.pathValues(path, s, depth)
	if len(values) == 0 || len(values) > maxPatterns {
		return anything()
	}
	for _, v := range values {
		found = append(found, a.valuePatterns(v, s, depth+1)...)
	}
	if !s.isLoopItem(path.Name) || !s.task.Loop.IsList() { // the user may give it another value
		found = append(found, wildcard)
	}
	return distinct(found)
}

// choicesIn returns the files that the terms of first_found name.
func (a *analysis) choicesIn(terms []value.Value, s site, depth int) (found []pattern) {
	if depth > maxDepth {
		return anything()
	}
	s.locals = nil
	for _, written := range terms {
		for _, term := range a.resolve(written, s, depth) {
			switch term := term.(type) {
			case *value.List:
				found = append(found, a.choicesIn(term.Items, s, depth)...)
			case *value.Dict:
				files := a.choicesIn([]value.Value{term.Get("files")}, s, depth)
				if term.Has("paths") {
					files = product(product(a.choicesIn([]value.Value{term.Get("paths")}, s, depth), []pattern{pattern(filepath.Separator)}), files)
				}
				found = append(found, files...)
			default:
				found = append(found, a.valuePatterns(term, s, depth+1)...)
			}
		}
		if value.IsTemplate(written) {
			found = append(found, slices.DeleteFunc(a.valuePatterns(written, s, depth+1), func(p pattern) bool { return p.literal() == "" })...)
		}
	}
	return distinct(found)
}
