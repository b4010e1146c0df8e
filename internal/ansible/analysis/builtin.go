package analysis

import "strings"

// magicNames are the variables that a run itself sets, or that steer a connection.
const magicNames = " groups group_names hostvars vars omit environment inventory_hostname inventory_hostname_short inventory_dir inventory_file" +
	" playbook_dir play_hosts role_name role_names role_path role_uuid discovered_interpreter_python gather_subset module_setup" +
	" template_path template_fullpath template_destpath template_host template_uid template_mtime template_run_date "

// runNames are more of those, without "ansible_" in front.
const runNames = " facts managed version check_mode diff_mode forks verbosity inventory_sources run_tags skip_tags limit config_file" +
	" playbook_python search_path play_name play_batch play_hosts play_hosts_all play_role_names role_name role_names" +
	" dependent_role_names parent_role_names parent_role_paths collection_name loop loop_var index_var failed_task failed_result" +
	" delegated_vars host port user password connection timeout pipelining private_key_file host_key_checking python_interpreter" +
	" shell_type shell_executable remote_tmp async_dir module_compression become become_user become_method become_pass" +
	" become_password become_exe become_flags ssh_host ssh_port ssh_user ssh_pass ssh_password ssh_args ssh_common_args" +
	" ssh_extra_args ssh_executable ssh_pipelining ssh_private_key_file ssh_retries ssh_timeout ssh_use_tty "

// factNames are what setup gathers, but for the interfaces, which have a fact each.
const factNames = " all_ipv4_addresses all_ipv6_addresses apparmor architecture bios_date bios_vendor bios_version board_asset_tag" +
	" board_name board_serial board_vendor board_version chassis_asset_tag chassis_serial chassis_vendor chassis_version cmdline" +
	" date_time default_ipv4 default_ipv6 device_links devices distribution distribution_file_parsed distribution_file_path" +
	" distribution_file_variety distribution_major_version distribution_minor_version distribution_release distribution_version" +
	" dns domain effective_group_id effective_user_id env fibre_channel_wwn fips flags form_factor fqdn hostname hostnqn interfaces" +
	" is_chroot iscsi_iqn kernel kernel_version loadavg local locally_reachable_ips lsb lvm machine machine_id memfree_mb memory_mb" +
	" memtotal_mb mounts nodename os_family pkg_mgr proc_cmdline processor processor_cores processor_count processor_nproc" +
	" processor_threads_per_core processor_vcpus product_name product_serial product_uuid product_version python python_version" +
	" real_group_id real_user_id selinux selinux_python_present service_mgr ssh_host_key_dsa_public ssh_host_key_ecdsa_public" +
	" ssh_host_key_ed25519_public ssh_host_key_rsa_public swapfree_mb swaptotal_mb system system_capabilities" +
	" system_capabilities_enforced system_vendor systemd uptime_seconds user_dir user_gecos user_gid user_id user_shell user_uid" +
	" userspace_architecture userspace_bits virtualization_role virtualization_tech_guest virtualization_tech_host virtualization_type "

const factPrefix = "ansible_"

func builtinNames() []string {
	names := strings.Fields(magicNames)
	for name := range strings.FieldsSeq(runNames + factNames) {
		names = append(names, factPrefix+name)
	}
	return names
}

// factsOf returns the facts that a native module other than setup returns.
func factsOf(module string) []string {
	switch module {
	case "package_facts":
		return []string{"packages"}
	case "service_facts":
		return []string{"services"}
	case "mount_facts":
		return []string{"mount_points", "aggregate_mounts"}
	}
	return nil
}
