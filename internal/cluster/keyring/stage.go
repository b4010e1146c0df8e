package keyring

import (
	"slices"
	"strings"
)

// Stage is the next piece of work on a cluster's keys. Each can be interrupted, and is then planned again.
type Stage int

// The stages, in the order in which they follow a new key.
const (
	// Spread lets every server read with the new key, while each writes as before.
	Spread Stage = iota
	// Switch has every server write with it. Then all Secrets are written again, and the older keys are dropped.
	Switch
	// Settled means that there is one key, and that nothing is left to do.
	Settled
)

// Server is one control plane's API server.
type Server struct {
	// Ring is what its file holds, or nil.
	Ring Ring
	// Loaded is the State of the ring with which it last became healthy, or "".
	Loaded string
	// IsRunning is false for one that will start with whatever it is given.
	IsRunning bool
}

// Change is the ring that each server is to have next.
type Change struct {
	Stage Stage
	Rings map[string]Ring
	// Final is the ring once no Secret needs an older key.
	Final Ring
}

// Next plans one stage. held are the keys that etcd's data may need beyond those in the servers' files.
// With rotate it brings in a new key, even if there is one.
func Next(servers map[string]Server, held Ring, rotate bool) Change {
	all := slices.Clone(held)
	for _, server := range servers {
		for _, key := range server.current() {
			if !slices.Contains(all, key) {
				all = append(all, key)
			}
		}
	}
	if rotate || len(all) == 0 || all.Newest().Name == plain {
		all = all.withNewKey()
	}
	newest := all.Newest()
	change := Change{Stage: stageOf(servers, all), Rings: map[string]Ring{}, Final: Ring{newest}}
	for name, server := range servers {
		writer := newest
		if change.Stage == Spread {
			writer = writerWhileSpreading(server, servers, all)
		}
		change.Rings[name] = all.writingWith(writer)
	}
	return change
}

// current is what the server may have written with. One that has lost its file has written nothing in plain text.
func (s Server) current() Ring {
	if s.Ring == nil && s.IsRunning && s.Loaded == "" {
		return Plain()
	}
	return s.Ring
}

func stageOf(servers map[string]Server, all Ring) Stage {
	if len(all) == 1 {
		return Settled
	}
	for _, server := range servers {
		// A server that is alone has no other to write what it cannot read yet.
		if server.IsRunning && len(servers) > 1 && !strings.HasSuffix(server.Loaded, ","+all.Newest().Name) {
			return Spread
		}
	}
	return Switch
}

// writerWhileSpreading returns a key that every running server can read: the server's own writer, or else another's.
func writerWhileSpreading(server Server, servers map[string]Server, all Ring) Key {
	if own := server.current(); server.IsRunning && own != nil {
		return own[0]
	}
	var writers Ring
	for _, other := range servers {
		if ring := other.current(); other.IsRunning && ring != nil {
			writers = append(writers, ring[0])
		}
	}
	if len(writers) == 0 {
		return all[0]
	}
	return writers.Newest()
}
