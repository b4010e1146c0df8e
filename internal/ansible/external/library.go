package external

import (
	"embed"
	"regexp"
	"strings"
)

// library is Slipway's own implementation of the common parts of Ansible's Python API.
//
//go:embed all:lib/ansible all:lib/slipway_plugins
var library embed.FS

// ownSource returns the library's module of that name, or nil.
func ownSource(name string) *source {
	for _, isPackage := range []bool{true, false} {
		s := &source{name: name, isPackage: isPackage}
		if text, err := library.ReadFile("lib/" + s.archivePath()); err == nil {
			s.text = text
			return s
		}
	}
	return nil
}

var definitionPattern = regexp.MustCompile(`(?m)^(?:def |class )(\w+)|^(\w+)(?:: [^=\n]+)? = `)

// defines reports whether a module has a name at its top level.
func (s *source) defines(name string) bool {
	code := s.code()
	for _, match := range definitionPattern.FindAllStringSubmatch(code, -1) {
		if match[1]+match[2] == name {
			return true
		}
	}
	for _, one := range s.imports(code) {
		if one.boundAs == name {
			return true
		}
	}
	return false
}

// missingMembers matches a use of what Ansible's classes have and the library's do not.
var missingMembers = regexp.MustCompile(`\.(find_mount_point|is_special_selinux_path|get_file_attributes|_check_type_\w+|_CHECK_ARGUMENT_TYPES_DISPATCHER` +
	`|_symbolic_mode_to_octal|_unsafe_writes|_log_invocation|_log_to_syslog|_load_params|_return_formatted|_set_cwd|_check_locale|_clean_args` +
	`|error_as_warning|get_buffer_size|_apply_operation_to_mode|_get_octal_mode_from_symbolic_perms|_string_conversion_action` +
	`|safe_eval|validator|validation_result|_legal_inputs|_options_context|_selinux_\w+|_record_module_result` +
	`|get_option_and_origin|option_definitions|_load_name|ansible_name|ansible_aliases|_get_file_contents|get_real_file|load_from_file` +
	`|get_text_file_contents|path_dwim\w*|_templar\.(?:environment|do_template|evaluate_conditional|resolve_\w+)` +
	`|_loader\.(?:load|_\w+|list_directory|is_file|is_directory|path_exists)|prompt_until|banner|do_var_prompt` +
	`|validate_argument_spec|_get_diff_data|_compute_environment_string|get_(?:plugin|become|connection|shell)_option)\b`)

// missingFromStar matches what "from ansible.module_utils.basic import *" gives only in Ansible.
var missingFromStar = regexp.MustCompile(`[^.\w](get_distribution\w*|get_platform\w*|load_platform_subclass|get_all_subclasses|heuristic_log_sanitize` +
	`|sanitize_keys|get_module_path|get_exception|json_dict_\w+|format_attributes|get_flags_from_attributes|lenient_lowercase|check_\w+_(?:arguments|exclusive)` +
	`|check_required_\w+|check_type_\w+|is_executable|literal_eval|AVAILABLE_HASH_ALGORITHMS|FILE_ATTRIBUTES|SIZE_RANGES|PASS_VARS|PERM_BITS|shlex_quote|distro` +
	`|HAVE_SELINUX|HAS_SYSLOG|DEFAULT_PERM|ModuleArgumentSpecValidator|NoneType|SEQUENCETYPE|get_best_parsable_locale|safe_eval|imap|selinux)\b`)

func isUnder(name, parent string) bool {
	return name == parent || strings.HasPrefix(name, parent+".")
}
