// Package lookup holds the lookup plugins, which read data on the controller.
package lookup

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/ansible/failure"
	"github.com/slipway-project/slipway/internal/ansible/keyvalue"
	"github.com/slipway-project/slipway/internal/ansible/module"
	catalog "github.com/slipway-project/slipway/internal/ansible/plugins"
	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/ansible/templar"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

// call is one use of a plugin.
type call struct {
	*templar.Scope
	config  *config.Config
	terms   []value.Value
	options *value.Dict
	guard   Guard
}

type plugin struct {
	run func(*call) ([]value.Value, error)
	// options are the names that it takes, separated by spaces.
	options string
	// effect is what it always does outside Slipway, if it does more than read files.
	effect string
}

func plugins() map[string]plugin {
	const runsProgram, usesCluster = "would run a program on this machine", "would use this machine's way to a real cluster"
	return map[string]plugin{
		"list":                      {run: func(c *call) ([]value.Value, error) { return c.terms, nil }},
		"items":                     {run: func(c *call) ([]value.Value, error) { return flatten(c.terms, 1), nil }},
		"flattened":                 {run: func(c *call) ([]value.Value, error) { return c.flattened(c.terms), nil }},
		"indexed_items":             {run: indexedItems},
		"dict":                      {run: dict},
		"nested":                    {run: nested},
		"cartesian":                 {run: cartesian},
		"together":                  {run: together},
		"subelements":               {run: subelements},
		"random_choice":             {run: randomChoice},
		"sequence":                  {run: sequence, options: "start end count stride format"},
		"vars":                      {run: variables, options: "default"},
		"varnames":                  {run: variableNames},
		"inventory_hostnames":       {run: inventoryHostnames},
		"config":                    {run: setting, options: "on_missing show_origin plugin_type plugin_name"},
		"env":                       {run: environment, options: "default"},
		"pipe":                      {run: pipe, effect: runsProgram},
		"lines":                     {run: lines, effect: runsProgram},
		"file":                      {run: file, options: "lstrip rstrip"},
		"unvault":                   {run: unvault},
		"fileglob":                  {run: fileglob},
		"first_found":               {run: firstFound, options: "files paths skip"},
		"template":                  {run: template, options: "convert_data template_vars jinja2_native " + templateSyntax},
		"ini":                       {run: ini, options: iniOptions},
		"csvfile":                   {run: csvfile, options: csvOptions},
		"password":                  {run: password, options: passwordOptions},
		"k8s":                       {run: inCluster, effect: usesCluster, options: anyOption},
		"kubernetes.core.k8s":       {run: inCluster, effect: usesCluster, options: anyOption},
		"kubernetes.core.kustomize": {run: kustomize, effect: runsProgram, options: "dir binary_path opt_dirs enable_helm environment"},
		"url": {run: fetchURL, effect: "would use this machine's network", options: "validate_certs split_lines use_proxy " +
			"username password headers force timeout http_agent force_basic_auth follow_redirects ca_path"},
	}
}

// Names lists the plugins.
func Names() []string { return slices.Sorted(maps.Keys(plugins())) }

func shortName(name string) string {
	return strings.TrimPrefix(module.ShortName(name), "community.general.")
}

// IsNative reports whether Slipway has a lookup of that name itself.
func IsNative(name string) bool { return plugins()[shortName(name)].run != nil }

// New returns the function that runs lookups. find knows those of the project and of collections.
func New(settings *config.Config, find templar.Finder, guard Guard) templar.Lookup {
	known := plugins()
	isNative := func(name string) bool { return known[shortName(name)].run != nil }
	return func(s *templar.Scope, name string, terms []value.Value, options *value.Dict) (value.Value, error) {
		short, c := shortName(name), &call{s, settings, terms, options, guard}
		switch other, err := find(catalog.Lookup, name, isNative); {
		case err != nil:
			return nil, err
		case other == nil:
		case other.Native == "":
			if err := c.mayAct(name, "is Python code, which may do anything on this machine"); err != nil {
				return nil, err
			}
			return other.Call(s, terms, options)
		default:
			short = shortName(other.Native)
		}
		p, ok := known[short]
		if !ok {
			format := c.worded("lookup plugin (%s) not found", "The lookup plugin '%s' was not found.")
			return nil, failure.Explain("", diag.Errorf(diag.Pos{}, format, name).
				WithHint("'slipway doc -t lookup -l' lists them").Suggesting(short, Names()))
		}
		if short == "config" && c.isBeyondOwnSettings() {
			if core, _ := find(catalog.Lookup, templar.CoreConfigLookup, isNative); core != nil { // it has no errors
				return core.Call(s, terms, options)
			}
		}
		if err := checkOptions(options, p.options); err != nil {
			s.Engine().Warn(strings.TrimSpace(fmt.Sprintf("The lookup '%s' ignores an option, as Ansible does: %v %s", name, err, diag.Locate(err).Hint)))
		}
		if p.effect != "" {
			if err := c.mayAct(short, p.effect); err != nil {
				return nil, err
			}
		}
		items, err := p.run(c)
		return value.NewList(items...), err
	}
}

// worded picks the text of a mistake that the rules in force have.
func (c *call) worded(before, after string) string {
	return c.Engine().Release.Pick(rules.NewWording, before, after)
}

func checkOptions(options *value.Dict, allowed string) error {
	for _, name := range options.Names() {
		if allowed != anyOption && !slices.Contains(strings.Fields(allowed), name) {
			return diag.Errorf(diag.Pos{}, "%s is not a valid option.", name).Suggesting(name, strings.Fields(allowed))
		}
	}
	return nil
}

// each gathers one result for each term.
func (c *call) each(find func(term string) (value.Value, error)) ([]value.Value, error) {
	return c.gather(func(term string) ([]value.Value, error) {
		found, err := find(term)
		return []value.Value{found}, err
	})
}

// gather gathers any number of results for each term.
func (c *call) gather(find func(term string) ([]value.Value, error)) (results []value.Value, err error) {
	for _, term := range c.terms {
		found, err := find(value.Str(term))
		if err != nil {
			return nil, err
		}
		results = append(results, found...)
	}
	return results, nil
}

// withInline returns the subject of a term such as "user section=db", and a call with its options.
func (c *call) withInline(term, allowed string) (subject string, inner *call, err error) {
	inline, err := keyvalue.Parse(term, false)
	if err != nil {
		return "", nil, err
	}
	free, _ := inline.Delete(module.RawParams)
	inner = &call{c.Scope, c.config, c.terms, c.options.Copy(), c.guard}
	inner.options.Update(inline)
	subject, _ = free.(string)
	subject = strings.TrimSpace(subject)
	return subject, inner, checkOptions(inline, allowed)
}

func (c *call) text(option, fallback string) string {
	if v := c.options.Get(option); v != nil {
		return value.Str(v)
	}
	return fallback
}

func (c *call) flag(option string, fallback bool) bool {
	if b, ok := module.ToBool(c.options.Get(option)); ok {
		return b
	}
	return fallback
}

func (c *call) integer(option string, fallback int64) (int64, error) {
	v := c.options.Get(option)
	if text, isText := value.AsString(v); isText {
		v, _ = value.ParseInt(text, 0)
	} else if v == nil {
		return fallback, nil
	}
	n, ok := value.AsInt(v)
	if !ok {
		format := c.worded("Invalid type for the option %s: %s is not an integer", "Config '%s' has an invalid value: %s is not an integer")
		return 0, fmt.Errorf(format, option, value.Repr(c.options.Get(option)))
	}
	return n, nil
}
