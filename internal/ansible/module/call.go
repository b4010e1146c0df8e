package module

import (
	"fmt"

	"github.com/slipway-project/slipway/internal/value"
	"github.com/slipway-project/slipway/internal/wire"
)

// Call is one run of a module on a host. Args are validated, converted and have their defaults.
type Call struct {
	*wire.Request
	Warnings []string
}

// Warn adds to the warnings that go back with the result.
func (c *Call) Warn(format string, args ...any) {
	c.Warnings = append(c.Warnings, fmt.Sprintf(format, args...))
}

// Has reports whether an option has a value other than None.
func (c *Call) Has(name string) bool { return c.Args.Get(name) != nil }

// Str returns a Str or Path option, or "".
func (c *Call) Str(name string) string { return c.Args.GetString(name) }

// Bool returns a Bool option, or false.
func (c *Call) Bool(name string) bool { return value.Truthy(c.Args.Get(name)) }

// Int returns an Int option, or 0.
func (c *Call) Int(name string) int64 {
	n, _ := c.Args.Get(name).(int64)
	return n
}

// Strings returns the items of a List option as text.
func (c *Call) Strings(name string) []string {
	items, _ := value.AsSlice(c.Args.Get(name))
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = value.Str(item)
	}
	return texts
}
