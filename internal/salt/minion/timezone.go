package minion

import (
	"fmt"
	"strings"

	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/facts"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/timezone"
)

func timezoneStates() map[string]*State {
	return map[string]*State{"timezone.system": {Takes: "utc", Traits: trait.Repeatable, apply: wantTimezone}}
}

func wantTimezone(t *task) error {
	if !timezone.Exists(t.name) {
		return fmt.Errorf(`Unable to compare desired timezone '%s' to system timezone: Can't find a local timezone "%[1]s"`, t.name)
	}
	clock, err := timezone.Read(t.ctx, t.disk)
	if err != nil {
		return err
	}
	// As in Salt, a zone's other names will do, and utc: False leaves the hardware clock alone.
	needsZone := facts.Host{}.Read("/etc/localtime") != facts.Host{}.Read("/usr/share/zoneinfo/"+t.name)
	needsUTC := t.unlessOff("utc") && clock.LocalRTC
	if !needsZone && !needsUTC {
		return t.done("Timezone %s already set%s", t.name, pick(t.unlessOff("utc"), ", UTC already set to "+t.name, ""))
	}
	var would, did []string
	if needsZone {
		if err := t.setZone(clock); err != nil {
			return err
		}
		would, did = append(would, "Timezone "+t.name+" needs to be set"), append(did, "Set timezone "+t.name)
		t.made("timezone", t.name)
	}
	if needsUTC {
		if err := clock.SetLocalRTC(t.ctx, false); err != nil {
			return err
		}
		would, did = append(would, "UTC needs to be set to True"), append(did, "Set UTC to True")
		t.made("utc", true)
	}
	return t.changed("%s", "%s", strings.Join(pick(t.test, would, did), ", "))
}

func (t *task) setZone(clock *timezone.Clock) error {
	if err := clock.SetZone(t.ctx, t.name); err != nil {
		return err
	}
	// Salt's link is absolute, where timedatectl's is relative. A file.symlink for the same link would see the difference.
	if err := t.disk.Symlink(t.ctx, "/usr/share/zoneinfo/"+t.name, "/etc/localtime"); err != nil || !files.Exists("/etc/debian_version") {
		return err
	}
	return t.editFile("/etc/timezone", func(string) string { return t.name + "\n" }) // timedatectl may not write it
}
