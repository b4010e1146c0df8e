package pyre

import "sync"

const cacheSize = 1024

// Cache remembers compiled patterns. The zero Cache is ready, and safe for concurrent use.
type Cache struct {
	mu       sync.RWMutex
	patterns map[cacheKey]*Regexp
}

type cacheKey struct {
	pattern string
	flags   Flags
}

// Compile is the package's Compile, done once for each pattern in use.
func (c *Cache) Compile(pattern string, flags Flags) (*Regexp, error) {
	key := cacheKey{pattern, flags}
	c.mu.RLock()
	re := c.patterns[key]
	c.mu.RUnlock()
	if re != nil {
		return re, nil
	}
	re, err := Compile(pattern, flags)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.patterns == nil || len(c.patterns) >= cacheSize {
		c.patterns = map[cacheKey]*Regexp{}
	}
	c.patterns[key] = re
	return re, nil
}
