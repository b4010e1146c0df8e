package config

import (
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// unsupported are the settings that would change results, and that are refused unless they are off.
// The many that only concern daemons, keys, caches and logs have nothing to do.
const unsupported = "gitfs_remotes hgfs_remotes svnfs_remotes s3.buckets external_nodes decrypt_pillar pillar_opts " +
	"pillarenv_from_saltenv file_ignore_regex file_ignore_glob fileserver_ignoresymlinks env_order master_tops_first " +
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

// aboutID are the settings with which Salt works out an ID that is not written down.
const aboutID = "id_function append_domain minion_id_lowercase minion_id_remove_domain"

func isAmong(key, keys string) bool { return slices.Contains(strings.Fields(keys), key) }

// refuseUnsupported refuses a setting with which Salt would give other results than Slipway does.
func refuseUnsupported(entry yaml.Entry) error {
	key, v := entry.Name(), entry.Value.Value
	var differs bool
	switch {
	case v == nil:
	case key == "hosts.file":
		differs = v != "/etc/hosts"
	case key == "features":
		differs = slices.ContainsFunc(entry.Value.Entries, func(feature yaml.Entry) bool {
			return feature.Name() != "enable_slsvars_fixes" && value.Truthy(feature.Value.Value)
		})
	case key == "extension_modules":
		differs = holdsCustomCode(value.Str(v))
	case isAmong(key, neverOff):
		differs = !value.Truthy(v)
	default:
		differs = value.Truthy(v) && isAmong(key, unsupported)
	}
	if differs {
		return refusal(entry).WithHint("Slipway would give other results than Salt does with it")
	}
	return nil
}

func holdsCustomCode(dir string) bool {
	return slices.ContainsFunc([]string{"modules", "states", "grains", "renderers"}, func(kind string) bool {
		entries, _ := os.ReadDir(filepath.Join(dir, kind)) // Salt makes these folders only when it needs them
		return slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return strings.HasSuffix(entry.Name(), ".py") })
	})
}

// checkIdentity refuses a minion's settings that would make salt-call another minion, or run it as another user.
func (c *Config) checkIdentity() error {
	for key := range strings.FieldsSeq(aboutID) {
		if c.ID == "" && value.Truthy(c.entries.get(key)) {
			return refusal(c.entries[key]).WithHint("write the minion's name in the setting 'id'")
		}
	}
	if name := c.entries.text("user"); name != "" && name != "root" && os.Geteuid() == 0 {
		if current, err := user.Current(); err != nil || current.Username != name {
			return refusal(c.entries["user"]).WithHint("Salt would give up root for '%s'; run the command as that user", name)
		}
	}
	return nil
}
