package vars

import (
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/value"
)

// Merger is hash_behaviour: whether a dictionary that is set again is merged, rather than replaced.
type Merger bool

// Merge lays over on under, changing neither. The result may be one of them.
func (m Merger) Merge(under, over *value.Dict) *value.Dict {
	switch {
	case over.Len() == 0 && under != nil:
		return under
	case under.Len() == 0:
		return over
	}
	merged := under.Copy()
	for name, v := range over.All() {
		if m {
			old, _, _ := under.Lookup(name)
			v = m.Combine(old, v)
		}
		merged.Set(name, v)
	}
	return merged
}

// Combine returns the value of a variable that was old and is set to next.
func (m Merger) Combine(old, next value.Value) value.Value {
	under, wasDict := templar.Unwrap(old).(*value.Dict)
	over, isDict := templar.Unwrap(next).(*value.Dict)
	if !bool(m) || !wasDict || !isDict {
		return next
	}
	return m.Merge(rewrap(under, old), rewrap(over, next))
}

// rewrap moves the Untrusted wrapper of a whole dict onto its values, so that a merge keeps it.
func rewrap(d *value.Dict, whole value.Value) *value.Dict {
	if _, untrusted := whole.(templar.Untrusted); !untrusted {
		return d
	}
	return Distrust(d)
}

// Distrust returns a copy of d with each value marked as untrusted.
func Distrust(d *value.Dict) *value.Dict {
	wrapped := value.NewDict(d.Len())
	for key, v := range d.All() {
		wrapped.Set(key, templar.Untrusted{Value: templar.Unwrap(v)})
	}
	return wrapped
}
