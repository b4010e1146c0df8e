package pyjson_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/recordedtest"
	"github.com/slipway-project/slipway/internal/value"
)

func TestRoundTripAgreesWithPython(t *testing.T) {
	recordedtest.Check(t, "testdata/roundtrip.json", func(text string) (string, error) {
		v, errDecode := pyjson.Decode(text)
		plain, errEncode := pyjson.Encode(v, pyjson.Options{})
		return plain + pyjson.Show(v, 1), errors.Join(errDecode, errEncode)
	})
}

func TestEndlessNestingIsRefused(t *testing.T) {
	if _, err := pyjson.Decode(strings.Repeat("[", 1_000_000)); err == nil || !strings.Contains(err.Error(), "too deeply") {
		t.Errorf("decoding: got %v", err)
	}
	cycle := value.NewList()
	cycle.Append(cycle)
	if _, err := pyjson.Encode(cycle, pyjson.Options{}); err == nil || !strings.Contains(err.Error(), "Circular") {
		t.Errorf("encoding: got %v", err)
	}
}
