package functions

import (
	"cmp"
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/pylib/pyre"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/custom"
	"github.com/slipway-project/slipway/internal/salt/data"
	"github.com/slipway-project/slipway/internal/value"
)

func configFunctions() table {
	return table{
		"config.get": configGet, "config.option": configOption, "config.merge": configMerge,
		"config.items": func(c *call) (value.Value, error) { return c.options(), c.bind("") },
		"config.manage_mode": unary("mode", func(mode value.Value) (value.Value, error) {
			if mode == nil {
				return nil, nil
			}
			digits := strings.TrimLeft(strings.Trim(strings.ReplaceAll(value.Str(mode), "0o", "0"), `"'`), "0")
			return strings.Repeat("0", max(0, 4-len(digits))) + digits, nil
		}),
		"config.valid_fileproto": unary("uri", func(address string) (value.Value, error) {
			parsed, err := url.Parse(address)
			return err == nil && slices.Contains(strings.Fields("salt file http https ftp swift s3"), parsed.Scheme), nil
		}),
	}
}

// omitted says which sources of settings to pass over.
type omitted struct{ options, grains, pillar, master bool }

// settings returns the sources of settings, with the one that wins first.
func (c *call) settings(omit omitted) (sources []*value.Dict, _ error) {
	if !omit.options {
		sources = append(sources, c.options())
	}
	if !omit.grains {
		grains, err := c.grains()
		if err != nil {
			return nil, err
		}
		sources = append(sources, grains)
	}
	pillar, err := c.pillar()
	if !omit.pillar {
		sources = append(sources, pillar)
	}
	if !omit.master {
		sources = append(sources, pillar.GetDict("master"))
	}
	return append(sources, value.DictOf("hosts.file", "/etc/hosts", "aliases.file", "/etc/aliases", "ca.cert_base_path", "/etc/pki")), err
}

func configGet(c *call) (value.Value, error) {
	var key, otherwise value.Value = nil, ""
	var omit omitted
	delimiter, strategy := ":", ""
	err := c.bind("key default? delimiter? merge?? omit_opts? omit_pillar? omit_master? omit_grains?",
		&key, &otherwise, &delimiter, &strategy, &omit.options, &omit.pillar, &omit.master, &omit.grains)
	if err != nil {
		return nil, err
	}
	if strategy != "" {
		omit = omitted{}
	}
	sources, err := c.settings(omit)
	if err != nil {
		return nil, err
	}
	if name, _, _ := strings.Cut(value.Str(key), delimiter); !omit.grains && !c.options().Has(name) {
		// Only custom grains: a grain of Salt's own that Slipway lacks may share its name with a pillar.
		if refusal := salt.CheckGrain(c.ctx, c.minion, name); errors.Is(refusal, custom.ErrNotRun) {
			return nil, refusal
		}
	}
	if strategy != "" {
		merged := &value.Dict{}
		for _, source := range slices.Backward(sources) {
			if strategy == "overwrite" {
				merged.Update(source)
			} else {
				merged = data.Merge(merged, source, false)
			}
		}
		sources = []*value.Dict{merged}
	}
	for _, source := range sources {
		v, found := data.Find(source, key, delimiter)
		if text, _ := value.AsString(v); strings.HasPrefix(text, "sdb://") {
			return nil, failure("the setting '%s' is an sdb:// URL, which is not supported", value.Str(key))
		} else if found && strategy != "" {
			return value.DeepCopy(v), nil
		} else if found {
			return v, nil
		}
	}
	return otherwise, nil
}

func configOption(c *call) (value.Value, error) {
	var name string
	var otherwise value.Value
	var omit omitted
	var omitAll, wildcard bool
	err := c.bind("value default? omit_opts? omit_grains? omit_pillar? omit_master? omit_all? wildcard?",
		&name, &otherwise, &omit.options, &omit.grains, &omit.pillar, &omit.master, &omitAll, &wildcard)
	if omitAll {
		omit = omitted{true, true, true, true}
	}
	sources, failed := c.settings(omit)
	if err = cmp.Or(err, failed); err != nil {
		return nil, err
	}
	if wildcard {
		matching := &value.Dict{}
		for _, source := range slices.Backward(sources) {
			for key, v := range source.All() {
				if pyre.Glob(name, value.Str(key)) {
					matching.Set(key, v)
				}
			}
		}
		if matching.Len() > 0 || otherwise == nil {
			return matching, nil
		}
		return otherwise, nil
	}
	for _, source := range sources {
		if v, found := source.Find(name); found {
			return v, nil
		}
	}
	if otherwise == nil {
		return "", nil
	}
	return otherwise, nil
}

func configMerge(c *call) (value.Value, error) {
	var name string
	var otherwise value.Value = ""
	omit := omitted{grains: true}
	if err := c.bind("value default? omit_opts? omit_master? omit_pillar?", &name, &otherwise, &omit.options, &omit.master, &omit.pillar); err != nil {
		return nil, err
	}
	merged, err := c.mergedSetting(name, omit)
	if merged == nil {
		return otherwise, err
	}
	return merged, err
}

// mergedSetting joins the lists, or the dicts' keys, that the sources have for a setting.
func (c *call) mergedSetting(name string, omit omitted) (merged value.Value, _ error) {
	sources, err := c.settings(omit)
	if n := len(sources); err == nil && !omit.pillar && !omit.master {
		sources[n-3], sources[n-2] = sources[n-2], sources[n-3] // here the master's settings win over pillar
	}
	for _, source := range sources {
		v := source.Get(name)
		switch sofar := merged.(type) {
		case nil:
			merged = v
		case *value.Dict:
			if under, isDict := v.(*value.Dict); isDict {
				under = under.Copy()
				under.Update(sofar)
				merged = under
			}
		case *value.List:
			more, _ := value.AsSlice(v)
			merged = value.NewList(slices.Concat(sofar.Items, more)...)
		}
	}
	return merged, err
}
