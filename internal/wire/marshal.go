package wire

import "github.com/slipway-project/slipway/internal/value"

// Marshal encodes a value as it would travel. Run records keep values so, and a change to the
// encoding therefore needs a new version of their format.
func Marshal(v value.Value) ([]byte, error) {
	e := &encoder{buf: make([]byte, 0, 128)}
	e.value(v, 0)
	return e.buf, e.err
}

// Unmarshal decodes what Marshal gave.
func Unmarshal(data []byte) (value.Value, error) {
	d := &decoder{rest: data}
	v := d.value(0)
	return v, d.finish()
}
