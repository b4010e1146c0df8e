package external

import (
	"github.com/slipway-project/slipway/internal/ansible/plugins"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/value"
)

// FactCache keeps facts through a cache plugin. It is a vars.CachePlugin.
type FactCache struct {
	plugin corePlugin
	scope  *templar.Scope
}

// FactCache loads a cache plugin.
func (r *Runtime) FactCache(plugin plugins.Located, scope *templar.Scope) (*FactCache, error) {
	c := &FactCache{corePlugin{plugin, plugins.Cache, r}, scope}
	_, err := c.call("open_cache")
	return c, err
}

func (c *FactCache) call(operation string, args ...value.Value) (value.Value, error) {
	r := c.plugin.runtime
	return c.plugin.call(r.ctx, &r.serialWorker, r.newCodec(c.scope), operation, args...)
}

// Load returns a host's facts, or nil.
func (c *FactCache) Load(host string) (*value.Dict, error) {
	found, err := c.call("load_facts", host)
	facts, _ := found.(*value.Dict)
	return facts, err
}

// Save replaces a host's facts. With nil it removes them.
func (c *FactCache) Save(host string, facts *value.Dict) (err error) {
	if facts == nil {
		_, err = c.call("forget_facts", host)
	} else {
		_, err = c.call("save_facts", host, facts)
	}
	return err
}
