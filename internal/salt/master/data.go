package master

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"strings"
	"sync/atomic"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/host/grains"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/data"
	"github.com/slipway-project/slipway/internal/salt/pillar"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// givenGrains are those that need no contact with the host, laid over those that it has told.
func (h *host) givenGrains(told *value.Dict) (*value.Dict, error) {
	all := told.Copy()
	all.Update(value.DictOf("id", h.Name, "saltversion", salt.Version, "saltversioninfo", versionInfo()))
	all.Update(value.DictOf("server_id", serverID(h.Name), "pythonversion", pythonVersion()))
	if h.SavedGrains != nil {
		saved, err := h.SavedGrains()
		if err != nil {
			return all, err
		}
		all.Update(saved)
	}
	given, err := h.Grains()
	all.Update(given)
	return all, err
}

// serverID is a number that follows from the minion's name, as MySQL's replicas need one.
func serverID(name string) int64 {
	digest := sha256.Sum256([]byte(name))
	return int64(binary.BigEndian.Uint32(digest[len(digest)-4:]) % (1 << 31))
}

// pythonVersion is that of the Python which comes with Salt's own packages of salt.Version.
func pythonVersion() *value.List {
	return value.NewList(int64(3), int64(10), int64(11), "final", int64(0))
}

// uncollectedGrains are those that Salt has on every Linux host, and that the agent does not collect.
const uncollectedGrains = "cwd fqdns gpus locale_info master " +
	"num_gpus pythonexecutable pythonpath saltpath zfs_feature_flags zfs_support zmqversion"

// CheckAbsentGrain makes the minion a salt.GrainJudge.
func (m minion) CheckAbsentGrain(name string) error {
	if m.host.isOrchestrator && name != "get" && name != "items" {
		return diag.Errorf(diag.Pos{}, "the grain '%s' of the controller is not supported in an orchestration", name)
	}
	if !strings.Contains(name, " ") && strings.Contains(" "+uncollectedGrains+" ", " "+name+" ") {
		return diag.Errorf(diag.Pos{}, "the grain '%s' is not supported", name).
			WithHint("give it in the inventory's variable 'grains', the roster or /etc/salt/grains")
	}
	return m.doubtfulGrains().CheckAbsent(name)
}

func versionInfo() *value.List {
	info := value.NewList()
	for part := range strings.SplitSeq(salt.Version, ".") {
		number, _ := value.ParseInt(part, 10) // the constant is all numbers
		info.Append(number)
	}
	return info
}

func (m minion) Grains(ctx context.Context) (*value.Dict, error) {
	if m.host.isOrchestrator {
		return m.host.givenGrains(nil)
	}
	m.settings.OnHostData()
	return m.host.grains.get(ctx, func() (*value.Dict, error) {
		told, err := m.send(ctx, &wire.Request{Op: grains.Op})
		if err != nil {
			return nil, err
		}
		own, err := m.ownSettings(ctx)
		if err != nil {
			return nil, err
		}
		if told, err = m.withCustomGrains(ctx, told.Copy()); err != nil {
			return nil, err
		}
		told.Update(own.GetDict("grains"))
		all, err := m.host.givenGrains(told)
		if err != nil {
			return nil, err
		}
		given, err := m.host.Grains()
		if err != nil {
			return nil, err
		}
		return all, m.doubtfulGrains().Check(all, given)
	})
}

func (m minion) Pillar(ctx context.Context) (*value.Dict, error) {
	var base *value.Dict
	var err error
	if m.inPillar {
		base, err = m.withExternalPillar(nil)
	} else {
		base, err = cmp.Or(m.otherPillar, &m.host.pillar).get(ctx, func() (*value.Dict, error) { return m.renderPillar(ctx) })
	}
	if err != nil || m.extra == nil {
		return base, err
	}
	last := m.merged.Load()
	if last == nil || last.base != base {
		last = &mergedPillar{base: base}
		if last.result, err = m.mergePillars(base, m.extra); err != nil {
			return nil, err
		}
		m.merged.Store(last)
	}
	return last.result, nil
}

func (m minion) mergePillars(layers ...*value.Dict) (merged *value.Dict, err error) {
	options := m.Options()
	strategy := cmp.Or(options.GetString("pillar_source_merging_strategy"), "smart")
	merged = layers[0].Copy()
	for _, layer := range layers[1:] {
		if layer.Len() > 0 && err == nil {
			merged, err = data.MergeBy(strategy, merged, layer, value.Truthy(options.Get("pillar_merge_lists")))
		}
	}
	return merged, err
}

func (m minion) renderPillar(ctx context.Context) (tree *value.Dict, err error) {
	owner := minion{session: m.session, host: m.host, lost: m.lost, inPillar: true, isPillarOwner: true}
	if m.otherPillar != nil {
		owner.adjusted = m.adjusted
	}
	if len(m.settings.Pillar.Folders) > 0 {
		if tree, err = pillar.Load(ctx, m.renderer, owner, m.settings.Pillar); err != nil {
			return nil, err
		}
	}
	if tree, err = m.withExternalPillar(tree); err != nil {
		return nil, err
	}
	return m.withPythonPillars(ctx, owner, tree)
}

func (m minion) withExternalPillar(tree *value.Dict) (*value.Dict, error) {
	under, err := m.host.Pillar()
	if err != nil {
		return nil, err
	}
	over, err := m.host.ExternalPillar()
	if err != nil {
		return nil, err
	}
	return m.mergePillars(under, tree, over)
}

func (m minion) WithPillar(more *value.Dict) salt.Minion {
	m.extra, m.merged = pillar.Merge(m.extra.Copy(), more), new(atomic.Pointer[mergedPillar])
	return m
}
