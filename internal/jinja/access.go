package jinja

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

// chain returns what any attribute or item of an undefined value is.
func (r *renderer) chain(u *value.Undefined) (value.Value, error) {
	if r.env.Undefined == ChainableStrict && !u.Lenient {
		return u, nil
	}
	return nil, u.Err()
}

// attr is of.name: an attribute, or else an item.
func (r *renderer) attr(f *frame, at At, of value.Value, name string) (value.Value, error) {
	if u, ok := of.(*value.Undefined); ok {
		return r.chain(u)
	}
	if v, found, err := attribute(of, name); found || err != nil {
		return v, err
	}
	switch m := of.(type) {
	case *value.Dict:
		if v, found := m.Find(name); found {
			return v, nil
		}
	case value.Mapping:
		if v, found, err := m.Lookup(name); found || err != nil {
			return v, err
		}
	}
	return r.missing(f, at, of, name), nil
}

// item is of[key]: an item, or else an attribute.
func (r *renderer) item(f *frame, at At, of, key value.Value) (value.Value, error) {
	if u, ok := of.(*value.Undefined); ok {
		return r.chain(u)
	}
	if m, ok := of.(value.Mapping); ok {
		if err := value.Defined(key); err != nil {
			return nil, err
		}
		if v, found, err := m.Lookup(key); found || err != nil {
			return v, err
		}
	} else if i, ok := value.AsIndex(key); ok {
		if v, found := element(r.listed(of), i); found {
			return v, nil
		}
	} else if u, ok := key.(*value.Undefined); ok {
		return u, nil
	}
	if name, ok := value.AsString(key); ok {
		if v, found, err := attribute(of, name); found || err != nil {
			return v, err
		}
	}
	return r.missing(f, at, of, key), nil
}

// listed returns a dict's view as a list, if the dialect has that.
func (r *renderer) listed(v value.Value) value.Value {
	if view, isView := v.(*value.View); isView && r.env.ViewsAreLists {
		return value.NewList(view.Items...)
	}
	return v
}

// missing returns what stands for an attribute or item that Python would not find.
func (r *renderer) missing(f *frame, at At, of, key value.Value) value.Value {
	name, isName := value.AsString(key)
	if isName && r.env.ExtraMethod != nil {
		if method := r.env.ExtraMethod(of, name); method != nil {
			return builtin(method)
		}
	}
	return r.undefined(f, at, name, func() *diag.Error {
		owner := value.TypeName(of) + " object"
		if of == nil {
			owner = "None"
		}
		err := undefinedError("'%s' has no attribute %s", owner, value.Repr(name))
		if r.env.MissingMember != nil {
			err = undefinedError("%s", r.env.MissingMember(of, key))
		} else if !isName {
			err = undefinedError("%s has no element %s", owner, value.Repr(key))
		}
		if m, ok := of.(value.Mapping); ok && isName {
			var names []string
			for _, key := range m.Keys() {
				names = append(names, value.Str(key))
			}
			return err.Suggesting(name, names)
		}
		return err
	})
}

// element returns item i of a sequence, counting from the end if i is negative.
func element(of value.Value, i int) (value.Value, bool) {
	size, err := value.Len(of)
	if i < 0 {
		i += size
	}
	if err != nil || i < 0 || i >= size {
		return nil, false
	}
	if items, ok := value.AsSlice(of); ok {
		return items[i], true
	}
	if s, ok := value.AsString(of); ok {
		return substring(s, i, i+1), true
	}
	switch of := of.(type) {
	case value.Bytes:
		return int64(of[i]), true
	case value.Range:
		return of.At(i), true
	}
	return nil, false
}

// substring returns the characters from start up to stop.
func substring(s string, start, stop int) string {
	s = s[byteOffset(s, start):]
	return s[:byteOffset(s, stop-start)]
}

func byteOffset(s string, chars int) (offset int) {
	for ; chars > 0 && offset < len(s); chars-- {
		_, size := utf8.DecodeRuneInString(s[offset:])
		offset += size
	}
	return offset
}

func slice(of, start, stop, step value.Value) (value.Value, error) {
	switch of.(type) {
	case string, value.Text, value.Bytes, *value.List, value.Tuple, *value.NamedTuple, value.Range:
	default:
		return nil, typeError("'%s' object is not subscriptable", value.TypeName(of))
	}
	size, _ := value.Len(of)
	indexes, err := value.SliceIndexes(size, start, stop, step)
	if err != nil {
		return nil, err
	}
	switch of := of.(type) {
	case *value.List:
		return value.NewList(pick(of.Items, indexes)...), nil
	case value.Bytes:
		return value.Bytes(pick([]byte(of), indexes)), nil
	case value.Range:
		return value.Range{Start: of.At(int(indexes.Start)), Stop: of.At(int(indexes.Stop)), Step: of.Step * indexes.Step}, nil
	}
	if items, ok := value.AsSlice(of); ok {
		return value.Tuple(pick(items, indexes)), nil
	}
	if indexes.Step == 1 {
		return sameKind(of, substring(value.Str(of), int(indexes.Start), int(indexes.Stop))), nil
	}
	return sameKind(of, strings.Join(pick(value.Chars(value.Str(of)), indexes), "")), nil
}

func pick[T any](items []T, indexes value.Range) []T {
	picked := make([]T, indexes.Len())
	for i := range picked {
		picked[i] = items[indexes.At(i)]
	}
	return picked
}

// method is a Python method of a built-in type.
type method func(c *Call, self value.Value) (value.Value, error)

// boundMethod is a method with its receiver.
type boundMethod struct {
	name   string
	self   value.Value
	method method
}

func (m *boundMethod) Call(c *Call) (value.Value, error) {
	c.Name = m.name
	if isMutator(m.name) {
		if !c.renderer.copies && !c.renderer.env.InPlace {
			return nil, typeError("%s() changes its object, so the template must name it directly", m.name)
		}
		if value.Holds(value.Tuple(c.Args), m.self) && m.name != "extend" && m.name != "update" ||
			value.Holds(c.Kwargs, m.self) {
			return nil, selfContainmentError(m.self)
		}
	}
	return m.method(c, m.self)
}

func selfContainmentError(container value.Value) error {
	return valueError("a %s that holds itself is not supported", value.TypeName(container))
}

func (*boundMethod) TypeName() string { return "builtin_function_or_method" }

func (m *boundMethod) Repr() string {
	return "<built-in method " + m.name + " of " + value.TypeName(m.self) + " object>"
}

func isMutator(name string) bool {
	switch name {
	case "append", "extend", "insert", "remove", "pop", "popitem", "clear", "sort", "reverse", "update", "setdefault",
		"add", "discard", "difference_update", "intersection_update", "symmetric_difference_update",
		"__setitem__", "__delitem__":
		return true
	}
	return false
}

// attribute is Python's getattr.
func attribute(of value.Value, name string) (v value.Value, found bool, err error) {
	var m method
	switch self := of.(type) {
	case *value.Dict:
		m = dictMethod(name)
	case Object:
		return self.Attr(name)
	case string, value.Text:
		m = stringMethod(name)
	case *value.List:
		m = listMethod(name)
	case value.Mapping:
		m = mappingMethod(name)
	case value.Tuple:
		m = sequenceMethod(name)
	case *value.NamedTuple:
		if i := slices.Index(self.Names, name); i >= 0 {
			return self.Items[i], true, nil
		}
		m = sequenceMethod(name)
	case value.Range:
		if i := slices.Index([]string{"start", "stop", "step"}, name); i >= 0 {
			return [...]int64{self.Start, self.Stop, self.Step}[i], true, nil
		}
		m = sequenceMethod(name)
	case value.Bytes:
		m = bytesMethod(name)
	case *value.Set:
		m = setMethod(name)
	case value.Time:
		if v, found = timeField(self, name); !found {
			m = timeMethod(self, name)
		}
	case value.Duration:
		v, found = durationAttribute(self, name)
	default:
		v, found = numberAttribute(of, name)
	}
	if name == "__class__" {
		return class(value.TypeName(of)), true, nil
	} else if m == nil && strings.HasPrefix(name, "__") {
		m = specialMethod(name)
	}
	if m != nil {
		return &boundMethod{name, of, m}, true, nil
	}
	return v, found, nil
}

// specialMethod returns the spelt-out operators that templates are known to call.
func specialMethod(name string) method {
	switch name {
	case "__len__":
		return func(c *Call, self value.Value) (value.Value, error) { return lengthFilter(c.With(name, nil, self)) }
	case "__str__":
		return func(_ *Call, self value.Value) (value.Value, error) { return value.ToStr(self) }
	case "__contains__", "__getitem__":
		return func(c *Call, self value.Value) (value.Value, error) {
			var key value.Value
			if err := c.Unpack("key", &key); err != nil {
				return nil, err
			} else if name == "__contains__" {
				return value.Contains(self, key)
			}
			v, err := c.Item(self, key)
			if _, missing := v.(*value.Undefined); missing {
				return nil, keyError(key)
			}
			return v, err
		}
	}
	return nil
}

func keyError(key value.Value) error { return value.Errorf("KeyError", "%s", value.Repr(key)) }
