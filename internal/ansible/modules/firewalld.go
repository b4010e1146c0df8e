package modules

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/firewalld"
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

// zoneRequest is what a task asks of firewalld, with the words for having added or removed it.
type zoneRequest struct {
	setting        firewalld.Setting
	wanted         bool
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

func (t *task) zoneRequest(zone string) (r zoneRequest, err error) {
	state := t.Str("state")
	subjects := slices.DeleteFunc(firewalldSubjects(), func(option string) bool { return !t.Has(option) })
	isZoneState := state == "present" || state == "absent"
	r.wanted = state == "present" || state == "enabled"
	switch {
	case len(subjects) == 0 && !isZoneState:
		return r, errors.New("nothing to enable or disable: name a service, a port or another setting")
	case len(subjects) == 0:
		changed := ", Changed zone " + zone + " to " + state
		r.setting = firewalld.Zone(zone)
		r.added, r.removed = "Added zone "+zone+changed, "Removed zone "+zone+changed
		return r, nil
	case isZoneState && subjects[0] != "target":
		return r, errors.New("absent and present state can only be used in zone level operations")
	}
	subject := subjects[0]
	kind, text := strings.ReplaceAll(subject, "_", "-"), value.Str(t.Args.Get(subject))
	on, isSwitch := t.Args.Get(subject).(bool)
	switch {
	case isSwitch:
		r.setting, r.wanted = firewalld.Switch(zone, kind), r.wanted == on
	case subject == "target":
		r.setting = firewalld.Target(zone, text)
	case subject == "port_forward":
		text, err = t.portForward()
		r.setting = firewalld.Item(zone, "forward-port", text)
	case subject == "port" && !strings.Contains(text, "/"):
		err = errors.New("improper port format (missing protocol?)")
	default:
		r.setting = firewalld.Item(zone, kind, text)
	}
	r.added, r.removed = zoneMessages(subject, text, zone, state)
	return r, err
}

func zoneMessages(subject, text, zone, state string) (added, removed string) {
	switch subject {
	case "forward", "masquerade":
		return "Added " + subject + " to zone " + zone, "Removed " + subject + " from zone " + zone
	case "source":
		return "Added " + text + " to zone " + zone, "Removed " + text + " from zone " + zone
	case "interface":
		return "Changed " + text + " to zone " + zone, "Removed " + text + " from zone " + zone
	case "target":
		return "Set zone " + zone + " target to " + text, "Reset zone " + zone + " target to default"
	case "icmp_block", "icmp_block_inversion":
		subject = strings.ReplaceAll(subject, "_", "-")
	}
	message := fmt.Sprintf("Changed %s %s to %s", subject, text, state)
	return message, message
}

func runFirewalld(t *task) (*value.Dict, error) {
	if err := t.requireWith("zone", "interface", "target"); err != nil {
		return nil, err
	}
	firewall, err := firewalld.Open(t.ctx, t.env)
	if err != nil {
		return nil, err
	}
	request, err := t.zoneRequest(cmp.Or(t.Str("zone"), firewall.DefaultZone))
	permanent := t.Bool("permanent")
	immediate := !permanent || (t.Bool("immediate") && (!firewall.Offline || !t.Bool("offline")))
	switch {
	case t.Bool("offline") && !permanent:
		return nil, errors.New("offline cannot be enabled unless permanent changes are allowed")
	case immediate && firewall.Offline:
		return nil, errors.New("firewall is not currently running, unable to perform immediate actions without a running firewall daemon")
	case err != nil:
		return nil, err
	case immediate && request.setting.StoredOnly():
		return nil, errors.New("Zone operations must be permanent: set permanent, and not immediate")
	}
	var storedChanged, runningChanged bool
	if permanent {
		storedChanged, err = firewall.SetStored(t.ctx, request.setting, request.wanted)
	}
	if err == nil && immediate {
		runningChanged, err = firewall.SetRunning(t.ctx, request.setting, request.wanted, t.Int("timeout"))
	}
	if err != nil {
		return nil, fmt.Errorf("ERROR: Exception caught: %w", err)
	}
	changed := storedChanged || runningChanged
	if changed && t.Check {
		return value.DictOf("changed", true), nil
	}
	message := "Permanent and Non-Permanent(immediate) operation"
	if permanent != immediate {
		message = eitherWord(permanent, "Permanent operation", "Non-permanent operation")
	}
	if changed {
		message += ", " + eitherWord(request.wanted, request.added, request.removed)
	}
	if firewall.Offline {
		message += ", (offline operation: only on-disk configs were altered)"
	}
	return value.DictOf("changed", changed, "msg", message), nil
}
