// Package master answers Salt's commands. It stands in for the master and for every minion: it picks
// hosts, runs functions for them, and reports as salt, salt-ssh and salt-call do.
package master

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/slipway-project/slipway/internal/engine"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/apply"
	"github.com/slipway-project/slipway/internal/salt/bridge"
	"github.com/slipway-project/slipway/internal/salt/custom"
	"github.com/slipway-project/slipway/internal/salt/functions"
	"github.com/slipway-project/slipway/internal/salt/output"
	"github.com/slipway-project/slipway/internal/salt/render"
	"github.com/slipway-project/slipway/internal/salt/states"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// Host is a minion as an inventory or a roster describes it. Each function is called at most once.
type Host struct {
	Name   string
	Groups []string
	Route  func() (engine.Route, error)
	// Pillar, if set, is what the pillar tree is merged over. ExternalPillar is merged over the tree.
	Pillar, ExternalPillar func() (*value.Dict, error)
	// Grains, if set, win over those that the host reports.
	Grains func() (*value.Dict, error)
	// Top, if set, gives states by environment to add to the top file's, as master_tops does.
	Top func() (*value.Dict, error)
	// Options are laid over Settings.MinionOptions.
	Options *value.Dict
	// IsExcluded keeps commands from targeting the host. Other hosts can still ask it, as the mine does.
	IsExcluded bool
	// SavedGrains, if set, is asked anew each time, since a state may change them. Grains win over them.
	SavedGrains func() (*value.Dict, error)
}

// Agents carries requests to hosts. An *engine.Engine is one.
type Agents interface {
	Call(ctx context.Context, route engine.Route, r *wire.Request) (*value.Dict, error)
	Raw(ctx context.Context, route engine.Route, command string) (exitCode int, stdout, stderr string, err error)
}

// Settings are what Salt reads from its configuration. The zero value gives Salt's defaults.
type Settings struct {
	Files, Pillar salt.Roots
	// NodeGroups are the words of compound targets. They hide the inventory's groups of the same names.
	NodeGroups map[string][]string
	Style      output.Style
	// Timeout, if set, is how long a host has to answer for the first time, beyond a grace period.
	Timeout time.Duration
	// FailHard stops a host's states, and a run in batches, at the first failure.
	FailHard, Summary bool
	// MinionOptions are laid over the defaults of "opts".
	MinionOptions *value.Dict
	// IsMinion says that MinionOptions are the host's own configuration, so that the host is not asked for it.
	IsMinion bool
	// ExternalPillars are merged over the pillar, in order.
	ExternalPillars []ExternalPillar
	// KeepsPythonOff keeps Python off the controller. What the pillar would run there is asked of the agents instead.
	KeepsPythonOff bool
	// Forks is how many hosts work at once.
	Forks int
	// OnHostData, if set, is called whenever a host's grains or peers are asked for.
	OnHostData func()
}

// Master is safe for concurrent use. It keeps its hosts' grains and pillars until a function refreshes them.
type Master struct {
	settings  Settings
	agents    Agents
	hosts     []*host
	groups    map[string]bool
	renderer  *render.Renderer
	states    salt.States
	functions salt.Functions
	python    *bridge.Bridge
	// secrets has each decrypted text as a key. Pillars outlast a command, and so must the knowledge of what to mask.
	secrets sync.Map
}

// New returns a master that has contacted no host yet.
func New(hosts []Host, agents Agents, settings Settings) *Master {
	settings.Forks = cmp.Or(settings.Forks, engine.Widest)
	if settings.OnHostData == nil {
		settings.OnHostData = func() {}
	}
	m := &Master{settings: settings, agents: agents, groups: map[string]bool{"all": true}, renderer: render.New()}
	for _, described := range hosts {
		m.hosts = append(m.hosts, newHost(described))
		for _, group := range described.Groups {
			m.groups[group] = true
		}
	}
	m.states, m.functions = states.All(m.renderer), salt.Functions{}
	for _, some := range []salt.Functions{
		states.Functions(m.renderer), functions.Local(m.renderer), apply.Functions(m.renderer, m.states, m.externalTop), m.sysFunctions(),
		{"state.template": m.applyTemplate},
	} {
		maps.Copy(m.functions, some)
	}
	m.python = bridge.New(func() *custom.Code { return m.renderer.Custom(settings.Files) }, m.functions, m.states)
	return m
}

// FunctionNames lists the functions that a command can call.
func (m *Master) FunctionNames() []string { return slices.Sorted(maps.Keys(m.functions)) }

func (m *Master) host(name string) *host {
	for _, h := range m.hosts {
		if h.Name == name {
			return h
		}
	}
	return nil
}

// RouteTo returns the way to a host.
func (m *Master) RouteTo(name string) (engine.Route, error) {
	if h := m.host(name); h != nil {
		return h.route()
	}
	return engine.Route{}, fmt.Errorf("there is no host called '%s'", name)
}

func (m *Master) externalTop(id string) (*value.Dict, error) { return m.host(id).Top() }
