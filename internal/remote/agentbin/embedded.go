//go:build embedagents

package agentbin

import _ "embed" // for the files that make writes

var (
	//go:embed linux-amd64.gz
	amd64Gzipped string
	//go:embed linux-amd64.sha256
	amd64Digest string
	//go:embed linux-amd64-core.gz
	amd64CoreGzipped string
	//go:embed linux-amd64-core.xz
	amd64CoreXz string
	//go:embed linux-amd64-core.sha256
	amd64CoreDigest string
	//go:embed linux-arm64.gz
	arm64Gzipped string
	//go:embed linux-arm64.sha256
	arm64Digest string
	//go:embed linux-arm64-core.gz
	arm64CoreGzipped string
	//go:embed linux-arm64-core.xz
	arm64CoreXz string
	//go:embed linux-arm64-core.sha256
	arm64CoreDigest string
)

// Embedded returns the agents that were built into this program.
func Embedded() []Binary {
	return []Binary{
		withCore(Compressed("amd64", amd64Gzipped, amd64Digest), amd64CoreGzipped, amd64CoreXz, amd64CoreDigest),
		withCore(Compressed("arm64", arm64Gzipped, arm64Digest), arm64CoreGzipped, arm64CoreXz, arm64CoreDigest),
	}
}

func withCore(whole Binary, gzipped, xz, digest string) Binary {
	core := Compressed(whole.Arch, gzipped, digest)
	core.Xz, whole.Core = xz, &core
	return whole
}
