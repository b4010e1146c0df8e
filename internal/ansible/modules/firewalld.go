package modules

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/tool"
	"github.com/slipway-project/slipway/internal/value"
)

// firewalldSubjects are the options that name what a task is about.
func firewalldSubjects() []string {
	return strings.Fields("icmp_block icmp_block_inversion service protocol port port_forward rich_rule interface forward masquerade source target")
}

func firewalldModule() *module.Module {
	return define(module.Spec{
		Name: "firewalld", Collection: posixCollection, Summary: "Change a zone of firewalld.", CheckMode: true, MutuallyExclusive: [][]string{firewalldSubjects()},
		Traits: trait.Repeatable,
		Options: []module.Option{
			{Name: "state", Required: true, Choices: []string{"absent", "disabled", "enabled", "present"}, Doc: "`present` and `absent` are for a zone itself, or its target."},
			{Name: "zone", Doc: "A zone other than the default."},
			{Name: "permanent", Type: module.Bool, Default: false, Doc: "Change the stored configuration."},
			{Name: "immediate", Type: module.Bool, Default: false, Doc: "Change the running firewall. That is implied without `permanent`."},
			{Name: "offline", Type: module.Bool, Default: false, Doc: "Drop `immediate` if firewalld is not running."},
			{Name: "timeout", Type: module.Int, Default: 0, Doc: "Seconds after which the running firewall drops the setting."},
			{Name: "service", Doc: "A service's name."},
			{Name: "port", Doc: "A port or range, with its protocol: `80/tcp`."},
			{Name: "protocol", Doc: "A protocol."},
			{Name: "port_forward", Type: module.List, Elements: module.Dict, Doc: "One item, with `port`, `proto`, `toport` and maybe `toaddr`."},
			{Name: "rich_rule", Doc: "A rule in the rich language."},
			{Name: "source", Doc: "A network that belongs to the zone."},
			{Name: "interface", Doc: "An interface that belongs to the zone."},
			{Name: "icmp_block", Doc: "A type of ICMP to block."},
			{Name: "icmp_block_inversion", Type: module.Bool, Doc: "Block the types that are not listed."},
			{Name: "forward", Type: module.Bool, Doc: "Forward within the zone."},
			{Name: "masquerade", Type: module.Bool, Doc: "Masquerade."},
			{Name: "target", Choices: []string{"default", "ACCEPT", "DROP", "%%REJECT%%"}, Doc: "What becomes of packets that match nothing."},
		},
	}, runFirewalld)
}

// zoneSetting is something that firewall-cmd can query, add and remove.
type zoneSetting struct {
	zone               string // empty for the zone itself
	query, add, remove string
	// listed, if set, is a word in the answer to query, which is then not a yes or no.
	listed         []string
	wanted         bool
	expires        bool
	added, removed string
}

func (t *task) portForward() (string, error) {
	items, err := t.subOptions("port_forward", module.Spec{Options: []module.Option{
		{Name: "port", Required: true}, {Name: "proto", Required: true}, {Name: "toport", Required: true}, {Name: "toaddr"},
	}})
	if err != nil {
		return "", err
	} else if len(items) != 1 {
		return "", errors.New("Only one port forward supported at a time")
	}
	get := items[0].GetString
	return "port=" + get("port") + ":proto=" + get("proto") + ":toport=" + get("toport") + ":toaddr=" + get("toaddr"), nil
}

func (t *task) zoneSetting(zone string, offline bool) (s zoneSetting, err error) {
	state, subjects := t.Str("state"), slices.DeleteFunc(firewalldSubjects(), func(option string) bool { return !t.Has(option) })
	isZoneState, wanted := state == "present" || state == "absent", state == "present" || state == "enabled"
	switch {
	case len(subjects) == 0 && !isZoneState:
		return s, errors.New("nothing to enable or disable: name a service, a port or another setting")
	case len(subjects) == 0:
		changed := ", Changed zone " + zone + " to " + state
		return zoneSetting{
			query: "--get-zones", listed: []string{zone}, add: "--new-zone=" + zone, remove: "--delete-zone=" + zone, wanted: wanted,
			added: "Added zone " + zone + changed, removed: "Removed zone " + zone + changed,
		}, nil
	case isZoneState && subjects[0] != "target":
		return s, errors.New("absent and present state can only be used in zone level operations")
	}
	subject := subjects[0]
	noun, text := strings.ReplaceAll(subject, "_", "-"), value.Str(t.Args.Get(subject))
	if subject == "port_forward" {
		noun = "forward-port"
		text, err = t.portForward()
	} else if subject == "port" && !strings.Contains(text, "/") {
		err = errors.New("improper port format (missing protocol?)")
	}
	flag := noun + "=" + strings.TrimSpace(text)
	on, isSwitch := t.Args.Get(subject).(bool)
	if isSwitch {
		flag, wanted = noun, wanted == on
	}
	message := fmt.Sprintf("Changed %s %s to %s", eitherWord(strings.HasPrefix(noun, "icmp"), noun, subject), text, state)
	s = zoneSetting{zone: zone, query: "--query-" + flag, add: "--add-" + flag, remove: "--remove-" + flag, wanted: wanted, expires: !isSwitch, added: message, removed: message}
	switch subject {
	case "service":
		if offline {
			s.remove = "--remove-service-from-zone=" + text
		}
	case "forward", "masquerade":
		s.added, s.removed = "Added "+subject+" to zone "+zone, "Removed "+subject+" from zone "+zone
	case "source":
		s.expires, s.added, s.removed = false, "Added "+text+" to zone "+zone, "Removed "+text+" from zone "+zone
	case "interface":
		s.expires, s.add, s.added, s.removed = false, "--change-"+flag, "Changed "+text+" to zone "+zone, "Removed "+text+" from zone "+zone
	case "target":
		s.query, s.listed, s.add, s.remove = "--get-target", []string{text, strings.Trim(text, "%")}, "--set-"+flag, "--set-target=default"
		s.added, s.removed = "Set zone "+zone+" target to "+text, "Reset zone "+zone+" target to default"
	}
	return s, err
}

// firewalldZone returns the task's zone, and whether the daemon is down.
func (t *task) firewalldZone() (zone string, offline bool, err error) {
	const notRunning, noBus = 252, 36
	answer, err := tool.Run(t.ctx, t.env, "firewall-cmd", "--get-default-zone")
	if offline = answer.Code == notRunning || answer.Code == noBus; offline {
		answer, err = tool.Run(t.ctx, t.env, "firewall-offline-cmd", "--get-default-zone")
	}
	return eitherWord(t.Str("zone") != "", t.Str("zone"), strings.TrimSpace(answer.Stdout)), offline, err
}

func runFirewalld(t *task) (*value.Dict, error) {
	if err := t.requireWith("zone", "interface", "target"); err != nil {
		return nil, err
	}
	zone, offline, err := t.firewalldZone()
	if err != nil {
		return nil, err
	}
	setting, err := t.zoneSetting(zone, offline)
	permanent := t.Bool("permanent")
	immediate := !permanent || (t.Bool("immediate") && (!offline || !t.Bool("offline")))
	switch {
	case t.Bool("offline") && !permanent:
		return nil, errors.New("offline cannot be enabled unless permanent changes are allowed")
	case immediate && offline:
		return nil, errors.New("firewall is not currently running, unable to perform immediate actions without a running firewall daemon")
	case err != nil:
		return nil, err
	case immediate && setting.listed != nil:
		return nil, errors.New("Zone operations must be permanent: set permanent, and not immediate")
	}
	commands, messages := [][]string{{"firewall-cmd", "--permanent"}, {"firewall-cmd"}}, []string{"Permanent and Non-Permanent(immediate) operation"}
	if !permanent {
		commands, messages[0] = commands[1:], "Non-permanent operation"
	} else if !immediate {
		commands, messages[0] = commands[:1], "Permanent operation"
	}
	if offline {
		commands[0] = []string{"firewall-offline-cmd"}
	}
	changed := false
	for i, command := range commands {
		differed, err := t.convergeZone(command, setting, immediate && i == len(commands)-1)
		if changed = changed || differed; err != nil {
			return nil, fmt.Errorf("ERROR: Exception caught: %w", err)
		}
	}
	if changed && t.Check {
		return value.DictOf("changed", true), nil
	} else if changed {
		messages = append(messages, eitherWord(setting.wanted, setting.added, setting.removed))
	}
	if offline {
		messages = append(messages, "(offline operation: only on-disk configs were altered)")
	}
	return value.DictOf("changed", changed, "msg", strings.Join(messages, ", ")), nil
}

func (t *task) convergeZone(command []string, s zoneSetting, isRuntime bool) (differed bool, err error) {
	program, args := command[0], slices.Clone(command[1:])
	if s.zone != "" {
		args = append(args, "--zone="+s.zone)
	}
	answer, err := tool.Run(t.ctx, tool.InEnglish(t.env), program, append(args, s.query)...)
	if err != nil && (answer.Code != 1 || strings.TrimSpace(answer.Stdout) != "no") {
		return false, err
	}
	have := answer.Code == 0
	if s.listed != nil {
		have = slices.ContainsFunc(strings.Fields(answer.Stdout), func(word string) bool { return slices.Contains(s.listed, word) })
	}
	if have == s.wanted || t.Check {
		return have != s.wanted, nil
	}
	if isRuntime && s.wanted && s.expires && t.Int("timeout") > 0 {
		args = append(args, fmt.Sprintf("--timeout=%d", t.Int("timeout")))
	}
	_, err = tool.Run(t.ctx, t.env, program, append(args, eitherWord(s.wanted, s.add, s.remove))...)
	return true, err
}
