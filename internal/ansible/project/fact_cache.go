package project

import (
	"errors"
	"fmt"
	"time"

	"github.com/slipway-project/slipway/internal/ansible/lookup"
	"github.com/slipway-project/slipway/internal/ansible/plugins"
	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/ansible/vars"
)

func (p *Project) openFactCache() error {
	name := p.Config.String("CACHE_PLUGIN")
	found, err := p.Python.Catalog.Locate(plugins.Cache, name)
	cache := vars.FactCache{Warn: p.Warn}
	if p.Plan != nil {
		cache.Refusal = "A plan does not change the fact cache."
	} else if p.Confined {
		cache.Refusal = "The fact cache is not changed in a rehearsal, " +
			"since real runs would take the lab's facts for their hosts': " + lookup.AllowLocalHint
	}
	switch {
	case err != nil:
		return err
	case found.Name == "":
		return plugins.NotFound(plugins.Cache, name)
	case found.IsNative() && found.Name == "memory":
		return nil
	case found.IsNative():
		cache.Dir, cache.Prefix = p.Config.String("CACHE_PLUGIN_CONNECTION"), p.Config.String("CACHE_PLUGIN_PREFIX")
		cache.Lifetime = time.Duration(p.Config.Int("CACHE_PLUGIN_TIMEOUT")) * time.Second
		cache.IsWrapped = p.Config.Follows().Has(rules.WrappedFactCache)
		if cache.Dir == "" {
			return errors.New("the jsonfile fact cache needs a folder: set fact_caching_connection")
		}
	case p.Inert:
		return p.Python.CoreObstacle(plugins.Cache, found)
	default:
		if cache.Plugin, err = p.Python.FactCache(found, p.inventoryScope(templar.Overlay(nil, nil))); err != nil {
			return fmt.Errorf("cannot open the fact cache: %w", err)
		}
	}
	p.Vars.Cache = cache
	return nil
}

// KeepsFacts reports whether facts may be known from earlier runs.
func (p *Project) KeepsFacts() bool {
	found, _ := p.Python.Catalog.Locate(plugins.Cache, p.Config.String("CACHE_PLUGIN")) // Open has reported any error
	return found.Name != "memory"
}
