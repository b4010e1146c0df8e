package filters

import (
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/filters/ipfilters"
	"github.com/slipway-project/slipway/internal/jinja"
	"github.com/slipway-project/slipway/internal/jmespath"
	"github.com/slipway-project/slipway/internal/kube"
	"github.com/slipway-project/slipway/internal/value"
)

// installCollections adds the filters from outside ansible.builtin that cluster playbooks rely on.
func (p *plugins) installCollections(env *jinja.Env) {
	env.Filters["community.general.dict"] = unary(func(v value.Value) (value.Value, error) { return jinja.ToDict(v) })
	env.Filters["kubernetes.core.k8s_config_resource_name"] = unary(hashedName)
	env.Filters["community.general.version_sort"] = sortVersions
	env.Filters["community.general.json_query"], env.Filters["json_query"] = jsonQuery, jsonQuery
	env.Filters["community.general.keep_keys"] = p.keysFilter(true)
	env.Filters["community.general.remove_keys"] = p.keysFilter(false)
	env.Filters["community.crypto.x509_certificate_info"] = certificateInfo
	for name, filter := range ipfilters.Filters() {
		for _, prefix := range []string{"", "ansible.utils.", "ansible.netcommon."} {
			env.Filters[prefix+name] = filter
		}
	}
	for name, test := range ipfilters.Tests() {
		env.Tests["ansible.utils."+name] = test
	}
}

func jsonQuery(c *jinja.Call) (value.Value, error) {
	var data value.Value
	var expression string
	if err := c.Unpack("data expr", &data, &expression); err != nil {
		return nil, err
	}
	result, err := jmespath.Search(expression, data)
	if jinja.IsUndefined(err) {
		return nil, err
	} else if err != nil {
		return nil, filterError("JMESPathError in json_query filter plugin: %v", err)
	}
	return result, nil
}

// keysFilter keeps, or removes, the keys that match a target in each dict of a list.
func (p *plugins) keysFilter(keep bool) jinja.Func {
	return func(c *jinja.Call) (value.Value, error) {
		var items []value.Value
		var target value.Value
		how := "equal"
		if err := c.Unpack("data target matching_parameter?", &items, &target, &how); err != nil {
			return nil, err
		}
		matches, err := p.keyMatcher(target, how)
		if err != nil {
			return nil, err
		}
		result := &value.List{}
		for _, item := range items {
			d, ok := item.(*value.Dict)
			if !ok {
				return nil, filterError("The data items must be dictionaries, not %s", value.TypeName(item))
			}
			kept := &value.Dict{}
			for key, v := range d.All() {
				if matched, err := matches(value.Str(key)); err != nil {
					return nil, err
				} else if matched == keep {
					kept.Set(key, v)
				}
			}
			result.Append(kept)
		}
		return result, nil
	}
}

func (p *plugins) keyMatcher(target value.Value, how string) (func(key string) (bool, error), error) {
	targets, isList := value.AsSlice(target)
	if !isList {
		targets = []value.Value{target}
	}
	if how == "regex" && len(targets) == 1 {
		re, err := p.patterns.Compile(value.Str(targets[0]), 0)
		return func(key string) (bool, error) {
			match, err := re.Match(key)
			return match != nil, err
		}, err
	}
	fits := map[string]func(key, target string) bool{
		"equal": func(key, target string) bool { return key == target }, "starts_with": strings.HasPrefix, "ends_with": strings.HasSuffix,
	}[how]
	if fits == nil || !value.Truthy(target) {
		return nil, filterError("a target is needed, and matching_parameter must be equal, starts_with, ends_with or, for one target, regex")
	}
	return func(key string) (bool, error) {
		return slices.ContainsFunc(targets, func(target value.Value) bool { return fits(key, value.Str(target)) }), nil
	}, nil
}

func sortVersions(c *jinja.Call) (value.Value, error) {
	var items []value.Value
	var reverse bool
	if err := c.Unpack("value reverse?", &items, &reverse); err != nil {
		return nil, err
	}
	items, keys := slices.Clone(items), make([]value.Value, len(items))
	for i, item := range items {
		version, ok := value.AsString(item)
		if !ok {
			return nil, typeError("version_sort() needs strings, not %s", value.TypeName(item))
		}
		keys[i] = looseKey(version)
	}
	return value.NewList(items...), value.SortBy(items, keys, reverse)
}

func hashedName(v value.Value) (value.Value, error) {
	object, _ := v.(*value.Dict)
	if key, name := kube.HashedName(object); key == "name" {
		return name, nil
	}
	return nil, typeError("resource must be a ConfigMap or a Secret, and have a metadata.name key to generate a resource name")
}
