// Package analysis finds the mistakes in Salt states that need no host to see.
//
// It reads every branch of each file as text. It also compiles each host's states with the real
// compiler and that host's pillar, where a stand-in answers for the grains and nothing else is answered.
package analysis

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/slipway-project/slipway/internal/check"
	"github.com/slipway-project/slipway/internal/check/templates"
	"github.com/slipway-project/slipway/internal/engine"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/compile"
	"github.com/slipway-project/slipway/internal/salt/filters"
	"github.com/slipway-project/slipway/internal/salt/master"
	"github.com/slipway-project/slipway/internal/salt/minion"
	"github.com/slipway-project/slipway/internal/salt/render"
	"github.com/slipway-project/slipway/internal/salt/states"
	"github.com/slipway-project/slipway/internal/value"
)

// Checker checks states for some hosts. It is not safe for concurrent use.
type Checker struct {
	report   *check.Report
	roots    salt.Roots
	master   *master.Master
	minions  []salt.Minion
	tops     map[string]func() (*value.Dict, error)
	renderer *render.Renderer
	states   salt.States
	declared map[string]*minion.State
	dialect  *templates.Dialect
	// isBlind is set if there is no inventory, so that the pillar is unknown too.
	isBlind bool
	// hasGuessed is set whenever something is worked out from the stand-in's answers.
	hasGuessed atomic.Bool
	// guessedPillars are the hosts whose pillar was. reached are the files that have been compiled.
	guessedPillars, reached map[string]bool
	// variables are those that any state gives to a template, by its file.
	variables map[string][]string
}

// New returns a checker that contacts none of the hosts. hasAllRoots says that a run would have no other folders of states.
func New(hosts []master.Host, settings master.Settings, hasAllRoots bool, report *check.Report) *Checker {
	c := &Checker{
		report: report, roots: settings.Files, renderer: render.New(), declared: minion.States(), isBlind: len(hosts) == 0,
		tops: map[string]func() (*value.Dict, error){}, guessedPillars: map[string]bool{}, reached: map[string]bool{}, variables: map[string][]string{},
	}
	if hosts = slices.Clone(hosts); c.isBlind {
		hosts = []master.Host{{Name: standInName}}
	}
	for i, host := range hosts {
		c.tops[host.Name] = host.Top
		hosts[i].Route = func() (engine.Route, error) { return engine.Route{}, nil }
	}
	settings.KeepsPythonOff = true
	settings.OnHostData = func() { c.hasGuessed.Store(true) }
	c.master, c.states = master.New(hosts, standIn{}, settings), states.All(c.renderer)
	c.minions = c.master.Minions()
	c.dialect = &templates.Dialect{
		Env: filters.NewEnv(), Load: c.loadTemplate, Files: c.listing().Files, HasAllFiles: hasAllRoots, JudgeCall: c.judgeCall, Report: report,
		IfUndefined: "nothing sets or imports it",
	}
	return c
}

func (c *Checker) listing() render.Listing { return c.renderer.List(c.roots, salt.BaseEnv) }

// Highstates checks what the top file and the inventory give each host.
func (c *Checker) Highstates(ctx context.Context) {
	for _, host := range c.minions {
		if a := c.begin(ctx, host, !c.isBlind); a != nil {
			a.highstate()
		}
	}
}

// maxTrials bounds the hosts that are tried for an sls which is given to none.
const maxTrials = 20

// Alone checks an sls that no host is known to get, unless it has been compiled.
func (c *Checker) Alone(ctx context.Context, sls string) {
	path, _, found := render.FindSLS(c.roots, salt.BaseEnv, sls)
	if !found || c.reached[path] {
		return
	}
	// It may be meant for only some hosts, so the one that it suits best has the last word.
	var best *attempt
	for _, host := range c.minions[:min(len(c.minions), maxTrials)] {
		a := c.begin(ctx, host, false)
		if a == nil {
			continue
		}
		if a.compile(compile.Request{SLS: []string{sls}}); best == nil || a.suitsBetter(best) {
			best = a
		}
	}
	if c.reached[path] = true; best != nil {
		best.judge()
	}
}

// Finish reads the text of every file that has been compiled or rendered.
func (c *Checker) Finish() {
	for _, path := range slices.Sorted(maps.Keys(c.reached)) {
		c.readText(path, true, nil)
	}
	for _, path := range slices.Sorted(maps.Keys(c.variables)) {
		c.readText(path, false, c.variables[path])
	}
}
