// Package rules is the one table of what differs between the releases of ansible-core that Slipway follows.
package rules

import (
	"fmt"
	"strconv"
	"strings"
)

// Release is a release of ansible-core, known by its minor number: 18 is 2.18.
type Release int

// The first and the last release whose rules are known.
const (
	Oldest Release = 18
	Newest Release = 21
)

// Change is something that a release began to do. Its value is that release.
type Change Release

// What 2.19 changed.
const (
	// TypedTemplates is the new templating: results keep their types, and conditions must be booleans.
	TypedTemplates Change = 19
	// ErrorOrigins shows a mistake as "[ERROR]:" and "Origin:".
	ErrorOrigins Change = 19
	// DelegateBeforeCondition fails a task whose delegate_to is undefined, even on a host that skips it.
	DelegateBeforeCondition Change = 19
	// NullIsEmptyText reads null as "" for a text option that is required or has a default.
	NullIsEmptyText Change = 19
	// FileDiffOnRequest leaves the diff out of the file module's result, unless diffs are on.
	FileDiffOnRequest Change = 19
	// INIFilesInFolders reads *.ini in an inventory folder.
	INIFilesInFolders Change = 19
	// NullKeysAreEmpty lets default_value and trailing_separator of keyed_groups take null as they take "".
	NullKeysAreEmpty Change = 19
	// SilentBecomeIsUnreachable makes a host unreachable, and not failed, if a become method neither starts the task nor asks for a password.
	SilentBecomeIsUnreachable Change = 19
	// FirstFoundInNoFolder makes the lookup first_found pass over files/, unless it is a task's loop.
	FirstFoundInNoFolder Change = 19
	// ProcessorFlags is the fact ansible_flags.
	ProcessorFlags Change = 19
	// BooleanJobStates makes "started" and "finished" of a background job booleans, in place of 1 and 0.
	BooleanJobStates Change = 19
	// WrappedFactCache gives the jsonfile cache new names for its files, and wraps the facts in them.
	WrappedFactCache Change = 19
	// InventoryProfile names the JSON profile in the output of ansible-inventory --list.
	InventoryProfile Change = 19
	// FailuresAreExceptions puts "exception" in each failed result, and keeps failed_when from overruling a missing source.
	FailuresAreExceptions Change = 19
	// NewWording is the new text of mistakes in templates, keywords, lookups and some modules.
	NewWording Change = 19
	// NoticesInResults puts the warnings and deprecations that a task's templates cause in its result.
	NoticesInResults Change = 19
	// JinjaNames lets a variable have the name of a Python keyword, but not that of one of Jinja's constants.
	JinjaNames Change = 19
	// RawParamsAtRun makes stray words among a module's arguments fail the task, rather than the playbook.
	RawParamsAtRun Change = 19
	// RetiredSettings takes all effect from allow_unsafe_lookups, dont_type_filters, error_on_undefined_vars and null_representation.
	RetiredSettings Change = 19
	// BoundedTimeout refuses a task's timeout above 100,000,000 seconds.
	BoundedTimeout Change = 19
	// SequenceOfOptions lets the lookup sequence count with options alone. Before, it gives nothing without a term.
	SequenceOfOptions Change = 19
	// DebugHidesLoop leaves ansible_loop_var, ansible_index_var and ansible_loop out of what debug shows.
	DebugHidesLoop Change = 19
	// AssemblePredicts lets assemble run in check mode.
	AssemblePredicts Change = 19
	// CensoredLabels shows "(censored due to no_log)" in place of None for the item of a task with no_log.
	CensoredLabels Change = 19
	// TemplateLookupTrims is the option trim_blocks of the template lookup.
	TemplateLookupTrims Change = 19
)

// What 2.20 changed.
const (
	// PlayArgumentSpecs is the play keyword validate_argspec.
	PlayArgumentSpecs Change = 20

	// NewFileOptions are encoding in lineinfile and blockinfile, and get_selinux_context in stat.
	NewFileOptions Change = 20
	// LinesAsText makes lineinfile and replace read every kind of line end as a newline, and write newlines.
	LinesAsText Change = 20
	// FetchNamesSource puts "file" in the result of a fetch that has changed something.
	FetchNamesSource Change = 20
	// FilledFoldersStay makes copy leave alone the mode and owner of a folder that exists and that it copies files into.
	FilledFoldersStay Change = 20
	// KnownHostsCode puts rc in the result of known_hosts for a key that is not the host's.
	KnownHostsCode Change = 20
)

// What 2.21 changed.
const (
	// SkippedHostsVariable lets the extra variable ansible_display_skipped_hosts stand for that setting.
	SkippedHostsVariable Change = 21
	// RegisterProjections is register as a mapping, and the variable _task.
	RegisterProjections Change = 21
	// VaultsOpenInYAML makes to_yaml write a vault's text, unless vault_behavior says otherwise.
	VaultsOpenInYAML Change = 21
	// DelegatedFactsStayApart keeps a loop's items from seeing the facts that earlier ones gave the delegate.
	DelegatedFactsStayApart Change = 21
	// LeanLoopResults leaves "skipped: false" and each item's invocation out of a loop's result.
	LeanLoopResults Change = 21
	// AnyItemIgnoresErrors ignores a loop's failure if ignore_errors holds for any item.
	AnyItemIgnoresErrors Change = 21
	// ConditionResults are changed_when_result and break_when_result, in the result of a task with those keywords.
	ConditionResults Change = 21
	// FirstFoundByModule makes the lookup first_found search the folder of the task's module, as with_first_found does.
	FirstFoundByModule Change = 21
	// PlainSlurp is the option armor of slurp.
	PlainSlurp Change = 21
	// HostsJoinAtOnce lets add_host and group_by take effect even if failed_when then fails the task.
	HostsJoinAtOnce Change = 21
	// RescuableRoles is the option rescuable of include_role, and makes a missing tasks_from fail only the task.
	RescuableRoles Change = 21
	// DiskUsage is disk_usage_bytes in the results of stat and find.
	DiskUsage Change = 21
	// NamedConditions names the keyword in the failure of a condition, and gives a message to a result that a condition has failed.
	NamedConditions Change = 21
	// PlainerWording is the new text of a command's failure, and of a few other modules'.
	PlainerWording Change = 21
	// LabelsOnlyWarn makes a mistake in a loop's label a warning.
	LabelsOnlyWarn Change = 21
	// ListsInIncludeVars refuses anything but a list as the extensions of include_vars.
	ListsInIncludeVars Change = 21
	// SourceFilters are the options include and exclude of deb822_repository.
	SourceFilters Change = 21
	// SourcesKeepTheirNames makes deb822_repository name a new file as the source is named, with hyphens for spaces.
	SourcesKeepTheirNames Change = 21
	// StrftimeOfDatetime gives the strftime filter %f and %:z, and takes the zone from a local time.
	StrftimeOfDatetime Change = 21
	// FatalityIsRendered renders a template in any_errors_fatal, which until then counts as true.
	FatalityIsRendered Change = 21
)

// Pick returns after if the release has the change, and otherwise before.
func (r Release) Pick(c Change, before, after string) string {
	if r.Has(c) {
		return after
	}
	return before
}

// Has reports whether the release has the change.
func (r Release) Has(c Change) bool { return r >= Release(c) }

// Patch is the patch release to report, since projects exclude a release's first.
func (r Release) Patch() int {
	return map[Release]int{18: 6, 19: 3, 20: 3}[r] // only 2.21.0 has been compared with
}

// NewestPython is the minor version of Python 3 that the release looks for first on a host.
func (r Release) NewestPython() int {
	if r < 20 {
		return 13
	}
	return 14
}

func (r Release) String() string { return fmt.Sprintf("2.%d", int(r)) }

// Names lists the releases, oldest first.
func Names() (names []string) {
	for r := Oldest; r <= Newest; r++ {
		names = append(names, r.String())
	}
	return names
}

// Parse returns the release of one of Names.
func Parse(name string) Release {
	minor, _ := strconv.Atoi(strings.TrimPrefix(name, "2."))
	return max(Release(minor), Oldest)
}
