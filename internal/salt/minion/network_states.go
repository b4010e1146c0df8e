package minion

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/facts"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/ifupdown"
	"github.com/slipway-project/slipway/internal/host/services"
	"github.com/slipway-project/slipway/internal/host/tool"
	"github.com/slipway-project/slipway/internal/value"
)

// These states are not safe to repeat: a second try would find the files written, and leave the network as it was.
func networkStates() map[string]*State {
	return map[string]*State{
		"network.managed": {
			Takes: interfaceArguments(),
			Refuses: "test media bootfile server endpoint dstaddr local ttl provider unit options wireless-mode ipv6media ipv6endpoint " +
				"wpa-ap-scan wpa-conf wpa-driver wpa-group wpa-key-mgmt wpa-pairwise wpa-proto wpa-psk wpa-roam wpa-ssid",
			Lenient: true, Traits: Unknowable, limit: limitInterface, apply: onDebian(manageInterface),
		},
		"network.routes": {
			Takes: "routes require_reboot", Refuses: "test apply_hostname",
			Lenient: true, Traits: Unknowable, apply: onDebian(manageRoutes),
		},
		"network.system": {
			Takes: "enabled hostname search require_reboot", Refuses: "apply_hostname",
			Lenient: true, Traits: Unknowable, apply: onDebian(manageNetworking),
		},
	}
}

func onDebian(run func(*task) error) func(*task) error {
	return func(t *task) error {
		if !files.Exists("/etc/debian_version") {
			return errors.New("this state is supported only on Debian, Ubuntu and their kin")
		}
		return run(t)
	}
}

func limitInterface(args *value.Dict) error {
	given := arguments{args}
	if !among("eth vlan bridge")(given.interfaceType()) {
		return fmt.Errorf("the type '%s' of network.managed is not supported; eth, vlan and bridge are", given.interfaceType())
	}
	if given.interfaceType() == "bridge" && !given.has("ports") {
		return errors.New("ports is a required setting for bridge interfaces on Debian or Ubuntu based systems")
	}
	_, err := given.wantedInterface("interface")
	return err
}

// spacedDiff is unifiedDiff with an empty line after each of the texts' own, as the network states show it.
func spacedDiff(before, after string) string {
	var lines []string
	for i, line := range slices.Collect(strings.Lines(unifiedDiff(before, after))) {
		lines = append(lines, pick(i < 2 || strings.HasPrefix(line, "@@"), strings.TrimSuffix(line, "\n"), line))
	}
	return strings.Join(lines, "\n")
}

func manageInterface(t *task) error {
	wanted, err := t.wantedInterface(t.name)
	if err != nil {
		return err
	}
	defer files.LockEdits(t.ctx, ifupdown.MainFile)()
	paths := []string{ifupdown.MainFile}
	if own := t.text("filename"); own != "" {
		paths = append(paths, filepath.Clean(pick(filepath.IsAbs(own), own, ifupdown.MainFile+".d/"+own)))
	}
	config, err := ifupdown.Read(paths...)
	if err != nil {
		return err
	}
	found := managedPart(config.Find(t.name))
	isNew := found.Stanzas == nil
	t.comment = fmt.Sprintf("Interface %s is up to date.", t.name)
	if slices.Equal(strings.Fields(found.String()), strings.Fields(wanted.String())) {
		return t.switchInterface(wanted.Auto)
	}
	diff := spacedDiff(found.String()+"\n", wanted.String()+"\n")
	home := pick(t.flag("filename"), paths[len(paths)-1], config.Home(t.name))
	predict := t.would("Interface %s is set to be %s", t.name, pick(isNew, "added.", "updated:\n"+diff))
	return t.change(change.Write(home), predict, func() error {
		if err := t.installHelper(); err != nil {
			return err
		}
		if err := config.Put(t.ctx, t.disk, wanted, home); err != nil {
			return err
		}
		t.comment = fmt.Sprintf("Interface %s %s.", t.name, pick(isNew, "added", "updated"))
		t.changes.Set("interface", pick(isNew, "Added network interface.", diff))
		return t.switchInterface(wanted.Auto)
	})
}

// installHelper installs the package with which ifup makes this type of interface.
func (t *task) installHelper() error {
	name, isNeeded := map[string]string{"vlan": "vlan", "bridge": "bridge-utils"}[t.interfaceType()]
	if !isNeeded {
		return nil
	}
	s, err := t.software(arguments{&value.Dict{}})
	if err == nil {
		_, err = s.Install(t.ctx, []string{name})
	}
	return err
}

func isInterfaceUp(name string) (bool, error) {
	links, err := facts.Interfaces()
	return slices.ContainsFunc(links, func(link facts.Interface) bool {
		hasAlias := slices.ContainsFunc(link.Addresses, func(address facts.Address) bool { return address.Label == name })
		return link.Up && (link.Name == name || hasAlias)
	}), err
}

// switchInterface brings the interface up or down, and restarts it if its configuration has changed.
func (t *task) switchInterface(enabled bool) error {
	isUp, err := isInterfaceUp(t.name)
	var programs []string
	var status string
	switch {
	case err != nil || t.args.Has("noifupdown"):
		return err
	case enabled && isUp && t.changes.Len() > 0:
		programs, status = []string{"ifdown", "ifup"}, "restart to validate"
	case enabled && !isUp:
		programs, status = []string{"ifup"}, "is up"
	case !enabled && isUp:
		programs, status = []string{"ifdown"}, "down"
	default:
		return nil
	}
	return t.change(change.Program(programs[0], t.name), func() error { return nil }, func() error {
		for _, program := range programs {
			// An interface that has gone down must come up again, even if the run is interrupted.
			_, err := tool.Change(context.WithoutCancel(t.ctx), t.env, program, t.name)
			if _, hasRun := errors.AsType[*tool.Error](err); hasRun {
				t.warn(err) // Salt goes on, and ifdown often stumbles over the new configuration
			} else if err != nil {
				return err
			}
		}
		t.changes.Set("status", fmt.Sprintf("Interface %s %s", t.name, status))
		return nil
	})
}

func manageRoutes(t *task) error {
	if !t.args.Has("routes") {
		return fmt.Errorf("Invalid option -- Route interface: %s, Option: routes, Expected: [List of routes]", t.name)
	}
	var routes []ifupdown.Route
	for _, item := range t.list("routes") {
		fields, isDict := item.(*value.Dict)
		if !isDict {
			return fmt.Errorf("each route must be a dictionary, not %s", value.Repr(item))
		}
		get := func(key string) string { return pick(value.Truthy(fields.Get(key)), value.Str(fields.Get(key)), "") }
		routes = append(routes, ifupdown.Route{
			Label: get("name"), Address: get("ipaddr"), Netmask: get("netmask"), Gateway: get("gateway"), Metric: get("metric"),
		})
	}
	wanted, err := ifupdown.NewRouteScripts(t.name, routes)
	if err != nil {
		return err
	}
	found, err := ifupdown.ReadRouteScripts(t.name)
	if err != nil {
		return err
	} else if found == wanted {
		return t.done("Interface %s routes are up to date.", t.name)
	}
	isNew, diff := found.Up+found.Down == "", spacedDiff(found.Up+found.Down, wanted.Up+wanted.Down)
	predict := t.would("Interface %s routes are set to be %s", t.name, pick(isNew, "added.", "updated:\n"+diff))
	return t.change(change.Program("ifup", "-a"), predict, func() error {
		if err := wanted.Save(t.ctx, t.disk); err != nil {
			return err
		}
		t.changes.Set("network_routes", pick(isNew, fmt.Sprintf("Added interface %s routes.", t.name), diff))
		t.comment = fmt.Sprintf("Interface %s routes %s.", t.name, pick(isNew, "added", "updated"))
		return t.restartNetworking()
	})
}

// restartNetworking starts the service even if stopping it fails, or the run is interrupted between the two.
func (t *task) restartNetworking() error {
	if t.isOn("require_reboot") {
		return nil
	}
	networking := t.service("networking", t.arguments)
	networking.ctx = context.WithoutCancel(t.ctx)
	stopErr := networking.control(services.Stop)
	return errors.Join(stopErr, networking.control(services.Start))
}
