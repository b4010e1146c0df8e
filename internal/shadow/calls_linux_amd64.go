package shadow

import "golang.org/x/sys/unix"

const nativeArch = unix.AUDIT_ARCH_X86_64

// olderCalls are those that newer processors have only in their "at" forms.
func olderCalls() map[int32]callKind {
	return map[int32]callKind{
		unix.SYS_OPEN: opensPath, unix.SYS_CREAT: createsPath,
		unix.SYS_STAT: looksAtPath, unix.SYS_LSTAT: looksAtPath, unix.SYS_ACCESS: looksAtPath, unix.SYS_READLINK: looksAtPath,
		unix.SYS_NEWFSTATAT: looksAt,
	}
}
