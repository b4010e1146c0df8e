package modules

import (
	"errors"
	"fmt"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/host/tool"
	"github.com/slipway-project/slipway/internal/pylib/shellwords"
	"github.com/slipway-project/slipway/internal/value"
)

const (
	posixCollection   = "ansible.posix"
	generalCollection = "community.general"
)

// systemModules manage services and the system's settings.
func systemModules() []*module.Module {
	return []*module.Module{
		alternativesModule(), authorizedKeyModule(), cronModule(), firewalldModule(), hostnameModule(), iniFileModule(),
		iptablesModule(), modprobeModule(), mountFactsModule(), mountModule(), pamLimitsModule(), selinuxModule(),
		serviceFactsModule(), serviceModule(), synchronizeModule(), sysctlModule(), systemdModule("systemd"),
		systemdModule("systemd_service"), sysvinitModule(), timezoneModule(), ufwModule(),
	}
}

// reworded replaces the message of a program's refusal. Other errors pass through.
func reworded(err error, message func(*tool.Error) string) error {
	if refusal, ok := errors.AsType[*tool.Error](err); ok {
		return errors.New(message(refusal))
	}
	return err
}

// withCommand adds to a program's refusal the keys that Ansible gives a command that had to succeed.
func withCommand(err error) error {
	if r, ok := errors.AsType[*tool.Error](err); ok {
		return withKeys(errors.New(strings.TrimRight(r.Stderr, " \t\r\n")), "cmd", shellwords.Join(r.Argv), "rc", r.Code, "stdout", r.Stdout, "stderr", r.Stderr)
	}
	return err
}

// requireWith fails if one of options is given without needed.
func (t *task) requireWith(needed string, options ...string) error {
	for _, option := range options {
		if t.Has(option) && !t.Has(needed) {
			return fmt.Errorf("missing parameter(s) required by '%s': %s", option, needed)
		}
	}
	return nil
}

// optionWords splits an option as a shell would.
func (t *task) optionWords(option string) ([]string, error) {
	words, err := shellwords.Split(t.Str(option))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", option, err)
	}
	return t.expandAll(words), nil
}

// subOptions validates each dictionary of a list option.
func (t *task) subOptions(option string, spec module.Spec) (bound []*value.Dict, err error) {
	spec.Name = option
	items, _ := value.AsSlice(t.Args.Get(option))
	for _, item := range items {
		given, _ := item.(*value.Dict)
		args, err := spec.Bind(given)
		if err != nil {
			return nil, fmt.Errorf("%w found in %s", err, option)
		}
		expandPaths(&spec, args, t.env)
		bound = append(bound, args)
	}
	return bound, nil
}

// showEdit adds the diff of a file to result, if one was asked for and there is any.
func (t *task) showEdit(result *value.Dict, path, before, after string) {
	if t.Diff && before != after {
		result.Set("diff", value.DictOf("before_header", path, "after_header", path, "before", before, "after", after))
	}
}

func eitherWord(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}
