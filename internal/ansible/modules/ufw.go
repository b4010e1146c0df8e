package modules

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/tool"
	"github.com/slipway-project/slipway/internal/pylib/shellwords"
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

// ufwTask keeps the first error, after which it runs nothing more.
type ufwTask struct {
	*task
	program  string
	commands []string
	err      error
}

func (u *ufwTask) run(args ...string) string {
	if u.err != nil {
		return ""
	}
	u.commands = append(u.commands, u.program+" "+shellwords.Join(args))
	done, err := tool.Run(u.ctx, tool.InEnglish(u.env), u.program, args...)
	u.err = reworded(err, func(r *tool.Error) string { return cmp.Or(r.Stderr, r.Stdout) })
	return done.Stdout
}

// ufwRules returns the lines by which ufw recognises the rules in its files, or in a dry run.
func ufwRules(text string) (rules []string) {
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "### tuple") {
			rules = append(rules, strings.TrimSpace(line))
		}
	}
	return rules
}

func (u *ufwTask) storedRules() (rules []string) {
	for _, dir := range []string{"/lib/ufw", "/etc/ufw", "/var/lib/ufw"} {
		for _, name := range []string{"/user.rules", "/user6.rules"} {
			text, err := files.ReadSettings(dir + name)
			rules, u.err = append(rules, ufwRules(text)...), cmp.Or(u.err, err)
		}
	}
	return rules
}

func (u *ufwTask) checkOptions() error {
	isRuleDirection := u.Str("direction") == "in" || u.Str("direction") == "out"
	switch {
	case u.Has("default") && isRuleDirection:
		return errors.New(`For default, direction must be one of "outgoing", "incoming" and "routed", or direction must not be specified.`)
	case u.Has("rule") && u.Has("direction") && !isRuleDirection:
		return errors.New(`For rules, direction must be one of "in" and "out", or direction must not be specified.`)
	case u.Has("rule") && !u.Bool("route") && u.Str("interface_in") != "" && u.Str("interface_out") != "":
		return errors.New("Only route rules can combine interface_in and interface_out")
	}
	return u.requireWith("direction", "interface")
}

func runUFW(t *task) (*value.Dict, error) {
	u := &ufwTask{task: t}
	if u.program, u.err = t.tool("ufw"); u.err == nil {
		u.err = u.checkOptions()
	}
	if u.err != nil {
		return nil, u.err
	}
	status, rules := u.run("status", "verbose"), u.storedRules()
	state, level := t.Str("state"), t.Str("logging")
	changed := state == "reloaded" || state == "reset" ||
		(level != "" && !strings.Contains(status, "Logging: "+eitherWord(level == "on" || level == "off", level, "on ("+level+")")))
	if t.Check {
		changed = u.wouldChange(status, rules) || changed
		return value.DictOf("changed", changed, "commands", u.commands), u.err
	}
	if state != "" {
		u.run("-f", map[string]string{"enabled": "enable", "disabled": "disable", "reloaded": "reload", "reset": "reset"}[state])
	}
	if t.Has("default") {
		u.run(append([]string{"default", t.Str("default")}, strings.Fields(t.Str("direction"))...)...)
	}
	if t.Has("rule") {
		u.run(u.rule()...)
	}
	if level != "" {
		u.run("logging", level)
	}
	now := u.run("status", "verbose")
	changed = changed || now != status || !slices.Equal(rules, u.storedRules())
	return value.DictOf("changed", changed && u.err == nil, "commands", u.commands, "msg", strings.TrimRight(now, " \n")), u.err
}

func (u *ufwTask) wouldChange(status string, rules []string) bool {
	active, direction := strings.Contains(status, " active"), " ("+cmp.Or(u.Str("direction"), "incoming")+")"
	differs := u.Str("state") == eitherWord(active, "disabled", "enabled") ||
		(u.Has("default") && !strings.Contains(status, u.Str("default")+direction) && !strings.Contains(status, "disabled"+direction))
	if !u.Has("rule") {
		return differs
	}
	dry := u.run(append([]string{"--dry-run"}, u.rule()...)...)
	// For each address family, ufw either says that it skips the rule or prints the whole new file.
	for _, file := range strings.Split(dry, "*filter\n")[1:] {
		isIPv6 := strings.Contains(file, "ufw6-")
		stored := slices.DeleteFunc(slices.Clone(rules), func(rule string) bool { return isIPv6Tuple(rule) != isIPv6 })
		differs = differs || !slices.Equal(stored, ufwRules(file))
	}
	return differs
}

// isIPv6Tuple looks at the destination, which follows the verdict, the protocol and the port.
func isIPv6Tuple(rule string) bool {
	fields := strings.Fields(rule)
	return len(fields) > 6 && strings.Contains(fields[6], ":")
}

func (u *ufwTask) rule() (words []string) {
	flag := func(option string) {
		if u.Bool(option) {
			words = append(words, option)
		}
	}
	clause := func(option string, keywords ...string) {
		if text := u.Str(option); text != "" {
			words = append(append(words, keywords...), text)
		}
	}
	flag("route")
	flag("delete")
	if u.Has("insert") && !u.Bool("delete") {
		words = append(words, u.position()...)
	}
	clause("rule")
	clause("direction")
	clause("interface", "on")
	clause("interface_in", "in", "on")
	clause("interface_out", "out", "on")
	flag("log")
	clause("from_ip", "from")
	clause("from_port", "port")
	clause("to_ip", "to")
	clause("to_port", "port")
	clause("proto", "proto")
	clause("name", "app")
	clause("comment", "comment")
	return words
}

// position is empty for a place past the last rule, which ufw would refuse.
func (u *ufwTask) position() []string {
	at := int(u.Int("insert"))
	if origin := u.Str("insert_relative_to"); origin != "zero" {
		listed := regexp.MustCompile(`(?m)^\[ *\d+\] .*`).FindAllString(u.run("status", "numbered"), -1)
		total := len(listed)
		ipv4 := len(slices.DeleteFunc(listed, func(line string) bool { return strings.Contains(line, "(v6)") }))
		at += map[string]int{"first-ipv4": 1, "last-ipv4": max(ipv4, 1), "first-ipv6": ipv4 + 1, "last-ipv6": max(total, ipv4+1)}[origin]
		if at > total {
			return nil
		}
	}
	return []string{"insert", strconv.Itoa(at)}
}

// ufwTraits knows that a reset or a reload acts every time that it runs.
func ufwTraits(args *value.Dict) trait.Set {
	if state := args.GetString("state"); state == "reset" || state == "reloaded" {
		return 0
	}
	return trait.Repeatable
}
