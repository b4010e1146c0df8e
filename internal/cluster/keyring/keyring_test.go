package keyring

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestStoredRingOpens(t *testing.T) {
	text, err := os.ReadFile("testdata/secrets.json")
	if err != nil {
		t.Fatal(err)
	}
	ring, err := Parse(text)
	if err != nil || ring.State() != "identity,key-000009-abcdefgh" {
		t.Fatalf("got %v, %v", ring, err)
	}
	if name := ring.withNewKey().Newest().Name; !strings.HasPrefix(name, "key-000010-") {
		t.Errorf("the next key is %s", name)
	}
	for old, edited := range map[string]string{`"secrets"`: `"secrets", "configmaps"`, "secretbox": "aescbc", "MDEy": "",
		"key-": "mine-", "{": "["} {
		if _, err := Parse([]byte(strings.Replace(string(text), old, edited, 1))); err == nil || strings.Contains(err.Error(), "MDEy") {
			t.Errorf("with %s for %s: %v", edited, old, err)
		}
	}
}

// model is a cluster whose servers write a Secret at every turn.
type model struct {
	*testing.T
	servers map[string]Server
	// running has the ring that each server has in memory, and stored the keys that etcd's data needs.
	running map[string]Ring
	stored  Ring
}

func (m *model) writeAndRead() {
	for _, ring := range m.running {
		if !slices.Contains(m.stored, ring[0]) {
			m.stored = append(m.stored, ring[0])
		}
	}
	for name, ring := range m.running {
		for _, key := range m.stored {
			if !slices.Contains(ring, key) {
				m.Fatalf("%s cannot read %s", name, key.Name)
			}
		}
	}
}

// run takes one stage through the blueprint's steps, and is killed after that many.
func (m *model) run(change Change, names []string, steps int) {
	var work []func()
	edit := func(name string, do func(*Server)) {
		work = append(work, func() {
			server := m.servers[name]
			do(&server)
			m.servers[name] = server
		})
	}
	for _, name := range names {
		edit(name, func(s *Server) { s.Ring = change.Rings[name] })
		edit(name, func(s *Server) { s.IsRunning, m.running[name] = true, s.Ring })
		edit(name, func(s *Server) { s.Loaded = s.Ring.State() })
	}
	if change.Stage == Switch {
		work = append(work, func() { m.stored = slices.Clone(change.Final) })
		for _, name := range names {
			edit(name, func(s *Server) { s.Ring = change.Final })
		}
	}
	for _, step := range work[:min(steps, len(work))] {
		step()
		m.writeAndRead()
	}
}

func TestEveryServerReadsEverySecretWhateverIsInterrupted(t *testing.T) {
	for seed := range uint64(2000) {
		random, names := rand.New(rand.NewPCG(seed, 0)), []string{"cp1", "cp2", "cp3"}[:1+2*(seed%2)]
		m := &model{T: t, servers: map[string]Server{}, running: map[string]Ring{}}
		for _, name := range names {
			m.servers[name], m.running[name] = Server{IsRunning: true}, Plain()
		}
		for turn := range 12 {
			switch name := names[random.IntN(len(names))]; random.IntN(5) {
			case 0: // a reboot
				if server := m.servers[name]; server.IsRunning && server.Ring != nil {
					m.running[name] = server.Ring
				}
			case 1:
				if len(names) > 1 && len(names) < 5 {
					names = append(names, fmt.Sprint("new", turn))
					m.servers[names[len(names)-1]] = Server{}
				}
			}
			m.run(Next(m.servers, nil, random.IntN(4) == 0), names, random.IntN(20))
		}
		for range 2 {
			m.run(Next(m.servers, nil, false), names, 99)
		}
		if last := Next(m.servers, nil, false); last.Stage != Settled || !slices.Equal(m.stored, last.Final) || last.Final[0].Secret == "" {
			t.Fatalf("seed %d ends at stage %d, with data under %d keys", seed, last.Stage, len(m.stored))
		}
	}
}

func TestNewAndRestoredClusters(t *testing.T) {
	fresh := map[string]Server{"cp1": {}, "cp2": {}, "cp3": {}}
	if change := Next(fresh, nil, false); change.Stage != Settled || !slices.Equal(change.Rings["cp2"], change.Final) {
		t.Errorf("a new cluster gets %+v", change)
	}
	if change := Next(fresh, Plain(), false); change.Stage != Switch || !slices.Equal(change.Rings["cp2"], append(change.Final, Plain()...)) {
		t.Errorf("a backup in plain text gets %+v", change)
	}
}
