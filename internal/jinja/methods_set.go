package jinja

import (
	"strings"

	"github.com/slipway-project/slipway/internal/value"
)

func setMethod(name string) method {
	switch name {
	case "union", "update", "intersection", "intersection_update", "difference", "difference_update",
		"symmetric_difference", "symmetric_difference_update", "copy":
		return setCombine
	case "issubset", "issuperset", "isdisjoint":
		return setRelate
	case "add", "discard", "remove", "pop", "clear":
		return setChange
	}
	return nil
}

func setCombine(c *Call, self value.Value) (value.Value, error) {
	result := self.(*value.Set).Copy()
	for _, arg := range c.Args {
		other, err := value.ToSet(arg)
		if err != nil {
			return nil, err
		}
		switch strings.TrimSuffix(c.Name, "_update") {
		case "intersection":
			result = result.Intersection(other)
		case "difference":
			result = result.Difference(other)
		case "symmetric_difference":
			result = result.SymmetricDifference(other)
		default:
			result = result.Union(other)
		}
	}
	if strings.HasSuffix(c.Name, "update") {
		*self.(*value.Set) = *result
		return nil, c.Unpack("*")
	}
	return result, c.Unpack("*")
}

func setRelate(c *Call, self value.Value) (value.Value, error) {
	var items []value.Value
	if err := c.Unpack("other", &items); err != nil {
		return nil, err
	}
	other, err := value.NewSet(items)
	switch set := self.(*value.Set); {
	case err != nil:
		return nil, err
	case c.Name == "issubset":
		return set.IsSubset(other), nil
	case c.Name == "issuperset":
		return other.IsSubset(set), nil
	default:
		return set.Intersection(other).Len() == 0, nil
	}
}

func setChange(c *Call, self value.Value) (value.Value, error) {
	set := self.(*value.Set)
	switch {
	case c.Name == "clear":
		*set = value.Set{}
		return nil, c.Unpack("")
	case c.Name == "pop" && set.Len() == 0:
		return nil, keyError("pop from an empty set")
	case c.Name == "pop":
		first := set.Members()[0]
		set.Remove(first)
		return first, c.Unpack("")
	}
	var item value.Value
	switch err := c.Unpack("element", &item); {
	case err != nil:
		return nil, err
	case c.Name == "add":
		return nil, set.Add(item)
	case !set.Remove(item) && c.Name == "remove":
		return nil, keyError(item)
	}
	return nil, nil
}
