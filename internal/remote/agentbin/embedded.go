//go:build embedagents

package agentbin

import _ "embed" // for the files that make writes

var (
	//go:embed linux-amd64.gz
	amd64Gzipped string
	//go:embed linux-amd64.sha256
	amd64Digest string
	//go:embed linux-arm64.gz
	arm64Gzipped string
	//go:embed linux-arm64.sha256
	arm64Digest string
)

// Embedded returns the agents that were built into this program.
func Embedded() []Binary {
	return []Binary{Compressed("amd64", amd64Gzipped, amd64Digest), Compressed("arm64", arm64Gzipped, arm64Digest)}
}
