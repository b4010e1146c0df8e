package boot

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/slipway-project/slipway/internal/lab/cgroup"
)

// machineRoot is where the machine's files are, between the change of root and the start of systemd.
const machineRoot = "/.machine"

// becomeInit turns the first process of new namespaces into a host's systemd. It returns only on failure.
func becomeInit(spec Spec) error {
	if os.Getpid() != 1 {
		return errors.New("a host's first process needs namespaces of its own")
	}
	// With no keeper there is no power. If it died before this call, the read below ends.
	if err := unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0, 0); err != nil {
		return err
	}
	if _, err := os.Stdin.Read(make([]byte, 1)); err != nil {
		return errors.New("the keeper went away")
	}
	if err := unix.Unshare(unix.CLONE_NEWCGROUP); err != nil {
		return fmt.Errorf("cannot make a cgroup namespace: %w", err)
	}
	// From the change of root on, no link on the host's disk can lead to the machine's files by accident.
	for _, step := range []func(Spec) error{enterDisk, seed, mountDevices, mountKernel, mountCgroups, mountFolders, leaveMachine} {
		if err := step(spec); err != nil {
			return err
		}
	}
	if err := giveUpTheKernel(); err != nil {
		return err
	}
	args := []string{"/sbin/init"}
	if !isUnified(spec) { // Debian 13's systemd runs under version 1 of control groups only when it is told twice
		args = append(args, "systemd.unified_cgroup_hierarchy=0", "SYSTEMD_CGROUP_ENABLE_LEGACY_FORCE=1")
	}
	// The variable tells systemd to leave disks, swap and the kernel alone, at boot and at shutdown.
	err := unix.Exec("/lib/systemd/systemd", args, []string{"container=slipway"})
	return fmt.Errorf("cannot start systemd: %w", err)
}

// mounter makes mounts until one fails.
type mounter struct{ err error }

func (m *mounter) try(what string, err error) {
	if m.err == nil && err != nil {
		m.err = fmt.Errorf("%s: %w", what, err)
	}
}

func (m *mounter) mount(source, target, kind string, flags uintptr, options string) {
	if m.err == nil {
		m.try("cannot mount "+target, unix.Mount(source, target, kind, flags, options))
	}
}

func (m *mounter) mkdir(path string) {
	if m.err == nil {
		m.err = os.MkdirAll(path, 0o755)
	}
}

// fresh mounts a new file system.
func (m *mounter) fresh(kind, target string, flags uintptr, options string) {
	m.mkdir(target)
	m.mount(kind, target, kind, flags|unix.MS_NOSUID, options)
}

func (m *mounter) bind(source, target string) { m.mount(source, target, "", unix.MS_BIND, "") }

// seal makes one mount read-only, and not the file system behind it.
func (m *mounter) seal(target string) {
	m.mount("", target, "", unix.MS_BIND|unix.MS_REMOUNT|unix.MS_RDONLY, "")
}

func enterDisk(spec Spec) error {
	var m mounter
	m.mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "")
	disk := filepath.Join(spec.Dir, diskDir)
	m.try("cannot make the disk", errors.Join(os.MkdirAll(disk, 0o700), os.Chdir(disk)))
	if m.err != nil {
		return m.err
	}
	m.try("cannot clear the disk's scratch space", os.RemoveAll("work"))
	for _, dir := range []string{"lower", "upper", "work", "root"} {
		m.mkdir(dir)
	}
	// Short relative names, because a comma or a colon in a path would end the option.
	m.bind(spec.Image, "lower")
	if m.err != nil {
		return m.err
	}
	// A disk that is thrown away need not wait for syncs, and its folders can be renamed. Old kernels know neither.
	const layers = "lowerdir=lower,upperdir=upper,workdir=work,index=off"
	if unix.Mount("overlay", "root", "overlay", 0, layers+",volatile,redirect_dir=on") != nil {
		if err := unix.Mount("overlay", "root", "overlay", 0, layers); err != nil {
			return fmt.Errorf("cannot make a copy-on-write disk in %s (overlayfs needs a local file system such as ext4 or xfs): %w", disk, err)
		}
	}
	if m.mkdir("root" + machineRoot); m.err != nil {
		return m.err
	}
	if err := unix.PivotRoot("root", "root"+machineRoot); err != nil {
		return fmt.Errorf("cannot change the root: %w", err)
	}
	return errors.Join(os.Chdir("/"), unix.Sethostname([]byte(spec.Hostname)))
}

func seed(spec Spec) error {
	done := filepath.Join(machineRoot, spec.Dir, diskDir, "seeded")
	if _, err := os.Stat(done); err == nil {
		return nil
	}
	for _, file := range spec.Seed {
		err := os.RemoveAll(file.Path)
		if err == nil && file.Mode&fs.ModeSymlink != 0 {
			err = os.Symlink(file.Content, file.Path)
		} else if err == nil {
			err = os.WriteFile(file.Path, []byte(file.Content), file.Mode)
		}
		if err == nil {
			err = os.Lchown(file.Path, file.Owner, file.Owner)
		}
		if err != nil {
			return err
		}
	}
	return os.WriteFile(done, nil, 0o600)
}

// mountDevices gives the host no disk, clock or console of the machine's.
func mountDevices(Spec) error {
	var m mounter
	m.fresh("tmpfs", "/run", unix.MS_NODEV, "mode=755")
	m.fresh("tmpfs", "/dev", 0, "mode=755")
	m.fresh("tmpfs", "/dev/shm", unix.MS_NODEV, "mode=1777")
	m.fresh("devpts", "/dev/pts", unix.MS_NOEXEC, "newinstance,ptmxmode=0666,mode=620,gid=5")
	m.mkdir("/dev/net")
	for name, number := range map[string][2]uint32{
		"null": {1, 3}, "zero": {1, 5}, "full": {1, 7}, "random": {1, 8}, "urandom": {1, 9}, "tty": {5, 0},
		"net/tun": {10, 200}, "fuse": {10, 229},
		"kmsg": {1, 3}, // kubelet needs one; this is null
	} {
		m.try("cannot make /dev/"+name, errors.Join(
			unix.Mknod("/dev/"+name, unix.S_IFCHR, int(unix.Mkdev(number[0], number[1]))), os.Chmod("/dev/"+name, 0o666)))
	}
	m.try("cannot make /dev/ptmx", os.Symlink("pts/ptmx", "/dev/ptmx"))
	return m.err
}

// isUnified reports whether the machine has only version 2 of control groups.
func isUnified(spec Spec) bool { return len(spec.Group) == 1 && spec.Group[0].Mount == cgroup.Root }

// mountCgroups shows the machine's hierarchies, with the host's own group as their root.
func mountCgroups(spec Spec) error {
	var m mounter
	const flags = unix.MS_NODEV | unix.MS_NOEXEC
	if isUnified(spec) {
		m.fresh("cgroup2", cgroup.Root, flags, "")
		return m.err
	}
	m.fresh("tmpfs", cgroup.Root, flags, "mode=755")
	for _, place := range spec.Group {
		switch {
		case place.Controllers == "":
			m.fresh("cgroup2", place.Mount, flags, "")
		case strings.HasPrefix(place.Controllers, "name="):
			m.fresh("cgroup", place.Mount, flags, "none,"+place.Controllers)
		default:
			m.fresh("cgroup", place.Mount, flags, place.Controllers)
			for controller := range strings.SplitSeq(place.Controllers, ",") {
				if alias := filepath.Join(cgroup.Root, controller); alias != place.Mount {
					m.try("cannot link "+alias, os.Symlink(filepath.Base(place.Mount), alias))
				}
			}
		}
	}
	m.seal(cgroup.Root)
	return m.err
}

func mountFolders(spec Spec) error {
	var m mounter
	for _, name := range []string{"containerd", "docker", "kubelet"} { // these hold overlays, which cannot lie on an overlay
		backing, target := filepath.Join(machineRoot, spec.Dir, diskDir, name), "/var/lib/"+name
		m.mkdir(backing)
		m.mkdir(target)
		m.bind(backing, target)
	}
	for _, share := range spec.Shares {
		if _, err := os.Stat(filepath.Join(machineRoot, share.Source)); err != nil {
			return fmt.Errorf("the shared folder %s is gone", share.Source)
		}
		m.mkdir(share.Target)
		m.bind(filepath.Join(machineRoot, share.Source), share.Target)
		m.seal(share.Target)
	}
	return m.err
}

func leaveMachine(Spec) error {
	if err := unix.Unmount(machineRoot, unix.MNT_DETACH); err != nil {
		return fmt.Errorf("cannot let go of the machine's files: %w", err)
	}
	var m mounter
	m.try("cannot tidy up", os.Remove(machineRoot))
	m.mount("", "/", "", unix.MS_REC|unix.MS_SHARED, "") // as systemd has it on a real machine, and kubelet needs
	return m.err
}
