package reclass

import (
	"slices"
	"strings"
	"sync"

	"github.com/slipway-project/slipway/internal/value"
)

// keySet is the keys of a dict. Dicts that were merged from the same keys share one, as do their values.
type keySet struct {
	keys []value.Value
	// positions maps each key to its place. It is also the pattern of the resolved dicts.
	positions value.Dict
	extended  sync.Map // by the added keys
}

func (k *keySet) addKey(key value.Value) {
	k.positions.Set(key, len(k.keys))
	k.keys = append(k.keys, key)
}

// find returns the position of a key, or -1. Only a dict has a keySet.
func (k *keySet) find(key string) int {
	if k != nil {
		if at, found := k.positions.Find(key); found {
			return int(at.(int64))
		}
	}
	return -1
}

// with returns the set with more keys after its own.
func (k *keySet) with(more []string) *keySet {
	if len(more) == 0 {
		return k
	}
	name := strings.Join(more, "\x00")
	known, found := k.extended.Load(name)
	if !found {
		larger := &keySet{keys: slices.Clone(k.keys), positions: *k.positions.Copy()}
		for _, key := range more {
			larger.addKey(key)
		}
		known, _ = k.extended.LoadOrStore(name, larger)
	}
	return known.(*keySet)
}
