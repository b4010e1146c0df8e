// Package keyword renders the keywords of a play or a task, and converts them to their types.
package keyword

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

// Reader renders a frame's keywords. The first mistake is kept in Err, and gives the fallback.
type Reader struct {
	Frame *playbook.Frame
	Scope *templar.Scope
	Err   error
}

// Note keeps err, if it is the first mistake.
func (k *Reader) Note(err error) {
	if k.Err == nil {
		k.Err = err
	}
}

// get returns nil if the keyword is not set.
func (k *Reader) get(name string) (value.Value, diag.Pos) {
	for setting := k.Frame.Setting(name); setting != nil; setting = setting.Outer {
		v, err := k.Scope.Render(setting.Value)
		if err != nil {
			k.Note(Mistake(k.Scope.Engine().Release, name, setting.Pos, err))
			break
		}
		if !IsOmit(k.Scope, v) {
			return v, setting.Pos
		}
	}
	return nil, diag.Pos{}
}

// Mistake words a failure to render a keyword.
func Mistake(release rules.Release, name string, pos diag.Pos, err error) error {
	format := release.Pick(rules.NewWording, "The field '%s' has an invalid value. The error was: %w", "Error processing keyword '%s': %w")
	return diag.Errorf(pos, format, name, err)
}

// Invalid notes a value that is not of the kind that a keyword needs.
func (k *Reader) Invalid(name string, v value.Value, pos diag.Pos, kind string) {
	if k.Scope != nil && k.Scope.Engine().Release.Has(rules.NewWording) {
		kind = cmp.Or(map[string]string{"boolean": "bool", "number": "int"}[kind], kind)
		k.Note(diag.Errorf(pos, "Error processing keyword '%s': The value %s could not be converted to '%s'.", name, value.Repr(v), kind))
		return
	}
	k.Note(diag.Errorf(pos, "the field '%s' has an invalid value (%s), and could not be converted. The value is not a valid %s.", name, value.Repr(v), kind))
}

// Text returns a keyword as text.
func (k *Reader) Text(name, fallback string) string {
	if v, _ := k.get(name); v != nil {
		return value.Str(v)
	}
	return fallback
}

// Flag returns a keyword as a boolean.
func (k *Reader) Flag(name string, fallback bool) bool {
	v, pos := k.get(name)
	if b, ok := module.ToBool(v); ok {
		return b
	} else if v != nil {
		k.Invalid(name, v, pos, "boolean")
	}
	return fallback
}

// Truthy is Flag for a keyword that Ansible does not convert, so that any text is true, even "no".
func (k *Reader) Truthy(name string, fallback bool) bool {
	if v, _ := k.get(name); v != nil {
		return value.Truthy(v)
	}
	return fallback
}

// Number returns a keyword as a number, without any percent sign.
func (k *Reader) Number(name string, fallback float64) float64 {
	v, pos := k.get(name)
	if v == nil {
		return fallback
	}
	n, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(value.Str(v), "%")), 64)
	if err != nil {
		k.Invalid(name, v, pos, "number")
		return fallback
	}
	return n
}

// List returns a keyword's items, taking a lone value as a list of one.
func (k *Reader) List(name string) []value.Value {
	v, _ := k.get(name)
	if items, isList := value.AsSlice(v); isList || v == nil {
		return items
	}
	return []value.Value{v}
}

// IsOmit reports whether v is the value of the variable omit.
func IsOmit(scope *templar.Scope, v value.Value) bool {
	text, isText := value.AsString(v)
	return isText && text == scope.Engine().Omit
}
