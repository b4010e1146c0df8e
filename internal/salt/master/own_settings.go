package master

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/salt"
	onhost "github.com/slipway-project/slipway/internal/salt/minion"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// mastersOwn are the settings in which a master does not listen to its minions.
const mastersOwn = "id file_roots pillar_roots ext_pillar master_tops nodegroups state_top state_top_saltenv renderer failhard " +
	"state_auto_order jinja_env jinja_sls_env jinja_trim_blocks jinja_lstrip_blocks allow_undefined file_client " +
	"gpg_keydir config_dir pillar_source_merging_strategy pillar_merge_lists pillar_includes_override_sls"

// ownSettings returns what the host's own /etc/salt/minion says, less what a master would decide.
func (m minion) ownSettings(ctx context.Context) (*value.Dict, error) {
	if m.settings.IsMinion || m.host.isOrchestrator {
		return &value.Dict{}, nil // the file has been read already, or there is none
	}
	all, err := m.host.settings.get(ctx, func() (*value.Dict, error) {
		reply, err := m.send(ctx, &wire.Request{Op: onhost.FunctionOp + onhost.OwnSettings, Args: &value.Dict{}})
		if reply.Has("error") {
			return nil, errors.New(reply.GetString("error"))
		}
		return reply.GetDict("value").Copy(), err
	})
	if err != nil {
		return nil, err
	}
	own := &value.Dict{}
	for key, v := range all.All() {
		// salt-ssh brings a configuration of its own. Even so, a host that asks for backups gets them.
		isHeard := m.Program != SaltSSH || key == "backup_mode"
		if isHeard && v != nil && !slices.Contains(strings.Fields(mastersOwn), value.Str(key)) {
			own.Set(key, v)
		}
	}
	return own, nil
}

// WithOwnSettings makes the minion salt.Configurable. What the controller says of the host wins.
func (m minion) WithOwnSettings(ctx context.Context) (salt.Minion, error) {
	return m.withOwnSettings(ctx)
}

func (m minion) withOwnSettings(ctx context.Context) (minion, error) {
	if m.hasOwnSettings || m.inPillar {
		return m, nil
	}
	own, err := m.ownSettings(ctx)
	if err != nil {
		return m, err
	}
	if old, found := own.Delete("environment"); found && !own.Has("saltenv") {
		own.Set("saltenv", old)
	}
	if root := own.GetString("root_dir"); root != "" {
		own.Set("cachedir", filepath.Join(root, cmp.Or(own.GetString("cachedir"), salt.CacheDir)))
	}
	for _, key := range own.Names() {
		if m.settings.MinionOptions.Has(key) || m.host.Options.Has(key) {
			own.Delete(key)
		} else if salt.IsUnsupportedSetting(key, own.Get(key)) {
			return m, diag.Errorf(diag.Pos{}, "the setting '%s', in the host's %s or minion.d, is not supported", key, onhost.ConfigFile).
				WithHint("Slipway would give other results than Salt does with it")
		}
	}
	if m.hasOwnSettings = true; own.Len() == 0 {
		return m, nil
	}
	return m.WithOptions(own).(minion), nil
}

// readsSettings reports whether a function's result depends on how the minion is configured.
func readsSettings(function string) bool {
	module, _, _ := strings.Cut(function, ".")
	return module == "state" || module == "config" || module == "mine"
}
