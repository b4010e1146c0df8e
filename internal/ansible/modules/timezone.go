package modules

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/timezone"
	"github.com/slipway-project/slipway/internal/value"
)

func timezoneModule() *module.Module {
	return define(module.Spec{
		Name: "timezone", Collection: generalCollection, Summary: "Set the time zone.", CheckMode: true, RequiredOneOf: [][]string{{"hwclock", "name"}},
		Traits: trait.Repeatable,
		Options: []module.Option{
			{Name: "hwclock", Aliases: []string{"rtc"}, Choices: []string{"local", "UTC"}, Doc: "The time that the hardware clock keeps."},
			{Name: "name", Doc: "The zone, such as `Europe/Paris`."},
		},
	}, runTimezone)
}

func runTimezone(t *task) (*value.Dict, error) {
	if zone := t.Str("name"); t.Has("name") && (!filepath.IsLocal(zone) || !timezone.Exists(zone)) {
		return nil, fmt.Errorf("Error message:\ngiven timezone %q is not available", zone)
	}
	clock, err := timezone.Read(t.ctx, t.disk)
	if err != nil {
		return nil, err
	}
	before, after := &value.Dict{}, &value.Dict{}
	if t.Has("hwclock") {
		before.Set("hwclock", eitherWord(clock.LocalRTC, "local", "UTC"))
		after.Set("hwclock", t.Str("hwclock"))
		err = clock.SetLocalRTC(t.ctx, t.Str("hwclock") == "local")
	}
	if err == nil && t.Has("name") {
		before.Set("name", clock.Zone)
		after.Set("name", t.Str("name"))
		err = clock.SetZone(t.ctx, t.Str("name"))
	}
	if err != nil {
		return nil, withCommand(err)
	}
	result := value.DictOf("changed", !value.Equal(before, after), "diff", value.DictOf("before", before, "after", after))
	if clock.Commands != nil {
		result.Set("msg", "executed `"+strings.Join(clock.Commands, "`\nexecuted `")+"`")
	}
	return result, nil
}
