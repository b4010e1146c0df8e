// Package analysis finds the mistakes in playbooks that need no host to see.
//
// It first walks all that a run could reach, noting what defines variables and what uses them. Only
// then does it judge the uses, since any definition may come before any use.
package analysis

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/ansible/project"
	"github.com/slipway-project/slipway/internal/ansible/vault"
	"github.com/slipway-project/slipway/internal/check"
	"github.com/slipway-project/slipway/internal/check/outline"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// reach says how sure it is that a run comes to a place.
type reach int

const (
	// guessed is for a file that merely fits a computed name.
	guessed reach = iota
	possible
	// hostless would be certain if the inventory gave the play a host.
	hostless
	certain
)

// site is where a template is rendered.
type site struct {
	reach reach
	play  *play
	// task is nil for a play's keywords and for the value of a variable.
	task *playbook.Task
	// variable is the one whose value this is.
	variable string
	// locals are the names that only this rendering has.
	locals []string
}

func (s site) atMost(r reach) site {
	s.reach = min(s.reach, r)
	return s
}

// within returns the site of a part of a template.
func (s site) within(isCertain bool) site {
	if isCertain {
		return s
	}
	return s.atMost(possible)
}

type analysis struct {
	*project.Project
	ctx    context.Context
	report *check.Report
	found  []sitedFinding
	// here is the task that is being walked, for the mistakes that the loader reports meanwhile.
	here site

	variables map[string]*variable
	// computedNames match the variables whose names are templates.
	computedNames []pattern
	// hasUnknownSource is set if something may define any variable. hasUnreadFile is set if that is a file of variables, or a vars plugin.
	hasUnknownSource, hasUnreadFile bool
	groups                          []string

	renderings []rendering
	tasks      []*playbook.Task
	// deferred needs every variable's values, and may defer more.
	deferred []func()
	missing  []missingFile
	// passwordFiles are those that the password lookup makes.
	passwordFiles []pattern

	outlines map[*jinja.Template]*outline.Outline
	listings map[string][]string
	done     map[any]bool
}

// Playbooks checks playbooks that run one after the other. p must be inert, and serves nothing else afterwards.
func Playbooks(ctx context.Context, p *project.Project, names []string, report *check.Report) error {
	a := &analysis{
		Project: p, ctx: ctx, report: report, variables: map[string]*variable{}, hasUnknownSource: p.KeepsFacts(),
		outlines: map[*jinja.Template]*outline.Outline{}, listings: map[string][]string{}, done: map[any]bool{},
	}
	p.Loader.Tolerate = a.unloadable
	a.readInventory()
	var plays []*play
	for _, name := range names {
		a.here = site{reach: certain}
		book, err := p.Loader.Load(name)
		if err != nil {
			a.unloadable(nil, diag.At(diag.Pos{File: name}, err))
			continue
		}
		for _, loaded := range book.Plays {
			plays = append(plays, a.walkPlay(loaded))
		}
	}
	for i := 0; i < len(a.deferred) && ctx.Err() == nil; i++ {
		a.deferred[i]()
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	for _, walked := range plays {
		a.judgeNotifications(walked)
	}
	a.judgeVarsPlugins()
	a.judgePluginFiles()
	a.judgeFiles()
	a.judgeUses()
	a.publish()
	return ctx.Err()
}

// isFirst reports whether key is new.
func (a *analysis) isFirst(key any) bool {
	if a.done[key] {
		return false
	}
	a.done[key] = true
	return true
}

func (a *analysis) later(do func()) { a.deferred = append(a.deferred, do) }

// add reports a finding, which is no error in a file that may never be used.
func (a *analysis) add(s site, f check.Finding) {
	if s.reach == guessed {
		f.Severity = max(f.Severity, check.Warning)
	}
	a.keep(s, f)
}

// unloadable reports a play, role, task or file that the loader gave up on. node may be nil.
func (a *analysis) unloadable(node *yaml.Node, err error) {
	a.hasUnknownSource = true
	if a.here.play != nil {
		a.here.play.hasUnknownHandlers = true
	}
	if name := node.Get("register"); name != nil {
		a.define(value.Str(name.Value), unknown{}, source{pos: name.Pos})
	}
	f := check.FromError(check.Syntax, check.Error, err)
	switch {
	case vault.IsError(err):
		f.Rule, f.Severity, a.hasUnreadFile = check.Unchecked, check.Warning, true
	case project.IsInertRefusal(err), jinja.IsUndefined(err): // an extra variable may name what is imported
		f.Rule, f.Severity = check.Unchecked, check.Warning
	case errors.Is(err, fs.ErrNotExist):
		f.Rule, f.Severity = check.MissingFile, check.ErrorIf(a.here.reach >= hostless || f.Nearest != "")
	case strings.Contains(f.Message, "not supported"):
		f.Rule = check.Unsupported
	}
	a.add(a.here, f)
}

func isOneOf(name, names string) bool { return name != "" && strings.Contains(names, " "+name+" ") }
