package setup

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/slipway-project/slipway/internal/host/facts"
	"github.com/slipway-project/slipway/internal/pylib/pyre"
	"github.com/slipway-project/slipway/internal/value"
)

func hardware(p *probe) {
	cpu := p.Processors()
	p.set("processor", cpu.Descriptions, "processor_count", cpu.Sockets, "processor_cores", cpu.CoresPerSocket,
		"processor_threads_per_core", cpu.ThreadsPerCore, "processor_vcpus", cpu.Sockets*cpu.CoresPerSocket*cpu.ThreadsPerCore, "processor_nproc", cpu.Usable)
	if cpu.Flags != nil {
		p.set("flags", cpu.Flags)
	}
	if !p.Exists("/proc/meminfo") {
		return
	}
	memory(p)
	firmware(p)
	devices(p)
	p.set("uptime_seconds", facts.Number(p.Read("/proc/uptime")))
	volumes(p)
	mounts(p)
}

func memory(p *probe) {
	sizes := p.Memory()
	mb := func(name string) int64 { return sizes[name] / 1024 }
	total, free, swap, swapFree := mb("MemTotal"), mb("MemFree"), mb("SwapTotal"), mb("SwapFree")
	reclaimable := free + mb("Cached") + mb("Buffers")
	p.set("memtotal_mb", total, "memfree_mb", free, "swaptotal_mb", swap, "swapfree_mb", swapFree, "memory_mb", value.DictOf(
		"real", value.DictOf("total", total, "used", total-free, "free", free),
		"nocache", value.DictOf("free", reclaimable, "used", total-reclaimable),
		"swap", value.DictOf("total", swap, "free", swapFree, "used", swap-swapFree, "cached", mb("SwapCached")),
	))
}

func firmware(p *probe) {
	for field := range strings.FieldsSeq("bios_date bios_vendor bios_version board_asset_tag board_name board_serial board_vendor board_version " +
		"chassis_asset_tag chassis_serial chassis_vendor chassis_version product_name product_serial product_uuid product_version") {
		p.set(field, cmp.Or(p.Firmware(field), "NA"))
	}
	// The chassis types of SMBIOS, by number.
	forms := strings.Split("Unknown,Other,Unknown,Desktop,Low Profile Desktop,Pizza Box,Mini Tower,Tower,Portable,Laptop,Notebook,Hand Held,"+
		"Docking Station,All In One,Sub Notebook,Space-saving,Lunch Box,Main Server Chassis,Expansion Chassis,Sub Chassis,Bus Expansion Chassis,"+
		"Peripheral Chassis,RAID Chassis,Rack Mount Chassis,Sealed-case PC,Multi-system,CompactPCI,AdvancedTCA,Blade,Blade Enclosure,Tablet,"+
		"Convertible,Detachable,IoT Gateway,Embedded PC,Mini PC,Stick PC", ",")
	form := "NA"
	if number, err := strconv.Atoi(p.Firmware("chassis_type")); err == nil && number >= 0 && number < len(forms) {
		form = forms[number]
	} else if err == nil {
		form = fmt.Sprintf("unknown (%d)", number)
	}
	p.set("form_factor", form, "system_vendor", cmp.Or(p.Firmware("sys_vendor"), "NA"))
}

func humanSize(bytes int64) string {
	size, units := float64(bytes), []string{"Bytes", "KB", "MB", "GB", "TB", "PB", "EB"}
	for size >= 1024 {
		size, units = size/1024, units[1:]
	}
	return fmt.Sprintf("%.2f %s", size, units[0])
}

// diskLinks holds the other names of devices, by kind and then by device.
type diskLinks map[string]map[string][]string

func (l diskLinks) of(device string) *value.Dict {
	return value.DictOf("ids", l["ids"][device], "uuids", l["uuids"][device], "labels", l["labels"][device], "masters", l["masters"][device])
}

func devices(p *probe) {
	disks := p.Disks()
	links := diskLinks{"ids": p.DiskAliases("id"), "uuids": p.DiskAliases("uuid"), "labels": p.DiskAliases("label"), "masters": {}}
	for _, disk := range disks {
		for _, part := range disk.Parts {
			links["masters"][part] = append(links["masters"][part], disk.Name)
		}
	}
	allLinks := &value.Dict{}
	for _, kind := range links.of("").Names() {
		byDevice := &value.Dict{}
		for _, device := range slices.Sorted(maps.Keys(links[kind])) {
			byDevice.Set(device, links[kind][device])
		}
		allLinks.Set(kind, byDevice)
	}
	controllers := sync.OnceValue(func() map[string]string {
		report, _ := p.Output(p.ctx, "lspci", "-D")
		return maps.Collect(facts.Pairs(report, " "))
	})
	described := &value.Dict{}
	for _, disk := range disks {
		about := describeDisk(p, disk, links)
		target, _ := os.Readlink(p.Root + disk.Dir)
		for name := range strings.SplitSeq(target, "/") {
			if pyre.Glob("????:??:??.?", name) {
				about.Set("host", controllers()[name])
			}
		}
		described.Set(disk.Name, about)
	}
	p.set("devices", described, "device_links", allLinks)
}

func describeDisk(p *probe, disk facts.Disk, links diskLinks) *value.Dict {
	read := func(file string) string { return p.Read(disk.Dir + "/" + file) }
	about := value.DictOf("virtual", 1, "links", links.of(disk.Name))
	for _, name := range []string{"vendor", "model", "sas_address", "sas_device_handle"} {
		about.Set(name, orNone(read("device/"+name)))
	}
	setPresent(about, "serial", read("device/serial"))
	for _, id := range links["ids"][disk.Name] {
		if wwn, found := strings.CutPrefix(id, "wwn-"); found {
			about.Set("wwn", wwn)
		}
	}
	partitions := &value.Dict{}
	for _, part := range disk.Partitions {
		partitions.Set(part.Name, value.DictOf(
			"links", links.of(part.Name), "start", p.Read(part.Dir+"/start"), "sectorsize", 512, "sectors", part.Bytes/512,
			"size", humanSize(part.Bytes), "uuid", orNone(firstWord(strings.Join(links["uuids"][part.Name], " "))), "holders", part.Holders,
		))
	}
	_, scheduler, _ := strings.Cut(read("queue/scheduler"), "[")
	scheduler, _, _ = strings.Cut(scheduler, "]")
	sectorSize := cmp.Or(read("queue/logical_block_size"), "512")
	about.Update(value.DictOf(
		"removable", orNone(read("removable")), "support_discard", orNone(read("queue/discard_granularity")), "partitions", partitions,
		"rotational", orNone(read("queue/rotational")), "scheduler_mode", scheduler, "sectorsize", sectorSize,
		"sectors", disk.Bytes/max(facts.Number(sectorSize), 1), "size", humanSize(disk.Bytes), "host", "", "holders", disk.Holders,
	))
	return about
}

func volumes(p *probe) {
	if os.Getuid() != 0 || !p.HasTool("vgs") {
		p.set("lvm", "N/A")
		return
	}
	table := func(tool, columns string, keys ...string) *value.Dict {
		rows := &value.Dict{}
		report, _ := p.Output(p.ctx, tool, "--noheadings", "--nosuffix", "--units", "g", "--separator", ",", "-o", columns)
		for name, rest := range facts.Pairs(report, ",") {
			row := &value.Dict{}
			for i, cell := range strings.SplitN(rest, ",", len(keys)) {
				row.Set(keys[i], cell)
			}
			rows.Set(name, row)
		}
		return rows
	}
	p.set("lvm", value.DictOf(
		"lvs", table("lvs", "lv_name,lv_size,vg_name", "size_g", "vg"),
		"vgs", table("vgs", "vg_name,vg_size,vg_free,lv_count,pv_count", "size_g", "free_g", "num_lvs", "num_pvs"),
		"pvs", table("pvs", "pv_name,pv_size,pv_free,vg_name", "size_g", "free_g", "vg"),
	))
}

func mounts(p *probe) {
	uuids, byPath := p.DiskAliases("uuid"), &value.Dict{}
	var group sync.WaitGroup
	for _, m := range p.Mounts() {
		if m.Type == "none" || (strings.IndexAny(m.Device, `/\`) != 0 && !strings.Contains(m.Device, ":/")) {
			continue
		}
		if m.Bind {
			m.Options += ",bind"
		}
		about := value.DictOf("mount", m.Path, "device", m.Device, "fstype", m.Type, "options", m.Options, "dump", 0, "passno", 0)
		byPath.Set(m.Path, about)
		group.Go(func() {
			switch use, err := p.Usage(p.ctx, m.Path); {
			case err == nil:
				about.Update(value.DictOf(
					"size_total", use.BlockSize*use.Blocks, "size_available", use.BlockSize*use.BlocksAvailable, "block_size", use.BlockSize,
					"block_total", use.Blocks, "block_available", use.BlocksAvailable, "block_used", use.Blocks-use.BlocksAvailable,
					"inode_total", use.Inodes, "inode_available", use.InodesAvailable, "inode_used", int64(use.Inodes-use.InodesAvailable),
				))
			case p.ctx.Err() != nil:
				about.Set("note", "Could not get extra information due to timeout")
				return
			}
			about.Set("uuid", append(slices.Clip(uuids[cmp.Or(p.LinkName(m.Device), filepath.Base(m.Device))]), "N/A")[0])
		})
	}
	group.Wait()
	all := value.NewList()
	for path, about := range byPath.All() {
		if all.Append(about); about.(*value.Dict).Has("note") {
			p.warnings = append(p.warnings, "Timeout exceeded when getting mount info for "+value.Str(path))
		}
	}
	p.set("mounts", all)
}

func fibreChannel(p *probe) {
	var names []string
	for _, port := range p.List("/sys/class/fc_host") {
		names = append(names, strings.TrimPrefix(p.Read("/sys/class/fc_host/"+port+"/port_name"), "0x"))
	}
	p.set("fibre_channel_wwn", names)
}
