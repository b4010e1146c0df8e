package remote

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/remote/agentbin"
)

// agentPrograms are the agents that a pool can start.
type agentPrograms struct {
	binaries []agentbin.Binary
	// self is this program's path, if it serves as the local agent.
	self string
	err  error
	// skipsCore is Options.SkipsCoreAgent.
	skipsCore bool
}

func newAgentPrograms(source AgentSource) *agentPrograms {
	if source != nil {
		return &agentPrograms{binaries: source}
	}
	// A program that ignores the argument would start copies of itself without end.
	if len(os.Args) == 2 && os.Args[1] == "agent" {
		return &agentPrograms{err: errors.New("this program was started as an agent, but does not serve as one")}
	}
	self, err := os.Executable()
	if err != nil {
		return &agentPrograms{err: fmt.Errorf("cannot find this program, to start it as an agent: %w", err)}
	}
	binaries := agentbin.Embedded()
	if !slices.ContainsFunc(binaries, func(b agentbin.Binary) bool { return b.OS == runtime.GOOS && b.Arch == runtime.GOARCH }) {
		binaries = append(binaries, agentbin.File(self))
	}
	return &agentPrograms{binaries: binaries, self: self}
}

// unames returns what "uname -sm" can print on the platform that b is for.
func unames(b agentbin.Binary) []string {
	system := map[string]string{"linux": "Linux", "darwin": "Darwin"}[b.OS]
	machines := map[string][]string{
		"amd64": {"x86_64"}, "arm64": {"aarch64", "arm64"}, "386": {"i686"}, "arm": {"armv7l", "armv8l"},
		"loong64": {"loongarch64"},
	}[b.Arch]
	if machines == nil {
		machines = []string{b.Arch}
	}
	names := make([]string, len(machines))
	for i, machine := range machines {
		names[i] = system + " " + machine
	}
	return names
}

// fileName is the name that b has on a host.
func fileName(b agentbin.Binary) (string, error) {
	digest, err := b.Digest()
	if err != nil {
		return "", fmt.Errorf("cannot read the agent for %s/%s: %w", b.OS, b.Arch, err)
	}
	return fmt.Sprintf("agent-%.32s", digest), nil
}

// names lists the files that a start script looks for.
func (p *agentPrograms) names(onlyWhole bool) (all []agentNames, err error) {
	for _, binary := range p.binaries {
		var names agentNames
		if names.whole, err = fileName(binary); err != nil {
			return nil, err
		}
		if names.core = names.whole; binary.Core != nil && !onlyWhole {
			if names.core, err = fileName(*binary.Core); err != nil {
				return nil, err
			}
		}
		for _, names.uname = range unames(binary) {
			all = append(all, names)
		}
	}
	return all, nil
}

// digestOf finds an agent by its name on a host.
func (p *agentPrograms) digestOf(name string) (digest string, isKnown bool) {
	for _, whole := range p.binaries {
		for binary := &whole; binary != nil; binary = binary.Core {
			if own, _ := fileName(*binary); own == name { // names has reported any error
				digest, _ = binary.Digest()
				return digest, true
			}
		}
	}
	return "", false
}

func (p *agentPrograms) forHost(uname string) (agentbin.Binary, error) {
	for _, b := range p.binaries {
		if slices.Contains(unames(b), uname) {
			return b, nil
		}
	}
	return agentbin.Binary{}, diag.Errorf(diag.Pos{}, "this build of Slipway has no agent for %q", uname).
		WithHint("a release, or a build made with 'make', has agents for Linux on x86_64 and aarch64; " +
			"any other build serves only hosts like the machine it runs on")
}
