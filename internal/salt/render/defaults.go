package render

import (
	"path"

	"github.com/slipway-project/slipway/internal/value"
)

// withDefaults lays a minion's options over those defaults of Salt that nothing here acts on. Formulas read
// them, and config.get would otherwise answer from the pillar or with the caller's own default.
func withDefaults(options *value.Dict) *value.Dict {
	below := func(name string) string { return path.Join("/", options.GetString("root_dir"), name) }
	all := value.DictOf(
		"pki_dir", below("etc/salt/pki/minion"), "sock_dir", below("var/run/salt/minion"),
		"log_file", below("var/log/salt/minion"), "pidfile", below("var/run/salt-minion.pid"),
		"extension_modules", below("var/cache/salt/minion/extmods"), "default_include", "minion.d/*.conf",
		"file_client", "remote", "master_type", "str", "master_port", 4506, "transport", "zeromq", "interface", "0.0.0.0",
		"backup_mode", "", "cmd_safe", true, "multiprocessing", true, "mine_enabled", true, "mine_interval", 60,
		"state_auto_order", true, "state_aggregate", false, "top_file_merging_strategy", "merge",
		"pillar_merge_lists", false, "pillar_source_merging_strategy", "smart",
		"proxy_host", "", "proxy_port", 0, "username", nil, "password", nil, "ssl", nil, "cache", "localfs",
	)
	all.Update(options)
	return all
}
