package analysis

import (
	"context"
	"errors"

	"github.com/slipway-project/slipway/internal/engine"
	"github.com/slipway-project/slipway/internal/host/grains"
	"github.com/slipway-project/slipway/internal/salt/minion"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

const standInName = "minion"

var errNoHost = errors.New("a check asks no host")

// standIn takes the place of every host's agent. It has the grains of a Debian machine, no minion and no other answer.
type standIn struct{}

func (standIn) Raw(context.Context, engine.Route, string) (int, string, string, error) {
	return 0, "", "", errNoHost
}

func (standIn) Call(_ context.Context, _ engine.Route, request *wire.Request) (*value.Dict, error) {
	if request.Op == minion.FunctionOp+minion.OwnSettings || request.Op == minion.FunctionOp+minion.LoadMine {
		return &value.Dict{}, nil
	}
	if request.Op != grains.Op {
		return nil, errNoHost
	}
	addresses := []string{"127.0.0.1", "192.0.2.1"}
	interfaces := value.DictOf("lo", addresses[:1], "eth0", addresses[1:])
	return value.DictOf(
		"os", "Debian", "os_family", "Debian", "osfullname", "Debian", "oscodename", "bookworm", "osfinger", "Debian-12",
		"osrelease", "12", "osmajorrelease", 12, "osrelease_info", value.NewList(int64(12)), "osarch", "amd64", "cpuarch", "x86_64",
		"lsb_distrib_id", "Debian", "lsb_distrib_codename", "bookworm", "lsb_distrib_release", "12",
		"kernel", "Linux", "kernelrelease", "6.1.0", "init", "systemd", "virtual", "physical", "num_cpus", 2, "num_gpus", 0, "mem_total", 4096,
		"host", standInName, "nodename", standInName, "localhost", standInName, "domain", "example.com", "fqdn", standInName+".example.com",
		"ipv4", addresses, "ipv6", []string{"::1"}, "fqdn_ip4", addresses[1:], "ip_interfaces", interfaces, "ip4_interfaces", interfaces,
	), nil
}
