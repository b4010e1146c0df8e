//go:build linux && !amd64 && !arm64

package shadow

// nativeArch matches no processor, so no shadow is made.
const nativeArch = 0

func olderCalls() map[int32]callKind { return nil }
