package modules

import (
	"context"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/agent"
	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// coreModules are those that most plays use on a new host. They must fit in the core agent, whose size the Makefile bounds.
func coreModules() []*module.Module {
	return []*module.Module{
		aptModule(), authorizedKeyModule(), blockInFileModule(), commandModule(), copyModule(), cronModule(),
		dnfModule("dnf"), dnfModule("dnf5"), dnfModule("yum"), fetchModule(), fileModule(), findModule(), getentModule(),
		groupModule(), hostnameModule(), lineInFileModule(), modprobeModule(), mountModule(), pingModule(), replaceModule(),
		serviceModule(), setupModule(), shellModule(), slurpModule(), statModule(), sysctlModule(), systemdModule("systemd"),
		systemdModule("systemd_service"), tempfileModule(), timezoneModule(), userModule(), waitForModule(),
		assembleModule(), debconfModule(), iniFileModule(), packageFactsModule(), scriptModule(), serviceFactsModule(),
	}
}

// NewCoreHandler is the handler of the core agent. It turns away what it cannot finish before it has begun any of it.
func NewCoreHandler() wire.Handler {
	known := coreModules()
	handler := newHandler(known, agent.ResolverFiles())
	return func(ctx context.Context, request *wire.Request) (*value.Dict, error) {
		isKnown := slices.ContainsFunc(known, func(m *module.Module) bool { return m.Name == request.Op })
		if !isKnown || mayDownload(request) || request.Shadow != (wire.Shadow{}) {
			return nil, wire.ErrNeedsWhole
		}
		return handler(ctx, request)
	}
}

func mayDownload(request *wire.Request) bool {
	switch request.Op {
	case "apt":
		return request.Args.Get("deb") != nil
	case "dnf", "dnf5", "yum":
		return strings.Contains(value.Repr(request.Args), "://")
	case "authorized_key":
		return strings.HasPrefix(value.Str(request.Args.Get("key")), "http")
	}
	return false
}
