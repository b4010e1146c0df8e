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

	"github.com/slipway-project/slipway/internal/atomicfile"
	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/value"
)

// CachePlugin keeps facts in some other way. Saving nil removes a host's.
type CachePlugin interface {
	Load(host string) (*value.Dict, error)
	Save(host string, facts *value.Dict) error
}

// FactCache is a plugin, or Ansible's jsonfile cache: one file of facts for each host. Without Plugin or Dir it keeps nothing.
type FactCache struct {
	Plugin      CachePlugin
	Dir, Prefix string
	// Lifetime is how long a file counts; zero is for ever.
	Lifetime time.Duration
	Warn     func(string)
	// Refusal, if set, is the warning that is given in place of any change to the files.
	Refusal string
	// IsWrapped chooses the format of ansible-core 2.19 and later.
	IsWrapped bool
}

// The wrapped format starts a file's name with its schema, and holds the facts as JSON text under one key.
const schemaPrefix, payloadKey = "s1_", "__payload__"

// plain returns the cache in the older format, whose files are still read.
func (c FactCache) plain() FactCache {
	c.IsWrapped = false
	return c
}

func (c FactCache) path(host string) string {
	if c.IsWrapped {
		host = schemaPrefix + host
	}
	return filepath.Join(c.Dir, c.Prefix+strings.ReplaceAll(host, "/", url.PathEscape("/")))
}

// Load returns a host's cached facts, or nil.
func (c FactCache) Load(host string) *value.Dict {
	if c.Plugin != nil {
		facts, err := c.Plugin.Load(host)
		if err != nil {
			c.Warn(fmt.Sprintf("The cached facts of %s cannot be read, so they are not used: %v", host, err))
		}
		return facts
	}
	if c.Dir == "" {
		return nil
	}
	info, err := os.Stat(c.path(host))
	if err != nil && c.IsWrapped {
		return c.plain().Load(host)
	}
	if err != nil || (c.Lifetime > 0 && time.Since(info.ModTime()) > c.Lifetime) {
		return nil
	}
	var facts value.Value
	data, err := os.ReadFile(c.path(host))
	if err == nil {
		facts, err = pyjson.Decode(string(data))
	}
	if wrapper, _ := facts.(*value.Dict); err == nil && c.IsWrapped {
		facts, err = pyjson.Decode(wrapper.GetString(payloadKey))
		facts = untagged(facts)
	}
	if err != nil {
		c.Warn(fmt.Sprintf("The cached facts in %s cannot be read, so they are not used: %v", c.path(host), err))
		return nil
	}
	dict, _ := facts.(*value.Dict)
	return dict
}

func (c FactCache) save(host string, facts *value.Dict) error {
	if c.Dir == "" && c.Plugin == nil {
		return nil
	}
	if c.Refusal != "" {
		c.Warn(c.Refusal)
		return nil
	}
	if c.Plugin != nil {
		return c.Plugin.Save(host, facts)
	}
	if facts == nil {
		if c.IsWrapped {
			if err := c.plain().save(host, nil); err != nil {
				return err
			}
		}
		if err := os.Remove(c.path(host)); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	if err := os.MkdirAll(c.Dir, 0o755); err != nil {
		return fmt.Errorf("cannot make the fact cache's folder: %w", err)
	}
	text := pyjson.Show(facts, 4)
	if c.IsWrapped {
		text = pyjson.Show(value.DictOf(payloadKey, pyjson.Show(facts, 0)), 0)
	}
	return atomicfile.Write(c.path(host), []byte(text), 0o644)
}

// untagged drops the notes on each value's origin and trust that Ansible keeps in the wrapped format.
func untagged(v value.Value) value.Value {
	switch v := v.(type) {
	case *value.List:
		for i, item := range v.Items {
			v.Items[i] = untagged(item)
		}
	case *value.Dict:
		for _, key := range []string{"value", "iso8601"} {
			if v.Has("__ansible_type") && v.Has(key) {
				return untagged(v.Get(key))
			}
		}
		for _, name := range v.Names() {
			v.Set(name, untagged(v.Get(name)))
		}
	}
	return v
}
