package vars

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/atomicfile"
	"github.com/slipway-project/slipway/internal/pylib/pyjson"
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

// FactCache is Ansible's jsonfile cache: one file of facts for each host. Without Dir it keeps nothing.
type FactCache struct {
	Dir, Prefix string
	// Lifetime is how long a file counts; zero is for ever.
	Lifetime time.Duration
	Warn     func(string)
	// Refusal, if set, is the warning that is given in place of any change to the files.
	Refusal string
}

func (c FactCache) path(host string) string {
	return filepath.Join(c.Dir, c.Prefix+strings.ReplaceAll(host, "/", url.PathEscape("/")))
}

// Load returns a host's cached facts, or nil.
func (c FactCache) Load(host string) *value.Dict {
	if c.Dir == "" {
		return nil
	}
	info, err := os.Stat(c.path(host))
	if err != nil || (c.Lifetime > 0 && time.Since(info.ModTime()) > c.Lifetime) {
		return nil
	}
	var facts value.Value
	data, err := os.ReadFile(c.path(host))
	if err == nil {
		facts, err = pyjson.Decode(string(data))
	}
	if err != nil {
		c.Warn(fmt.Sprintf("The cached facts in %s cannot be read, so they are not used: %v", c.path(host), err))
		return nil
	}
	dict, _ := facts.(*value.Dict)
	return dict
}

func (c FactCache) save(host string, facts *value.Dict) error {
	if c.Dir == "" {
		return nil
	}
	if c.Refusal != "" {
		c.Warn(c.Refusal)
		return nil
	}
	if facts == nil {
		if err := os.Remove(c.path(host)); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	if err := os.MkdirAll(c.Dir, 0o755); err != nil {
		return fmt.Errorf("cannot make the fact cache's folder: %w", err)
	}
	return atomicfile.Write(c.path(host), []byte(pyjson.Show(facts, 4)), 0o644)
}
