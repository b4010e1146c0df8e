package facts

import (
	"slices"
	"strings"
)

// Virtualization is one sign that the machine is a guest of some technology, or a host of it.
type Virtualization struct {
	Technology string
	IsHost     bool
}

// Virtualization returns every sign, the most telling first: containers, then hypervisors, then
// what the machine could host.
func (h Host) Virtualization() []Virtualization {
	var signs []Virtualization
	note := func(technology string, isHost, seen bool) {
		if seen {
			signs = append(signs, Virtualization{technology, isHost})
		}
	}
	for _, name := range h.containers() {
		note(name, false, true)
	}
	note("openvz", true, h.Exists("/proc/bc") && !h.Exists("/proc/lve"))
	note("xen", strings.Contains(h.Read("/proc/xen/capabilities"), "control_d"), h.Exists("/proc/xen"))
	product, vendor := h.Firmware("product_name"), h.Firmware("sys_vendor")
	note("RHV", false, vendor == "Red Hat" && h.Firmware("product_family") == "RHV" && product != "KVM")
	for _, name := range hypervisorsNamed(product, vendor, h.Firmware("bios_vendor")) {
		note(name, false, true)
	}
	processors := h.Read("/proc/cpuinfo")
	note("kvm", false, strings.Contains(processors, "QEMU Virtual CPU") || strings.Contains(processors, "emulated by qemu"))
	note("uml", false, strings.Contains(processors, "User Mode Linux"))
	modules := "\n" + h.Read("/proc/modules")
	note("kvm", true, strings.Contains(modules, "\nkvm "))
	note("virtualbox", true, strings.Contains(modules, "\nvboxdrv "))
	note("kvm", false, strings.Contains(modules, "\nvirtio "))
	note("kvm", true, h.Exists("/dev/kvm"))
	return signs
}

func (h Host) containers() (names []string) {
	note := func(name string, seen bool) {
		if seen {
			names = append(names, name)
		}
	}
	groups, environment := h.Read("/proc/1/cgroup"), "\x00"+h.Read("/proc/1/environ")
	note("docker", strings.Contains(groups, "/docker/") || strings.Contains(groups, "/docker-"))
	note("lxc", strings.Contains(groups, "/lxc/") || strings.Contains(groups, "/machine.slice/machine-lxc"))
	note("containerd", strings.Contains(groups, "/system.slice/containerd.service"))
	note("lxc", strings.Contains(environment, "container=lxc"))
	note("podman", strings.Contains(environment, "container=podman"))
	note("container", strings.Contains(environment, "\x00container="))
	note("openvz", h.Exists("/proc/vz") && !h.Exists("/proc/bc") && !h.Exists("/proc/lve"))
	manager := h.Read("/run/systemd/container")
	note(manager, manager != "")
	note("docker", h.Exists("/.dockerenv") || h.Exists("/.dockerinit"))
	note("container", names != nil)
	return names
}

// hypervisorsNamed recognises the strings that hypervisors put in their guests' firmware.
func hypervisorsNamed(product, vendor, bios string) (names []string) {
	for _, sign := range []struct{ name, text, oneOf string }{
		{"kvm", product, "KVM|KVM Server|Bochs|AHV"},
		{"oVirt", vendor, "oVirt"},
		{"RHEV", product, "RHEV Hypervisor"},
		{"VMware", product[:min(len(product), len("VMware"))], "VMware"},
		{"openstack", product, "OpenStack Compute|OpenStack Nova"},
		{"xen", bios, "Xen"},
		{"virtualbox", bios, "innotek GmbH"},
		{"kvm", bios, "Amazon EC2|DigitalOcean|Hetzner"},
		{"kvm", vendor, "QEMU|Amazon EC2|DigitalOcean|Google|Scaleway|Nutanix"},
		{"KubeVirt", vendor, "KubeVirt"},
		{"VirtualPC", vendor, "Microsoft Corporation"},
		{"parallels", vendor, "Parallels Software International Inc."},
		{"openstack", vendor, "OpenStack Foundation"},
		{"bhyve", product, "BHYVE"},
	} {
		if slices.Contains(strings.Split(sign.oneOf, "|"), sign.text) {
			names = append(names, sign.name)
		}
	}
	return names
}
