package keyvalue_test

import (
	"errors"
	"testing"

	"github.com/slipway-project/slipway/internal/ansible/keyvalue"
	"github.com/slipway-project/slipway/internal/recordedtest"
	"github.com/slipway-project/slipway/internal/value"
)

func TestParseAgreesWithAnsible(t *testing.T) {
	recordedtest.Check(t, "testdata/parse.json", func(text string) (string, error) {
		options, errOptions := keyvalue.Parse(text, false)
		command, errCommand := keyvalue.Parse(text, true)
		return value.Repr(options) + value.Repr(command), errors.Join(errOptions, errCommand)
	})
}
