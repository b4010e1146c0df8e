package facts

import (
	"cmp"
	"context"
	"strings"

	"golang.org/x/sys/unix"
)

// Mount is a mounted file system.
type Mount struct {
	Device, Path, Type, Options string
	// Bind is set if only a part of the file system is mounted here.
	Bind bool
}

// Mounts returns the mount table, in the order of mounting.
func (h Host) Mounts() (mounts []Mount) {
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`, `\043`, "#").Replace
	partial := map[string]bool{}
	for line := range strings.Lines(h.Read("/proc/self/mountinfo")) {
		if fields := strings.Fields(line); len(fields) > 4 {
			partial[fields[4]] = fields[3] != "/"
		}
	}
	for line := range strings.Lines(h.Read("/proc/mounts")) {
		if f := strings.Fields(line); len(f) >= 4 {
			mounts = append(mounts, Mount{unescape(f[0]), unescape(f[1]), f[2], unescape(f[3]), partial[f[1]]})
		}
	}
	return mounts
}

// Usage is how full a file system is. Available is what a user other than root may take.
type Usage struct {
	BlockSize, Blocks, BlocksAvailable, Inodes, InodesAvailable uint64
}

// Usage measures a mount. It gives up when ctx ends, since a dead NFS server never answers.
func (h Host) Usage(ctx context.Context, path string) (Usage, error) {
	var stat unix.Statfs_t
	done := make(chan error, 1)
	go func() { done <- unix.Statfs(h.Root+path, &stat) }()
	select {
	case err := <-done:
		return Usage{uint64(stat.Bsize), stat.Blocks, stat.Bavail, stat.Files, stat.Ffree}, err
	case <-ctx.Done():
		return Usage{}, ctx.Err()
	}
}

// DiskAliases returns the names in a folder such as /dev/disk/by-uuid, by the device they lead to.
func (h Host) DiskAliases(kind string) map[string][]string {
	aliases, dir := map[string][]string{}, "/dev/disk/by-"+kind
	for _, name := range h.List(dir) {
		if device := h.LinkName(dir + "/" + name); device != "" {
			aliases[device] = append(aliases[device], name)
		}
	}
	return aliases
}

// Disk is a block device, or a partition of one.
type Disk struct {
	Name string
	// Dir is its folder in /sys.
	Dir   string
	Bytes int64
	// Holders are the device-mapper devices built on it, and Parts the devices that it is built on.
	Holders, Parts []string
	Partitions     []Disk
}

// Disks returns the block devices.
func (h Host) Disks() (disks []Disk) {
	for _, name := range h.List("/sys/block") {
		disk := h.disk("/sys/block", name)
		for _, child := range h.List(disk.Dir) {
			if strings.HasPrefix(child, name) {
				disk.Partitions = append(disk.Partitions, h.disk(disk.Dir, child))
			}
		}
		disk.Parts = h.List(disk.Dir + "/slaves")
		disks = append(disks, disk)
	}
	return disks
}

func (h Host) disk(parent, name string) Disk {
	const sysfsSector = 512
	d := Disk{Name: name, Dir: parent + "/" + name}
	d.Bytes = Number(h.Read(d.Dir+"/size")) * sysfsSector
	for _, holder := range h.List(d.Dir + "/holders") {
		if strings.HasPrefix(holder, "dm-") {
			d.Holders = append(d.Holders, cmp.Or(h.Read(d.Dir+"/holders/"+holder+"/dm/name"), holder))
		}
	}
	return d
}
