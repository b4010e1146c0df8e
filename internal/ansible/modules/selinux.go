package modules

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/selinux"
	"github.com/slipway-project/slipway/internal/value"
)

func selinuxModule() *module.Module {
	return define(module.Spec{
		Name: "selinux", Collection: posixCollection, Summary: "Set the mode and the policy of SELinux.", CheckMode: true,
		Traits: trait.Repeatable,
		Options: []module.Option{
			{Name: "state", Required: true, Choices: []string{"enforcing", "permissive", "disabled"}, Doc: "The mode. To or from `disabled` takes a reboot."},
			{Name: "policy", Doc: "The policy, such as `targeted`; needed unless `state` is `disabled`."},
			{Name: "configfile", Aliases: []string{"conf", "file"}, Default: "/etc/selinux/config", Doc: "The configuration file."},
			{Name: "update_kernel_param", Type: module.Bool, Default: false, Doc: "Also add or remove the kernel's `selinux=0`, with grubby."},
		},
	}, runSELinux)
}

type selinuxTask struct {
	*task
	changed, rebootRequired bool
	messages                []string
}

func (s *selinuxTask) report(what, from, to string) {
	s.changed, s.messages = true, append(s.messages, fmt.Sprintf("%s changed from '%s' to '%s'", what, cmp.Or(from, "None"), to))
}

func runSELinux(t *task) (*value.Dict, error) {
	s, name, state := &selinuxTask{task: t}, t.Str("configfile"), t.Str("state")
	path := t.at(name)
	defer files.LockEdits(t.ctx, files.RealPath(path))()
	stored, err := selinux.ReadConfig(path)
	if files.IsMissing(err) {
		return nil, withKeys(fmt.Errorf("Unable to find file %s", name), "details", "Install the package of an SELinux policy.")
	} else if err != nil {
		return nil, err
	} else if state != "disabled" && t.Str("policy") == "" {
		return nil, errors.New("Policy is required if state is not 'disabled'")
	}
	mode, policy := selinux.Mode(state), cmp.Or(t.Str("policy"), stored.Policy)
	if running := selinux.RunningPolicy(); policy != "" && policy != running {
		s.report("Running SELinux policy", running, policy)
	}
	if policy != stored.Policy {
		if !t.Check && !selinux.HasPolicy(policy) { // an earlier task may be yet to install it
			return nil, fmt.Errorf("Policy %s does not exist in /etc/selinux/", policy)
		}
		s.report("SELinux policy configuration in '"+name+"'", stored.Policy, policy)
	}
	if err := s.setRunningMode(mode); err != nil {
		return nil, err
	}
	if mode != stored.Mode {
		s.report("Config SELinux state", string(stored.Mode), state)
	}
	after := stored.With(mode, policy)
	if after != stored.Text {
		err = t.disk.WriteSettings(t.ctx, path, after)
	}
	if err == nil && t.Bool("update_kernel_param") {
		err = s.setBootState(mode)
	}
	result := value.DictOf("changed", s.changed, "msg", strings.Join(s.messages, ", "), "configfile", name,
		"policy", policy, "state", state, "reboot_required", s.rebootRequired)
	t.showEdit(result, name, stored.Text, after)
	return result, err
}

func (s *selinuxTask) setRunningMode(want selinux.Mode) error {
	have := selinux.RunningMode()
	s.rebootRequired = (have == selinux.Disabled) != (want == selinux.Disabled)
	changed, err := selinux.SetRunningMode(s.ctx, want)
	switch {
	case changed && want == selinux.Disabled:
		s.changed = true
		s.Warn("SELinux is permissive for now, and will be disabled by the next reboot")
	case changed:
		s.report("SELinux state", string(have), string(want))
	case s.rebootRequired:
		s.Warn("Reboot is required to set SELinux state to '%s'", want)
	}
	return err
}

func (s *selinuxTask) setBootState(mode selinux.Mode) error {
	want := selinux.BootEnabled
	if mode == selinux.Disabled {
		want = selinux.BootDisabled
	}
	have, err := selinux.SetBootState(s.ctx, s.env, want)
	if err == nil && have != want {
		s.report("Kernel SELinux state", string(have), string(want))
	}
	return err
}
