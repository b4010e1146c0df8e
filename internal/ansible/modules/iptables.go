package modules

import (
	"errors"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/iptables"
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
		changed, err := t.convergeIptables(version)
		if err != nil {
			return nil, withCommand(err)
		} else if changed {
			result.Set("changed", true)
		}
	}
	return result, nil
}

func (t *task) convergeIptables(version string) (changed bool, err error) {
	chain := iptables.Chain{Env: t.env, IPv6: version == "ipv6", Table: t.Str("table"), Name: t.optional("chain"),
		Wait: t.Str("wait")}
	if t.Bool("flush") {
		return chain.Flush(t.ctx)
	}
	if t.Has("policy") {
		return chain.SetPolicy(t.ctx, t.Str("policy"))
	}
	rule, err := t.iptablesRule(version)
	wanted := t.Str("state") == "present"
	switch {
	case err != nil:
		return false, err
	case rule == nil && t.Bool("chain_management"):
		return chain.SetExists(t.ctx, wanted)
	case rule == nil: // Ansible reports a change that it does not make
		exists, err := chain.Exists(t.ctx)
		return exists != wanted, err
	case !wanted:
		return chain.Delete(t.ctx, rule)
	case t.Str("action") == "insert":
		return chain.Insert(t.ctx, t.Str("rule_num"), rule)
	}
	return chain.Append(t.ctx, rule)
}
