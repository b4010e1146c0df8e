package boot

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// standInDir holds the files that take the place of some in /proc.
const standInDir = "/run/slipway/proc"

// mountKernel shows the kernel's settings read-only, but for those that a namespace keeps apart.
func mountKernel(Spec) error {
	var m mounter
	const flags = unix.MS_NODEV | unix.MS_NOEXEC
	m.fresh("proc", "/proc", flags, "")
	m.fresh("sysfs", "/sys", flags|unix.MS_RDONLY, "")
	for _, name := range []string{"sys", "sysrq-trigger", "acpi", "asound", "bus", "driver", "fs", "irq", "mtrr", "scsi"} {
		if _, err := os.Stat("/proc/" + name); err == nil {
			m.bind("/proc/"+name, "/proc/"+name)
			if name == "sys" {
				m.bind("/proc/sys/net", "/proc/sys/net")
			}
			m.seal("/proc/" + name)
		}
	}
	m.mkdir(standInDir)
	for name, content := range standIns() {
		if _, err := os.Stat("/proc/" + name); err == nil {
			file := filepath.Join(standInDir, filepath.Base(name))
			m.try("cannot write "+file, os.WriteFile(file, []byte(content), 0o644))
			m.bind(file, "/proc/"+name)
		}
	}
	return m.err
}

// standIns can be written to no effect. They are what kubelet and its installers insist on setting,
// an empty list of swap so that "swapoff -a" has nothing to do, and an id for this boot.
func standIns() map[string]string {
	current := func(name string) string {
		content, _ := os.ReadFile("/proc/" + name)
		return string(content)
	}
	return map[string]string{
		"swaps":                             "Filename\t\t\t\tType\t\tSize\t\tUsed\t\tPriority\n",
		"sys/kernel/random/boot_id":         current("sys/kernel/random/uuid"),
		"sys/vm/overcommit_memory":          "1\n",
		"sys/vm/panic_on_oom":               "0\n",
		"sys/kernel/panic":                  "10\n",
		"sys/kernel/panic_on_oops":          "1\n",
		"sys/kernel/keys/root_maxkeys":      "1000000\n",
		"sys/kernel/keys/root_maxbytes":     "25000000\n",
		"sys/fs/inotify/max_user_instances": current("sys/fs/inotify/max_user_instances"),
		"sys/fs/inotify/max_user_watches":   current("sys/fs/inotify/max_user_watches"),
	}
}

// giveUpTheKernel takes from this thread, and all that it will start, the means to change the
// machine's clock, modules, log, security policy and swap.
func giveUpTheKernel() error {
	for _, capability := range []uintptr{
		unix.CAP_SYS_TIME, unix.CAP_WAKE_ALARM, unix.CAP_BLOCK_SUSPEND, unix.CAP_SYS_MODULE, unix.CAP_SYS_RAWIO, unix.CAP_SYSLOG,
		unix.CAP_AUDIT_CONTROL, unix.CAP_AUDIT_READ, unix.CAP_MAC_ADMIN, unix.CAP_MAC_OVERRIDE,
	} {
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0); err != nil {
			return fmt.Errorf("cannot drop a capability: %w", err)
		}
	}
	// Root would get back through these what the bounding set no longer gives.
	header, sets := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, [2]unix.CapUserData{}
	err := unix.Capget(&header, &sets[0])
	sets[0].Inheritable, sets[1].Inheritable = 0, 0
	if err = errors.Join(err, unix.Capset(&header, &sets[0])); err != nil {
		return fmt.Errorf("cannot drop inheritable capabilities: %w", err)
	}
	filter, err := syscallFilter()
	if err != nil {
		return err
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if err := unix.Prctl(unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&program)), 0, 0); err != nil {
		return fmt.Errorf("cannot filter system calls: %w", err)
	}
	runtime.KeepAlive(filter)
	return nil
}

// syscallFilter refuses the calls that hang on capabilities which a host needs for other things:
// swap on the one for mounting, and kexec on the one for rebooting.
func syscallFilter() ([]unix.SockFilter, error) {
	const x32 = 1 << 30
	refused, ok := map[string]map[uint32][]uint32{ // swapon, swapoff, kexec_load and kexec_file_load, in each ABI
		"amd64": {
			unix.AUDIT_ARCH_X86_64: {167, 168, 246, 320, x32 + 167, x32 + 168, x32 + 528, x32 + 320},
			unix.AUDIT_ARCH_I386:   {87, 115, 283},
		},
		"arm64": {unix.AUDIT_ARCH_AARCH64: {224, 225, 104, 294}, unix.AUDIT_ARCH_ARM: {87, 115, 347, 401}},
	}[runtime.GOARCH]
	if !ok {
		return nil, errors.New("labs run on amd64 and arm64 only")
	}
	const numberOffset, archOffset = 0, 4
	load := func(offset uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
	}
	unlessEqual := func(value uint32, skip int) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: value, Jf: uint8(skip)}
	}
	verdict := func(action uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action}
	}

	var filter []unix.SockFilter
	for arch, numbers := range refused {
		filter = append(filter, load(archOffset), unlessEqual(arch, 1+2*len(numbers)), load(numberOffset))
		for _, number := range numbers {
			filter = append(filter, unlessEqual(number, 1), verdict(unix.SECCOMP_RET_ERRNO|uint32(unix.EPERM)))
		}
	}
	return append(filter, verdict(unix.SECCOMP_RET_ALLOW)), nil
}
