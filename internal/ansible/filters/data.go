package filters

import (
	"math"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/value"
)

// dataFilters returns the filters that reshape lists and dicts.
func dataFilters() table {
	return table{
		"combine": combine, "flatten": flattenFilter, "extract": extract, "subelements": subelements,
		"dict2items": dictToItems, "items2dict": itemsToDict, "rekey_on_member": rekeyOnMember,
	}
}

func combine(c *jinja.Call) (value.Value, error) {
	merger := merger{lists: "replace"}
	if err := c.With(c.Name, c.Kwargs).Unpack("recursive? list_merge?", &merger.recursive, &merger.lists); err != nil {
		return nil, filterError("'recursive' and 'list_merge' are the only valid keyword arguments")
	}
	if err := value.DeepDefined(value.Tuple(c.Args)); err != nil {
		return nil, err
	}
	terms, _ := flatten(nil, c.Args, 1, true)
	if len(terms) == 0 {
		return &value.Dict{}, nil
	}
	if len(terms) > 1 && !slices.Contains(strings.Fields("replace keep append prepend append_rp prepend_rp"), merger.lists) {
		return nil, filterError("merge_hash: 'list_merge' argument can only be equal to " +
			"'replace', 'keep', 'append', 'prepend', 'append_rp' or 'prepend_rp'")
	}
	result := terms[len(terms)-1]
	for _, term := range slices.Backward(terms[:len(terms)-1]) {
		if !is[value.Mapping](term) || !is[value.Mapping](result) {
			return nil, filterError("failed to combine variables, expected dicts but got a '%s' and a '%s'",
				value.TypeName(term), value.TypeName(result))
		}
		var err error
		if result, err = merger.merge(term, result); err != nil {
			return nil, err
		}
	}
	return result, nil
}

type merger struct {
	recursive bool
	lists     string
}

// merge returns the mapping low with the entries of high laid over it.
func (m merger) merge(low, high value.Value) (value.Value, error) {
	under, _, err := value.AsDict(low)
	if err != nil {
		return nil, err
	}
	over, _, err := value.AsDict(high)
	if err != nil || value.Equal(under, over) {
		return over.Copy(), err // so equal dicts do not have their lists doubled
	}
	result := under.CopyToExtend()
	for key, item := range over.All() {
		old, _, _ := under.Lookup(key)
		if m.recursive && is[value.Mapping](old) && is[value.Mapping](item) {
			if item, err = m.merge(old, item); err != nil {
				return nil, err
			}
		} else if is[*value.List](old) && is[*value.List](item) {
			item = m.mergeLists(old.(*value.List), item.(*value.List))
		}
		result.Set(key, item)
	}
	return result, nil
}

func (m merger) mergeLists(low, high *value.List) *value.List {
	kept := low.Items
	if strings.HasSuffix(m.lists, "_rp") {
		kept = slices.DeleteFunc(slices.Clone(kept), func(item value.Value) bool { return has(high.Items, item) })
	}
	switch strings.TrimSuffix(m.lists, "_rp") {
	case "keep":
		return low
	case "append":
		return value.NewList(slices.Concat(kept, high.Items)...)
	case "prepend":
		return value.NewList(slices.Concat(high.Items, kept)...)
	}
	return high
}

func has(items []value.Value, want value.Value) bool {
	return slices.ContainsFunc(items, func(item value.Value) bool { return value.Equal(item, want) })
}

func flattenFilter(c *jinja.Call) (value.Value, error) {
	var items []value.Value
	levels, skipNulls := math.Inf(1), true
	if err := c.Unpack("mylist levels?? skip_nulls?", &items, &levels, &skipNulls); err != nil {
		return nil, err
	}
	flat, err := flatten(nil, items, levels, skipNulls)
	return value.NewList(flat...), err
}

func flatten(flat, items []value.Value, levels float64, skipNulls bool) (_ []value.Value, err error) {
	for _, item := range items {
		if skipNulls {
			if err := value.Defined(item); err != nil {
				return nil, err
			}
			if word, _ := value.AsString(item); item == nil || word == "None" || word == "null" {
				continue
			}
		}
		if inner, ok := asSequence(item); !ok || levels < 1 {
			flat = append(flat, item)
		} else if flat, err = flatten(flat, inner, levels-1, skipNulls); err != nil {
			return nil, err
		}
	}
	return flat, value.CheckListSize(1, len(flat))
}

func extract(c *jinja.Call) (value.Value, error) {
	var key, container, more jinja.Any
	if err := c.Unpack("item container morekeys?", &key, &container, &more); err != nil {
		return nil, err
	}
	keys := []value.Value{key.Value}
	if list, ok := more.Value.(*value.List); ok {
		keys = append(keys, list.Items...)
	} else if more.Value != nil {
		keys = append(keys, more.Value)
	}
	v := container.Value
	for _, key := range keys {
		var err error
		if v, err = c.Item(v, key); err != nil {
			return nil, err
		}
	}
	return v, nil
}

// member is Python's of[key], for which a missing key is not an error.
func member(of, key value.Value) (v value.Value, found bool, err error) {
	if m, ok := of.(value.Mapping); ok {
		if err := value.Hashable(key); err != nil {
			return nil, false, err
		}
		return m.Lookup(key)
	}
	items, isSequence := value.AsSlice(of)
	if s, ok := value.AsString(of); ok {
		items, isSequence = value.StringList(value.Chars(s)).Items, true
	}
	i, isIndex := value.AsInt(key)
	if i < 0 {
		i += int64(len(items))
	}
	if err := value.Defined(of); err != nil {
		return nil, false, err
	} else if !isSequence || !isIndex || i < 0 || i >= int64(len(items)) {
		return nil, false, typeError("the key %s should point to a dictionary, got '%s'", value.Str(key), value.Str(of))
	}
	return items[i], true, nil
}

// elementsOf returns a mapping's values, or any other collection's items.
func elementsOf(v value.Value) ([]value.Value, error) {
	m, ok := v.(value.Mapping)
	if !ok {
		return value.Items(v)
	}
	view, err := jinja.ViewOf(m, "values")
	if err != nil {
		return nil, err
	}
	return view.Items, nil
}

func subelements(c *jinja.Call) (value.Value, error) {
	var subject, path value.Value
	var skipMissing bool
	if err := c.Unpack("obj subelements skip_missing?", &subject, &path, &skipMissing); err != nil {
		return nil, err
	} else if !is[value.Mapping](subject) && !is[*value.List](subject) {
		return nil, filterError("obj must be a list of dicts or a nested dict")
	}
	keys, ok := path.(*value.List)
	if dotted, isText := value.AsString(path); isText {
		keys = value.StringList(strings.Split(dotted, "."))
	} else if !ok {
		return nil, typeError("subelements must be a list or a string")
	}
	elements, err := elementsOf(subject)
	pairs := &value.List{}
	for _, element := range elements {
		inner, err := innerList(element, keys.Items, skipMissing)
		if err != nil {
			return nil, err
		}
		for _, item := range inner {
			pairs.Append(value.Tuple{element, item})
		}
	}
	return pairs, err
}

func innerList(v value.Value, keys []value.Value, skipMissing bool) ([]value.Value, error) {
	var key value.Value
	for _, key = range keys {
		next, found, err := member(v, key)
		if err != nil || !found && skipMissing {
			return nil, err
		} else if !found {
			return nil, filterError("could not find %s key in iterated item %s", value.Repr(key), value.Repr(v))
		}
		v = next
	}
	list, ok := v.(*value.List)
	if !ok {
		return nil, typeError("the key %s should point to a list, got %s", value.Repr(key), value.Repr(v))
	}
	return list.Items, nil
}

func dictToItems(c *jinja.Call) (value.Value, error) {
	var subject, keyName, valueName value.Value = nil, "key", "value"
	if err := c.Unpack("mydict key_name? value_name?", &subject, &keyName, &valueName); err != nil {
		return nil, err
	}
	d, isMapping, err := value.AsDict(subject)
	if !isMapping {
		return nil, typeError("dict2items requires a dictionary, got %s instead.", class(subject))
	}
	items := &value.List{}
	for key, item := range d.All() {
		if err := value.Hashable(value.Tuple{keyName, valueName}); err != nil {
			return nil, err
		}
		items.Append(value.DictOf(keyName, key, valueName, item))
	}
	return items, err
}

func itemsToDict(c *jinja.Call) (value.Value, error) {
	var subject, keyName, valueName value.Value = nil, "key", "value"
	if err := c.Unpack("mylist key_name? value_name?", &subject, &keyName, &valueName); err != nil {
		return nil, err
	}
	items, ok := asSequence(subject)
	if !ok {
		return nil, typeError("items2dict requires a list, got %s instead.", class(subject))
	}
	d := value.NewDict(len(items))
	for _, item := range items {
		key, hasKey, keyErr := member(item, keyName)
		v, hasValue, valueErr := member(item, valueName)
		if err := value.Defined(item); err != nil {
			return nil, err
		} else if keyErr != nil || valueErr != nil || value.Hashable(key) != nil {
			return nil, typeError("items2dict requires a list of dictionaries, got %s instead.", value.Repr(subject))
		} else if !hasKey || !hasValue {
			return nil, typeError("items2dict requires each dictionary in the list to contain the keys '%s' and '%s', got %s instead.",
				value.Str(keyName), value.Str(valueName), value.Repr(subject))
		}
		d.Set(key, v)
	}
	return d, nil
}

func rekeyOnMember(c *jinja.Call) (value.Value, error) {
	var subject, name value.Value
	duplicates := "error"
	if err := c.Unpack("data key duplicates?", &subject, &name, &duplicates); err != nil {
		return nil, err
	} else if duplicates != "error" && duplicates != "overwrite" {
		return nil, filterError("duplicates parameter to rekey_on_member has unknown value: %s", duplicates)
	}
	items, err := elementsOf(subject)
	if _, isText := value.AsString(subject); isText || err != nil && !is[value.Mapping](subject) {
		return nil, typeError("Type is not a valid list, set, or dict")
	}
	result := value.NewDict(len(items))
	for _, item := range items {
		if !is[value.Mapping](item) {
			return nil, typeError("List item is not a valid dict")
		}
		key, found, err := member(item, name)
		if err == nil && !found {
			err = filterError("Key %s was not found", value.Str(name))
		} else if err == nil {
			err = value.Hashable(key)
		}
		if err != nil {
			return nil, err
		}
		if _, taken, _ := result.Lookup(key); taken && duplicates == "error" {
			return nil, filterError("Key %s is not unique, cannot correctly turn into dict", value.Str(key))
		}
		result.Set(key, item)
	}
	return result, err
}
