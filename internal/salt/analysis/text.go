package analysis

import (
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/check"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/render"
)

// readText checks every branch of a file. given are its variables beyond Salt's own.
func (c *Checker) readText(path string, isSLS bool, given []string) {
	t, err := c.renderer.Parse(path, isSLS)
	if err != nil {
		c.report.Add(check.FromError(ruleOf(err), check.Error, diag.At(diag.Pos{File: path}, err)))
	} else if t != nil {
		c.dialect.Check(t, slices.Concat(render.Variables(), given))
	}
	if t != nil && isSLS {
		c.readLines(path)
	}
}

var (
	functionLine = regexp.MustCompile(`^ {1,4}([a-z]\w*\.[a-z]\w*):?\s*$`)
	sourceLine   = regexp.MustCompile(`^ *- source: +salt://([\w./-]+)\s*$`)
	comment      = regexp.MustCompile(`(?s)\{#.*?#\}`)
)

// readLines finds the slips in states that no compilation gave. Such a line may be other data, so it reports nothing less.
func (c *Checker) readLines(path string) {
	text, _ := c.renderer.Read(path) // it has been parsed
	text = comment.ReplaceAllStringFunc(text, func(hidden string) string { return strings.Repeat("\n", strings.Count(hidden, "\n")) })
	for i, line := range strings.Split(text, "\n") {
		var f check.Finding
		pos := diag.Pos{File: path, Line: i + 1}
		if match := functionLine.FindStringSubmatch(line); match != nil && !c.hasState(match[1]) {
			f = c.unknownState(match[1], pos, true)
		} else if match := sourceLine.FindStringSubmatch(line); match != nil && c.dialect.HasAllFiles {
			if below := strings.Trim(match[1], "/"); !slices.Contains(c.listing().Files, below) && !slices.Contains(c.listing().Folders, below) {
				f = c.missingSource(match[1], pos)
			}
		}
		if f.Nearest != "" && check.IsSlip(f.Token, f.Nearest) {
			c.report.Add(f)
		}
	}
}

// mayBeDeclared reports whether any sls writes a word as an ID or a name.
func (c *Checker) mayBeDeclared(word string) bool {
	declaration := regexp.MustCompile(`(?m)^(?:\s*- name: +)?["']?` + regexp.QuoteMeta(word) + `["']?(?::|\s*$)`)
	return slices.ContainsFunc(c.listing().States, func(sls string) bool {
		path, _, _ := render.FindSLS(c.roots, salt.BaseEnv, sls)
		text, _ := c.renderer.Read(path) // what cannot be read declares nothing
		return declaration.MatchString(text)
	})
}

func (c *Checker) loadTemplate(name, from string) (*jinja.Template, error) {
	if first, _, _ := strings.Cut(name, "/"); first == "." || first == ".." {
		for _, root := range c.roots.Folders[salt.BaseEnv] {
			if below, err := filepath.Rel(root, filepath.Dir(from)); err == nil && filepath.IsLocal(below) {
				name = path.Join(below, name)
				break
			}
		}
	}
	file, err := render.Find(c.roots, salt.BaseEnv, name)
	if err != nil {
		return nil, err
	}
	return c.renderer.Parse(file, false)
}

func (c *Checker) judgeCall(t *jinja.Template, call *jinja.Invoke, isCertain bool) {
	name := render.FunctionName(call.Callee)
	if !strings.Contains(name, ".") || len(c.minions) == 0 {
		return
	}
	if err := c.minions[0].Knows(name); err != nil {
		// The call's own place is its bracket, which comes after the name.
		start := call.Callee.Offset()
		jinja.Walk(call.Callee, func(node jinja.Node) bool { start = min(start, node.Offset()); return true })
		c.report.Add(unknownFunction(name, t.Pos(start), isCertain, err))
	}
}

func unknownFunction(name string, pos diag.Pos, isCertain bool, cause error) check.Finding {
	f := check.FromError(check.UnknownModule, check.Warning, diag.At(pos, cause))
	f.Token, f.Message = name, "Slipway has no function '"+name+"'"
	f.Severity = check.ErrorIf(isCertain || check.IsSlip(name, f.Nearest))
	return f
}
