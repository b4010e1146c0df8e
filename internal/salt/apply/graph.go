package apply

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/pylib/pyre"
	runrecord "github.com/slipway-project/slipway/internal/record"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/value"
)

// The requisites. A state that is the target of a prereq has the other as "prerequired".
const (
	require      = "require"
	requireAny   = "require_any"
	watch        = "watch"
	watchAny     = "watch_any"
	prereq       = "prereq"
	onFail       = "onfail"
	onFailAny    = "onfail_any"
	onFailAll    = "onfail_all"
	onChanges    = "onchanges"
	onChangesAny = "onchanges_any"
	prerequired  = "prerequired"
	listen       = "listen"
	listenIn     = "listen_in"
)

// node is a chunk with its requisites resolved.
type node struct {
	*salt.Chunk
	// hasNewChanges leaves out those that a resumed run knows from its record.
	hasNewChanges atomic.Bool
	// mayReact is set once a plan has named it for reacting to an unknown state.
	mayReact atomic.Bool
	state    *salt.State
	// whyUnknown is set in place of state.
	whyUnknown error
	own        *value.Dict
	retry      *retry
	// needs are in the order in which they are run.
	needs    []need
	mistakes []string
	place    runrecord.Place
	// lost and fault are the causes of some of the mistakes. lostMessage is the one that tells of the former.
	lost        []LostRequisite
	lostMessage string
	fault       error

	// record is set once the state has started, and forecast once a prereq has tried it with test=True.
	record, forecast *record
}

// need is all the targets of one kind of requisite.
type need struct {
	kind    string
	targets []*node
}

// subscription is a listen: once every state has run, the listeners react if a source has changed.
type subscription struct{ listeners, sources []*node }

// graph is one host's states.
type graph struct {
	nodes         []*node
	subscriptions []subscription
	// byWord finds nodes by their ID or name.
	byWord map[string][]*node
}

// findState returns a state function: the minion's choice, if it knows more than the states that are ours.
func findState(minion salt.Minion, states salt.States, name string) (*salt.State, error) {
	if extensible, isExtensible := minion.(salt.Extensible); isExtensible {
		return extensible.State(name)
	} else if states[name] == nil {
		return nil, fmt.Errorf("'%s' is not available.", name)
	}
	return states[name], nil
}

func newGraph(chunks []*salt.Chunk, minion salt.Minion, states salt.States) *graph {
	g := &graph{byWord: map[string][]*node{}}
	tags := map[string]bool{}
	for _, chunk := range chunks {
		if tags[chunk.Tag()] {
			continue // a name that is listed twice runs once
		}
		tags[chunk.Tag()] = true
		n := &node{Chunk: chunk}
		n.state, n.whyUnknown = findState(minion, states, chunk.State+"."+chunk.Function)
		g.nodes = append(g.nodes, n)
		for _, word := range slices.Compact([]string{chunk.ID, value.Str(chunk.Name)}) {
			g.byWord[word] = append(g.byWord[word], n)
		}
	}
	for _, n := range g.nodes {
		g.resolve(n)
	}
	g.findCycles()
	return g
}

func (n *node) refuse(format string, args ...any) {
	n.mistakes = append(n.mistakes, fmt.Sprintf(format, args...))
}

// reference is one item of a requisite. Its module is a state module, "sls", or "id" for any module.
type reference struct{ module, pattern string }

func (n *node) references(kind string) (references []reference) {
	given := n.Args.Get(kind)
	items, isList := value.AsSlice(given)
	if !isList && given != nil {
		n.refuse("The %s statement in state '%s' in SLS '%s' needs to be formed as a list", kind, n.ID, n.SLS)
	}
	for _, item := range items {
		module, target := "id", item
		if d, isDict := item.(*value.Dict); isDict && d.Len() == 1 {
			module, target = d.Names()[0], d.Get(d.Names()[0])
			module, _, _ = strings.Cut(module, ".")
		}
		if pattern, isText := value.AsString(target); isText {
			references = append(references, reference{module, pattern})
		} else {
			n.refuse("Illegal requisite %s under %s: name one state as 'MODULE: ID' or by its ID", value.Repr(item), kind)
		}
	}
	return references
}

func (g *graph) find(r reference, allowGlobs bool) (found []*node) {
	candidates := g.byWord[r.pattern]
	if allowGlobs && (r.module == "sls" || strings.ContainsAny(r.pattern, "*?[")) {
		candidates = slices.DeleteFunc(slices.Clone(g.nodes), func(n *node) bool {
			if r.module == "sls" {
				return !pyre.Glob(r.pattern, n.SLS)
			}
			return !pyre.Glob(r.pattern, n.ID) && !pyre.Glob(r.pattern, value.Str(n.Name))
		})
	}
	for _, n := range candidates {
		if r.module == n.State || r.module == "id" || (allowGlobs && r.module == "sls") {
			found = append(found, n)
		}
	}
	return found
}

func (g *graph) resolve(n *node) {
	var lost, hint string
	targets := func(kind string) (all []*node) {
		heading := fmt.Sprintf("%19s%s:\n", "", kind)
		for _, r := range n.references(kind) {
			found := g.find(r, kind != listen && kind != listenIn)
			if all = append(all, found...); found == nil {
				lost, heading = lost+fmt.Sprintf("%s%23s%s: %s\n", heading, "", r.module, r.pattern), ""
				suggestion := g.suggest(r)
				hint += suggestion
				n.lost = append(n.lost, LostRequisite{kind, r.module, r.pattern, strings.TrimSpace(strings.TrimPrefix(suggestion, "hint:"))})
			}
		}
		return all
	}
	for _, kind := range []string{require, requireAny, watch, watchAny, prereq, onFail, onFailAny, onFailAll, onChanges, onChangesAny, prerequired} {
		found := targets(kind)
		if n.state == nil || n.state.React == nil {
			kind = strings.Replace(kind, watch, require, 1)
		}
		if i := slices.IndexFunc(n.needs, func(other need) bool { return other.kind == kind }); i >= 0 {
			n.needs[i].targets = append(n.needs[i].targets, found...)
		} else if found != nil && kind == require {
			n.needs = slices.Insert(n.needs, 0, need{kind, found})
		} else if found != nil {
			n.needs = append(n.needs, need{kind, found})
		}
	}
	if sources := targets(listen); sources != nil {
		g.subscriptions = append(g.subscriptions, subscription{[]*node{n}, sources})
	}
	if listeners := targets(listenIn); listeners != nil {
		g.subscriptions = append(g.subscriptions, subscription{listeners, []*node{n}})
	}
	if lost != "" {
		n.lostMessage = "The following requisites were not found:\n" + strings.TrimSuffix(lost+hint, "\n")
		n.refuse("%s", n.lostMessage)
	}
}

func (g *graph) suggest(r reference) string {
	if others := g.byWord[r.pattern]; others != nil {
		return fmt.Sprintf("hint: did you mean '%s: %s'?\n", others[0].State, r.pattern)
	}
	var known []string
	for _, n := range g.nodes {
		if r.module == "sls" {
			known = append(known, n.SLS)
		} else {
			known = append(known, n.ID, value.Str(n.Name))
		}
	}
	if nearest, found := diag.Nearest(r.pattern, known); found {
		return fmt.Sprintf("hint: did you mean '%s'?\n", nearest)
	}
	return ""
}

// step is running a node or, for a prereq, only forecasting what it would do.
type step struct {
	*node
	isForecast bool
}

// before lists the steps that must come before s. A forecast does not wait for those that ask for it.
func (s step) before() (steps []step) {
	for _, need := range s.needs {
		if need.kind == prerequired && s.isForecast {
			continue
		}
		for _, target := range need.targets {
			steps = append(steps, step{target, need.kind == prereq || s.isHeldBackWith(target)})
		}
	}
	return steps
}

// isHeldBackWith reports whether s is a forecast for a state that other is waiting for too. Other cannot
// run before that state has its answer, so it is only forecast as well.
func (s step) isHeldBackWith(other *node) bool {
	askers := other.targetsOf(prerequired)
	return s.isForecast && slices.ContainsFunc(s.targetsOf(prerequired), func(n *node) bool { return slices.Contains(askers, n) })
}

// isBlind reports whether s is a forecast that must do without the result of a state that it needs.
func (s step) isBlind() bool {
	return slices.ContainsFunc(s.needs, func(n need) bool {
		return n.kind != prereq && n.kind != prerequired && slices.ContainsFunc(n.targets, s.isHeldBackWith)
	})
}

func (n *node) targetsOf(kind string) []*node {
	for _, need := range n.needs {
		if need.kind == kind {
			return need.targets
		}
	}
	return nil
}

func (g *graph) findCycles() {
	var path []step
	finished := map[step]bool{}
	var visit func(s step)
	visit = func(s step) {
		done, seen := finished[s]
		if seen && !done {
			var circle []string
			for _, member := range append(slices.Clone(path[slices.Index(path, s):]), s) {
				circle = append(circle, member.State+": "+member.ID)
			}
			path[len(path)-1].refuse("Recursive requisite found: %s", strings.Join(circle, " -> "))
		}
		if seen {
			return
		}
		finished[s], path = false, append(path, s)
		for _, earlier := range s.before() {
			visit(earlier)
		}
		finished[s], path = true, path[:len(path)-1]
	}
	for _, n := range g.nodes {
		visit(step{node: n})
	}
}
