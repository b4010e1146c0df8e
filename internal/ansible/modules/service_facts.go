package modules

import (
	"cmp"
	"sync"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/host/services"
	"github.com/slipway-project/slipway/internal/host/tool"
	"github.com/slipway-project/slipway/internal/value"
)

func serviceFactsModule() *module.Module {
	return define(module.Spec{Name: "service_facts", Traits: trait.Probe, Summary: "List the services and their states, as the fact `services`.", CheckMode: true}, runServiceFacts)
}

func runServiceFacts(t *task) (*value.Dict, error) {
	type source struct {
		name    string
		manager services.Manager
		list    []services.Service
		err     error
	}
	sources := []*source{{name: "sysv", manager: &services.SysV{Env: t.env}}}
	if tool.Exists(t.env, "rc-status") {
		sources[0] = &source{name: "openrc", manager: &services.OpenRC{Env: t.env}}
	}
	if systemd, ok := services.Detect(tool.InEnglish(t.env)).(*services.Systemd); ok {
		sources = append(sources, &source{name: "systemd", manager: systemd})
	}
	var listing sync.WaitGroup
	for _, s := range sources {
		listing.Go(func() { s.list, s.err = s.manager.List(t.ctx) })
	}
	listing.Wait()
	all := &value.Dict{}
	for _, s := range sources {
		if s.err != nil {
			t.Warn("Could not list services from %s: %v", s.name, s.err)
		}
		for _, service := range s.list {
			entry := value.DictOf("name", service.Name, "state", cmp.Or(service.State, eitherWord(service.Running, "running", "stopped")))
			if service.Startup != "" {
				entry.Set("status", service.Startup)
			}
			if len(service.Runlevels) > 0 {
				entry.Set("runlevels", service.Runlevels)
			} else if s.name == "openrc" {
				entry.Set("runlevels", nil)
			}
			entry.Set("source", s.name)
			all.Set(service.Name, entry)
		}
	}
	if all.Len() == 0 {
		return skipped("Failed to find any services. This can be due to privileges or some other configuration issue."), nil
	}
	return value.DictOf("ansible_facts", value.DictOf("services", all)), nil
}
