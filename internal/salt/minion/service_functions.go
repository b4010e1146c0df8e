package minion

import (
	"errors"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/host/services"
	"github.com/slipway-project/slipway/internal/pylib/pyre"
	"github.com/slipway-project/slipway/internal/value"
)

// service is one service under the host's init system.
type service struct {
	host
	services.Manager
	name string
}

func (h host) service(name string, options arguments) service {
	manager := services.Detect(h.env)
	if systemd, ok := manager.(*services.Systemd); ok {
		systemd.NoBlock = options.flag("no_block")
	}
	return service{h, manager, name}
}

func (s service) systemd() (*services.Systemd, error) {
	if systemd, ok := s.Manager.(*services.Systemd); ok {
		return systemd, nil
	}
	return nil, errors.New("this needs systemd, which is not running on the host")
}

// noticeUnitFile makes systemd read a unit file that has changed, as Salt does before it acts on a unit.
func (s service) noticeUnitFile() error {
	systemd, ok := s.Manager.(*services.Systemd)
	if !ok {
		return nil
	}
	unit, err := systemd.Show(s.ctx, s.name)
	if err == nil && unit.Properties["NeedDaemonReload"] == "yes" {
		_, err = systemd.ReloadUnits(s.ctx)
	}
	return err
}

// isRunning uses sig only where the init system cannot be trusted to know.
func (s service) isRunning(sig string) (bool, error) {
	systemd, ok := s.Manager.(*services.Systemd)
	if !ok && sig != "" {
		return services.ProcessMatches(sig)
	}
	if exists, err := s.Exists(s.ctx, s.name); !exists || err != nil {
		return false, err
	}
	if !ok {
		return s.Running(s.ctx, s.name)
	}
	unit, err := systemd.Show(s.ctx, s.name)
	if err != nil {
		return false, err
	}
	return slices.Contains([]string{"active", "reloading"}, unit.Properties["ActiveState"]), nil
}

func (s service) isEnabled() (bool, error) {
	if exists, err := s.Exists(s.ctx, s.name); !exists || err != nil {
		return false, err
	}
	if systemd, ok := s.Manager.(*services.Systemd); ok {
		unit, err := systemd.Show(s.ctx, s.name)
		if err != nil {
			return false, err
		}
		switch unit.Properties["UnitFileState"] {
		case "enabled", "enabled-runtime", "static", "indirect", "alias":
			return true, nil
		case "disabled", "masked":
			return false, nil
		}
	}
	return s.Enabled(s.ctx, s.name)
}

func (s service) isMasked() (bool, error) {
	systemd, err := s.systemd()
	if err != nil {
		return false, err
	}
	return systemd.Masked(s.ctx, s.name)
}

func (s service) setMasked(masked bool) error {
	systemd, err := s.systemd()
	if err == nil {
		_, err = systemd.SetMasked(s.ctx, s.name, masked)
	}
	return err
}

func (s service) control(action services.Action) error {
	err := s.noticeUnitFile()
	if err == nil {
		_, err = s.Control(s.ctx, s.name, action)
	}
	return err
}

func (s service) setEnabled(enabled bool) error {
	_, err := s.SetEnabled(s.ctx, s.name, enabled)
	return err
}

func serviceFunctions() map[string]function {
	asking := func(negate bool, ask func(service) (bool, error)) function {
		return with("name", func(c *call) (value.Value, error) {
			answer, err := ask(c.service(c.text("name"), c.arguments))
			return answer != negate, err
		})
	}
	doing := func(do func(service) error) function {
		return with("name no_block?", func(c *call) (value.Value, error) { return true, do(c.service(c.text("name"), c.arguments)) })
	}
	control := func(action services.Action) function {
		return doing(func(s service) error { return s.control(action) })
	}
	exists := func(s service) (bool, error) { return s.Exists(s.ctx, s.name) }
	return map[string]function{
		"service.status":    with("name sig?", serviceStatus),
		"service.available": asking(false, exists), "service.missing": asking(true, exists),
		"service.enabled": asking(false, service.isEnabled), "service.disabled": asking(true, service.isEnabled),
		"service.masked": asking(false, service.isMasked),
		"service.start":  control(services.Start), "service.stop": control(services.Stop),
		"service.restart": control(services.Restart), "service.reload": control(services.Reload),
		"service.enable":  doing(func(s service) error { return s.setEnabled(true) }),
		"service.disable": doing(func(s service) error { return s.setEnabled(false) }),
		"service.mask":    doing(func(s service) error { return s.setMasked(true) }),
		"service.unmask":  doing(func(s service) error { return s.setMasked(false) }),
		"service.get_all": with("", func(c *call) (value.Value, error) {
			names, err := c.serviceNames()
			return value.StringList(names), err
		}),
		"service.systemctl_reload": with("", func(c *call) (value.Value, error) {
			systemd, err := c.service("", c.arguments).systemd()
			if err == nil {
				_, err = systemd.ReloadUnits(c.ctx)
			}
			return true, err
		}),
	}
}

func (h host) serviceNames() (names []string, _ error) {
	all, err := services.Detect(h.env).List(h.ctx)
	for _, one := range all {
		names = append(names, strings.TrimSuffix(one.Name, ".service"))
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

func serviceStatus(c *call) (value.Value, error) {
	pattern := c.text("name")
	if !strings.ContainsAny(pattern, "*?[") {
		return c.service(pattern, c.arguments).isRunning(c.text("sig"))
	}
	names, err := c.serviceNames()
	statuses := &value.Dict{}
	for _, name := range names {
		if err == nil && pyre.Glob(pattern, name) {
			var running bool
			running, err = c.service(name, c.arguments).isRunning("")
			statuses.Set(name, running)
		}
	}
	return statuses, err
}
