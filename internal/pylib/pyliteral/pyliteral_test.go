package pyliteral_test

import (
	"errors"
	"testing"

	"github.com/slipway-project/slipway/internal/pylib/pyliteral"
	"github.com/slipway-project/slipway/internal/recordedtest"
	"github.com/slipway-project/slipway/internal/value"
)

func TestEvalAgreesWithPython(t *testing.T) {
	recordedtest.Check(t, "testdata/eval.json", func(text string) (string, error) {
		if v, ok := pyliteral.Eval(text); ok {
			return value.Repr(v), nil
		}
		return "", errors.New("not a literal")
	})
}
