package config

import (
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/rules"
)

// Kind is how a setting's text is read.
type Kind int

// The kinds of setting.
const (
	String Kind = iota
	Bool
	Int
	List     // separated by commas
	Path     // from the folder of the file that sets it
	PathSpec // paths separated by colons
	PathList // paths separated by commas
)

func (k Kind) String() string {
	return [...]string{"string", "boolean", "integer", "list", "path", "pathspec", "pathlist"}[k]
}

// Setting declares one setting under Ansible's name for it.
type Setting struct {
	Name string
	// Env lists environment variables without their ANSIBLE_ prefix; "=NAME" has none.
	// INI lists section.key, or a key of [defaults]. In both, later ones win.
	Env, INI string
	Kind     Kind
	Default  string
	Choices  []string
}

// Variables returns the full names of the setting's environment variables.
func (s Setting) Variables() []string {
	names := strings.Fields(s.Env)
	for i, name := range names {
		if bare, ok := strings.CutPrefix(name, "="); ok {
			names[i] = bare
		} else {
			names[i] = "ANSIBLE_" + name
		}
	}
	return names
}

// Keys returns the section and key of each of the setting's spellings in ansible.cfg.
func (s Setting) Keys() (keys [][2]string) {
	for field := range strings.FieldsSeq(s.INI) {
		section, key, ok := strings.Cut(field, ".")
		if !ok {
			section, key = "defaults", field
		}
		keys = append(keys, [2]string{section, key})
	}
	return keys
}

// Settings lists every setting that Slipway reads.
func Settings() []Setting {
	return []Setting{
		{Name: "ANSIBLE_HOME", Env: "HOME", INI: "home", Kind: Path, Default: "~/.ansible"},
		{Name: "COMPAT", Env: "=SLIPWAY_COMPAT", INI: "slipway.compat", Default: "2.18", Choices: rules.Names()},

		// Running
		{Name: "ANY_ERRORS_FATAL", Env: "ANY_ERRORS_FATAL", INI: "any_errors_fatal", Kind: Bool},
		{Name: "DEFAULT_FORCE_HANDLERS", Env: "FORCE_HANDLERS", INI: "force_handlers", Kind: Bool},
		{Name: "DEFAULT_FORKS", Env: "FORKS", INI: "forks", Kind: Int, Default: "5"},
		{Name: "DEFAULT_MODULE_ARGS", Env: "MODULE_ARGS", INI: "module_args"},
		{Name: "DEFAULT_MODULE_NAME", INI: "module_name", Default: "command"},
		{Name: "DEFAULT_NO_LOG", Env: "NO_LOG", INI: "no_log", Kind: Bool},
		{Name: "DEFAULT_POLL_INTERVAL", Env: "POLL_INTERVAL", INI: "poll_interval", Kind: Int, Default: "15"},
		{Name: "DEFAULT_STRATEGY", Env: "STRATEGY", INI: "strategy", Default: "linear"},
		{Name: "ENABLE_TASK_DEBUGGER", Env: "ENABLE_TASK_DEBUGGER", INI: "enable_task_debugger", Kind: Bool},
		{Name: "ERROR_ON_MISSING_HANDLER", Env: "ERROR_ON_MISSING_HANDLER", INI: "error_on_missing_handler", Kind: Bool, Default: "true"},
		{Name: "INVALID_TASK_ATTRIBUTE_FAILED", Env: "INVALID_TASK_ATTRIBUTE_FAILED", INI: "invalid_task_attribute_failed", Kind: Bool, Default: "true"},
		{Name: "RETRY_FILES_ENABLED", Env: "RETRY_FILES_ENABLED", INI: "retry_files_enabled", Kind: Bool},
		{Name: "RETRY_FILES_SAVE_PATH", Env: "RETRY_FILES_SAVE_PATH", INI: "retry_files_save_path", Kind: Path},
		{Name: "TAGS_RUN", Env: "RUN_TAGS", INI: "tags.run", Kind: List},
		{Name: "TAGS_SKIP", Env: "SKIP_TAGS", INI: "tags.skip", Kind: List},
		{Name: "TASK_DEBUGGER_IGNORE_ERRORS", Env: "TASK_DEBUGGER_IGNORE_ERRORS", INI: "task_debugger_ignore_errors", Kind: Bool, Default: "true"},
		{Name: "PYTHON_MODULE_RLIMIT_NOFILE", Env: "PYTHON_MODULE_RLIMIT_NOFILE", INI: "python_module_rlimit_nofile", Kind: Int, Default: "0"},
		{Name: "TASK_TIMEOUT", Env: "TASK_TIMEOUT", INI: "task_timeout", Kind: Int, Default: "0"},
		{Name: "ASYNC_DIR", Env: "ASYNC_DIR", INI: "async_dir", Default: "~/.ansible_async"},

		// Where things are
		{Name: "COLLECTIONS_PATHS", Env: "COLLECTIONS_PATHS COLLECTIONS_PATH", INI: "collections_paths collections_path", Kind: PathSpec, Default: "~/.ansible/collections:/usr/share/ansible/collections"},
		{Name: "DEFAULT_MODULE_PATH", Env: "LIBRARY", INI: "library", Kind: PathSpec, Default: "~/.ansible/plugins/modules:/usr/share/ansible/plugins/modules"},
		{Name: "DEFAULT_ACTION_PLUGIN_PATH", Env: "ACTION_PLUGINS", INI: "action_plugins", Kind: PathSpec, Default: "~/.ansible/plugins/action:/usr/share/ansible/plugins/action"},
		{Name: "DEFAULT_FILTER_PLUGIN_PATH", Env: "FILTER_PLUGINS", INI: "filter_plugins", Kind: PathSpec, Default: "~/.ansible/plugins/filter:/usr/share/ansible/plugins/filter"},
		{Name: "DEFAULT_LOOKUP_PLUGIN_PATH", Env: "LOOKUP_PLUGINS", INI: "lookup_plugins", Kind: PathSpec, Default: "~/.ansible/plugins/lookup:/usr/share/ansible/plugins/lookup"},
		{Name: "DEFAULT_TEST_PLUGIN_PATH", Env: "TEST_PLUGINS", INI: "test_plugins", Kind: PathSpec, Default: "~/.ansible/plugins/test:/usr/share/ansible/plugins/test"},
		{Name: "DEFAULT_VARS_PLUGIN_PATH", Env: "VARS_PLUGINS", INI: "vars_plugins", Kind: PathSpec, Default: "~/.ansible/plugins/vars:/usr/share/ansible/plugins/vars"},
		{Name: "DEFAULT_MODULE_UTILS_PATH", Env: "MODULE_UTILS", INI: "module_utils", Kind: PathSpec, Default: "~/.ansible/plugins/module_utils:/usr/share/ansible/plugins/module_utils"},
		{Name: "DEFAULT_CALLBACK_PLUGIN_PATH", Env: "CALLBACK_PLUGINS", INI: "callback_plugins", Kind: PathSpec, Default: "~/.ansible/plugins/callback:/usr/share/ansible/plugins/callback"},
		{Name: "DEFAULT_CONNECTION_PLUGIN_PATH", Env: "CONNECTION_PLUGINS", INI: "connection_plugins", Kind: PathSpec, Default: "~/.ansible/plugins/connection:/usr/share/ansible/plugins/connection"},
		{Name: "DEFAULT_STRATEGY_PLUGIN_PATH", Env: "STRATEGY_PLUGINS", INI: "strategy_plugins", Kind: PathSpec, Default: "~/.ansible/plugins/strategy:/usr/share/ansible/plugins/strategy"},
		{Name: "DEFAULT_INVENTORY_PLUGIN_PATH", Env: "INVENTORY_PLUGINS", INI: "inventory_plugins", Kind: PathSpec, Default: "~/.ansible/plugins/inventory:/usr/share/ansible/plugins/inventory"},
		{Name: "DEFAULT_CACHE_PLUGIN_PATH", Env: "CACHE_PLUGINS", INI: "cache_plugins", Kind: PathSpec, Default: "~/.ansible/plugins/cache:/usr/share/ansible/plugins/cache"},
		{Name: "BECOME_PLUGIN_PATH", Env: "BECOME_PLUGINS", INI: "become_plugins", Kind: PathSpec, Default: "~/.ansible/plugins/become:/usr/share/ansible/plugins/become"},
		{Name: "COLLECTIONS_SCAN_SYS_PATH", Env: "COLLECTIONS_SCAN_SYS_PATH", INI: "collections_scan_sys_path", Kind: Bool, Default: "true"},
		{Name: "DEFAULT_ROLES_PATH", Env: "ROLES_PATH", INI: "roles_path", Kind: PathSpec, Default: "~/.ansible/roles:/usr/share/ansible/roles:/etc/ansible/roles"},
		{Name: "PLAYBOOK_DIR", Env: "PLAYBOOK_DIR", INI: "playbook_dir", Kind: Path},

		// Python
		{Name: "CONTROLLER_PYTHON", Env: "=SLIPWAY_PYTHON", INI: "slipway.python"},
		{Name: "INTERPRETER_PYTHON", Env: "PYTHON_INTERPRETER", INI: "interpreter_python", Default: "auto"},

		// Variables, facts and templates
		{Name: "CACHE_PLUGIN", Env: "CACHE_PLUGIN", INI: "fact_caching", Default: "memory"},
		{Name: "CACHE_PLUGIN_CONNECTION", Env: "CACHE_PLUGIN_CONNECTION", INI: "fact_caching_connection", Kind: Path},
		{Name: "CACHE_PLUGIN_PREFIX", Env: "CACHE_PLUGIN_PREFIX", INI: "fact_caching_prefix"},
		{Name: "CACHE_PLUGIN_TIMEOUT", Env: "CACHE_PLUGIN_TIMEOUT", INI: "fact_caching_timeout", Kind: Int, Default: "86400"},
		{Name: "DEFAULT_FACT_PATH", Env: "FACT_PATH", INI: "fact_path"},
		{Name: "DEFAULT_GATHERING", Env: "GATHERING", INI: "gathering", Default: "implicit", Choices: []string{"implicit", "explicit", "smart"}},
		{Name: "DEFAULT_GATHER_SUBSET", Env: "GATHER_SUBSET", INI: "gather_subset", Kind: List},
		{Name: "DEFAULT_GATHER_TIMEOUT", Env: "GATHER_TIMEOUT", INI: "gather_timeout", Kind: Int},
		{Name: "DEFAULT_HASH_BEHAVIOUR", Env: "HASH_BEHAVIOUR", INI: "hash_behaviour", Default: "replace", Choices: []string{"replace", "merge"}},
		{Name: "DEFAULT_JINJA2_EXTENSIONS", Env: "JINJA2_EXTENSIONS", INI: "jinja2_extensions", Kind: List},
		{Name: "DEFAULT_JINJA2_NATIVE", Env: "JINJA2_NATIVE", INI: "jinja2_native", Kind: Bool},
		{Name: "DEFAULT_MANAGED_STR", INI: "ansible_managed", Default: "Ansible managed"},
		{Name: "DEFAULT_PRIVATE_ROLE_VARS", Env: "PRIVATE_ROLE_VARS", INI: "private_role_vars", Kind: Bool},
		{Name: "DEFAULT_ALLOW_UNSAFE_LOOKUPS", INI: "allow_unsafe_lookups", Kind: Bool},
		{Name: "DEFAULT_NULL_REPRESENTATION", Env: "NULL_REPRESENTATION", INI: "null_representation"},
		{Name: "DEFAULT_UNDEFINED_VAR_BEHAVIOR", Env: "ERROR_ON_UNDEFINED_VARS", INI: "error_on_undefined_vars", Kind: Bool, Default: "true"},
		{Name: "FACTS_MODULES", Env: "FACTS_MODULES", INI: "facts_modules", Kind: List, Default: "smart"},
		{Name: "STRING_TYPE_FILTERS", Env: "STRING_TYPE_FILTERS", INI: "jinja2.dont_type_filters", Kind: List, Default: "string,to_json,to_nice_json,to_yaml,to_nice_yaml,ppretty,json"},
		{Name: "ALLOW_BROKEN_CONDITIONALS", Env: "ALLOW_BROKEN_CONDITIONALS", INI: "allow_broken_conditionals", Kind: Bool},
		{Name: "ALLOW_EMBEDDED_TEMPLATES", Env: "ALLOW_EMBEDDED_TEMPLATES", INI: "allow_embedded_templates", Kind: Bool, Default: "true"},
		{Name: "DUPLICATE_YAML_DICT_KEY", Env: "DUPLICATE_YAML_DICT_KEY", INI: "duplicate_dict_key", Default: "warn", Choices: []string{"warn", "error", "ignore"}},
		{Name: "INJECT_INVOCATION", Env: "INJECT_INVOCATION", INI: "inject_invocation", Kind: Bool},
		{Name: "INJECT_FACTS_AS_VARS", Env: "INJECT_FACT_VARS", INI: "inject_facts_as_vars", Kind: Bool, Default: "true"},
		{Name: "PLAYBOOK_VARS_ROOT", Env: "PLAYBOOK_VARS_ROOT", INI: "playbook_vars_root", Default: "top", Choices: []string{"top", "bottom", "all"}},
		{Name: "VARIABLE_PRECEDENCE", Env: "PRECEDENCE", INI: "precedence", Kind: List, Default: "all_inventory,groups_inventory,all_plugins_inventory,all_plugins_play,groups_plugins_inventory,groups_plugins_play"},
		{Name: "YAML_FILENAME_EXTENSIONS", Env: "YAML_FILENAME_EXT", INI: "yaml_valid_extensions", Kind: List, Default: ".yml,.yaml,.json"},

		// Inventory
		{Name: "DEFAULT_HOST_LIST", Env: "INVENTORY", INI: "inventory", Kind: PathList, Default: "/etc/ansible/hosts"},
		{Name: "HOST_PATTERN_MISMATCH", Env: "HOST_PATTERN_MISMATCH", INI: "inventory.host_pattern_mismatch", Default: "warning", Choices: []string{"warning", "error", "ignore"}},
		{Name: "INVENTORY_ANY_UNPARSED_IS_FAILED", Env: "INVENTORY_ANY_UNPARSED_IS_FAILED", INI: "inventory.any_unparsed_is_failed", Kind: Bool},
		{Name: "INVENTORY_ENABLED", Env: "INVENTORY_ENABLED", INI: "inventory.enable_plugins", Kind: List, Default: "host_list,script,auto,yaml,ini,toml"},
		{Name: "INVENTORY_EXPORT", Env: "INVENTORY_EXPORT", INI: "inventory.export", Kind: Bool},
		{Name: "INVENTORY_IGNORE_EXTS", Env: "INVENTORY_IGNORE", INI: "inventory_ignore_extensions inventory.ignore_extensions", Kind: List, Default: ".pyc,.pyo,.swp,.bak,~,.rpm,.md,.txt,.rst,.orig,.ini,.cfg,.retry"},
		{Name: "INVENTORY_IGNORE_PATTERNS", Env: "INVENTORY_IGNORE_REGEX", INI: "inventory_ignore_patterns inventory.ignore_patterns", Kind: List},
		{Name: "INVENTORY_UNPARSED_IS_FAILED", Env: "INVENTORY_UNPARSED_FAILED", INI: "inventory.unparsed_is_failed", Kind: Bool},
		{Name: "INVENTORY_UNPARSED_WARNING", Env: "INVENTORY_UNPARSED_WARNING", INI: "inventory.inventory_unparsed_warning", Kind: Bool, Default: "true"},
		{Name: "INVENTORY_USE_EXTRA_VARS", Env: "INVENTORY_USE_EXTRA_VARS", INI: "inventory_plugins.use_extra_vars", Kind: Bool},
		{Name: "LOCALHOST_WARNING", Env: "LOCALHOST_WARNING", INI: "localhost_warning", Kind: Bool, Default: "true"},
		{Name: "TRANSFORM_INVALID_GROUP_CHARS", Env: "TRANSFORM_INVALID_GROUP_CHARS", INI: "force_valid_group_names", Default: "never", Choices: []string{"always", "never", "ignore", "silently"}},

		// Connections
		{Name: "CONNECTION_PASSWORD_FILE", Env: "CONNECTION_PASSWORD_FILE", INI: "connection_password_file", Kind: Path},
		{Name: "DEFAULT_ASK_PASS", Env: "ASK_PASS", INI: "ask_pass", Kind: Bool},
		{Name: "DEFAULT_EXECUTABLE", Env: "EXECUTABLE", INI: "executable", Default: "/bin/sh"},
		{Name: "DEFAULT_PRIVATE_KEY_FILE", Env: "PRIVATE_KEY_FILE", INI: "private_key_file", Kind: Path},
		{Name: "DEFAULT_REMOTE_PORT", Env: "REMOTE_PORT", INI: "remote_port", Kind: Int},
		{Name: "DEFAULT_REMOTE_USER", Env: "REMOTE_USER", INI: "remote_user"},
		{Name: "DEFAULT_TIMEOUT", Env: "TIMEOUT SSH_TIMEOUT", INI: "timeout ssh_connection.timeout", Kind: Int, Default: "10"},
		{Name: "DEFAULT_TRANSPORT", Env: "TRANSPORT", INI: "transport", Default: "ssh"},
		{Name: "HOST_KEY_CHECKING", Env: "HOST_KEY_CHECKING SSH_HOST_KEY_CHECKING", INI: "host_key_checking ssh_connection.host_key_checking", Kind: Bool, Default: "true"},
		{Name: "ANSIBLE_PIPELINING", Env: "PIPELINING SSH_PIPELINING", INI: "pipelining connection.pipelining ssh_connection.pipelining", Kind: Bool},
		{Name: "REMOTE_TMP", Env: "REMOTE_TEMP REMOTE_TMP", INI: "remote_tmp"},
		{Name: "SSH_ARGS", Env: "SSH_ARGS", INI: "ssh_connection.ssh_args"},
		{Name: "SSH_COMMON_ARGS", Env: "SSH_COMMON_ARGS", INI: "ssh_connection.ssh_common_args"},
		{Name: "SSH_EXECUTABLE", Env: "SSH_EXECUTABLE", INI: "ssh_connection.ssh_executable"},
		{Name: "SSH_EXTRA_ARGS", Env: "SSH_EXTRA_ARGS", INI: "ssh_connection.ssh_extra_args"},
		{Name: "SSH_USETTY", Env: "SSH_USETTY", INI: "ssh_connection.usetty", Kind: Bool, Default: "true"},
		{Name: "SSH_RETRIES", Env: "SSH_RETRIES", INI: "connection.retries ssh_connection.retries", Kind: Int, Default: "0"},

		// Becoming another user
		{Name: "BECOME_ALLOW_SAME_USER", Env: "BECOME_ALLOW_SAME_USER", INI: "privilege_escalation.become_allow_same_user", Kind: Bool},
		{Name: "BECOME_PASSWORD", Env: "BECOME_PASS SUDO_PASS", INI: "sudo_become_plugin.password"},
		{Name: "BECOME_PASSWORD_FILE", Env: "BECOME_PASSWORD_FILE", INI: "become_password_file", Kind: Path},
		{Name: "DEFAULT_BECOME", Env: "BECOME", INI: "privilege_escalation.become", Kind: Bool},
		{Name: "DEFAULT_BECOME_ASK_PASS", Env: "BECOME_ASK_PASS", INI: "privilege_escalation.become_ask_pass", Kind: Bool},
		{Name: "DEFAULT_BECOME_EXE", Env: "BECOME_EXE", INI: "privilege_escalation.become_exe"},
		{Name: "DEFAULT_BECOME_FLAGS", Env: "BECOME_FLAGS", INI: "privilege_escalation.become_flags"},
		{Name: "DEFAULT_BECOME_METHOD", Env: "BECOME_METHOD", INI: "privilege_escalation.become_method", Default: "sudo"},
		{Name: "DEFAULT_BECOME_USER", Env: "BECOME_USER", INI: "privilege_escalation.become_user", Default: "root"},

		// Vault
		{Name: "DEFAULT_ASK_VAULT_PASS", Env: "ASK_VAULT_PASS", INI: "ask_vault_pass", Kind: Bool},
		{Name: "DEFAULT_VAULT_ENCRYPT_IDENTITY", Env: "VAULT_ENCRYPT_IDENTITY", INI: "vault_encrypt_identity"},
		{Name: "DEFAULT_VAULT_IDENTITY", Env: "VAULT_IDENTITY", INI: "vault_identity", Default: "default"},
		{Name: "DEFAULT_VAULT_IDENTITY_LIST", Env: "VAULT_IDENTITY_LIST", INI: "vault_identity_list", Kind: List},
		{Name: "DEFAULT_VAULT_ID_MATCH", Env: "VAULT_ID_MATCH", INI: "vault_id_match", Kind: Bool},
		{Name: "DEFAULT_VAULT_PASSWORD_FILE", Env: "VAULT_PASSWORD_FILE", INI: "vault_password_file", Kind: Path},
		{Name: "EDITOR", Env: "=EDITOR EDITOR", INI: "editor", Default: "vi"},
		{Name: "VAULT_ENCRYPT_SALT", Env: "VAULT_ENCRYPT_SALT", INI: "vault_encrypt_salt"},

		// Galaxy
		{Name: "GALAXY_IGNORE_CERTS", Env: "GALAXY_IGNORE", INI: "galaxy.ignore_certs", Kind: Bool},
		{Name: "GALAXY_SERVER", Env: "GALAXY_SERVER", INI: "galaxy.server", Default: "https://galaxy.ansible.com"},
		{Name: "GALAXY_SERVER_LIST", Env: "GALAXY_SERVER_LIST", INI: "galaxy.server_list", Kind: List},
		{Name: "GALAXY_SERVER_TIMEOUT", Env: "GALAXY_SERVER_TIMEOUT", INI: "galaxy.server_timeout", Kind: Int, Default: "60"},
		{Name: "GALAXY_TOKEN_PATH", Env: "GALAXY_TOKEN_PATH", INI: "galaxy.token_path", Kind: Path, Default: "~/.ansible/galaxy_token"},
		{Name: "GALAXY_GPG_KEYRING", Env: "GALAXY_GPG_KEYRING", INI: "galaxy.gpg_keyring", Kind: Path},
		{Name: "GALAXY_ROLE_SKELETON", Env: "GALAXY_ROLE_SKELETON", INI: "galaxy.role_skeleton", Kind: Path},
		{Name: "GALAXY_COLLECTION_SKELETON", Env: "GALAXY_COLLECTION_SKELETON", INI: "galaxy.collection_skeleton", Kind: Path},
		{Name: "GALAXY_REQUIRED_VALID_SIGNATURE_COUNT", Env: "GALAXY_REQUIRED_VALID_SIGNATURE_COUNT", INI: "galaxy.required_valid_signature_count", Default: "1"},

		// Output
		{Name: "ANSIBLE_FORCE_COLOR", Env: "FORCE_COLOR", INI: "force_color", Kind: Bool},
		{Name: "ANSIBLE_NOCOLOR", Env: "NOCOLOR", INI: "nocolor", Kind: Bool},
		{Name: "CALLBACKS_ENABLED", Env: "CALLBACK_WHITELIST CALLBACKS_ENABLED", INI: "callback_whitelist callbacks_enabled", Kind: List},
		{Name: "CALLBACK_RESULT_FORMAT", Env: "CALLBACK_RESULT_FORMAT", INI: "callback_result_format", Default: "json", Choices: []string{"json", "yaml"}},
		{Name: "CHECK_MODE_MARKERS", Env: "CHECK_MODE_MARKERS", INI: "check_mode_markers", Kind: Bool},
		{Name: "DEFAULT_LOAD_CALLBACK_PLUGINS", Env: "LOAD_CALLBACK_PLUGINS", INI: "bin_ansible_callbacks", Kind: Bool},
		{Name: "DEFAULT_LOG_PATH", Env: "LOG_PATH", INI: "log_path", Kind: Path},
		{Name: "DEFAULT_STDOUT_CALLBACK", Env: "STDOUT_CALLBACK", INI: "stdout_callback", Default: "default"},
		{Name: "DEFAULT_VERBOSITY", Env: "VERBOSITY", INI: "verbosity", Kind: Int, Default: "0"},
		{Name: "DEPRECATION_WARNINGS", Env: "DEPRECATION_WARNINGS", INI: "deprecation_warnings", Kind: Bool, Default: "true"},
		{Name: "DIFF_ALWAYS", Env: "DIFF_ALWAYS", INI: "diff.always", Kind: Bool},
		{Name: "DIFF_CONTEXT", Env: "DIFF_CONTEXT", INI: "diff.context", Kind: Int, Default: "3"},
		{Name: "DISPLAY_ARGS_TO_STDOUT", Env: "DISPLAY_ARGS_TO_STDOUT", INI: "display_args_to_stdout", Kind: Bool},
		{Name: "DISPLAY_FAILED_STDERR", Env: "DISPLAY_FAILED_STDERR", INI: "display_failed_stderr", Kind: Bool},
		{Name: "DISPLAY_INCLUDED_HOSTS", Env: "DISPLAY_INCLUDED_HOSTS", INI: "display_included_hosts", Kind: Bool, Default: "true"},
		{Name: "DISPLAY_OK_HOSTS", Env: "DISPLAY_OK_HOSTS", INI: "display_ok_hosts", Kind: Bool, Default: "true"},
		{Name: "DISPLAY_SKIPPED_HOSTS", Env: "DISPLAY_SKIPPED_HOSTS", INI: "display_skipped_hosts", Kind: Bool, Default: "true"},
		{Name: "SHOW_CUSTOM_STATS", Env: "SHOW_CUSTOM_STATS", INI: "show_custom_stats", Kind: Bool},
		{Name: "SHOW_PER_HOST_START", Env: "SHOW_PER_HOST_START", INI: "show_per_host_start", Kind: Bool},
		{Name: "SHOW_TASK_PATH_ON_FAILURE", Env: "SHOW_TASK_PATH_ON_FAILURE", INI: "show_task_path_on_failure", Kind: Bool},
		{Name: "PROFILE_TASKS_OUTPUT_LIMIT", Env: "=PROFILE_TASKS_TASK_OUTPUT_LIMIT", INI: "callback_profile_tasks.task_output_limit", Default: "20"},
		{Name: "PROFILE_TASKS_SORT_ORDER", Env: "=PROFILE_TASKS_SORT_ORDER", INI: "callback_profile_tasks.sort_order", Default: "descending", Choices: []string{"descending", "ascending", "none"}},

		// Plugins
		{Name: "PLUGIN_FILTERS_CFG", INI: "plugin_filters_cfg", Kind: Path},
		{Name: "VARIABLE_PLUGINS_ENABLED", Env: "VARS_ENABLED", INI: "vars_plugins_enabled", Kind: List, Default: "host_group_vars"},
		{Name: "RUN_VARS_PLUGINS", Env: "RUN_VARS_PLUGINS", INI: "run_vars_plugins", Default: "demand"},
	}
}
