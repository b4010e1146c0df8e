package remote

import (
	"cmp"
	"sync"
	"time"
)

// guestIdleTime is how long a guest waits for another request from the same user.
const guestIdleTime = time.Second

// machine is what several targets can have in common, as when an inventory has two names for one host.
type machine struct {
	isLocal             bool
	connection, address string
	port                int
}

func (t Target) machine() machine {
	if t.Local {
		return machine{isLocal: true}
	}
	return machine{connection: t.Connection, address: cmp.Or(t.Address, t.Name), port: t.Port}
}

// guests are one machine's agents that must not be seen there between tasks: see Become.isGuest.
// Each is dismissed before a task of another user starts, and when it has been idle for a moment.
type guests struct {
	mu      sync.Mutex
	present map[*runningAgent]*guest
}

type guest struct {
	host   *host
	become Become
	// requests counts those that are running, and served those that have ended.
	requests, served int
}

func (h *host) isGuest(b Become) bool { return b.isGuest() || h.target.IsImageBuild }

func (g *guests) admit(agent *runningAgent, h *host, b Become) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.present == nil {
		g.present = map[*runningAgent]*guest{}
	}
	g.present[agent] = &guest{host: h, become: b}
}

func (g *guests) forget(agent *runningAgent) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.present, agent)
}

// enter notes that the agent, which need not be a guest, is in use until leave is called.
func (g *guests) enter(agent *runningAgent) (leave func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	entered := g.present[agent]
	if entered == nil {
		return func() {}
	}
	entered.requests++
	return func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		entered.requests--
		entered.served++
		// Any task may have changed the profile, which can read any file. So a login shell is started for each.
		if entered.become.StartsLoginShell() {
			agent.Retire()
		}
		served := entered.served
		time.AfterFunc(guestIdleTime, func() {
			g.mu.Lock()
			defer g.mu.Unlock()
			if entered.requests == 0 && entered.served == served {
				agent.Retire()
			}
		})
	}
}

// dismissIdle ends the idle guests, and waits until they have gone. It spares the one that serves b on h.
func (g *guests) dismissIdle(h *host, b Become) {
	var leaving []*runningAgent
	g.mu.Lock()
	for agent, other := range g.present {
		isWanted := other.host == h && other.become == b && agent.Usable()
		if !isWanted && other.requests == 0 && other.served > 0 {
			leaving = append(leaving, agent)
		}
	}
	g.mu.Unlock()
	for _, agent := range leaving {
		agent.Close()
	}
	for _, agent := range leaving {
		<-agent.ended
	}
}
