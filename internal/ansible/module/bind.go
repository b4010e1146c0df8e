package module

import (
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

// RawParams is the argument that holds a FreeForm module's text.
const RawParams = "_raw_params"

// Internal reports whether the option is set by Slipway itself, and so left out of the reference.
func (o *Option) Internal() bool { return strings.HasPrefix(o.Name, "_") }

// Option returns the option with the given name or alias, or nil.
func (s *Spec) Option(name string) *Option {
	for i := range s.Options {
		if option := &s.Options[i]; option.Name == name || slices.Contains(option.Aliases, name) {
			return option
		}
	}
	return nil
}

// CheckNames returns a *diag.Error if args has a name that the module does not know.
func (s *Spec) CheckNames(args *value.Dict) error {
	if s.AnyOptions {
		return nil
	}
	var unknown []string
	for key := range args.All() {
		if name := value.Str(key); s.Option(name) == nil && (name != RawParams || !s.FreeForm) {
			unknown = append(unknown, name)
		}
	}
	if unknown == nil {
		return nil
	}
	var names, aliases []string
	for _, option := range s.Options {
		if !option.Internal() && option.Since == 0 {
			names, aliases = append(names, option.Name), append(aliases, option.Aliases...)
		}
	}
	supported := sortedList(names)
	if aliases != nil {
		supported += " (" + sortedList(aliases) + ")"
	}
	err := diag.Errorf(diag.Pos{}, "Unsupported parameters for (%s) module: %s. Supported parameters include: %s.",
		s.Name, sortedList(unknown), supported)
	if unknown[0] == RawParams {
		return err.WithHint("%s takes only name=value arguments; quote a value that has spaces", s.Name)
	}
	return err.Suggesting(unknown[0], append(names, aliases...))
}

func sortedList(names []string) string {
	return strings.Join(slices.Sorted(slices.Values(names)), ", ")
}

// Bind validates args, and returns a copy in which each option that was given or has a default
// stands under its own name, converted to its type. Paths are not expanded: only a host can.
func (s *Spec) Bind(args *value.Dict) (*value.Dict, error) {
	if err := s.CheckNames(args); err != nil {
		return nil, err
	}
	bound := s.ResolveAliases(args)
	if err := s.CheckExclusive(bound); err != nil {
		return nil, err
	}
	var missing []string
	for _, option := range s.Options {
		switch {
		case bound.Has(option.Name):
		case option.Default != nil:
			bound.Set(option.Name, value.DeepCopy(value.From(option.Default)))
		case option.Required:
			missing = append(missing, option.Name)
		}
	}
	if missing != nil {
		return nil, fmt.Errorf("missing required arguments: %s", sortedList(missing))
	}
	for i := range s.Options {
		option := &s.Options[i]
		given, found := bound.Find(option.Name)
		if found && given == nil && option.Choices != nil {
			return nil, option.errorf("value of %s must be one of: %s, got: None", option.Name, strings.Join(option.Choices, ", "))
		}
		if !found || (given == nil && !option.Required && option.Default == nil) {
			continue
		}
		converted, err := option.Convert(given)
		if err != nil {
			return nil, err
		}
		bound.Set(option.Name, converted)
	}
	if err := s.CheckCompanions(bound); err != nil {
		return nil, err
	}
	return bound, nil
}

// ResolveAliases returns a copy of args with each alias renamed. As in Ansible, an alias wins.
func (s *Spec) ResolveAliases(args *value.Dict) *value.Dict {
	resolved := args.Copy()
	for _, option := range s.Options {
		for _, alias := range option.Aliases {
			if v, found := resolved.Delete(alias); found {
				resolved.Set(option.Name, v)
			}
		}
	}
	return resolved
}

func countGiven(args *value.Dict, names []string) (count int) {
	for _, name := range names {
		if args.Has(name) {
			count++
		}
	}
	return count
}

// CheckExclusive refuses options that must not be given together.
func (s *Spec) CheckExclusive(args *value.Dict) error {
	var clashes []string
	for _, group := range s.MutuallyExclusive {
		if countGiven(args, group) > 1 {
			clashes = append(clashes, strings.Join(group, "|"))
		}
	}
	if clashes != nil {
		return fmt.Errorf("parameters are mutually exclusive: %s", strings.Join(clashes, ", "))
	}
	return nil
}

// CheckCompanions refuses arguments that lack an option which the others call for.
func (s *Spec) CheckCompanions(args *value.Dict) error {
	for _, group := range s.RequiredTogether {
		if n := countGiven(args, group); n > 0 && n < len(group) {
			return fmt.Errorf("parameters are required together: %s", strings.Join(group, ", "))
		}
	}
	for _, group := range s.RequiredOneOf {
		if countGiven(args, group) == 0 {
			return fmt.Errorf("one of the following is required: %s", strings.Join(group, ", "))
		}
	}
	for _, rule := range s.RequiredIf {
		if err := rule.check(args); err != nil {
			return err
		}
	}
	return nil
}

func (r *Requirement) check(args *value.Dict) error {
	if !value.Equal(args.Get(r.Option), r.Value) {
		return nil
	}
	missing := slices.DeleteFunc(slices.Clone(r.Needs), func(name string) bool { return args.Has(name) })
	if len(missing) == 0 || (r.AnyOne && len(missing) < len(r.Needs)) {
		return nil
	}
	quantity := "all"
	if r.AnyOne {
		quantity = "any"
	}
	return fmt.Errorf("%s is %s but %s of the following are missing: %s", r.Option, value.Str(r.Value), quantity, strings.Join(missing, ", "))
}

// Convert returns v as the option's type, checked against its choices.
func (o *Option) Convert(v value.Value) (value.Value, error) {
	converted, err := Convert(o.Type, v)
	if err != nil {
		return nil, o.errorf("argument '%s' is of type %s and we were unable to convert to %s: %w", o.Name, className(v), o.Type.orStr(), err)
	}
	list, isList := converted.(*value.List)
	if o.Type != List || !isList {
		return o.choose(converted)
	}
	items := slices.Clone(list.Items)
	var strays []string
	for i, item := range items {
		if o.Elements != "" {
			if items[i], err = Convert(o.Elements, item); err != nil {
				return nil, o.errorf("Elements value for option '%s' is of type %s and we were unable to convert to %s: %w", o.Name, className(item), o.Elements, err)
			}
		}
		if o.Choices != nil && !slices.Contains(o.Choices, value.Str(items[i])) {
			strays = append(strays, value.Str(items[i]))
		}
	}
	if strays != nil {
		return nil, o.errorf("value of %s must be one or more of: %s. Got no match for: %s", o.Name, strings.Join(o.Choices, ", "), strings.Join(strays, ", "))
	}
	return value.NewList(items...), nil
}

func (o *Option) choose(v value.Value) (value.Value, error) {
	text := value.Str(v)
	if o.Choices == nil || slices.Contains(o.Choices, text) {
		return v, nil
	}
	// YAML turns a choice such as "yes" into a boolean.
	if text == "True" || text == "False" {
		for _, choice := range o.Choices {
			if b, ok := ToBool(choice); ok && b == (text == "True") {
				return choice, nil
			}
		}
	}
	err := diag.Errorf(diag.Pos{}, "value of %s must be one of: %s, got: %s", o.Name, strings.Join(o.Choices, ", "), text)
	return nil, err.Suggesting(text, o.Choices)
}

func (o *Option) errorf(format string, args ...any) error {
	if o.Secret {
		return diag.Errorf(diag.Pos{}, "argument '%s' is not a valid %s", o.Name, o.Type.orStr()).WithToken(o.Name)
	}
	return diag.Errorf(diag.Pos{}, format, args...).WithToken(o.Name)
}
