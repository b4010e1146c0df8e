package vars

import (
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/value"
)

// GatheredMark is the fact that says that a host's facts have been gathered.
const GatheredMark = "_ansible_facts_gathered"

// AddFacts records facts about a host.
func (s *Store) AddFacts(host string, facts *value.Dict) (err error) {
	s.update(host, func(h *hostState) {
		s.replaceFacts(h, Merger(false).Merge(h.facts, facts))
		err = s.Cache.save(host, h.facts)
	})
	return err
}

// ClearFacts forgets a host's facts.
func (s *Store) ClearFacts(host string) (err error) {
	s.update(host, func(h *hostState) {
		s.replaceFacts(h, nil)
		err = s.Cache.save(host, nil)
	})
	return err
}

// HasGathered reports whether a host's facts are known, from this run or the cache.
func (s *Store) HasGathered(host string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state(host).facts.Get(GatheredMark) == true
}

func (s *Store) replaceFacts(h *hostState, facts *value.Dict) {
	namespaced, injected := s.Expose(facts)
	h.facts, h.injected, h.namespaced = facts, injected, templar.Untrusted{Value: namespaced}
}

// Expose returns facts as ansible_facts holds them, and as variables of their own.
func (s *Store) Expose(facts *value.Dict) (namespaced, injected *value.Dict) {
	namespaced, injected = value.NewDict(facts.Len()), value.NewDict(facts.Len())
	inject := s.Config.Bool("INJECT_FACTS_AS_VARS")
	for key, v := range facts.All() {
		name := value.Str(key)
		if name == "ansible_local" {
			namespaced.Set(name, v)
		} else {
			namespaced.Set(strings.TrimPrefix(name, "ansible_"), v)
		}
		if (inject || name == "ansible_local") && !steersConnection(name) {
			injected.Set(name, templar.Untrusted{Value: v})
		}
	}
	return namespaced, injected
}

// steersConnection reports whether a fact of that name would let a host choose where later tasks
// go, or what runs on the controller.
func steersConnection(name string) bool {
	rest, ok := strings.CutPrefix(name, "ansible_")
	if !ok {
		return name == "add_host" || name == "add_group" || strings.HasPrefix(name, "_ansible_")
	}
	const exact = " host port user password connection timeout pipelining private_key_file host_key_checking facts remote_tmp" +
		" async_dir rsync_path playbook_python search_path "
	for _, prefix := range []string{"ssh_", "become", "sudo", "su_", "shell_", "scp_", "sftp_", "paramiko_", "winrm_", "psrp_"} {
		if strings.HasPrefix(rest, prefix) && !strings.HasPrefix(rest, "ssh_host_key_") {
			return true
		}
	}
	return strings.Contains(exact, " "+rest+" ") || rest == "ssh_host_key_checking" || strings.HasSuffix(rest, "_interpreter")
}
