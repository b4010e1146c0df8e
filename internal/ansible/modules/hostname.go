package modules

import (
	"fmt"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/facts"
	"github.com/slipway-project/slipway/internal/host/hostname"
	"github.com/slipway-project/slipway/internal/host/tool"
	"github.com/slipway-project/slipway/internal/value"
)

func hostnameModule() *module.Module {
	return define(module.Spec{
		Name: "hostname", Summary: "Name the host.", CheckMode: true,
		Traits: trait.Repeatable,
		Options: []module.Option{
			{Name: "name", Required: true, Doc: "The name."},
			{
				Name: "use", Doc: "The method, if not the system's own. Only those of Linux are supported.",
				Choices: []string{"alpine", "debian", "freebsd", "generic", "macos", "macosx", "darwin", "openbsd", "openrc", "redhat", "sles", "solaris", "systemd"},
			},
		},
	}, runHostname)
}

func (t *task) namingMethod() (hostname.Method, error) {
	switch use := t.Str("use"); use {
	case "":
		return hostname.Detect(facts.Host{Env: t.env})
	case "debian":
		return hostname.Systemd, nil
	case "alpine", "openrc", "redhat", "sles", "systemd":
		return hostname.Method(use), nil
	default:
		return "", fmt.Errorf("the hostname method '%s' is not supported", use)
	}
}

func runHostname(t *task) (*value.Dict, error) {
	name := t.Str("name")
	method, err := t.namingMethod()
	if err != nil {
		return nil, err
	}
	current, stored, err := method.Names()
	if err != nil {
		return nil, fmt.Errorf("failed to read hostname: %w", err)
	}
	result := value.DictOf("changed", false, "name", name)
	if before := eitherWord(current != name, current, stored); before != name {
		if err := method.Set(t.ctx, t.disk, name); err != nil {
			return nil, reworded(err, func(r *tool.Error) string {
				return fmt.Sprintf("Command failed rc=%d, out=%s, err=%s", r.Code, r.Stdout, r.Stderr)
			})
		}
		result.Update(value.DictOf("changed", true, "diff", value.DictOf("after", "hostname = "+name+"\n", "before", "hostname = "+before+"\n")))
	}
	fqdn := facts.Host{Env: t.env}.FQDN(t.ctx, facts.Uname().Node)
	short, _, _ := strings.Cut(name, ".")
	_, domain, _ := strings.Cut(fqdn, ".")
	result.Set("ansible_facts", value.DictOf("ansible_hostname", short, "ansible_nodename", name, "ansible_fqdn", fqdn, "ansible_domain", domain))
	return result, nil
}
