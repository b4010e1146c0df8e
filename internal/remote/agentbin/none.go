//go:build !embedagents

package agentbin

// Embedded returns the agents that were built into this program: none, without the tag embedagents.
func Embedded() []Binary { return nil }
