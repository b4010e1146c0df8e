package kube

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/slipway-project/slipway/internal/pylib/pyjson"
	"github.com/slipway-project/slipway/internal/value"
)

// Field returns what lies at a path of keys in an object, or nil.
func Field(object *value.Dict, path ...string) value.Value {
	for _, key := range path[:len(path)-1] {
		object = object.GetDict(key)
	}
	return object.Get(path[len(path)-1])
}

// Text returns the string at a path of keys, or "".
func Text(object *value.Dict, path ...string) string {
	text, _ := Field(object, path...).(string)
	return text
}

// Dicts returns the dicts in the list at a path of keys.
func Dicts(object *value.Dict, path ...string) (dicts []*value.Dict) {
	items, _ := value.AsSlice(Field(object, path...))
	for _, item := range items {
		if d, ok := item.(*value.Dict); ok {
			dicts = append(dicts, d)
		}
	}
	return dicts
}

// Name returns an object's name.
func Name(object *value.Dict) string { return Text(object, "metadata", "name") }

// Namespace returns an object's namespace, or "".
func Namespace(object *value.Dict) string { return Text(object, "metadata", "namespace") }

// Describe names an object for people, as in "Secret kube-system/token".
func Describe(object *value.Dict) string {
	name := cmp.Or(Name(object), Text(object, "metadata", "generateName"))
	return strings.TrimSpace(object.GetString("kind") + " " + strings.TrimPrefix(Namespace(object)+"/"+name, "/"))
}

// Section returns the dict under key, which it adds if there is none.
func Section(object *value.Dict, key string) *value.Dict {
	if object.GetDict(key) == nil {
		object.Set(key, &value.Dict{})
	}
	return object.GetDict(key)
}

func number(object *value.Dict, path ...string) int64 {
	n, _ := Field(object, path...).(int64)
	return n
}

func clone(object *value.Dict) *value.Dict {
	if object == nil {
		return nil
	}
	return value.DeepCopy(object).(*value.Dict)
}

// same is equality as JSON sees it, in which true is not 1.
func same(a, b value.Value) bool {
	switch a := a.(type) {
	case *value.Dict:
		other, ok := b.(*value.Dict)
		if !ok || a.Len() != other.Len() {
			return false
		}
		for key, item := range a.All() {
			if counterpart, found, _ := other.Lookup(key); !found || !same(item, counterpart) {
				return false
			}
		}
		return true
	case *value.List:
		other, ok := b.(*value.List)
		if !ok || len(a.Items) != len(other.Items) {
			return false
		}
		for i, item := range a.Items {
			if !same(item, other.Items[i]) {
				return false
			}
		}
		return true
	}
	_, aIsBool := a.(bool)
	_, bIsBool := b.(bool)
	return aIsBool == bIsBool && value.Equal(a, b)
}

// encode writes JSON that YAML reads the same way, since the server takes an apply for YAML. That has
// no surrogate pairs, and refuses or folds some characters that JSON leaves bare.
func encode(v value.Value) (string, error) {
	text, err := pyjson.Encode(v, pyjson.Options{ItemSeparator: ",", KeySeparator: ":", KeepUnicode: true, RefuseNaN: true, Default: spellTime})
	special := func(r rune) bool {
		return (r >= 0x7f && r <= 0x9f) || r == 0x2028 || r == 0x2029 || r == 0xfeff || r == 0xfffe || r == 0xffff
	}
	var out strings.Builder
	for {
		at := strings.IndexFunc(text, special)
		if at < 0 {
			return out.String() + text, err
		}
		char, size := utf8.DecodeRuneInString(text[at:])
		fmt.Fprintf(&out, `%s\u%04x`, text[:at], char)
		text = text[at+size:]
	}
}

func spellTime(v value.Value) (value.Value, error) {
	if t, ok := v.(value.Time); ok {
		return t.ISO("T"), nil
	}
	return nil, fmt.Errorf("JSON has no spelling for a value of type %s", value.TypeName(v))
}

func decode(text string) (*value.Dict, error) {
	v, _ := pyjson.Decode(text)
	if object, ok := v.(*value.Dict); ok {
		return object, nil
	}
	return nil, errors.New("not a JSON object")
}

// Plain returns a copy of object as the server would see it: with text for keys and dates.
func Plain(object *value.Dict) (*value.Dict, error) {
	text, err := encode(object)
	if err != nil {
		return nil, err
	}
	return decode(text)
}
