package modules

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/facts"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/tool"
	"github.com/slipway-project/slipway/internal/value"
)

const selinuxSwitch = "/sys/fs/selinux/enforce"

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
	before, err := files.Read(path, files.ReadLimit)
	if files.IsMissing(err) {
		return nil, withKeys(fmt.Errorf("Unable to find file %s", name), "details", "Install the package of an SELinux policy.")
	} else if err != nil {
		return nil, err
	} else if state != "disabled" && t.Str("policy") == "" {
		return nil, errors.New("Policy is required if state is not 'disabled'")
	}
	stored, after := facts.Host{}.Settings(path), before
	policy := cmp.Or(t.Str("policy"), stored["SELINUXTYPE"])
	if running := cmp.Or(facts.Host{}.Settings("/etc/selinux/config")["SELINUXTYPE"], "targeted"); policy != "" && policy != running {
		s.report("Running SELinux policy", running, policy)
	}
	if policy != stored["SELINUXTYPE"] {
		if !t.Check && !files.Exists("/etc/selinux/"+policy+"/policy") {
			return nil, fmt.Errorf("Policy %s does not exist in /etc/selinux/", policy)
		}
		after = files.WithVariable(after, "SELINUXTYPE", policy)
		s.report("SELinux policy configuration in '"+name+"'", stored["SELINUXTYPE"], policy)
	}
	if err := s.setRunningMode(state); err != nil {
		return nil, err
	}
	if state != stored["SELINUX"] {
		after = files.WithVariable(after, "SELINUX", state)
		s.report("Config SELinux state", stored["SELINUX"], state)
	}
	if after != before {
		err = t.disk.WriteSettings(t.ctx, path, after)
	}
	if err == nil && t.Bool("update_kernel_param") {
		err = s.setKernelArgument(eitherWord(state == "disabled", "disabled", "enabled"))
	}
	result := value.DictOf("changed", s.changed, "msg", strings.Join(s.messages, ", "), "configfile", name, "policy", policy, "state", state, "reboot_required", s.rebootRequired)
	t.showEdit(result, name, before, after)
	return result, err
}

func (s *selinuxTask) setRunningMode(want string) error {
	have := "disabled"
	if files.SELinuxEnabled() {
		have = eitherWord(facts.Host{}.Read(selinuxSwitch) == "1", "enforcing", "permissive")
	}
	s.rebootRequired = (have == "disabled") != (want == "disabled")
	switch {
	case have == want:
		return nil
	case have == "disabled" || (want == "disabled" && have == "permissive"):
		s.Warn("Reboot is required to set SELinux state to '%s'", want)
		return nil
	case want == "disabled":
		s.changed = true
		s.Warn("SELinux is permissive for now, and will be disabled by the next reboot")
	default:
		s.report("SELinux state", have, want)
	}
	if s.Check {
		return nil
	}
	return os.WriteFile(selinuxSwitch, []byte(eitherWord(want == "enforcing", "1", "0")), 0o644)
}

func (s *selinuxTask) setKernelArgument(want string) error {
	listed, err := tool.Run(s.ctx, s.env, "grubby", "--info=ALL")
	if err != nil {
		return err
	}
	var states []string
	for line := range strings.Lines(listed.Stdout) {
		if arguments, found := strings.CutPrefix(line, "args="); found {
			states = append(states, eitherWord(slices.Contains(strings.Fields(strings.ReplaceAll(arguments, `"`, " ")), "selinux=0"), "disabled", "enabled"))
		}
	}
	have := "<inconsistent>"
	if states = slices.Compact(states); len(states) == 1 {
		have = states[0]
	}
	if have == want {
		return nil
	}
	if s.report("Kernel SELinux state", have, want); !s.Check {
		_, err = tool.Run(s.ctx, s.env, "grubby", "--update-kernel=ALL", eitherWord(want == "enabled", "--remove-args", "--args"), "selinux=0")
	}
	return err
}
