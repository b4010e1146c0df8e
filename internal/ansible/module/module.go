// Package module declares Ansible modules. One declaration drives validation, hints and reference pages.
package module

import (
	"cmp"
	"context"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/rules"
	"github.com/slipway-project/slipway/internal/engine/trait"
	"github.com/slipway-project/slipway/internal/value"
)

// Type is what an option's value is converted to.
type Type string

// The option types, named as in Ansible's documentation.
const (
	Str   Type = "str"
	Bool  Type = "bool"
	Int   Type = "int"
	Float Type = "float"
	Path  Type = "path" // a str with ~ and $VARIABLES expanded on the host
	List  Type = "list"
	Dict  Type = "dict"
	Raw   Type = "raw" // anything, unconverted
)

// Option is one of a module's parameters.
type Option struct {
	Name     string
	Aliases  []string
	Type     Type // Str if empty
	Elements Type // of a List
	Required bool
	Default  value.Value
	Choices  []string
	Secret   bool
	// SecretIfDict is for an option that takes either a path or the secret contents themselves.
	SecretIfDict bool
	// SecretWhen names a Bool option that makes this one secret.
	SecretWhen string
	// Censored is for contents that the invocation must not show, but that a diff may, as with copy's content.
	Censored bool
	// Since is set for an option that the oldest rules lack.
	Since rules.Change
	Doc   string
}

// Spec is all that is known of a module without running it.
type Spec struct {
	Name string // without the collection
	// Collection is where Ansible keeps the module. Empty means ansible.builtin.
	Collection string
	// Group is the collection's group that module_defaults can name it by, if any.
	Group   string
	Summary string
	Options []Option
	// FreeForm modules take text that is not key=value, as the argument _raw_params.
	FreeForm bool
	// AnyOptions modules take names of the user's choosing, as set_fact does.
	AnyOptions bool
	// CheckMode modules can predict their result. The others are skipped under --check.
	CheckMode bool
	// Traits say what the engine may assume about the module. A Rule gets the arguments as Bind returns them.
	Traits trait.Declaration
	// RawOutput modules return what the user's own program printed, which is never altered.
	RawOutput bool
	// Async is set for a module whose action makes one request, which may therefore run in the background.
	// One with no action of its own always may.
	Async bool
	// OncePerBatch modules run for the first host only, as pause does.
	OncePerBatch bool
	// InHostOrder modules run for one host after another, since the order of their effects shows.
	InHostOrder bool

	// Each of these lists groups of option names.
	MutuallyExclusive, RequiredTogether, RequiredOneOf [][]string
	RequiredIf                                         []Requirement
}

// Requirement names the options that must be given when another has a certain value.
type Requirement struct {
	Option string
	Value  value.Value
	Needs  []string
	// AnyOne is set if one of Needs is enough.
	AnyOne bool
}

// Home returns the module's collection.
func (s *Spec) Home() string { return cmp.Or(s.Collection, "ansible.builtin") }

// FullName returns the module's name with its collection.
func (s *Spec) FullName() string { return s.Home() + "." + s.Name }

// Module is a module that runs in the agent.
type Module struct {
	Spec
	// Run returns Ansible's result. An error becomes a failed result with that message, to which
	// a result returned with it adds its keys.
	Run func(ctx context.Context, call *Call) (*value.Dict, error)
}

// ShortName strips the collection from the full name of something that is built in.
func ShortName(name string) string {
	return strings.TrimPrefix(strings.TrimPrefix(name, "ansible.builtin."), "ansible.legacy.")
}

// TraitsFor returns the traits of one use of the module. With arguments that it would refuse, a Rule gives none.
func (s *Spec) TraitsFor(args *value.Dict) trait.Set {
	rule, isRule := s.Traits.(trait.Rule)
	if !isRule {
		return trait.Of(s.Traits, args)
	}
	bound, err := s.Bind(args)
	if err != nil {
		return 0
	}
	return rule(bound)
}

// MayHave reports whether some use of the module may have the traits.
func (s *Spec) MayHave(wanted trait.Set) bool {
	fixed, isFixed := s.Traits.(trait.Set)
	return s.Traits != nil && (!isFixed || fixed.Has(wanted))
}
