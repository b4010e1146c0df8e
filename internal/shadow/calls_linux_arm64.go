package shadow

import "golang.org/x/sys/unix"

const nativeArch = unix.AUDIT_ARCH_AARCH64

// olderCalls has only the one whose name differs between processors.
func olderCalls() map[int32]callKind { return map[int32]callKind{unix.SYS_FSTATAT: looksAt} }
