package shadow

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/slipway-project/slipway/internal/host/facts"
)

const (
	// scratch is where the keeper mounts the memory that holds the layers. The shadow has terminals of its own, so nothing is lost.
	scratch = "/dev/pts"
	newRoot = scratch + "/root"
)

func isBelow(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

func isBelowAny(path string, dirs ...string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return isBelow(path, dir) })
}

// build turns the keeper's copy of the host's mounts into the shadow, and returns the folder of its layers.
func build(size int64) (plan layout, layers int, err error) {
	mounts := visibleMounts()
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return plan, 0, fmt.Errorf("cannot make private mounts: %w", err)
	}
	if err := unix.Mount("shadow", scratch, "tmpfs", 0, fmt.Sprintf("size=%d,nr_inodes=%d,mode=700", size, size/2048)); err != nil {
		return plan, 0, fmt.Errorf("cannot set memory aside: %w", err)
	}
	if layers, err = unix.Open(scratch, unix.O_DIRECTORY|unix.O_CLOEXEC, 0); err != nil {
		return plan, 0, err
	}
	if err := errors.Join(os.Chdir(scratch), os.Mkdir(newRoot, 0o755)); err != nil {
		return plan, 0, err
	}
	for _, m := range mounts {
		if err := plan.add(m); err != nil {
			return plan, 0, err
		}
	}
	for _, step := range []func() error{mountDevices, mountProcesses, func() error { return mountKernel(mounts) }, enter} {
		if err := step(); err != nil {
			return plan, 0, err
		}
	}
	return plan, layers, nil
}

// visibleMounts lists the uppermost mount at each path, parents first. In a chroot, the root may be none.
func visibleMounts() []facts.Mount {
	all := append([]facts.Mount{{Path: "/"}}, facts.Host{}.Mounts()...)
	slices.Reverse(all)
	slices.SortStableFunc(all, func(a, b facts.Mount) int { return strings.Compare(a.Path, b.Path) })
	return slices.CompactFunc(all, func(a, b facts.Mount) bool { return a.Path == b.Path })
}

// isForeign reports whether a file system is another machine's or a daemon's, so that even a look at it may hang or have an effect.
func isForeign(m facts.Mount) bool {
	kinds := strings.Fields("nfs nfs4 cifs smb3 ceph afs lustre autofs nsfs proc sysfs devpts mqueue rpc_pipefs hugetlbfs bpf cgroup cgroup2")
	ofContainers := []string{"/run/containerd", "/run/k3s", "/run/docker", "/var/lib/kubelet/pods", "/var/lib/docker", "/var/lib/containers/storage"}
	isContainers := slices.ContainsFunc(ofContainers, func(dir string) bool { return strings.HasPrefix(m.Path, dir+"/") })
	return m.Path != "/" && (isContainers || slices.Contains(kinds, m.Type) || strings.HasPrefix(m.Type, "fuse"))
}

// add gives the shadow one of the host's mounts.
func (l *layout) add(m facts.Mount) error {
	if isBelowAny(m.Path, "/proc", "/sys", "/dev") || isBelowAny(m.Path, l.Absent...) {
		return nil
	}
	if isForeign(m) {
		l.Absent = append(l.Absent, m.Path)
		return nil
	}
	info, err := os.Lstat(m.Path)
	if err != nil || (!info.IsDir() && !info.Mode().IsRegular()) {
		return nil //nolint:nilerr // it lies under another mount, or it is a socket or a device
	}
	options := strings.Split(m.Options, ",")
	flags := uintptr(unix.MS_NODEV)
	for option, flag := range map[string]uintptr{"nosuid": unix.MS_NOSUID, "noexec": unix.MS_NOEXEC} {
		if slices.Contains(options, option) {
			flags |= flag
		}
	}
	isReadOnly := slices.Contains(options, "ro")
	if info.IsDir() && !isReadOnly {
		err := overlay(m.Path, strconv.Itoa(len(l.Overlays)), flags)
		if err == nil {
			l.Overlays = append(l.Overlays, m.Path)
			return nil
		}
		if m.Path == "/" {
			return fmt.Errorf("cannot lay overlayfs over /: %w", err)
		}
	}
	if !isReadOnly {
		l.Sealed = append(l.Sealed, m.Path)
	}
	return bindReadOnly(m.Path, newRoot+m.Path, flags)
}

// overlay shows a folder in the shadow, with its changes kept in the layer of that name.
func overlay(path, layer string, flags uintptr) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	for _, dir := range []string{"lower", "upper", "work"} {
		if err := os.MkdirAll(filepath.Join(layer, dir), 0o700); err != nil {
			return err
		}
	}
	// The upper folder gives the mount point its owner and mode.
	owner, upper := info.Sys().(*syscall.Stat_t), layer+"/upper"
	if err := errors.Join(os.Chown(upper, int(owner.Uid), int(owner.Gid)), unix.Chmod(upper, owner.Mode&0o7777)); err != nil {
		return err
	}
	// Short relative names, because a comma or a colon in a path would end the option.
	if err := unix.Mount(path, layer+"/lower", "", unix.MS_BIND, ""); err != nil {
		return err
	}
	// With these features off, the upper folder holds each changed file whole, at its own path.
	options := fmt.Sprintf("lowerdir=%[1]s/lower,upperdir=%[1]s/upper,workdir=%[1]s/work,index=off,metacopy=off,redirect_dir=off", layer)
	err = unix.Mount("overlay", newRoot+path, "overlay", flags, options)
	return errors.Join(err, unix.Unmount(layer+"/lower", unix.MNT_DETACH))
}

func bindReadOnly(source, target string, flags uintptr) error {
	err := unix.Mount(source, target, "", unix.MS_BIND, "")
	if err == nil {
		err = unix.Mount("", target, "", unix.MS_BIND|unix.MS_REMOUNT|unix.MS_RDONLY|flags, "")
	}
	if err != nil {
		return fmt.Errorf("cannot show %s read-only: %w", source, err)
	}
	return nil
}

// harmlessDevices are those that the shadow has, with their numbers.
func harmlessDevices() map[string][2]uint32 {
	return map[string][2]uint32{"null": {1, 3}, "zero": {1, 5}, "full": {1, 7}, "random": {1, 8}, "urandom": {1, 9}, "tty": {5, 0}, "ptmx": {5, 2}}
}

// mountDevices shows the host's devices, but lets only the harmless ones be opened.
func mountDevices() error {
	if err := overlay("/dev", "dev", unix.MS_NODEV|unix.MS_NOSUID); err != nil {
		return fmt.Errorf("cannot lay overlayfs over /dev: %w", err)
	}
	const dev = newRoot + "/dev/"
	err := errors.Join(os.Mkdir("shm", 0o700), unix.Chmod("shm", 0o1777), os.MkdirAll(dev+"shm", 0o755), os.MkdirAll(dev+"pts", 0o755))
	err = errors.Join(err, unix.Mount("shm", dev+"shm", "", unix.MS_BIND, ""))
	err = errors.Join(err, unix.Mount("devpts", dev+"pts", "devpts", unix.MS_NOSUID|unix.MS_NOEXEC, "newinstance,ptmxmode=0666,mode=620"))
	for name, number := range harmlessDevices() {
		err = errors.Join(err, os.RemoveAll(dev+name))
		if name == "ptmx" {
			err = errors.Join(err, os.Symlink("pts/ptmx", dev+name))
			continue
		}
		// A node of its own, since a chmod of the host's would be a change.
		err = errors.Join(err, unix.Mknod(name, unix.S_IFCHR, int(unix.Mkdev(number[0], number[1]))), os.Chmod(name, 0o666),
			os.WriteFile(dev+name, nil, 0o600), unix.Mount(name, dev+name, "", unix.MS_BIND, ""))
	}
	if err != nil {
		return fmt.Errorf("cannot make the shadow's devices: %w", err)
	}
	return nil
}

// mountProcesses shows the shadow's own processes, and all else in /proc read-only.
func mountProcesses() error {
	const proc = newRoot + "/proc/"
	if err := unix.Mount("proc", proc, "proc", unix.MS_NODEV|unix.MS_NOEXEC|unix.MS_NOSUID, ""); err != nil {
		return fmt.Errorf("cannot mount /proc: %w", err)
	}
	entries, err := os.ReadDir(proc)
	for _, entry := range entries {
		if _, notProcess := strconv.Atoi(entry.Name()); notProcess == nil || entry.Type() == os.ModeSymlink {
			continue
		}
		// Even a chmod there would hold for the host.
		err = errors.Join(err, bindReadOnly(proc+entry.Name(), proc+entry.Name(), unix.MS_NODEV))
	}
	return err
}

// mountKernel shows /sys and the file systems in it read-only.
func mountKernel(mounts []facts.Mount) error {
	for _, m := range mounts {
		if !isBelow(m.Path, "/sys") || !slices.Contains([]string{"sysfs", "tmpfs", "cgroup", "cgroup2", "selinuxfs"}, m.Type) {
			continue
		}
		if err := bindReadOnly(m.Path, newRoot+m.Path, unix.MS_NODEV); err != nil && m.Path == "/sys" {
			return err
		}
	}
	return nil
}

// enter makes the shadow the keeper's root, and lets go of the host's files.
func enter() error {
	if err := errors.Join(os.Chdir(newRoot), unix.PivotRoot(".", ".")); err != nil {
		return fmt.Errorf("cannot change the root: %w", err)
	}
	return errors.Join(unix.Unmount(".", unix.MNT_DETACH), os.Chdir("/"))
}
