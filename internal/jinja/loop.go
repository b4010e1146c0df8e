package jinja

import (
	"fmt"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

// loop is a running for loop, and the value of its "loop" variable. Items are tested only when they
// are needed, since the body may change what the test sees, or the list itself.
type loop struct {
	renderer  *renderer
	node      *For
	outer     *frame
	testFrame *frame
	source    *value.List
	read      int           // how many items of source were looked at
	ahead     []value.Value // items that passed the test, but have not had their turn
	index     int
	depth     int

	previous, current value.Value
	lastChanged       value.Tuple
}

func (r *renderer) execLoop(f *frame, n *For, over value.Value, depth int) (flow, error) {
	source, isList := over.(*value.List)
	if !isList {
		items, err := value.Items(over)
		if err != nil {
			return flowOn, f.template.locate(err, n.Over.Offset(), "")
		}
		source = value.NewList(items...)
	}
	l := &loop{renderer: r, node: n, outer: f, source: source, index: -1, depth: depth}
	inner := f.child()
	finishedOne := false
	for {
		item, more, err := l.next()
		if err != nil {
			return flowOn, err
		} else if !more {
			break
		}
		l.index, l.previous, l.current = l.index+1, l.current, item
		inner.vars = inner.vars[:0]
		if n.usesLoop {
			inner.set("loop", l)
		}
		if err := r.assign(inner, n.Target, item); err != nil {
			return flowOn, err
		}
		next, err := r.execBody(inner, n.Body)
		if err != nil {
			return flowOn, err
		} else if next == flowBreak {
			break
		}
		finishedOne = finishedOne || next == flowOn
	}
	// As in Jinja2, a pass that ends in break or continue does not keep else from running.
	if finishedOne || n.Else == nil {
		return flowOn, nil
	}
	return r.execBody(f.child(), n.Else)
}

func (l *loop) next() (item value.Value, more bool, err error) {
	if len(l.ahead) == 0 {
		return l.pull()
	}
	item, l.ahead = l.ahead[0], l.ahead[1:]
	return item, true, nil
}

// pull returns the next item of the source that passes the test.
func (l *loop) pull() (item value.Value, more bool, err error) {
	for l.read < len(l.source.Items) {
		item = l.source.Items[l.read]
		if l.read++; l.node.Test == nil {
			return item, true, nil
		}
		if l.testFrame == nil {
			l.testFrame = l.outer.child()
		}
		if err := l.renderer.assign(l.testFrame, l.node.Target, item); err != nil {
			return nil, false, err
		}
		if passes, err := l.renderer.evalBool(l.testFrame, l.node.Test); passes || err != nil {
			return item, err == nil, err
		}
	}
	return nil, false, nil
}

// lookAhead finds up to count more items.
func (l *loop) lookAhead(count int) error {
	for len(l.ahead) < count {
		item, more, err := l.pull()
		if !more {
			return err
		}
		l.ahead = append(l.ahead, item)
	}
	return nil
}

func (l *loop) Attr(name string) (value.Value, bool, error) {
	switch name {
	case "index":
		return int64(l.index + 1), true, nil
	case "index0":
		return int64(l.index), true, nil
	case "first":
		return l.index == 0, true, nil
	case "last":
		err := l.lookAhead(1)
		return len(l.ahead) == 0, true, err
	case "length", "revindex", "revindex0":
		err := l.lookAhead(value.MaxItems)
		count := len(l.ahead)
		switch name {
		case "length":
			count += l.index + 1
		case "revindex":
			count++
		}
		return int64(count), true, err
	case "depth":
		return int64(l.depth + 1), true, nil
	case "depth0":
		return int64(l.depth), true, nil
	case "previtem":
		if l.index == 0 {
			return l.noItem(name, "previous"), true, nil
		}
		return l.previous, true, nil
	case "nextitem":
		if err := l.lookAhead(1); len(l.ahead) == 0 {
			return l.noItem(name, "next"), true, err
		}
		return l.ahead[0], true, nil
	case "cycle":
		return builtin(l.cycle), true, nil
	case "changed":
		return builtin(l.changed), true, nil
	}
	return nil, false, nil
}

func (l *loop) noItem(name, which string) value.Value {
	return l.renderer.undefined(l.outer, l.node.At, name, func() *diag.Error {
		return undefinedError("there is no %s item", which)
	})
}

func (l *loop) cycle(c *Call) (value.Value, error) {
	if len(c.Args) == 0 {
		return nil, typeError("no items for cycling given")
	}
	return c.Args[l.index%len(c.Args)], c.Unpack("*")
}

func (l *loop) changed(c *Call) (value.Value, error) {
	same, err := value.CheckedEqual(l.lastChanged, value.Tuple(c.Args))
	same = same && l.lastChanged != nil
	l.lastChanged = append(value.Tuple{}, c.Args...)
	return !same, err
}

// Call runs a recursive loop over other items.
func (l *loop) Call(c *Call) (value.Value, error) {
	if !l.node.Recursive {
		return nil, typeError("The loop must have the 'recursive' marker to be called recursively.")
	}
	var over value.Value
	if err := c.Unpack("iterable", &over); err != nil {
		return nil, err
	}
	return l.renderer.capture(l.outer, func() error {
		_, err := l.renderer.execLoop(l.outer, l.node, over, l.depth+1)
		return err
	})
}

func (*loop) TypeName() string { return "LoopContext" }

func (l *loop) Repr() string {
	length, _, _ := l.Attr("length")
	return fmt.Sprintf("<LoopContext %d/%d>", l.index+1, length)
}
