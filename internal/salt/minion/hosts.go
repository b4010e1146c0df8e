package minion

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/host/hostsfile"
	"github.com/slipway-project/slipway/internal/value"
)

func hostsStates() map[string]*State {
	editing := func(edit func(*task, hostsfile.File) (hostsfile.File, error)) func(*task) error {
		return func(t *task) error {
			text, err := files.ReadSettings(hostsfile.Path)
			if err != nil {
				return err
			}
			edited, err := edit(t, hostsfile.Parse(text))
			if err != nil {
				t.changes.Clear() // nothing has been written
				return err
			}
			if edited.String() == text {
				return nil
			}
			return t.disk.WriteSettings(t.ctx, hostsfile.Path, edited.String())
		}
	}
	return map[string]*State{
		"host.present": {Takes: "ip clean", Refuses: "comment", Traits: trait.FileEdit, apply: editing(addHost)},
		"host.absent":  {Takes: "ip", Traits: trait.FileEdit, apply: editing(removeHost)},
		"host.only":    {Takes: "hostnames", Traits: trait.FileEdit, apply: editing(setHost)},
	}
}

func addHost(t *task, file hostsfile.File) (hostsfile.File, error) {
	var comments []string
	note := func(verb, address string) {
		if !t.changes.Has(verb) {
			t.changes.Set(verb, &value.Dict{})
		}
		t.changes.GetDict(verb).Set(address, []string{t.name})
		if t.test {
			t.result, comments = nil, append(comments, fmt.Sprintf("Host %s (%s) would be %s", t.name, address, verb))
		} else {
			comments = append(comments, fmt.Sprintf("%s host %s (%s)", pick(verb == "added", "Added", "Removed"), t.name, address))
		}
	}
	if !t.flag("ip") || len(strings.Fields(t.name)) != 1 {
		return nil, errors.New("host.present needs one name and an 'ip'")
	}
	for _, address := range t.texts("ip") {
		if _, err := netip.ParseAddr(address); err != nil {
			return nil, fmt.Errorf("Invalid IP Address for %s (%s)", t.name, address)
		}
		if names := file.Names(address); slices.Contains(names, t.name) {
			comments = append(comments, fmt.Sprintf("Host %s (%s) already present", t.name, address))
		} else {
			file = file.With(address, append(names, t.name))
			note("added", address)
		}
	}
	for _, address := range file.Addresses() {
		if t.flag("clean") && !slices.Contains(t.texts("ip"), address) && slices.Contains(file.Names(address), t.name) {
			file = file.Without(address, t.name)
			note("removed", address)
		}
	}
	t.comment = strings.Join(comments, "\n")
	return file, nil
}

func removeHost(t *task, file hostsfile.File) (hostsfile.File, error) {
	var comments []string
	for _, address := range t.texts("ip") {
		format := "Host %s (%s) already absent"
		if slices.Contains(file.Names(address), t.name) {
			file = file.Without(address, t.name)
			if t.test {
				format, t.result = "Host %s (%s) needs to be removed", nil
			} else {
				format = "Removed host %s (%s)"
				t.changes.Set("host", t.name)
			}
		}
		comments = append(comments, fmt.Sprintf(format, t.name, address))
	}
	t.comment = strings.Join(comments, "\n")
	return file, nil
}

func setHost(t *task, file hostsfile.File) (hostsfile.File, error) {
	if !t.has("hostnames") {
		return nil, errors.New("Missing parameter hostnames for state host.only")
	}
	names := strings.Fields(strings.Join(t.texts("hostnames"), " "))
	before, after := strings.Join(file.Names(t.name), " "), strings.Join(names, " ")
	if before == after {
		return file, t.done(`IP address %s already set to "%s"`, t.name, after)
	}
	if !t.test {
		t.changes.Set(t.name, value.DictOf("old", before, "new", after))
	}
	return file.With(t.name, names), t.changed(`Would change %s from "%s" to "%s"`, `successfully changed %s from "%s" to "%s"`, t.name, before, after)
}

func hostsFunctions() map[string]function {
	reading := func(signature string, answer func(*call, hostsfile.File) value.Value) function {
		return with(signature, func(c *call) (value.Value, error) {
			text, err := files.ReadSettings(hostsfile.Path)
			return answer(c, hostsfile.Parse(text)), err
		})
	}
	return map[string]function{
		"hosts.list_hosts": reading("", func(_ *call, file hostsfile.File) value.Value {
			all := &value.Dict{}
			for _, address := range file.Addresses() {
				all.Set(address, value.DictOf("aliases", file.Names(address)))
			}
			return all
		}),
		"hosts.get_alias": reading("ip", func(c *call, file hostsfile.File) value.Value { return value.StringList(file.Names(c.text("ip"))) }),
		"hosts.has_pair": reading("ip alias", func(c *call, file hostsfile.File) value.Value {
			return slices.Contains(file.Names(c.text("ip")), c.text("alias"))
		}),
		"hosts.get_ip": reading("host", func(c *call, file hostsfile.File) value.Value {
			for _, address := range file.Addresses() {
				if slices.Contains(file.Names(address), c.text("host")) {
					return address
				}
			}
			return ""
		}),
	}
}
