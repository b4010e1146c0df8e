package master

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/remote"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/bridge"
	"github.com/slipway-project/slipway/internal/value"
)

// minion is a host during one command.
type minion struct {
	*session
	host *host
	// extra is what pillar= has added, and merged the last result of laying that over the pillar.
	extra  *value.Dict
	merged *atomic.Pointer[mergedPillar]
	// adjusted, if set, replaces the options, and otherPillar the pillar, as pillarenv= does.
	adjusted    *value.Dict
	otherPillar *remembered
	// inPillar is set while a pillar tree is rendered. No host's tree can be seen from there, or two
	// hosts could wait for each other. isPillarOwner marks the host whose tree it is.
	inPillar, isPillarOwner bool
	// hasOwnSettings is set once the host's own configuration is among the options.
	hasOwnSettings bool
	// lost, if set, ends the host's job when its connection fails.
	lost context.CancelCauseFunc
}

type mergedPillar struct{ base, result *value.Dict }

func (m minion) ID() string        { return m.host.Name }
func (m minion) Files() salt.Roots { return m.settings.Files }

func (m minion) Warn(message string) { m.log(levelWarning, m.ID()+": "+message) }

// Options are the same dict for a whole command, since templates keep their changes by it.
func (m minion) Options() *value.Dict {
	if m.adjusted != nil {
		return m.adjusted
	}
	options, found := m.options.Load(m.host)
	if !found {
		options, _ = m.options.LoadOrStore(m.host, m.newOptions())
	}
	return options.(*value.Dict)
}

func (m minion) WithOptions(more *value.Dict) salt.Minion {
	m.adjusted = m.Options().Copy()
	if m.adjusted.Update(more); more.Has("pillarenv") {
		m.otherPillar = &remembered{turn: make(chan struct{}, 1)}
	}
	return m
}

func (m minion) newOptions() *value.Dict {
	options := value.DictOf("id", m.ID(), "test", false, "saltenv", nil, "pillarenv", nil, "failhard", m.settings.FailHard,
		"state_top", "top.sls", "renderer", "jinja|yaml", "hash_type", "sha256", "cachedir", "/var/cache/salt/minion",
		"config_dir", "/etc/salt", "conf_file", "/etc/salt/minion", "root_dir", "/", "user", "root", "__role", "minion", "__cli", m.cliName(),
		"file_roots", rootsValue(m.settings.Files), "pillar_roots", rootsValue(m.settings.Pillar))
	options.Update(m.settings.MinionOptions)
	options.Update(m.host.Options)
	return options
}

func (m minion) cliName() string {
	if m.Program == Salt {
		return "salt-minion"
	}
	return m.Program
}

func rootsValue(roots salt.Roots) *value.Dict {
	d := &value.Dict{}
	for _, env := range roots.Environments() {
		d.Set(env, roots.Folders[env])
	}
	return d
}

func (m minion) Knows(function string) error {
	_, err := m.python.Runs(bridge.Modules, function)
	if err == nil || diag.Locate(err).Hint != "" {
		return err
	}
	advice := m.python.Advice(bridge.Modules, function)
	hint := strings.TrimSuffix("sys.list_functions lists the functions that Slipway has; "+advice, "; ")
	if nearest, found := diag.Nearest(function, slices.Sorted(maps.Keys(m.functions))); found {
		hint = strings.TrimSpace(fmt.Sprintf("did you mean '%s'? %s", nearest, advice))
	}
	return diag.Errorf(diag.Pos{}, "%w", err).WithHint("%s", hint)
}

// Conceal makes the minion a render.SecretKeeper.
func (m minion) Conceal(secret string) {
	m.secrets.Store(secret, true)
	if m.Journal != nil {
		m.Journal.Conceal(secret)
	}
}

func (m minion) Call(ctx context.Context, call salt.Call) (salt.Return, error) {
	if err := m.Knows(call.Function); err != nil {
		return salt.Return{}, err
	}
	if m.inPillar && strings.HasPrefix(call.Function, "state.") {
		return salt.Return{}, fmt.Errorf("%s cannot be called from a pillar file", call.Function)
	}
	if inPython, _ := m.python.Runs(bridge.Modules, call.Function); inPython { // Knows has returned its error
		return m.callPython(ctx, call)
	}
	if strings.HasPrefix(call.Function, "random.") {
		drawn, err := m.remembered(ctx, value.Tuple{call.Function, call.Args, call.Keywords.Copy()}, func() (value.Value, error) {
			returned, err := m.functions[call.Function](ctx, m, call)
			return returned.Value, err
		})
		return salt.Return{Value: drawn}, err
	}
	if readsSettings(call.Function) {
		var err error
		if m, err = m.withOwnSettings(ctx); err != nil {
			return salt.Return{}, err
		}
	}
	defer m.host.forgetAfter(call.Function)
	return m.functions[call.Function](ctx, m, call)
}

// forgetAfter drops what a function may have made stale. The pillar depends on the grains.
func (h *host) forgetAfter(function string) {
	if AppliesStates(function) {
		h.settings.forget() // states configure minions too
	}
	for _, prefix := range []string{"saltutil.refresh_", "saltutil.sync_", "saltutil.pillar_refresh", "grains.set", "grains.del", "grains.append", "grains.remove"} {
		if strings.HasPrefix(function, prefix) {
			h.grains.forget()
			h.pillar.forget()
		}
	}
}

func (m minion) Peers(ctx context.Context, target value.Value, kind string) ([]salt.Minion, error) {
	m.settings.OnHostData()
	expression, err := m.parseTarget(target, kind, "")
	if err != nil {
		return nil, err
	}
	candidates := make([]minion, len(m.hosts))
	for i, h := range m.hosts {
		if candidates[i] = (minion{session: m.session, host: h, inPillar: m.inPillar}); h == m.host {
			candidates[i].lost = m.lost
		}
	}
	var peers []salt.Minion
	for _, c := range m.pick(ctx, expression, candidates) {
		if remote.IsUnreachable(c.doubt) {
			m.Warn(fmt.Sprintf("%s is left out of '%s': %v", c.ID(), value.Str(target), c.doubt))
		} else if c.doubt != nil {
			return nil, fmt.Errorf("%s: %w", c.ID(), c.doubt)
		} else {
			peers = append(peers, c.minion)
		}
	}
	return peers, nil
}
