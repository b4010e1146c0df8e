// Package params binds the arguments of an execution function to its parameters, as Python does.
package params

import (
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/value"
)

// Bind stores a call's arguments in targets. The signature names one parameter for each target,
// separated by spaces: "name" is required, "name?" is optional, and "name??" also counts None as not
// given. A target keeps its value if its parameter is not given, so set defaults beforehand.
//
// "*" takes the other positional arguments into a *[]value.Value, and the names after it can only be
// given as keywords. "**" takes the other keywords into a **value.Dict.
//
// Other targets are a *value.Value, *string (a number or a bool counts as its text), *int, *float64,
// *bool (the value's truth), *[]value.Value (a list) or **value.Dict.
func Bind(function string, args []value.Value, keywords *value.Dict, signature string, targets ...any) error {
	specs := strings.Fields(signature)
	if len(specs) != len(targets) {
		return fmt.Errorf("%s has %d parameters and %d targets", function, len(specs), len(targets))
	}
	function = function[strings.LastIndexByte(function, '.')+1:]
	left, optional, required := keywords.Copy(), 0, 0
	var missing []string
	rest := args
	for i, spec := range specs {
		switch spec {
		case "*":
			if err := store(targets[i], value.NewList(rest...)); err != nil {
				return err
			}
			rest = nil
			continue
		case "**":
			continue
		}
		name := strings.TrimRight(spec, "?")
		v, given := left.Delete(name)
		if len(rest) > 0 {
			if given {
				return typeError("%s() got multiple values for argument '%s'", function, name)
			}
			v, given, rest = rest[0], true, rest[1:]
		}
		if name == spec {
			required++
		} else {
			optional++
		}
		if !given && name == spec {
			missing = append(missing, value.Repr(name))
		} else if given && (v != nil || !strings.HasSuffix(spec, "??")) {
			if err := store(targets[i], v); err != nil {
				return typeError("%s() argument '%s' must be %s, not %s", function, name, err, value.TypeName(v))
			}
		}
	}
	if i := slices.Index(specs, "**"); i >= 0 {
		if err := store(targets[i], left); err != nil {
			return err
		}
	} else if left.Len() > 0 {
		return typeError("%s() got an unexpected keyword argument '%s'", function, left.Names()[0])
	}
	switch {
	case len(rest) > 0:
		return tooMany(function, required, optional, len(args))
	case len(missing) > 0:
		return typeError("%s() missing %s: %s", function, count(len(missing), "required positional argument"), enumerate(missing))
	}
	return nil
}

func tooMany(function string, required, optional, given int) error {
	takes, verb := count(required, "positional argument"), "were"
	if optional > 0 {
		takes = fmt.Sprintf("from %d to %d positional arguments", required, required+optional)
	}
	if given == 1 {
		verb = "was"
	}
	return typeError("%s() takes %s but %d %s given", function, takes, given, verb)
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func enumerate(names []string) string {
	if len(names) <= 2 {
		return strings.Join(names, " and ")
	}
	last := len(names) - 1
	return strings.Join(names[:last], ", ") + ", and " + names[last]
}

// wanted is the type that an argument should have had.
type wanted string

func (w wanted) Error() string { return string(w) }

func store(target any, v value.Value) error {
	ok, want := true, wanted("")
	switch t := target.(type) {
	case *value.Value:
		*t = v
	case *bool:
		*t = value.Truthy(v)
	case *string:
		_, isText := value.AsString(v)
		*t, ok, want = value.Str(v), isText || value.IsNumber(v), "str"
	case *int:
		n, err := value.ToInt(v)
		*t, _ = value.AsIndex(n)
		ok, want = err == nil, "int"
	case *float64:
		f, err := value.ToFloat(v)
		*t, ok, want = f, err == nil, "a number"
	case *[]value.Value:
		*t, ok = value.AsSlice(v)
		want = "a list"
	case **value.Dict:
		*t, ok = v.(*value.Dict)
		want = "a dict"
	default:
		ok, want = false, "of a type that Bind knows"
	}
	if !ok {
		return want
	}
	return nil
}

func typeError(format string, args ...any) error { return value.Errorf("TypeError", format, args...) }
