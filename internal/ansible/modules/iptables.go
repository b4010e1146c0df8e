package modules

import (
	"errors"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/tool"
	"github.com/slipway-project/slipway/internal/value"
)

func iptablesModule() *module.Module {
	return define(module.Spec{
		Name: "iptables", Summary: "Change the running firewall's rules, chains and policies.", CheckMode: true,
		Traits:            trait.Repeatable,
		MutuallyExclusive: [][]string{{"set_dscp_mark", "set_dscp_mark_class"}, {"flush", "policy"}},
		RequiredIf:        []module.Requirement{{Option: "jump", Value: "TEE", Needs: []string{"gateway"}}, {Option: "jump", Value: "tee", Needs: []string{"gateway"}}},
		Options: append([]module.Option{
			{Name: "table", Default: "filter", Choices: []string{"filter", "nat", "mangle", "raw", "security"}, Doc: "The table."},
			{Name: "chain", Doc: "The chain."},
			{Name: "state", Default: "present", Choices: []string{"absent", "present"}, Doc: "Whether the rule, or without one the chain, should exist."},
			{Name: "action", Default: "append", Choices: []string{"append", "insert"}, Doc: "Where a new rule goes."},
			{Name: "rule_num", Doc: "The position for `insert`."},
			{Name: "ip_version", Default: "ipv4", Choices: []string{"ipv4", "ipv6", "both"}, Doc: "Whether to use iptables, ip6tables or both."},
			{Name: "flush", Type: module.Bool, Default: false, Doc: "Delete every rule of the chain, or of the table."},
			{Name: "policy", Choices: []string{"ACCEPT", "DROP", "QUEUE", "RETURN"}, Doc: "Set the policy of a built-in chain."},
			{Name: "chain_management", Type: module.Bool, Default: false, Doc: "Really create or delete the chain."},
			{Name: "wait", Doc: "Seconds to wait for the xtables lock."},
			{Name: "numeric", Type: module.Bool, Default: false, Doc: "Makes no difference: addresses are never looked up."},
		}, iptablesRuleOptions()...),
	}, runIptables)
}

func runIptables(t *task) (*value.Dict, error) {
	if err := t.requireWith("jump", "set_dscp_mark", "set_dscp_mark_class"); err != nil {
		return nil, err
	}
	if !t.Bool("flush") && !t.Has("chain") {
		return nil, errors.New("flush is False but all of the following are missing: chain")
	}
	versions := []string{t.Str("ip_version")}
	if versions[0] == "both" {
		versions = []string{"ipv4", "ipv6"}
	}
	shown, err := t.iptablesRule(versions[0])
	if err != nil {
		return nil, err
	}
	if t.Str("log_prefix") != "" || t.Str("log_level") != "" {
		if t.Has("jump") && t.Str("jump") != "LOG" {
			return nil, errors.New("Logging options can only be used with the LOG jump target.")
		}
		t.Args.Set("jump", "LOG")
	}
	result := value.DictOf("changed", false, "failed", false, "rule", strings.Join(shown, " "))
	for _, option := range []string{"ip_version", "table", "chain", "flush", "state", "chain_management", "wait"} {
		result.Set(option, t.Args.Get(option))
	}
	for _, version := range versions {
		program := eitherWord(version == "ipv6", "ip6tables", "iptables")
		changed, command, err := t.planIptables(program, version)
		if err == nil && changed && command != nil && !t.Check {
			_, err = tool.Run(t.ctx, t.env, program, command...)
		}
		if err != nil {
			return nil, withCommand(err)
		} else if changed {
			result.Set("changed", true)
		}
	}
	return result, nil
}

func (t *task) iptablesCommand(operation string, rest ...string) []string {
	args := []string{"-t", t.Str("table"), operation}
	if t.Has("chain") {
		args = append(args, t.Str("chain"))
	}
	if args = append(args, rest...); t.Str("wait") != "" {
		args = append(args, "-w", t.Str("wait"))
	}
	return args
}

// planIptables reports whether the firewall differs from the task, and the command that mends that.
func (t *task) planIptables(program, version string) (differs bool, command []string, err error) {
	if t.Bool("flush") {
		_, err = t.tool(program)
		return true, t.iptablesCommand("-F"), err
	}
	if t.Has("policy") {
		listed, err := tool.Run(t.ctx, t.env, program, t.iptablesCommand("-L", "--numeric")...)
		heading, _, _ := strings.Cut(listed.Stdout, "\n")
		if err == nil && !strings.Contains(heading, "(policy ") {
			err = errors.New("Can't detect current policy")
		}
		return !strings.Contains(heading, "(policy "+t.Str("policy")+")"), t.iptablesCommand("-P", t.Str("policy")), err
	}
	rule, err := t.iptablesRule(version)
	if err != nil {
		return false, nil, err
	}
	wanted, probe := t.Str("state") == "present", t.iptablesCommand("-C", rule...)
	switch {
	case rule == nil:
		if probe = t.iptablesCommand("-L", "--numeric"); t.Bool("chain_management") {
			command = t.iptablesCommand(eitherWord(wanted, "-N", "-X"))
		}
	case wanted && t.Str("action") == "insert":
		command = t.iptablesCommand("-I", slices.Concat(strings.Fields(t.Str("rule_num")), rule)...)
	default:
		command = t.iptablesCommand(eitherWord(wanted, "-A", "-D"), rule...)
	}
	answer, err := tool.Ask(t.ctx, t.env, program, probe...)
	return (answer.Code == 0) != wanted, command, err
}
