package value

// Defined returns the error of an Undefined that is not lenient, and nil for anything else.
func Defined(v Value) error {
	if u, ok := v.(*Undefined); ok && !u.Lenient {
		return u.Err()
	}
	return nil
}

// DeepDefined is Defined for v and all that it holds. It does not look into lazy mappings.
// It also fails on data that is too large to write out.
func DeepDefined(v Value) error { return (&Extent{strict: true}).Add(v) }

// bothPresent fails on any Undefined: not even a lenient one has arithmetic or an order.
func bothPresent(a, b Value) error {
	if u, ok := a.(*Undefined); ok {
		return u.Err()
	}
	if u, ok := b.(*Undefined); ok {
		return u.Err()
	}
	return nil
}

// ToStr is Str, but fails where v is or holds an Undefined that is not lenient.
func ToStr(v Value) (string, error) {
	if s, ok := v.(string); ok {
		return s, nil
	}
	if err := DeepDefined(v); err != nil {
		return "", err
	}
	if _, isDict := v.(*Dict); !isDict {
		if d, isMapping, err := AsDict(v); isMapping {
			if err != nil {
				return "", err
			}
			return ToStr(d)
		}
	}
	return Str(v), nil
}

// ToBool is Truthy, but fails on an Undefined that is not lenient.
func ToBool(v Value) (bool, error) { return Truthy(v), Defined(v) }

// CheckedEqual is Equal, but fails where the answer would depend on an Undefined.
func CheckedEqual(a, b Value) (bool, error) {
	if err := Defined(a); err != nil {
		return false, err
	}
	if err := Defined(b); err != nil {
		return false, err
	}
	switch x := a.(type) {
	case *List, Tuple:
		left, _ := AsSlice(a)
		right, ok := AsSlice(b)
		_, aIsList := a.(*List)
		_, bIsList := b.(*List)
		if !ok || aIsList != bIsList || len(left) != len(right) {
			return false, nil
		}
		for i := range left {
			if same, err := CheckedEqual(left[i], right[i]); !same {
				return false, err
			}
		}
		return true, nil
	case Mapping:
		y, ok := b.(Mapping)
		if !ok || x.Len() != y.Len() {
			return false, nil
		}
		for _, key := range x.Keys() {
			left, _, err := x.Lookup(key)
			if err != nil {
				return false, err
			}
			right, found, err := y.Lookup(key)
			if err != nil || !found {
				return false, err
			}
			if same, err := CheckedEqual(left, right); !same {
				return false, err
			}
		}
		return true, nil
	}
	return Equal(a, b), nil
}
