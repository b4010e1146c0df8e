package amazon

import (
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

// option is a module.Option whose dicts may have declared keys.
type option struct {
	module.Option
	keys []option
}

func typed(kind, elements module.Type, name string, doc []string) option {
	return option{Option: module.Option{Name: name, Type: kind, Elements: elements, Doc: strings.Join(doc, " ")}}
}

func text(name string, doc ...string) option   { return typed(module.Str, "", name, doc) }
func path(name string, doc ...string) option   { return typed(module.Path, "", name, doc) }
func flag(name string, doc ...string) option   { return typed(module.Bool, "", name, doc) }
func number(name string, doc ...string) option { return typed(module.Int, "", name, doc) }
func dict(name string, doc ...string) option   { return typed(module.Dict, "", name, doc) }
func texts(name string, doc ...string) option  { return typed(module.List, module.Str, name, doc) }
func dicts(name string, doc ...string) option  { return typed(module.List, module.Dict, name, doc) }

func (o option) also(aliases ...string) option  { o.Aliases = aliases; return o }
func (o option) or(fallback value.Value) option { o.Default = fallback; return o }
func (o option) oneOf(choices ...string) option { o.Choices = choices; return o }
func (o option) with(keys ...option) option     { o.keys = keys; return o }
func (o option) required() option               { o.Required = true; return o }
func (o option) secret() option                 { o.Secret = true; return o }

func stateOption() option {
	return text("state", "Whether it should exist.").oneOf("present", "absent").or("present")
}

func filtersOption() option {
	return dict("filters", "EC2's filters, each with a value or a list of them.")
}

func tagsOption() option { return dict("tags", "Its tags.").also("resource_tags") }

func purgeTagsOption() option {
	return flag("purge_tags", "If `tags` is given, remove the others.").or(true)
}

func metadataOption() option {
	return dict("metadata_options", "The metadata service.").with(
		text("http_endpoint").oneOf("enabled", "disabled").or("enabled"), number("http_put_response_hop_limit").or(1),
		text("http_tokens").oneOf("optional", "required").or("optional"),
		text("http_protocol_ipv6").oneOf("disabled", "enabled").or("disabled"),
		text("instance_metadata_tags").oneOf("disabled", "enabled").or("disabled"))
}

func declared(options []option) []module.Option {
	flat := make([]module.Option, len(options))
	for i, o := range options {
		if flat[i] = o.Option; o.keys != nil {
			flat[i].Doc += " Keys: " + keyList(o.keys) + "."
		}
	}
	return flat
}

func keyList(keys []option) string {
	names := make([]string, len(keys))
	for i, key := range keys {
		if names[i] = "`" + key.Name + "`"; key.keys != nil {
			names[i] += " (" + keyList(key.keys) + ")"
		}
	}
	return strings.Join(names, ", ")
}

// bind is Spec.Bind at every depth. It leaves out what is None.
func bind(spec module.Spec, options []option, args *value.Dict) (*value.Dict, error) {
	bound, err := spec.Bind(args)
	if err != nil {
		return nil, err
	}
	for _, o := range options {
		given := bound.Get(o.Name)
		if given == nil {
			bound.Delete(o.Name)
		}
		if given == nil || o.keys == nil {
			continue
		}
		inner := module.Spec{Name: spec.Name + "." + o.Name, Options: declared(o.keys)}
		items, isList := value.AsSlice(given)
		if items = slices.Clone(items); !isList {
			items = []value.Value{given}
		}
		for i, item := range items {
			if items[i], err = bind(inner, o.keys, item.(*value.Dict)); err != nil {
				return nil, diag.Errorf(diag.Pos{}, "in %s: %w", o.Name, err).WithToken(o.Name).WithHint("%s", diag.Locate(err).Hint)
			}
		}
		if bound.Set(o.Name, items); !isList {
			bound.Set(o.Name, items[0])
		}
	}
	return bound, nil
}
