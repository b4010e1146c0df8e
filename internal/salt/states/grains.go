package states

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/minion"
	"github.com/slipway-project/slipway/internal/value"
)

func grainFunctions() salt.Functions {
	return salt.Functions{
		"grains.setval": func(ctx context.Context, on salt.Minion, call salt.Call) (salt.Return, error) {
			var key, v value.Value
			var destructive bool
			if err := bind(call, "key val destructive?", &key, &v, &destructive); err != nil {
				return salt.Return{}, err
			}
			if destructive && v == nil {
				return salt.Return{Value: value.DictOf(key, v)}, saveGrains(ctx, on, &value.Dict{}, key)
			}
			return salt.Return{Value: value.DictOf(key, v)}, saveGrains(ctx, on, value.DictOf(key, v))
		},
		"grains.setvals": func(ctx context.Context, on salt.Minion, call salt.Call) (salt.Return, error) {
			var set *value.Dict
			if err := bind(call, "grains", &set); err != nil {
				return salt.Return{}, err
			}
			return salt.Return{Value: set}, saveGrains(ctx, on, set)
		},
		"grains.delkey": func(ctx context.Context, on salt.Minion, call salt.Call) (salt.Return, error) {
			var key string
			if err := bind(call, "key", &key); err != nil {
				return salt.Return{}, err
			}
			if err := topLevel(key); err != nil {
				return salt.Return{}, err
			}
			return salt.Return{Value: value.DictOf("comment", "", "changes", value.DictOf(key, nil), "result", true)}, saveGrains(ctx, on, &value.Dict{}, key)
		},
		"grains.append": appendGrain,
		"grains.set":    setGrain,
	}
}

func topLevel(key string) error {
	if strings.Contains(key, ":") {
		return fmt.Errorf("a nested key such as '%s' is not supported here; set its top level with grains.setval", key)
	}
	return nil
}

func saveGrains(ctx context.Context, on salt.Minion, set *value.Dict, remove ...value.Value) error {
	folder := filepath.Dir(cmp.Or(on.Options().GetString("conf_file"), minion.ConfigFile))
	_, err := askAgent(ctx, on, minion.SetGrains, filepath.Join(folder, "grains"), set, value.NewList(remove...))
	return err
}

func appendGrain(ctx context.Context, on salt.Minion, call salt.Call) (salt.Return, error) {
	var key string
	var v value.Value
	if err := bind(call, "key val", &key, &v); err != nil {
		return salt.Return{}, err
	}
	if err := topLevel(key); err != nil {
		return salt.Return{}, err
	}
	known, err := on.Grains(ctx)
	items, isList := value.AsSlice(known.Get(key))
	switch {
	case err != nil:
		return salt.Return{}, err
	case !isList && known.Has(key):
		return salt.Return{Value: fmt.Sprintf("The key %s is not a valid list", key)}, nil
	case slices.ContainsFunc(items, func(item value.Value) bool { return value.Equal(item, v) }):
		return salt.Return{Value: fmt.Sprintf("The val %s was already in the list %s", value.Str(v), key)}, nil
	}
	set := value.DictOf(key, slices.Concat(items, minion.AsList(v)))
	return salt.Return{Value: set}, saveGrains(ctx, on, set)
}

func setGrain(ctx context.Context, on salt.Minion, call salt.Call) (salt.Return, error) {
	var key string
	var v value.Value = ""
	var force bool
	if err := bind(call, "key val? force?", &key, &v, &force); err != nil {
		return salt.Return{}, err
	}
	if err := topLevel(key); err != nil {
		return salt.Return{}, err
	}
	known, err := on.Grains(ctx)
	if err != nil {
		return salt.Return{}, err
	}
	nested := func(v value.Value) bool { return slices.Contains([]string{"dict", "list"}, value.TypeName(v)) }
	report := value.DictOf("comment", "", "changes", &value.Dict{}, "result", true)
	switch old, exists := known.Find(key); {
	case exists && value.Equal(old, v):
		report.Set("comment", "Grain is already set")
	case exists && !force && (nested(old) || nested(v)):
		report.Update(value.DictOf("comment", fmt.Sprintf("The key '%s' exists and one of the values is a dict or a list. Use 'force=True' to overwrite.", key), "result", false))
	default:
		report.Set("changes", value.DictOf(key, v))
		err = saveGrains(ctx, on, value.DictOf(key, v))
	}
	return salt.Return{Value: report}, err
}
