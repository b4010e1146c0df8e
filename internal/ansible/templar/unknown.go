package templar

import (
	"encoding/hex"

	"github.com/slipway-project/slipway/internal/engine"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/value"
)

const unknownFunction = "_unknown_in_plan"

// Unknown returns the value of a variable that a plan cannot know. Whatever uses it fails with an engine.UnknownError.
func Unknown(reason string) value.Value {
	return &value.Template{Source: "{{ " + unknownFunction + "('" + hex.EncodeToString([]byte(reason)) + "') }}"}
}

func unknown(call *jinja.Call) (value.Value, error) {
	var encoded string
	if err := call.Unpack("reason", &encoded); err != nil {
		return nil, err
	}
	reason, _ := hex.DecodeString(encoded) // it is only a message
	return nil, &engine.UnknownError{Reason: string(reason)}
}
