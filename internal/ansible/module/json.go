package module

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/slipway-project/slipway/internal/value"
)

// ParseJSON reads one JSON document.
func ParseJSON(text string) (value.Value, error) {
	var parsed map[string]any
	err := json.Unmarshal([]byte(text), &parsed)
	d := &value.Dict{}
	for _, key := range slices.Sorted(maps.Keys(parsed)) {
		d.Set(key, parsed[key])
	}
	return d, err
}
