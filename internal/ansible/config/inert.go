package config

// inertKeys are the keys of ansible.cfg that tune parts of Ansible which Slipway does not have.
// Knowing them tells a key that has no effect from a misspelt one.
const inertKeys = "" +
	"action_warnings agnostic_become_prompt ansible_connection_path banner_timeout cache cache_connection cache_dir " +
	"cache_plugin cache_plugins cache_prefix cache_timeout changed cliconf_plugins collection_skeleton " +
	"collection_skeleton_ignore collections_on_ansible_version_mismatch collections_path_warning " +
	"command_timeout connect_retry_timeout connect_timeout console_prompt control_path control_path_dir " +
	"cow_selection cowpath cowsay_enabled_stencils debug deprecate devel_warning diff_add diff_lines diff_remove " +
	"disable_gpg_verify display_progress doc_fragment_plugins docsite_root_url error flags gpg_keyring highlight host_key_auto_add " +
	"httpapi_plugins ignore_signature_status_codes internal_poll_interval inventory_plugins keep_remote_files " +
	"libvirt_lxc_noseclabel local_tmp localized_prompts log_filter log_verbosity look_for_keys max_diff_size module_compression " +
	"module_ignore_exts module_strict_utf8_response netconf_plugins network_group_modules no_target_syslog nocows ok " +
	"old_plugin_cache_clear pager pipelining pkcs11_provider proxy_command pty record_host_keys " +
	"required_valid_signature_count role_skeleton role_skeleton_ignore scp_executable scp_extra_args " +
	"sftp_batch_mode sftp_executable sftp_extra_args special_context_filesystems ssh_config sshpass_prompt " +
	"string_conversion_action su syslog_facility system_warnings target_log_info terminal_plugins " +
	"token_path transfer_method unreachable use_persistent_connections use_rsa_sha2_algorithms user validate_action_group_metadata " +
	"verbose verbose_to_stderr warn win_async_startup_timeout "
