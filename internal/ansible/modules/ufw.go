package modules

import (
	"cmp"
	"errors"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/tool"
	"github.com/slipway-project/slipway/internal/host/ufw"
	"github.com/slipway-project/slipway/internal/value"
)

func ufwModule() *module.Module {
	return define(module.Spec{
		Name: "ufw", Collection: generalCollection, Summary: "Manage the Uncomplicated Firewall.", CheckMode: true,
		Traits:            trait.Rule(ufwTraits),
		MutuallyExclusive: [][]string{{"name", "proto", "logging"}, {"direction", "interface_in"}, {"direction", "interface_out"}},
		RequiredOneOf:     [][]string{{"state", "default", "rule", "logging"}},
		Options: []module.Option{
			{Name: "state", Choices: []string{"enabled", "disabled", "reloaded", "reset"}, Doc: "What to do with the whole firewall."},
			{Name: "default", Aliases: []string{"policy"}, Choices: []string{"allow", "deny", "reject"}, Doc: "The policy for `direction`."},
			{Name: "logging", Choices: []string{"full", "high", "low", "medium", "off", "on"}, Doc: "How much to log."},
			{Name: "rule", Choices: []string{"allow", "deny", "limit", "reject"}, Doc: "Add a rule with this verdict."},
			{Name: "direction", Choices: []string{"in", "incoming", "out", "outgoing", "routed"}, Doc: "`in` or `out` for a rule; the others for a policy."},
			{Name: "delete", Type: module.Bool, Default: false, Doc: "Delete the rule instead."},
			{Name: "route", Type: module.Bool, Default: false, Doc: "The rule is about forwarded packets."},
			{Name: "insert", Type: module.Int, Doc: "The rule's position."},
			{Name: "insert_relative_to", Default: "zero", Choices: []string{"zero", "first-ipv4", "last-ipv4", "first-ipv6", "last-ipv6"}, Doc: "Where `insert` counts from."},
			{Name: "interface", Aliases: []string{"if"}, Doc: "The interface, in `direction`."},
			{Name: "interface_in", Aliases: []string{"if_in"}, Doc: "The interface that packets come from."},
			{Name: "interface_out", Aliases: []string{"if_out"}, Doc: "The interface that packets leave by."},
			{Name: "log", Type: module.Bool, Default: false, Doc: "Log new connections that match."},
			{Name: "from_ip", Aliases: []string{"from", "src"}, Default: "any", Doc: "The source address."},
			{Name: "from_port", Doc: "The source port."},
			{Name: "to_ip", Aliases: []string{"dest", "to"}, Default: "any", Doc: "The destination address."},
			{Name: "to_port", Aliases: []string{"port"}, Doc: "The destination port."},
			{Name: "proto", Aliases: []string{"protocol"}, Choices: []string{"ah", "any", "esp", "ipv6", "tcp", "udp", "gre", "igmp", "vrrp"}, Doc: "The protocol."},
			{Name: "name", Aliases: []string{"app"}, Doc: "An application's profile."},
			{Name: "comment", Doc: "A comment on the rule."},
		},
	}, runUFW)
}

func (t *task) checkUFWOptions() error {
	isRuleDirection := t.Str("direction") == "in" || t.Str("direction") == "out"
	switch {
	case t.Has("default") && isRuleDirection:
		return errors.New(`For default, direction must be one of "outgoing", "incoming" and "routed", or direction must not be specified.`)
	case t.Has("rule") && t.Has("direction") && !isRuleDirection:
		return errors.New(`For rules, direction must be one of "in" and "out", or direction must not be specified.`)
	case t.Has("rule") && !t.Bool("route") && t.Str("interface_in") != "" && t.Str("interface_out") != "":
		return errors.New("Only route rules can combine interface_in and interface_out")
	}
	return t.requireWith("direction", "interface")
}

func runUFW(t *task) (*value.Dict, error) {
	program, err := t.tool("ufw")
	if err != nil {
		return nil, err
	}
	if err := t.checkUFWOptions(); err != nil {
		return nil, err
	}
	actions := map[string]string{"enabled": "enable", "disabled": "disable", "reloaded": "reload", "reset": "reset"}
	firewall := &ufw.Firewall{Env: t.env, Program: program}
	outcome, err := firewall.Converge(t.ctx, ufw.Settings{
		Action: actions[t.Str("state")], Policy: t.Str("default"), Direction: t.Str("direction"),
		Logging: t.Str("logging"), Rule: t.ufwRule(),
	})
	result := value.DictOf("changed", outcome.Changed, "commands", firewall.Commands)
	if !t.Check {
		result.Set("msg", strings.TrimRight(outcome.Status, " \n"))
	}
	return result, reworded(err, func(r *tool.Error) string { return cmp.Or(r.Stderr, r.Stdout) })
}

// ufwRule returns nil if the task has no rule.
func (t *task) ufwRule() *ufw.Rule {
	if !t.Has("rule") {
		return nil
	}
	rule := &ufw.Rule{Route: t.Bool("route"), Delete: t.Bool("delete"), RelativeTo: t.Str("insert_relative_to")}
	if t.Has("insert") {
		rule.Position = new(int(t.Int("insert")))
	}
	clause := func(option string, keywords ...string) {
		if text := t.Str(option); text != "" {
			rule.Words = append(append(rule.Words, keywords...), text)
		}
	}
	clause("rule")
	clause("direction")
	clause("interface", "on")
	clause("interface_in", "in", "on")
	clause("interface_out", "out", "on")
	if t.Bool("log") {
		rule.Words = append(rule.Words, "log")
	}
	clause("from_ip", "from")
	clause("from_port", "port")
	clause("to_ip", "to")
	clause("to_port", "port")
	clause("proto", "proto")
	clause("name", "app")
	clause("comment", "comment")
	return rule
}

// ufwTraits knows that a reset or a reload acts every time that it runs.
func ufwTraits(args *value.Dict) trait.Set {
	if state := args.GetString("state"); state == "reset" || state == "reloaded" {
		return 0
	}
	return trait.Repeatable
}
