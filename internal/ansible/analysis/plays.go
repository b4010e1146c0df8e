package analysis

import (
	"slices"

	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/check"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// play is what has been learnt of one play.
type play struct {
	*playbook.Play
	// mayHaveEnded is set once a task may end the play for a host, and so guard all that follows.
	mayHaveEnded bool

	handlers           []*playbook.Task
	notifications      []notification
	hasUnknownHandlers bool
}

func (a *analysis) walkPlay(loaded *playbook.Play) *play {
	p := &play{Play: loaded}
	s := site{reach: hostless, play: p}
	var patterns []string
	for _, node := range playbook.AsList(p.Hosts) {
		patterns = append(patterns, value.Str(node.Value))
	}
	a.Foresee(patterns, "", func(string, value.Value) { s.reach = certain })
	a.judgeWays(loaded, patterns, s)
	a.readVarsFolders(p.Dir)
	a.defineAll(p.PlayVars, source{play: p})
	for _, prompt := range p.VarsPrompts {
		a.define(value.Str(prompt.Get("name").Value), unknown{}, source{play: p, pos: prompt.Pos})
	}
	for _, entry := range p.VarsFiles {
		a.scan(entry.Value, s.atMost(possible))
		a.later(func() { a.readVarsFile(entry, s) })
	}
	a.scan(p.Hosts.Value, s.atMost(possible))
	a.scan(p.Name, s.atMost(possible))
	for _, keyword := range []string{"serial", "strategy", "order", "max_fail_percentage", "gather_facts", "gather_subset"} {
		if setting := p.Setting(keyword); setting != nil {
			a.scan(setting.Value, s.atMost(possible))
		}
	}
	for _, section := range p.Sections {
		a.walkSteps(section, s)
	}
	a.walkHandlers(p.Handlers, s)
	return p
}

func (a *analysis) walkHandlers(groups [][]*playbook.Task, s site) {
	for _, handler := range slices.Concat(groups...) {
		a.walkTask(handler, s.atMost(possible))
	}
}

func (a *analysis) walkSteps(steps []playbook.Step, s site) {
	for _, step := range steps {
		if a.ctx.Err() != nil {
			return
		}
		switch step := step.(type) {
		case *playbook.Task:
			a.walkTask(step, s)
		case *playbook.Block:
			if role := step.Role; role != nil {
				a.defineAll(role.Defaults, source{play: s.play, isDefault: true})
				a.defineAll(role.Vars, source{play: s.play})
				a.defineAll(role.Params, source{play: s.play})
			}
			a.walkSteps(step.Steps, s.within(len(step.Rescue) == 0))
			a.walkSteps(step.Rescue, s.atMost(possible))
			a.walkSteps(step.Always, s)
		}
	}
}

func (a *analysis) readVarsFile(entry *yaml.Node, s site) {
	var names []pattern
	for _, choice := range playbook.AsList(entry) {
		names = append(names, a.patterns(choice.Value, s)...)
	}
	folders := []folder{{path: s.play.Dir + "/vars", isDedicated: true}, {path: s.play.Dir}}
	files := a.matching(names, folders)
	for _, file := range files {
		a.readVars(file, source{play: s.play}, s)
	}
	if len(files) == 0 {
		a.hasUnreadFile = true
		if name, isPlain := entry.Value.(string); isPlain {
			a.missing = append(a.missing, missingFile{site: s, name: name, pos: entry.Pos, folders: folders})
		} else {
			a.notFollowed(entry.Value, entry.Pos)
		}
	}
}

func (a *analysis) notFollowed(name value.Value, pos diag.Pos) {
	a.report.Add(check.Finding{
		Rule: check.Unchecked, Severity: check.Note, Pos: pos,
		Message: "no file was found that " + value.Repr(name) + " could name, so what it holds is not checked",
	})
}
