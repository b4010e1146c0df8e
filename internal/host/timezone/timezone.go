// Package timezone sets the system's time zone: through timedatectl where that works, else in /etc.
package timezone

import (
	"cmp"
	"context"
	"maps"
	"os"
	"strconv"
	"strings"

	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/facts"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/tool"
)

const (
	zones     = "/usr/share/zoneinfo/"
	localtime = "/etc/localtime"
	sysconfig = "/etc/sysconfig/clock"
)

// Clock is the system's settings as they were read.
type Clock struct {
	// Zone is "n/a" if the system's files do not agree on one.
	Zone     string
	LocalRTC bool
	// Commands are those that were run to change something.
	Commands []string

	disk    *files.Editor
	systemd bool
}

// Exists reports whether a zone is installed.
func Exists(zone string) bool {
	info, _ := files.Stat(zones + zone)
	return info.IsRegular()
}

// Read returns the settings.
func Read(ctx context.Context, disk *files.Editor) (*Clock, error) {
	c := &Clock{disk: disk}
	if status, err := tool.Read(ctx, tool.InEnglish(disk.Env), "timedatectl", "status"); err == nil {
		fields := maps.Collect(facts.Pairs(status.Stdout, ":"))
		c.Zone, _, _ = strings.Cut(cmp.Or(fields["Time zone"], fields["Timezone"]), " ")
		c.LocalRTC, c.systemd = fields["RTC in local TZ"] == "yes", true
		return c, nil
	}
	host := facts.Host{}
	settings := host.Settings(sysconfig)
	named := cmp.Or(host.Read("/etc/timezone"), settings["ZONE"], settings["TIMEZONE"])
	target, _ := os.Readlink(localtime)
	if _, c.Zone, _ = strings.Cut(target, "/zoneinfo/"); c.Zone == "" && Exists(named) && host.Read(localtime) == host.Read(zones+named) {
		c.Zone = named
	}
	if c.Zone == "" || (named != "" && named != c.Zone) {
		c.Zone = "n/a"
	}
	c.LocalRTC = strings.HasSuffix(host.Read("/etc/adjtime"), "LOCAL")
	return c, ctx.Err()
}

// run lets a program finish even if the task is cancelled, since one of them is dpkg-reconfigure.
func (c *Clock) run(ctx context.Context, name string, args ...string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if program, err := tool.Find(c.disk.Env, name); err == nil && !change.Checking(ctx) {
		c.Commands = append(c.Commands, program+" "+strings.Join(args, " "))
	}
	_, err := tool.Change(context.WithoutCancel(ctx), c.disk.Env, name, args...)
	return err
}

// SetLocalRTC says whether the hardware clock keeps local time.
func (c *Clock) SetLocalRTC(ctx context.Context, local bool) error {
	switch {
	case c.LocalRTC == local:
		return nil
	case c.systemd:
		return c.run(ctx, "timedatectl", "set-local-rtc", map[bool]string{true: "yes", false: "no"}[local])
	}
	for _, path := range []string{"/etc/default/rcS", sysconfig} {
		if err := c.setVariable(ctx, path, "UTC", map[bool]string{true: "no", false: "yes"}[local]); err != nil {
			return err
		}
	}
	return c.run(ctx, "hwclock", "--systohc", map[bool]string{true: "--localtime", false: "--utc"}[local])
}

// SetZone changes the zone, to one that Exists.
func (c *Clock) SetZone(ctx context.Context, zone string) error {
	switch {
	case c.Zone == zone:
		return nil
	case c.systemd:
		return c.run(ctx, "timedatectl", "set-timezone", zone)
	}
	variable := "ZONE"
	if _, isSUSE := (facts.Host{}).Settings(sysconfig)["TIMEZONE"]; isSUSE {
		variable = "TIMEZONE"
	}
	if err := c.setVariable(ctx, sysconfig, variable, strconv.Quote(zone)); err != nil {
		return err
	}
	if files.Exists("/etc/timezone") || !files.IsDir("/etc/sysconfig") {
		if err := c.disk.WriteSettings(ctx, "/etc/timezone", zone+"\n"); err != nil {
			return err
		}
	}
	if err := c.disk.Symlink(ctx, zones+zone, localtime); err != nil || !tool.Exists(c.disk.Env, "dpkg-reconfigure") {
		return err
	}
	return c.run(ctx, "dpkg-reconfigure", "--frontend", "noninteractive", "tzdata")
}

// setVariable edits a file only on the systems that have it.
func (c *Clock) setVariable(ctx context.Context, path, name, value string) error {
	text, err := files.ReadSettings(path)
	if err != nil || text == "" {
		return err
	}
	return c.disk.WriteSettings(ctx, path, files.WithVariable(text, name, value))
}
