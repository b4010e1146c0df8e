package plan

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/cluster/spec"
	"github.com/slipway-project/slipway/internal/cluster/supply"
)

const (
	// The least that kubeadm takes for a control plane.
	leastCPUs, leastMemoryMiB = 2, 1700
	leastDiskMiB              = 2048
	// clockTolerance is well inside the five minutes by which kubeadm dates certificates back.
	clockTolerance = time.Minute
)

// MissingPackages lists what the host has yet to install. withRuntime adds the distribution's containerd.
func (p *Plan) MissingPackages(n *Node, withRuntime bool) []string {
	wanted := supply.NodePackages()
	if withRuntime && n.Found.Fact("runtime") == "" {
		wanted = append(supply.RuntimePackages(), wanted...)
	}
	if n.IsControlPlane && p.API.IsFloating {
		wanted = append(wanted, supply.BalancerPackages()...)
	}
	if n.Found.Has("package", "containerd.io") { // Docker's build, which holds runc too
		wanted = slices.DeleteFunc(wanted, func(name string) bool { return name == "containerd" || name == "runc" })
	}
	return slices.DeleteFunc(wanted, func(name string) bool { return n.Found.Has("package", name) })
}

func (p *planner) checkMachine(n *Node) {
	found := n.Found
	if found.Architecture() == "" {
		p.refuse(n.Pos(), "%s has the architecture '%s'", n.Name, found.Fact("machine")).WithHint("nodes are amd64 or arm64")
	}
	for _, need := range []struct{ program, hint string }{
		{"systemd", "nodes must be started by systemd"}, {"apt-get", "nodes run Debian, Ubuntu or one of their kin"},
		{"ip", "install iproute2"}, {"flock", "install util-linux"},
	} {
		if !found.Has("program", need.program) {
			p.refuse(n.Pos(), "%s has no %s", n.Name, need.program).WithHint("%s", need.hint)
		}
	}
	if clock := time.Unix(found.Number("time"), 0); clock.Before(p.From.Add(-clockTolerance)) || clock.After(p.Until.Add(clockTolerance)) {
		p.refuse(n.Pos(), "the clock of %s is %s from this machine's", n.Name, clock.Sub(p.Until).Abs().Round(time.Second)).
			WithHint("certificates and etcd need the right time; turn on NTP")
	}
	if !n.IsNew() {
		return
	}
	cpus, memory := found.Number("cpus"), found.Number("memory_kib")>>10
	if n.IsControlPlane && (cpus < leastCPUs || memory < leastMemoryMiB) {
		p.refuse(n.Pos(), "%s is too small for a control plane, with %d CPUs and %d MiB", n.Name, cpus, memory).
			WithHint("it needs %d CPUs and %d MiB", leastCPUs, leastMemoryMiB)
	}
	if free := found.Number("disk_free_kib") >> 10; free < leastDiskMiB {
		p.refuse(n.Pos(), "%s has only %d MiB free in /var/lib", n.Name, free).WithHint("it needs %d MiB", leastDiskMiB)
	}
	if found.Fact("identity.name") != p.Name && !found.IsClaimed() {
		p.checkUnused(n)
	}
}

// checkSettings refuses what only a host can tell to be wrong with the file.
func (p *planner) checkSettings() {
	if slices.ContainsFunc(p.ControlPlanes(), func(n *Node) bool { return n.Found.Has("has", "bad-schedule") }) {
		p.refuse(p.Pos("backups", "schedule"), "systemd does not take '%s' for a schedule", p.Backups.Schedule).
			WithHint("write it as daily, '*-*-* 02:30' or never; 'systemd-analyze calendar' tries one out")
	}
	for _, n := range p.Nodes {
		// kubelet also keeps 100 MiB free, and does not start if nothing is left.
		cpus, memory := n.Found.Number("cpus"), n.Found.Number("memory_kib")>>10
		if p.Reserved.MilliCPUs() >= cpus*1000 || p.Reserved.MiB()+100 >= memory {
			p.refuse(p.Pos("reserved"), "this leaves nothing for pods on %s, which has %d CPUs and %d MiB", n.Name, cpus, memory).
				WithHint("reserve less")
		}
	}
}

// checkUnused refuses a machine on which we would take over something that runs.
func (p *planner) checkUnused(n *Node) {
	ports, services := []int{10250, 10256}, []string{"docker"}
	if n.IsControlPlane {
		ports = append(spec.ControlPlanePorts(), 10256)
	}
	if n.IsControlPlane && p.API.IsFloating {
		ports, services = append(ports, p.API.Port), append(services, supply.BalancerPackages()...)
	}
	if p.Addons.Traefik && p.ServesIngress(n.Host) { // its rules would divert them, with no error anywhere
		ports = append(ports, spec.IngressPorts()...)
	}
	var taken []string
	for _, port := range ports {
		if n.Found.Has("port", strconv.Itoa(port)) {
			taken = append(taken, strconv.Itoa(port))
		}
	}
	if len(taken) > 0 {
		p.refuse(n.Pos(), "%s already listens on port %s", n.Name, strings.Join(taken, ", ")).WithHint("stop what does; 'ss -tlnp' names it")
	}
	for _, service := range services {
		if n.Found.Has("running", service) {
			p.refuse(n.Pos(), "%s already runs %s, whose set-up the cluster would replace", n.Name, service).
				WithHint("stop and disable it, if nothing needs it")
		}
	}
}
