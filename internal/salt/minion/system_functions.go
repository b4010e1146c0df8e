package minion

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/slipway-project/slipway/internal/host/sysctl"
	"github.com/slipway-project/slipway/internal/host/tool"
	"github.com/slipway-project/slipway/internal/value"
)

// systemFunctions look at a host's disks and settings, and restart it.
func systemFunctions() map[string]function {
	return map[string]function{
		"system.reboot": with("at_time?", reboot),
		"disk.usage":    with("", diskUsage),
		"sysctl.get": with("name", func(c *call) (value.Value, error) {
			setting, err := sysctl.Kernel{Env: c.env}.Get(c.text("name"))
			return strings.TrimSuffix(setting, "\n"), err
		}),
		"alternatives.show_current": with("name", func(c *call) (value.Value, error) { return c.currentAlternative(), nil }),
		"alternatives.check_installed": with("name path", func(c *call) (value.Value, error) {
			return c.currentAlternative() == c.text("path"), nil
		}),
	}
}

// currentAlternative is False if there is none.
func (c *call) currentAlternative() value.Value {
	target, err := os.Readlink(filepath.Join("/etc/alternatives", c.text("name")))
	return pick[value.Value](err == nil, target, false)
}

func reboot(c *call) (value.Value, error) {
	result, err := tool.Change(c.ctx, c.env, "shutdown", "-r", pick(c.flag("at_time"), c.text("at_time"), "now"))
	return strings.TrimSpace(result.Stdout + result.Stderr), err
}

func diskUsage(c *call) (value.Value, error) {
	result, err := tool.Ask(c.ctx, tool.InEnglish(c.env), "df", "-Pk") // it fails if one mount is closed to us, and lists the rest
	usage := &value.Dict{}
	columns := regexp.MustCompile(`(?m)^(.+?) +(\d+) +(\d+) +(\d+) +(\S+) +(/.*)$`)
	for _, row := range columns.FindAllStringSubmatch(result.Stdout, -1) {
		usage.Set(row[6], value.DictOf("filesystem", row[1], "1K-blocks", row[2],
			"used", row[3], "available", row[4], "capacity", row[5]))
	}
	return usage, err
}

// listUpgrades gives the version that an upgrade would bring each package to.
func listUpgrades(c *call) (value.Value, error) {
	s, err := c.software(arguments{&value.Dict{}})
	if err != nil {
		return nil, err
	}
	if _, err := s.apt(); err != nil {
		return nil, err
	}
	if c.unlessOff("refresh") {
		if err := s.fetchIndexes(); err != nil {
			return nil, err
		}
	}
	plan, err := tool.Read(c.ctx, tool.InEnglish(c.env), "apt-get", "--just-print",
		pick(c.unlessOff("dist_upgrade"), "dist-upgrade", "upgrade"))
	upgrades := &value.Dict{}
	for _, line := range regexp.MustCompile(`(?m)^Conf (\S+) \((\S+)`).FindAllStringSubmatch(plan.Stdout, -1) {
		upgrades.Set(line[1], line[2])
	}
	return upgrades, err
}
