package run

import (
	"strconv"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/ansible/playbook"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/yaml"
)

// keywords renders a frame's keywords. The first mistake is kept in err, and gives the fallback.
type keywords struct {
	frame *playbook.Frame
	scope *templar.Scope
	err   error
}

func (k *keywords) note(err error) {
	if k.err == nil {
		k.err = err
	}
}

// get returns nil if the keyword is not set.
func (k *keywords) get(name string) (value.Value, diag.Pos) {
	for setting := k.frame.Setting(name); setting != nil; setting = setting.Outer {
		v, err := k.scope.Render(setting.Value)
		if err != nil {
			k.note(diag.Errorf(setting.Pos, "The field '%s' has an invalid value. The error was: %w", name, err))
			break
		}
		if !isOmit(k.scope, v) {
			return v, setting.Pos
		}
	}
	return nil, diag.Pos{}
}

func (k *keywords) invalid(name string, v value.Value, pos diag.Pos, kind string) {
	k.note(diag.Errorf(pos, "the field '%s' has an invalid value (%s), and could not be converted. The value is not a valid %s.", name, value.Repr(v), kind))
}

func (k *keywords) text(name, fallback string) string {
	if v, _ := k.get(name); v != nil {
		return value.Str(v)
	}
	return fallback
}

func (k *keywords) flag(name string, fallback bool) bool {
	v, pos := k.get(name)
	if b, ok := module.ToBool(v); ok {
		return b
	} else if v != nil {
		k.invalid(name, v, pos, "boolean")
	}
	return fallback
}

func (k *keywords) number(name string, fallback float64) float64 {
	v, pos := k.get(name)
	if v == nil {
		return fallback
	}
	n, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(value.Str(v), "%")), 64)
	if err != nil {
		k.invalid(name, v, pos, "number")
		return fallback
	}
	return n
}

// list returns a keyword's items, taking a lone value as a list of one.
func (k *keywords) list(name string) []value.Value {
	v, _ := k.get(name)
	if items, isList := value.AsSlice(v); isList || v == nil {
		return items
	}
	return []value.Value{v}
}

// firstFalse returns the first of the conditions that does not hold, or nil if all do.
func firstFalse(scope *templar.Scope, conditions []*yaml.Node) (*yaml.Node, error) {
	for _, condition := range conditions {
		if value.IsTemplate(condition.Value) {
			scope.Engine().Warn("conditional statements should not include jinja2 templating delimiters such as {{ }} or {% %}. Found: " +
				value.Str(condition.Value))
		}
		if holds, err := scope.Condition(condition.Value, condition.Pos); !holds {
			return condition, err
		}
	}
	return nil, nil
}

func isOmit(scope *templar.Scope, v value.Value) bool {
	text, isText := value.AsString(v)
	return isText && text == scope.Engine().Omit
}
