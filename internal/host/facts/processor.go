package facts

import (
	"cmp"
	"math"
	"runtime"
	"strings"
)

// Processors describes the CPUs.
type Processors struct {
	// Descriptions are each CPU's number, vendor and model, as /proc/cpuinfo gives them.
	Descriptions                            []string
	Sockets, CoresPerSocket, ThreadsPerCore int
	// Flags are the features of an x86 CPU.
	Flags []string
	// Usable is how many this process may run on.
	Usable int
}

// Processors reads /proc/cpuinfo. Where that shows no sockets, as on ARM, each CPU counts as one.
func (h Host) Processors() Processors {
	p := Processors{CoresPerSocket: 1, ThreadsPerCore: 1, Usable: runtime.NumCPU()}
	sockets := map[string]bool{}
	var logical, cores, siblings int
	paravirtual := false
	for name, text := range Pairs(h.Read("/proc/cpuinfo"), ":") {
		switch name {
		case "processor":
			logical++
			fallthrough
		case "Processor", "vendor_id", "Vendor", "model name", "cpu":
			p.Descriptions = append(p.Descriptions, text)
		case "physical id":
			sockets[text] = true
		case "cpu cores":
			cores = cmp.Or(cores, int(Number(text)))
		case "siblings":
			siblings = cmp.Or(siblings, int(Number(text)))
		case "flags":
			if p.Flags == nil {
				p.Flags = strings.Fields(text)
			}
			paravirtual = !strings.Contains(text, "vme") && (h.Exists("/proc/xen") || h.Read("/sys/hypervisor/type") == "xen")
		}
	}
	p.Sockets = cmp.Or(logical, p.Usable)
	if len(sockets) > 0 && !paravirtual {
		p.Sockets, p.CoresPerSocket = len(sockets), max(cores, 1)
		p.ThreadsPerCore = max(int(math.RoundToEven(float64(siblings)/float64(p.CoresPerSocket))), 1)
	}
	return p
}

// Memory returns the figures of /proc/meminfo, such as MemTotal, in KiB.
func (h Host) Memory() map[string]int64 {
	sizes := map[string]int64{}
	for name, text := range Pairs(h.Read("/proc/meminfo"), ":") {
		sizes[name] = Number(text)
	}
	return sizes
}

// Firmware returns a DMI field such as "product_name".
func (h Host) Firmware(field string) string { return h.Read("/sys/devices/virtual/dmi/id/" + field) }
