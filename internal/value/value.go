// Package value holds data with Python's semantics, which every language that Slipway runs shares.
//
// A Value is one of: nil (None), bool, int64, *big.Int (only beyond int64), float64, string, Bytes,
// *List, Tuple, *Dict, Time, Duration, *Undefined, or a type that implements Text, Mapping or Iterable.
//
// A Go string is always inert. Only a *Template is ever evaluated, and only loaders of the
// operator's own files make one, so text from a host cannot become code.
//
// Values that are reachable from variables are shared between goroutines: copy before changing.
package value

import (
	"fmt"
	"iter"
	"math/big"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/slipway-project/slipway/internal/diag"
)

// Value is any of the types that the package comment lists.
type Value = any

// Bytes is Python's bytes.
type Bytes string

// Tuple is Python's tuple.
type Tuple []Value

// List is Python's list. It is used through a pointer, so that aliases see changes.
type List struct {
	Items []Value
	// spare is set if other lists may have the same first items in the same memory. See concat.go.
	spare *spare
}

// NewList returns a list that owns items.
func NewList(items ...Value) *List { return &List{Items: items} }

// StringList returns a list of the given strings.
func StringList(items []string) *List {
	list := &List{Items: make([]Value, len(items))}
	for i, item := range items {
		list.Items[i] = item
	}
	return list
}

// Strings returns each item of a list or tuple as text. Anything else has none.
func Strings(list Value) (texts []string) {
	items, _ := AsSlice(list)
	for _, item := range items {
		texts = append(texts, Str(item))
	}
	return texts
}

// Append adds items to the end of the list.
func (l *List) Append(items ...Value) { l.Items = append(l.Items, items...) }

// Time is Python's datetime, or its date when DateOnly is set. Without Aware, the zone means nothing.
type Time struct {
	At       time.Time
	DateOnly bool
	Aware    bool
}

// Text is a string that carries a mark. Every operation treats it as a str; use AsString.
type Text interface{ Text() string }

// Template is text from the operator's own files that may hold template syntax.
type Template struct {
	Source string
	Pos    diag.Pos
}

// Text returns the template's source.
func (t *Template) Text() string { return t.Source }

// IsTemplate reports whether v is a *Template.
func IsTemplate(v Value) bool {
	_, ok := v.(*Template)
	return ok
}

// Verbatim is text that must stay text, however much it looks like a list or a dict.
type Verbatim string

// Text returns the string.
func (v Verbatim) Text() string { return string(v) }

// Mapping is a read-only dict whose values may be computed on demand. *Dict is one.
type Mapping interface {
	Len() int
	Keys() []Value
	Lookup(key Value) (v Value, found bool, err error)
}

// Iterable is any other collection, such as a range or a set.
type Iterable interface{ Iterate() iter.Seq[Value] }

// Sized is a value with a length. It is false when empty.
type Sized interface{ Len() int }

// Named is a value that states its Python type name.
type Named interface{ TypeName() string }

// Undefined stands for a name, key or attribute that does not exist.
type Undefined struct {
	// Err is what using the value reports. It wraps an *Error of kind UndefinedError.
	// It is a function because most undefined values are only tested, and hints cost time.
	Err func() error
	// Lenient marks one that prints as nothing, is false and iterates as empty.
	Lenient bool
	// Failed marks one that stands for a value whose computation failed. Its Err is that failure,
	// which no default may hide.
	Failed bool
	// Shown, if set, is what %r writes instead of failing.
	Shown string
}

// Error is a Python exception.
type Error struct {
	Kind    string // such as "TypeError"
	Message string
}

// UndefinedError is the Kind of the error that using an Undefined gives.
const UndefinedError = "UndefinedError"

func (e *Error) Error() string { return e.Message }

// Errorf returns an exception of the given kind.
func Errorf(kind, format string, args ...any) error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// AsString returns the characters of a str, marked or not.
func AsString(v Value) (string, bool) {
	switch v := v.(type) {
	case string:
		return v, true
	case Text:
		return v.Text(), true
	}
	return "", false
}

// AsSlice returns the items of a list or tuple, without copying them.
func AsSlice(v Value) ([]Value, bool) {
	switch v := v.(type) {
	case *List:
		return v.Items, true
	case Tuple:
		return v, true
	case *NamedTuple:
		return v.Items, true
	}
	return nil, false
}

// Int returns n as an int64 if it fits, so that each integer has one representation.
func Int(n *big.Int) Value {
	if n.IsInt64() {
		return n.Int64()
	}
	return n
}

// Items returns what iterating over v yields. The result may be v's own storage.
func Items(v Value) ([]Value, error) {
	if items, ok := AsSlice(v); ok {
		return items, nil
	}
	if s, ok := AsString(v); ok {
		count := utf8.RuneCountInString(s)
		if err := CheckListSize(1, count); err != nil {
			return nil, err
		}
		items := make([]Value, 0, count)
		for _, char := range Chars(s) {
			items = append(items, char)
		}
		return items, nil
	}
	switch v := v.(type) {
	case Mapping:
		return v.Keys(), nil
	case Range:
		if v.Len() > MaxItems {
			return nil, tooLarge("a range", MaxItems, "items")
		}
		return slices.Collect(v.Iterate()), nil
	case Iterable:
		return slices.Collect(v.Iterate()), nil
	case Bytes:
		if err := CheckListSize(1, len(v)); err != nil {
			return nil, err
		}
		items := make([]Value, len(v))
		for i := range len(v) {
			items[i] = int64(v[i])
		}
		return items, nil
	case *Undefined:
		return nil, Defined(v)
	}
	return nil, Errorf("TypeError", "'%s' object is not iterable", TypeName(v))
}

// Truthy is Python's bool(v). An Undefined is false; strict callers check for it first.
func Truthy(v Value) bool {
	switch v := v.(type) {
	case nil, *Undefined:
		return false
	case bool:
		return v
	case int64:
		return v != 0
	case float64:
		return v != 0
	case string:
		return v != ""
	case Bytes:
		return v != ""
	case *List:
		return len(v.Items) > 0
	case Tuple:
		return len(v) > 0
	case Text:
		return v.Text() != ""
	case Sized:
		return v.Len() > 0
	case Duration:
		return v != 0
	}
	return true
}

// TypeName is Python's type(v).__name__.
func TypeName(v Value) string {
	switch v := v.(type) {
	case nil:
		return "NoneType"
	case bool:
		return "bool"
	case int64, *big.Int:
		return "int"
	case float64:
		return "float"
	case Named:
		return v.TypeName()
	case string, Text:
		return "str"
	case Bytes:
		return "bytes"
	case *List:
		return "list"
	case Tuple:
		return "tuple"
	case Mapping:
		return "dict"
	case Time:
		if v.DateOnly {
			return "date"
		}
		return "datetime"
	case *Undefined:
		return "Undefined"
	}
	return "object"
}

// DeepCopy returns v with every list and dict in it copied.
func DeepCopy(v Value) Value {
	switch v := v.(type) {
	case *List:
		return &List{Items: deepCopyItems(v.Items)}
	case Tuple:
		return Tuple(deepCopyItems(v))
	case *Dict:
		copied := v.Copy()
		for i := range copied.entries {
			copied.entries[i].value = DeepCopy(copied.entries[i].value)
		}
		return copied
	case *Set:
		return v.Copy()
	}
	return v
}

func deepCopyItems(items []Value) []Value {
	copied := make([]Value, len(items))
	for i, item := range items {
		copied[i] = DeepCopy(item)
	}
	return copied
}

// From converts Go's other integers and common slices. Anything else is returned as it is.
func From(v any) Value {
	switch v := v.(type) {
	case int:
		return int64(v)
	case int32:
		return int64(v)
	case uint32:
		return int64(v)
	case uint64:
		return Int(new(big.Int).SetUint64(v))
	case []string:
		return StringList(v)
	case []Value:
		return NewList(v...)
	case []byte:
		return Bytes(v)
	}
	return v
}
