package templar

import (
	"errors"

	"github.com/slipway-project/slipway/internal/ansible/failure"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/value"
)

// What a text is evaluated as.
const (
	asTemplate   = "template"
	asExpression = "expression"
)

// explain says what kind of mistake a template or an expression has met, under the rules that do so.
func (e *Engine) explain(what string, err error) error {
	if err == nil || !e.Modern || jinja.IsUndefined(err) {
		return err
	}
	if cause, isRaised := errors.AsType[*value.Error](err); isRaised && cause.Kind == "TemplateAssertionError" {
		return failure.Explain("Syntax error in "+what+": ", err) // Jinja finds an unknown filter while it compiles
	}
	return failure.Explain("Error rendering "+what+": ", err)
}

// IsMistake reports whether err is a mistake in a template, as the modern rules word one.
func IsMistake(err error) bool { return jinja.IsUndefined(err) || failure.IsExplained(err) }
