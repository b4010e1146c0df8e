package jinja

import (
	"math/rand/v2"
	"strings"

	"github.com/slipway-project/slipway/internal/value"
)

// builtin is a function of this package. Unlike a Func's, its result is never a shared value.
type builtin Func

func (b builtin) Call(c *Call) (value.Value, error) { return b(c) }
func (builtin) TypeName() string                    { return "function" }

func builtinGlobals() map[string]value.Value {
	return map[string]value.Value{
		"range":  builtin(rangeFunction),
		"dict":   dictType{},
		"lipsum": builtin(lipsum),
		"joiner": builtin(newJoiner),
		"namespace": builtin(func(c *Call) (value.Value, error) {
			attrs, err := newDict(c)
			return &namespace{attrs: attrs}, err
		}),
		"cycler": builtin(func(c *Call) (value.Value, error) {
			if len(c.Args) == 0 {
				return nil, value.Errorf("RuntimeError", "at least one item has to be provided")
			}
			return &cycler{items: c.Args}, c.Unpack("*")
		}),
	}
}

func rangeFunction(c *Call) (value.Value, error) {
	if len(c.Args) < 1 || len(c.Args) > 3 || c.Kwargs.Len() > 0 {
		return nil, typeError("range expected 1 to 3 positional arguments, got %d", len(c.Args))
	}
	n := [3]int64{2: 1}
	for i, arg := range c.Args {
		var ok bool
		if n[i], ok = value.AsInt(arg); ok {
			continue
		} else if err := value.Defined(arg); err != nil {
			return nil, err
		} else if value.TypeName(arg) == "int" {
			return nil, value.Errorf(value.LimitError, "a range is limited to 64-bit integers")
		}
		return nil, typeError("'%s' object cannot be interpreted as an integer", value.TypeName(arg))
	}
	if len(c.Args) == 1 {
		n[0], n[1] = 0, n[0]
	} else if n[2] == 0 {
		return nil, valueError("range() arg 3 must not be zero")
	}
	return value.Range{Start: n[0], Stop: n[1], Step: n[2]}, nil
}

type dictType struct{}

func (dictType) Call(c *Call) (value.Value, error) { return newDict(c) }
func (dictType) TypeName() string                  { return "type" }
func (dictType) Repr() string                      { return "<class 'dict'>" }

func (dictType) Attr(name string) (value.Value, bool, error) {
	return builtin(dictFromKeys), name == "fromkeys", nil
}

// class is a value's __class__, which only tells its name.
type class string

func (class) TypeName() string { return "type" }
func (c class) Repr() string   { return "<class '" + string(c) + "'>" }

func (c class) Attr(name string) (value.Value, bool, error) {
	return string(c), name == "__name__", nil
}

// namespace carries values out of loops.
type namespace struct {
	attrs    *value.Dict
	printing bool // it may hold itself
}

func (n *namespace) Attr(name string) (value.Value, bool, error) {
	v, found := n.attrs.Find(name)
	return v, found, nil
}

func (*namespace) TypeName() string { return "Namespace" }

func (n *namespace) Repr() string {
	if n.printing {
		return "<Namespace {...}>"
	}
	n.printing = true
	defer func() { n.printing = false }()
	return "<Namespace " + value.Repr(n.attrs) + ">"
}

type cycler struct {
	items value.Tuple
	pos   int
}

func (*cycler) TypeName() string { return "Cycler" }

func (y *cycler) Attr(name string) (value.Value, bool, error) {
	switch name {
	case "current":
		return y.items[y.pos], true, nil
	case "items":
		return y.items, true, nil
	case "pos":
		return int64(y.pos), true, nil
	case "next":
		return builtin(func(c *Call) (value.Value, error) {
			item := y.items[y.pos]
			y.pos = (y.pos + 1) % len(y.items)
			return item, c.Unpack("")
		}), true, nil
	case "reset":
		return builtin(func(c *Call) (value.Value, error) {
			y.pos = 0
			return nil, c.Unpack("")
		}), true, nil
	}
	return nil, false, nil
}

func newJoiner(c *Call) (value.Value, error) {
	var next, separator value.Value = "", ", "
	if err := c.Unpack("sep?", &separator); err != nil {
		return nil, err
	}
	return builtin(func(c *Call) (value.Value, error) {
		result := next
		next = separator
		return result, c.Unpack("")
	}), nil
}

func lipsum(c *Call) (value.Value, error) {
	count, asHTML, fewest, most := 5, true, 20, 100
	if err := c.Unpack("n? html? min? max?", &count, &asHTML, &fewest, &most); err != nil {
		return nil, err
	} else if fewest < 0 || fewest >= most {
		return nil, valueError("lipsum() needs 0 <= min < max")
	} else if err := value.CheckListSize(count, most); err != nil {
		return nil, err
	}
	vocabulary := strings.Fields("lorem ipsum dolor sit amet consectetur adipiscing elit sed do eiusmod tempor " +
		"incididunt ut labore et dolore magna aliqua enim ad minim veniam quis nostrud exercitation ullamco laboris")
	paragraphs := make([]string, max(count, 0))
	for i := range paragraphs {
		words := make([]string, fewest+rand.IntN(most-fewest))
		for j := range words {
			words[j] = vocabulary[rand.IntN(len(vocabulary))]
		}
		paragraphs[i] = capitalize(strings.Join(words, " ")) + "."
	}
	if asHTML {
		return Markup("<p>" + strings.Join(paragraphs, "</p>\n<p>") + "</p>"), nil
	}
	return strings.Join(paragraphs, "\n\n"), nil
}
