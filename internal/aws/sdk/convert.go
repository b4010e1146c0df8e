package sdk

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/value"
)

// fill sets a part of a request from plain data. None and empty lists are left out.
func fill(target reflect.Value, v value.Value, name string) error {
	if v == nil {
		return nil
	}
	mismatch := func(wanted string) error {
		return fmt.Errorf("%s must be %s, and this %s is not", name, wanted, value.TypeName(v))
	}
	items, isList := value.AsSlice(v)
	fields, isDict := v.(*value.Dict)
	switch kind := target.Kind(); {
	case kind == reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		return fill(target.Elem(), v, name)
	case kind == reflect.Struct && isDict:
		return fillFields(target, fields, name)
	case kind == reflect.Struct:
		return mismatch("a dictionary")
	case target.Type() == reflect.TypeFor[[]byte]():
		target.SetBytes([]byte(value.Str(v)))
	case kind == reflect.Slice && isList:
		for i, item := range items {
			target.Set(reflect.Append(target, reflect.Zero(target.Type().Elem())))
			if err := fill(target.Index(i), item, name); err != nil {
				return err
			}
		}
	case kind == reflect.Slice:
		return mismatch("a list")
	case isList || isDict:
		return mismatch("a single value")
	case kind == reflect.String:
		target.SetString(value.Str(v))
	case kind == reflect.Bool:
		b, err := strconv.ParseBool(value.Str(v))
		if err != nil {
			return mismatch("true or false")
		}
		target.SetBool(b)
	case target.CanInt():
		n, err := strconv.ParseInt(value.Str(v), 10, target.Type().Bits())
		if err != nil {
			return mismatch(fmt.Sprintf("a whole number of %d bits", target.Type().Bits()))
		}
		target.SetInt(n)
	default:
		return fmt.Errorf("%s is not supported", name)
	}
	return nil
}

func fillFields(target reflect.Value, fields *value.Dict, name string) error {
	for key, v := range fields.All() {
		wanted := strings.ReplaceAll(value.Str(key), "_", "")
		field := target.FieldByNameFunc(func(name string) bool { return strings.EqualFold(name, wanted) })
		if !field.CanSet() {
			return fmt.Errorf("%s has no field '%s'", name, value.Str(key))
		}
		if err := fill(field, v, value.Str(key)); err != nil {
			return err
		}
	}
	return nil
}

// plainData returns a part of a response as boto3 and then JSON would give it, or nil if AWS did not send it.
func plainData(v reflect.Value) value.Value {
	switch kind := v.Kind(); {
	case kind == reflect.Pointer && !v.IsNil():
		if v.Elem().Kind() == reflect.String {
			return v.Elem().String()
		}
		return plainData(v.Elem())
	case v.Type() == reflect.TypeFor[time.Time]():
		at, _ := reflect.TypeAssert[time.Time](v)
		return value.Time{At: at.UTC(), Aware: true}.ISO("T")
	case kind == reflect.Struct:
		fields := &value.Dict{}
		for i := range v.NumField() {
			if field := v.Type().Field(i); field.IsExported() && field.Name != "ResultMetadata" {
				if data := plainData(v.Field(i)); data != nil {
					fields.Set(field.Name, data)
				}
			}
		}
		return fields
	case kind == reflect.Slice && !v.IsNil():
		list := &value.List{}
		for i := range v.Len() {
			if item := v.Index(i); item.Kind() == reflect.String {
				list.Append(item.String())
			} else {
				list.Append(plainData(item))
			}
		}
		return list
	case kind == reflect.String && v.Len() > 0: // an enumeration
		return v.String()
	case kind == reflect.Bool:
		return v.Bool()
	case v.CanInt():
		return v.Int()
	case v.CanFloat():
		return v.Float()
	}
	return nil
}
