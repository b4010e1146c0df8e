package vars

import (
	"fmt"
	"slices"

	"github.com/slipway-project/slipway/internal/value"
)

// Share is the part of the hosts that this controller runs, where others run the rest.
// What only those others know is refused, since a guess would differ from one controller to the next.
type Share struct {
	Holds func(host string) bool
	// Refuse returns the error for something that needs all hosts.
	Refuse func(what string) error

	// learnt names the variables that the run gives to hosts. The store's lock guards it.
	learnt map[string]bool
}

// Expect says that the run may give some host these variables.
func (s *Store) Expect(names ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.Share.note(names)
}

func (s *Share) note(names []string) {
	if s.learnt == nil {
		s.learnt = map[string]bool{}
	}
	for _, name := range names {
		s.learnt[name] = true
	}
}

func (h *hostState) names() []string {
	names := slices.Concat(h.injected.Names(), h.included.Names(), h.set.Names())
	if h.facts.Len() > 0 {
		names = append(names, "ansible_facts")
	}
	return names
}

func (h *hostState) has(name string) bool {
	return h.injected.Has(name) || h.included.Has(name) || h.set.Has(name) || (name == "ansible_facts" && h.facts.Len() > 0)
}

// isWithheld reports whether a variable would list only this controller's part of the play's hosts.
func (v *View) isWithheld(name string) bool {
	return v.store.Share != nil && v.play != nil &&
		slices.Contains([]string{
			"ansible_play_hosts", "ansible_play_hosts_all", "ansible_play_batch", "play_hosts", "ansible_current_hosts", "ansible_failed_hosts",
		}, name)
}

// foreignView is the variables of a host that another controller runs.
type foreignView struct{ *View }

func (f foreignView) Raw(name string) (value.Value, bool, error) {
	s := f.store
	s.mu.Lock()
	isUnknown := s.Share.learnt[name] && !s.state(f.host).has(name)
	s.mu.Unlock()
	if isUnknown {
		return nil, true, s.Share.Refuse(fmt.Sprintf("reading '%s' of %s, which is in another slice,", name, f.host))
	}
	return f.View.Raw(name)
}
