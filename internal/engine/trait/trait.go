// Package trait names what the engine may assume about a piece of work. A module or a state declares
// its traits beside its options. Work that declares none gets the careful treatment: it runs on few
// hosts at once, travels alone, and is never repeated unasked.
package trait

import "github.com/slipway-project/slipway/internal/value"

// Set is any number of traits.
type Set uint8

const (
	// ReadsOnly work changes nothing, so a resumed run may ask the host again.
	ReadsOnly Set = 1 << iota
	// Repeatable work gives the same end whether it runs once, twice, or again after it was cut off halfway.
	Repeatable
	// Gentle work cannot take a service down, so it may run on every host at once.
	Gentle
	// Batchable work is one request whose answer is its whole result, and it sets no facts.
	// The items of a loop over it may travel to the host together.
	Batchable
	// Computed work follows from the variables and the files alone. It is not recorded: a resumed run computes it again.
	Computed
	// Foreseeable work is Batchable, finds out from the host's files alone whether there is anything to do, and reports a change
	// whenever there was. It may be asked ahead of its turn, as long as it only looks.
	Foreseeable
)

// The usual combinations.
const (
	// Probe is for work that looks at a host.
	Probe = ReadsOnly | Repeatable | Gentle
	// FileEdit is for work that brings files to a described state, and replaces each one whole.
	FileEdit = Repeatable | Gentle
	// PlainFileWork may be added to either of those, for work that needs no program and no network.
	PlainFileWork = Batchable | Foreseeable
	// Computation is for work that the controller does in its own memory.
	Computation = Probe | Computed
)

// Has reports whether s has every one of wanted.
func (s Set) Has(wanted Set) bool { return s&wanted == wanted }

// Declaration gives the traits of one use of a module or a state. It is a Set or a Rule.
type Declaration interface {
	For(args *value.Dict) Set
}

// For returns s, whatever the arguments are.
func (s Set) For(*value.Dict) Set { return s }

// Rule declares traits that depend on the arguments.
type Rule func(args *value.Dict) Set

// For applies the rule.
func (r Rule) For(args *value.Dict) Set { return r(args) }

// Of returns the traits that d declares for args. A nil d declares none.
func Of(d Declaration, args *value.Dict) Set {
	if d == nil {
		return 0
	}
	return d.For(args)
}
