package salt

import (
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/value"
)

// unsupported are the settings that would change results, and that are refused unless they are off.
// The many that only concern daemons, keys, caches and logs have nothing to do.
const unsupported = "gitfs_remotes hgfs_remotes svnfs_remotes s3.buckets external_nodes decrypt_pillar pillar_opts " +
	"pillarenv_from_saltenv fileserver_ignoresymlinks env_order master_tops_first " +
	"lock_saltenv rosters ssh_pre_flight ssh_minion_opts ssh_list_nodegroups exclude_ext_pillar use_master_when_local " +
	"state_aggregate disabled_requisites global_state_conditions snapper_states state_data providers module_executors " +
	"sudo_user cmd_blacklist_glob cmd_whitelist_glob publisher_acl_blacklist proxy_host ca_bundle " +
	"disable_modules disable_states disable_grains disable_renders whitelist_modules renderer_blacklist renderer_whitelist " +
	"module_dirs states_dirs grains_dirs render_dirs utils_dirs pillar_dirs top_dirs matchers_dirs serializers_dirs " +
	"grains_blacklist grains_deep_merge metadata_server_grains iscsi_grains nvme_grains fibre_channel_grains " +
	"state_tabular state_output_diff state_output_pct state_compress_ids color_theme output_file multifunc_ordered " +
	"batch batch_wait batch_safe_limit subset"

// neverOff are the settings that are on by default, and that are refused if they are turned off.
const neverOff = "fileserver_followsymlinks mine_enabled ssh_merge_pillar"

// IsUnsupportedSetting reports whether Salt would give other results with a setting than Slipway does.
func IsUnsupportedSetting(key string, v value.Value) bool {
	switch {
	case v == nil:
		return false
	case key == "hosts.file":
		return v != "/etc/hosts"
	case key == "features":
		features, _ := v.(*value.Dict)
		return slices.ContainsFunc(features.Names(), func(name string) bool {
			return name != "enable_slsvars_fixes" && value.Truthy(features.Get(name))
		})
	case slices.Contains(strings.Fields(neverOff), key):
		return !value.Truthy(v)
	}
	return value.Truthy(v) && slices.Contains(strings.Fields(unsupported), key)
}
