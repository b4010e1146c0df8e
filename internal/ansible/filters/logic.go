package filters

import (
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/value"
)

func (p *plugins) logicFilters() table {
	filters := table{"bool": unary(p.toBool), "ternary": ternary, "mandatory": p.mandatory, "type_debug": p.typeDebug}
	if p.Modern {
		filters["default"], filters["d"] = p.modernDefault, p.modernDefault
	}
	return filters
}

func (p *plugins) toBool(v value.Value) (value.Value, error) {
	if is[bool](v) || v == nil && !p.Modern {
		return v, nil
	}
	word, isWord := value.AsString(v)
	if is[int64](v) {
		word, isWord = value.Str(v), true
	}
	switch strings.ToLower(word) {
	case "yes", "on", "true", "1":
		return true, nil
	case "no", "off", "false", "0":
		return false, nil
	}
	result := !isWord && value.Equal(v, int64(1))
	if p.Modern {
		p.warn("The `bool` filter coerced an invalid value of type %s to %s.", value.TypeName(v), value.Repr(result))
	}
	return result, nil
}

func ternary(c *jinja.Call) (value.Value, error) {
	var v value.Value
	var ifTrue, ifFalse, ifNone jinja.Any
	switch err := c.Unpack("value true_val false_val none_val?", &v, &ifTrue, &ifFalse, &ifNone); {
	case err != nil:
		return nil, err
	case v == nil && ifNone.Value != nil:
		return ifNone.Value, nil
	case value.Truthy(v):
		return ifTrue.Value, nil
	}
	return ifFalse.Value, nil
}

// isMissing reports whether v is undefined. Under the modern rules, the result of an inline if
// without an else does not count.
func (p *plugins) isMissing(v value.Value) bool {
	u, ok := v.(*value.Undefined)
	return ok && !u.Failed && (!p.Modern || !u.Lenient)
}

func (p *plugins) mandatory(c *jinja.Call) (value.Value, error) {
	var v jinja.Any
	var message value.Value
	if err := c.Unpack("a msg?", &v, &message); err != nil || !p.isMissing(v.Value) {
		return v.Value, err
	} else if message != nil {
		return nil, filterError("%s", value.Str(message))
	}
	name := diag.Locate(v.Value.(*value.Undefined).Err()).Token
	if name != "" {
		name = value.Repr(name) + " "
	}
	if !p.Modern {
		name += " "
	}
	return nil, filterError("Mandatory variable %snot defined.", name)
}

// modernDefault is stricter than stock about its switch, and about what counts as undefined.
func (p *plugins) modernDefault(c *jinja.Call) (value.Value, error) {
	v, fallback := jinja.Any{}, jinja.Any{Value: ""}
	var whenFalse value.Value = false
	switch err := c.Unpack("value default_value? boolean?", &v, &fallback, &whenFalse); {
	case err != nil:
		return nil, err
	case !is[bool](whenFalse):
		return nil, typeError("Argument 'boolean' must be of type 'bool', not '%s'.", value.TypeName(whenFalse))
	case p.isMissing(v.Value) || whenFalse == true && !value.Truthy(v.Value) && value.Defined(v.Value) == nil:
		return fallback.Value, nil
	}
	return v.Value, nil
}

func (p *plugins) typeDebug(c *jinja.Call) (value.Value, error) {
	var v jinja.Any
	switch err := c.Unpack("o", &v); {
	case err != nil:
		return nil, err
	case is[value.Verbatim](v.Value):
		return "NativeJinjaText", nil
	case is[Vaulted](v.Value) && !p.Modern:
		return "AnsibleVaultEncryptedUnicode", nil
	case p.isMissing(v.Value) && p.Modern:
		return "UndefinedMarker", nil
	case value.Defined(v.Value) != nil && p.Modern:
		return "CapturedExceptionMarker", nil
	case value.Defined(v.Value) != nil:
		return "AnsibleUndefined", nil
	}
	return value.TypeName(v.Value), nil
}

// truthTest makes the test truthy, or falsy.
func truthTest(want bool) jinja.Func {
	return func(c *jinja.Call) (value.Value, error) {
		var v value.Value
		var convert bool
		err := c.Unpack("value convert_bool?", &v, &convert)
		word, _ := value.AsString(v)
		if convert && slices.Contains([]string{"n", "no", "off", "0", "false", "f"}, strings.ToLower(strings.TrimSpace(word))) {
			v = false
		}
		return value.Truthy(v) == want, err
	}
}

// quantifier makes the test any, which one true item decides, or all, which one false item decides.
func quantifier(decisive bool) jinja.Func {
	return func(c *jinja.Call) (value.Value, error) {
		var items []value.Value
		err := c.Unpack("iterable", &items)
		for _, item := range items {
			if holds, err := value.ToBool(item); err != nil || holds == decisive {
				return decisive, err
			}
		}
		return !decisive, err
	}
}
